/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "rules/repair.h"

#include "base/arith.h"
#include "footprint/choice.h"
#include "footprint/spread.h"
#include "rules/layout.h"
#include "rules/steps.h"

/* Bounds the time that one request can take under slurmctld's locks. */
#define MAX_LAYOUTS 48

static bool resolve(const partcap_request *request, const struct queue *queue,
		    struct demand *demand)
{
	struct slice bad;

	return demand_resolve(request, queue, SUBMITTED, RAISE_NONE, demand, &bad);
}

/* What the shapes that a request lands on offer. */
struct room {
	uint64_t nodes, cpus, gpus_needed_nodes;
};

static struct room survey(struct plan *plan)
{
	const struct gpu_request *gpus = &plan->stock.gpus;
	const struct room none = {.gpus_needed_nodes = UNBOUNDED};
	struct room room = none;
	struct load load;

	plan->lands = false;
	plan->lands_everywhere = true;
	plan->widest_core = 1;
	load_first(&plan->stock, &plan->first);
	for (load = plan->first; load.group; load_next(&load)) {
		const struct shape *shape = load.group->shape;
		uint64_t nodes = 1;

		plan->lands_everywhere &= load.lands;
		if (plan->lands && !load.lands)
			continue;
		/* The shapes so far counted only for want of one that it lands on. */
		if (load.lands && !plan->lands) {
			plan->lands = true;
			plan->widest_core = 1;
			room = none;
		}
		for (const struct gpu_ask *ask = gpus->asks; ask < gpus->asks + gpus->count; ask++)
			nodes = max_of(nodes,
				       div_up(ask->count[PER_JOB],
					      or_else(shape_stock(shape, ask->unit, ask->type),
						      UNBOUNDED)));
		room.gpus_needed_nodes = min_of(room.gpus_needed_nodes, nodes);
		room.nodes += load.node_count;
		room.cpus = max_of(room.cpus, load.group->currency);
		plan->widest_core = max_of(plan->widest_core, shape->first.threads);
	}
	return room;
}

static bool allows_node_count(const struct demand *stock, uint64_t nodes)
{
	const partcap_request *request = stock->request;

	if (request->flags & PARTCAP_NODE_STEPS && nodes != stock->min_nodes &&
	    nodes != stock->max_nodes)
		return false;
	return request->segment < 2 || nodes < request->segment || nodes % request->segment == 0;
}

/* Tries node counts from the fewest up, since each further node costs its own --mem. */
static bool pin_fewest_nodes(const struct plan *plan, const struct room *room, enum means means,
			     struct draft *draft)
{
	const struct demand *stock = &plan->stock;
	const partcap_partition *config = plan->queue->config;
	uint64_t tasks = stock->overcommit ? 0 : stock->tasks;
	uint64_t nodes =
		max_of(max_of(stock->min_nodes, config->min_nodes), room->gpus_needed_nodes);
	uint64_t last = min_of(stock->max_nodes, or_else(config->max_nodes, UNBOUNDED));

	last = min_of(last, max_of(or_else(stock->tasks, UNBOUNDED), stock->min_nodes));
	if (stock->request->flags & PARTCAP_ARBITRARY)
		return false;
	/* Where tasks follow from nodes, another node count is another job. */
	if (!stock->tasks && stock->request->max_nodes > stock->min_nodes)
		return false;
	if (!stock->tasks || stock->tasks_per_node)
		last = min_of(last, max_of(nodes, div_up(stock->min_cpus, room->cpus)));
	/* --spread-job takes as many nodes as it can: fewer would defeat it. */
	if (stock->request->flags & PARTCAP_SPREAD)
		nodes = max_of(nodes, min_of(last, room->nodes));
	if (plan->lands)
		last = min_of(last, room->nodes);
	nodes = max_of(nodes, div_up(tasks, max_of(div_down(room->cpus, stock->cpus_per_task), 1)));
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

static uint64_t total_cpus(const struct draft *draft, const struct queue *queue, uint64_t nodes)
{
	struct demand demand;
	uint64_t tasks;

	if (!resolve(&draft->request, queue, &demand))
		return UINT64_MAX;
	tasks = demand.overcommit ? 0 : demand.tasks;
	tasks = or_else(tasks, min_of(demand.max_nodes, max_of(nodes, demand.min_nodes)) *
				       or_else(demand.tasks_per_node, 1));
	return max_of(demand.min_cpus, times(tasks, demand.cpus_per_task));
}

/* Freedom of placement is worth keeping only where it costs no CPU. */
static bool pin_is_cheaper(const struct draft *pinned, const struct draft *open,
			   const struct queue *queue, uint64_t nodes)
{
	uint64_t with = total_cpus(pinned, queue, nodes), without = total_cpus(open, queue, nodes);

	return with < without ||
	       (with == without && pinned->request.cpus_per_task < open->request.cpus_per_task);
}

/* `base` becomes the request with its options mended. False if no layout can help it. */
static bool plan_open(struct plan *plan, struct draft *base, const struct queue *queue,
		      struct room *room)
{
	plan->base = base;
	plan->queue = queue;
	if (slice_of(base->request.tres_per_node).length > TRES_SIZE - 200 ||
	    slice_of(base->request.tres_per_task).length > TRES_SIZE - 200)
		return false;
	repair_options(base, queue);
	if (!resolve(&base->request, queue, &plan->stock))
		return false;
	*room = survey(plan);
	return true;
}

/* More CPUs for its one task come to the same whether or not it is pinned. */
static bool is_lone_task(const struct demand *stock)
{
	const partcap_request *request = stock->request;

	return stock->max_nodes == 1 && stock->tasks <= 1 && !stock->tasks_per_node &&
	       !stock->gpus.count && !request->flags && !request->tasks_per_socket &&
	       !request->tasks_per_core;
}

enum repair repair_in_place(const struct draft *in, const struct queue *queue, struct draft *out)
{
	struct draft base, pinned;
	struct plan plan;
	struct room room;
	bool open_fits, pinned_fits;

	draft_copy(&base, in);
	if (!plan_open(&plan, &base, queue, &room))
		return NO_LAYOUT_FITS;
	/* Steering must not leave the job with no node at all. */
	if (!plan.lands && in->request.exclude == in->exclude)
		return NO_LAYOUT_FITS;
	open_fits = layout_fit(&plan, 0, BY_EITHER, out);
	pinned_fits = pin_fewest_nodes(
		&plan, &room, open_fits && is_lone_task(&plan.stock) ? BY_PIN : BY_EITHER, &pinned);
	if (pinned_fits && (!open_fits || pin_is_cheaper(&pinned, out, queue, room.nodes)))
		draft_copy(out, &pinned);
	else if (!open_fits)
		return NO_LAYOUT_FITS;
	return steps_survive(&in->request, &out->request, queue) ? REPAIRED : STEPS_WOULD_BREAK;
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
	struct chosen chosen;
	struct plan plan;
	const struct demand *stock = &plan.stock;
	uint64_t for_tasks;
	struct room room;
	bool open, respells;

	plan.base = in;
	plan.queue = queue = choice_apply(queue, &in->request, &chosen);
	if (!resolve(&in->request, queue, &plan.stock))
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
	room = survey(&plan);
	return ((open && pin_fewest_nodes(&plan, &room, respells ? BY_CPUS : BY_EITHER, out)) ||
		(respells && layout_fit(&plan, 0, BY_CPUS, out))) &&
	       steps_survive(&in->request, &out->request, queue);
}

enum repair repair_request(const struct draft *in, const struct queue *queue, struct draft *out)
{
	struct chosen chosen;
	enum repair repair;

	if (repair_is_hopeless(&in->request, queue))
		return NO_LAYOUT_FITS;
	queue = choice_apply(queue, &in->request, &chosen);
	repair = repair_in_place(in, queue, out);
	return repair == NO_LAYOUT_FITS ? repair_by_steering(in, queue, out) : repair;
}

bool repair_would_run(const partcap_request *request, const struct queue *queue)
{
	struct draft in, out;
	struct chosen chosen, steered;
	struct plan plan;
	struct room room;

	draft_start(&in, request);
	if (steps_may_break(request)) {
		if (repair_request(&in, queue, &out) != REPAIRED)
			return false;
	} else {
		queue = choice_apply(queue, request, &chosen);
		if (!plan_open(&plan, &in, queue, &room) || !plan.lands)
			return false;
		if (layout_fit(&plan, 0, BY_CPUS, &out) || layout_fit(&plan, 0, BY_PIN, &out) ||
		    pin_fewest_nodes(&plan, &room, BY_EITHER, &out))
			return true;
		draft_start(&in, request);
		if (repair_by_steering(&in, queue, &out) != REPAIRED)
			return false;
	}
	if (out.request.exclude != request->exclude)
		queue = choice_renew(queue, &out.request, &steered);
	return reach_has_room(&out.request, queue);
}
