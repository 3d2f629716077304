/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "rules/layout.h"

#include "base/arith.h"
#include "rules/attempt.h"

/* Each round jumps to the CPUs that a shape needs, or steps towards a whole core. */
#define MAX_ROUNDS 80

/* Gives every node the same GPUs, where a count for the whole job divides evenly. */
static void pin_gpus(const struct plan *plan, uint64_t nodes, struct draft *draft)
{
	const struct gpu_ask *ask = plan->stock->gpus.asks;
	const char *given = plan->base->request.tres_per_node;
	struct text text;

	if (nodes < 2 || plan->stock->gpus.count != 1 || !ask->count[PER_JOB] ||
	    ask->count[PER_JOB] % nodes || ask->count[PER_NODE] || ask->count[PER_SOCKET] ||
	    ask->count[PER_TASK] || !plan->base->request.tres_per_job)
		return;
	text = text_open(draft->tres_per_node, sizeof(draft->tres_per_node));
	text_add(&text, "%s", given ? given : "");
	text_join(&text, ",", "%s", gres_prefix(plan->queue->settings->release));
	tres_add_ask(&text, ask, ask->count[PER_JOB] / nodes);
	draft->request.tres_per_node = draft->tres_per_node;
	if (plan->queue->settings->release < RELEASE_TAKES_BOTH_GPU_COUNTS &&
	    !draft->request.tasks_per_gpu && !strchr(draft->request.tres_per_job, ','))
		draft->request.tres_per_job = "";
}

static void pin(const struct plan *plan, uint64_t nodes, struct draft *draft)
{
	const struct demand *stock = plan->stock;
	partcap_request *request = &draft->request;
	/* Without --ntasks-per-node these make Slurm want room for more tasks than there are. */
	bool packs = request->tasks_per_socket > 1 || request->tasks_per_core > 1 ||
		     request->flags & PARTCAP_BIND_GPUS;
	bool deals_planes = request->flags & PARTCAP_PLANE && request->plane_size != 1;
	bool uneven = stock->tasks > nodes;

	/*
	 * An overcommitted job can get the GPUs of all its tasks on one node. Any other gets those
	 * of --ntasks-per-node on each, and is better off without it where it must pay for them.
	 */
	if (gpus_are_per_task(&stock->gpus))
		uneven = stock->may_overcommit ||
			 stock->tasks > nodes + (plan->queue->totals == TOTALS_RATIO);

	request->min_nodes = request->max_nodes = narrow(nodes);
	if (!stock->tasks_per_node && !stock->overcommit &&
	    ((nodes > 1 && (uneven || deals_planes)) || packs))
		request->tasks_per_node = narrow(div_up(or_else(stock->tasks, nodes), nodes));
	pin_gpus(plan, nodes, draft);
}

/* These travel in 16 bits, of which the last two values are no counts. */
static bool fits_slurms_fields(const partcap_request *request)
{
	return max_of(request->cpus_per_node, request->tasks_per_node) < UINT16_MAX - 1;
}

static uint64_t total_cpus(const struct demand *demand, uint64_t most_nodes)
{
	uint64_t nodes = min_of(demand->max_nodes, max_of(most_nodes, demand->min_nodes));
	uint64_t tasks = or_else(demand->overcommit ? 0 : demand->tasks,
				 nodes * or_else(demand->tasks_per_node, 1));

	return max_of(demand->min_cpus, times(tasks, demand->cpus_per_task));
}

static bool passes(const struct plan *plan, struct draft *draft, struct assessment *found)
{
	if (!rules_assess(&draft->request, plan->queue, SUBMITTED, found) ||
	    !fits_slurms_fields(&draft->request))
		return false;
	draft->footprint = found->reach.footprint;
	draft->total_cpus = total_cpus(&found->stock, plan->nodes);
	return !plan->lands || found->reach.has_room;
}

/* Slurm then drops a --mincpus above what the tasks take, or finds no node for it. */
static bool limits_cpus_to_tasks(const struct demand *demand)
{
	return demand->gpus.count ? demand->tasks || demand->tasks_per_node
				  : demand->tasks_per_core && demand->tasks_per_node;
}

/* A pin can be enough, and then tasks keep their CPUs. */
static bool pin_suffices(const struct attempt *attempt, bool pinned, struct draft *draft)
{
	const struct demand *placed = attempt->placed;
	partcap_request *request = &draft->request;
	bool limited = limits_cpus_to_tasks(placed), spells_raise = placed->raised && !limited;
	struct assessment found;

	if (pinned && limited &&
	    placed->cpus_per_node >
		    placed->cpus_per_task * or_else(placed->tasks_per_node, placed->tasks_most))
		return false;
	if (!spells_raise && !pinned && attempt->plan->found->fault.trouble != SAFE)
		return false;
	draft_copy(draft, attempt->pinned);
	/* On one node Slurm does check the job's total. */
	if (pinned && placed->max_nodes == 1 && !placed->tasks && !placed->tasks_per_node &&
	    !placed->overcommit && !request->max_cpus)
		request->min_cpus = narrow(max_of(placed->min_cpus, placed->cpus_per_node));
	if (spells_raise)
		request->cpus_per_node = narrow(placed->raise_cpus);
	return passes(attempt->plan, draft, &found);
}

/* Raises the CPUs of a task, in multiples of `unit`, until the request passes. */
static bool raise_cpus(const struct attempt *attempt, uint64_t unit, struct draft *draft)
{
	uint64_t per_task = round_up(attempt_first_cpus(attempt), unit);
	struct assessment found;
	const struct fault *fault = &found.fault;

	for (uint64_t round = 0; round < MAX_ROUNDS && per_task < UINT16_MAX - 1; round++) {
		bool shorted;

		if (!attempt_spell(attempt, per_task, draft))
			return false;
		if (passes(attempt->plan, draft, &found))
			return true;
		/* With GRES, some sizes of task find no node where the next size does. */
		shorted = fault->trouble == SAFE && demand_has_gres(attempt->placed) &&
			  round < attempt->plan->widest_core;
		if ((fault->trouble != UNDERPAID && fault->trouble != UNCOUNTED && !shorted) ||
		    (attempt->plan->lands && !fault->lands))
			return false;
		per_task = round_up(max_of(per_task + 1,
					   fault->trouble == UNDERPAID ? fault->cpus_per_task : 0),
				    unit);
	}
	return false;
}

bool layout_fit(const struct plan *plan, uint64_t nodes, enum means means, struct draft *draft)
{
	struct attempt attempt;
	uint64_t threads_per_core = plan->base->request.threads_per_core;
	struct draft pinned;
	struct demand placed;
	struct slice bad;

	attempt.plan = plan;
	attempt.pinned = nodes ? &pinned : plan->base;
	attempt.placed = nodes ? &placed : plan->stock;
	if (nodes) {
		draft_copy(&pinned, plan->base);
		pin(plan, nodes, &pinned);
		if (!demand_resolve(&pinned.request, plan->queue, SUBMITTED, RAISE_NONE, &placed,
				    &bad))
			return false;
	}
	if (means & BY_PIN && pin_suffices(&attempt, nodes > 0, draft))
		return true;
	if (!(means & BY_CPUS))
		return false;
	attempt.whole_cores = threads_per_core && threads_per_core < plan->widest_core;
	attempt_count_debts(&attempt);
	/* Older releases can find no node for several GPU tasks that each end within a core. */
	if (plan->queue->settings->release < RELEASE_DERIVES_CPUS && attempt.placed->gpus.count &&
	    attempt.most.tasks > 1 && raise_cpus(&attempt, plan->widest_core, draft))
		return true;
	return raise_cpus(&attempt, 1, draft);
}
