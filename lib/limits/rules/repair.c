/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "rules/repair.h"

#include "base/arith.h"
#include "footprint/choice.h"
#include "footprint/spread.h"
#include "rules/layout.h"
#include "rules/steps.h"

/* Bounds the time that one request can take under slurmctld's locks. */
#define MAX_LAYOUTS 48

static bool allows_node_count(const struct demand *stock, uint64_t nodes)
{
	const partcap_request *request = stock->request;

	if (request->flags & PARTCAP_NODE_STEPS && nodes != stock->min_nodes &&
	    nodes != stock->max_nodes)
		return false;
	return request->segment < 2 || nodes < request->segment || nodes % request->segment == 0;
}

/* Tries node counts from the fewest up, since each further node costs its own --mem. */
static bool pin_fewest_nodes(const struct plan *plan, enum means means, struct draft *draft)
{
	const struct demand *stock = plan->stock;
	const partcap_partition *config = plan->queue->config;
	uint64_t tasks = stock->overcommit ? 0 : stock->tasks;
	uint64_t nodes =
		max_of(max_of(stock->min_nodes, config->min_nodes), plan->gpus_needed_nodes);
	uint64_t last = min_of(stock->max_nodes, or_else(config->max_nodes, UNBOUNDED));

	last = min_of(last, max_of(or_else(stock->tasks, UNBOUNDED), stock->min_nodes));
	if (stock->request->flags & PARTCAP_ARBITRARY)
		return false;
	/* Where tasks follow from nodes, another node count is another job. */
	if (!stock->tasks && stock->request->max_nodes > stock->min_nodes)
		return false;
	if (!stock->tasks || stock->tasks_per_node)
		last = min_of(last, max_of(nodes, div_up(stock->min_cpus, plan->cpus)));
	/* --spread-job takes as many nodes as it can: fewer would defeat it. */
	if (stock->request->flags & PARTCAP_SPREAD)
		nodes = max_of(nodes, min_of(last, plan->nodes));
	if (plan->lands)
		last = min_of(last, plan->nodes);
	nodes = max_of(nodes, div_up(tasks, max_of(div_down(plan->cpus, stock->cpus_per_task), 1)));
	for (int tried = 0; nodes <= last && tried < MAX_LAYOUTS; tried++) {
		uint64_t each = div_up(tasks, nodes);

		if (allows_node_count(stock, nodes) && layout_fit(plan, nodes, means, draft))
			return true;
		/* On to a count that lowers the tasks a node, by larger steps where they are many.
		 */
		nodes = max_of(nodes + 1,
			       each > 1 ? div_up(tasks, each - max_of(each / 16, 1)) : 0);
	}
	return false;
}

/* Freedom of placement is worth keeping only where it costs no CPU. */
static bool pin_is_cheaper(const struct draft *pinned, const struct draft *open)
{
	return pinned->total_cpus < open->total_cpus ||
	       (pinned->total_cpus == open->total_cpus &&
		pinned->request.cpus_per_task < open->request.cpus_per_task);
}

enum repair repair_in_place(const struct draft *in, const struct assessment *found,
			    struct draft *out)
{
	struct plan_space space;
	const struct plan *plan = plan_open(&space, in, found);
	struct draft pinned;
	bool open_fits, pinned_fits;

	/* Steering must not leave the job with no node at all. */
	if (!plan || (!plan->lands && in->request.exclude == in->exclude))
		return NO_LAYOUT_FITS;
	open_fits = layout_fit(plan, 0, BY_EITHER, out);
	pinned_fits = pin_fewest_nodes(plan, BY_EITHER, &pinned);
	if (pinned_fits && (!open_fits || pin_is_cheaper(&pinned, out)))
		draft_copy(out, &pinned);
	else if (!open_fits)
		return NO_LAYOUT_FITS;
	return steps_survive(&in->request, &out->request, plan->queue) ? REPAIRED
								       : STEPS_WOULD_BREAK;
}

static bool is_shorted(const struct demand *demand)
{
	const struct queue *queue = demand->queue;

	for (size_t i = 0; i < queue->group_count; i++)
		if (spread_is_shorted(demand, &queue->groups[i]))
			return true;
	return false;
}

bool repair_by_tightening(const struct draft *in, const struct queue *queue, struct draft *out)
{
	struct assessment found;
	struct chosen chosen;
	struct demand demand;
	const struct demand *stock = &demand;
	struct slice bad;
	struct plan plan;
	uint64_t for_tasks;
	bool open, respells;

	queue = choice_apply(queue, &in->request, &chosen);
	if (!demand_resolve(&in->request, queue, SUBMITTED, RAISE_NONE, &demand, &bad))
		return false;
	for_tasks = stock->cpus_per_task * or_else(stock->tasks_per_node, 1);
	/* Beside a second GRES Slurm drops --mincpus and spreads --cpus-per-gpu over nodes. */
	respells = (queue->totals == TOTALS_GRES &&
		    (stock->cpus_per_node > for_tasks || stock->raised || stock->cpus_per_gpu ||
		     is_shorted(stock))) ||
		   (stock->cpus_per_gpu && !demand_gpu_cpus(stock));
	open = (stock->tasks_least < stock->tasks_most && !stock->overcommit &&
		!stock->tasks_per_node) ||
	       (in->request.flags & PARTCAP_BIND_GPUS && !stock->tasks_per_node);
	for (size_t i = 0; i < stock->gpus.count; i++)
		open |= stock->max_nodes > 1 && stock->gpus.asks[i].count[PER_JOB] &&
			!stock->gpus.asks[i].count[PER_NODE];
	if (!open && !respells)
		return false;
	rules_assess(&in->request, queue, SUBMITTED, &found);
	plan_survey(&plan, in, &found);
	return ((open && pin_fewest_nodes(&plan, respells ? BY_CPUS : BY_EITHER, out)) ||
		(respells && layout_fit(&plan, 0, BY_CPUS, out))) &&
	       steps_survive(&in->request, &out->request, queue);
}

enum repair repair_request(const struct draft *in, const struct assessment *found,
			   struct draft *out)
{
	enum repair repair = repair_in_place(in, found, out);

	return repair == NO_LAYOUT_FITS ? repair_by_steering(in, found->queue, out) : repair;
}
