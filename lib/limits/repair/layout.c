/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "repair/layout.h"

#include "base/arith.h"
#include "footprint/budget.h"

/* Each round jumps to the CPUs that a shape needs, or steps towards a whole core. */
#define MAX_ROUNDS 80

/* Gives every node the same GPUs, where a count for the whole job divides evenly. */
static void pin_gpus(const struct layout_search *search, uint64_t nodes, struct draft *draft)
{
	const struct gpu_ask *ask = search->unraised->gpus.asks;
	const char *given = search->base->request.tres_per_node;
	struct text text;

	if (nodes < 2 || search->unraised->gpus.count != 1 || !ask->count[PER_JOB] ||
	    ask->count[PER_JOB] % nodes || ask->count[PER_NODE] || ask->count[PER_SOCKET] ||
	    ask->count[PER_TASK] || !search->base->request.tres_per_job)
		return;
	text = text_open(draft->tres_per_node, sizeof(draft->tres_per_node));
	text_add(&text, "%s", given ? given : "");
	text_join(&text, ",", "%s", gres_prefix(search->partition->settings->release));
	tres_add_ask(&text, ask, ask->count[PER_JOB] / nodes);
	draft->request.tres_per_node = draft->tres_per_node;
	if (search->partition->settings->release < RELEASE_TAKES_BOTH_GPU_COUNTS &&
	    !draft->request.tasks_per_gpu && !strchr(draft->request.tres_per_job, ','))
		draft->request.tres_per_job = "";
}

static void pin(const struct layout_search *search, uint64_t nodes, struct draft *draft)
{
	const struct resolved_request *unraised = search->unraised;
	partcap_request *request = &draft->request;
	/* Without --ntasks-per-node these make Slurm want room for more tasks than there are. */
	bool packs = request->tasks_per_socket > 1 || request->tasks_per_core > 1 ||
		     request->flags & PARTCAP_BIND_GPUS;
	bool deals_planes = request->flags & PARTCAP_PLANE && request->plane_size != 1;
	bool uneven = unraised->tasks > nodes;

	/*
	 * An overcommitted job can get the GPUs of all its tasks on one node. Any other gets those
	 * of --ntasks-per-node on each, and is better off without it where it must hold CPUs for
	 * them.
	 */
	if (gpus_are_per(&unraised->gpus, PER_TASK))
		uneven = unraised->may_overcommit ||
			 unraised->tasks > nodes + (search->partition->totals == TOTALS_RATIO);

	request->min_nodes = request->max_nodes = clamp_u32(nodes);
	if (!unraised->tasks_per_node && !unraised->overcommit &&
	    ((nodes > 1 && (uneven || deals_planes)) || packs))
		request->tasks_per_node = clamp_u32(div_up(or_else(unraised->tasks, nodes), nodes));
	pin_gpus(search, nodes, draft);
}

/* These travel in 16 bits, of which the last two values are no counts. */
static bool fits_slurms_fields(const partcap_request *request)
{
	return max_of(request->cpus_per_node, request->tasks_per_node) < UINT16_MAX - 1;
}

static uint64_t total_cpus(const struct resolved_request *resolved, uint64_t most_nodes)
{
	uint64_t nodes = min_of(resolved->max_nodes, max_of(most_nodes, resolved->min_nodes));
	uint64_t tasks = or_else(resolved->overcommit ? 0 : resolved->tasks,
				 nodes * or_else(resolved->tasks_per_node, 1));

	return max_of(resolved->min_cpus, times(tasks, resolved->cpus_per_task));
}

/* With GPUs for each node, a node that stock Slurm would not add brings GPUs that it would not. */
static uint64_t most_nodes_for_gpus(const struct layout_search *search)
{
	const struct resolved_request *given = search->unraised;
	bool by_node =
		gpus_are_per(&given->gpus, PER_NODE) || gpus_are_per(&given->gpus, PER_SOCKET);

	return by_node && !(given->request->flags & PARTCAP_SPREAD)
		       ? max_of(search->size.nodes, given->request->max_nodes)
		       : UNBOUNDED;
}

/* What would leave the rewritten job waiting for ever, or with more GPUs. */
static struct exceeded_limit find_exceeded(const struct layout_search *search,
					   const struct check *found)
{
	const struct resolved_request *rewritten = &found->unraised;
	struct job_size size = job_size_of(rewritten, &found->overall);
	uint64_t threads = found->overall.most_threads;

	if (threads && rewritten->cpus_checked > threads)
		return (struct exceeded_limit){"an idle node", PARTCAP_CPUS, LIMIT_PER_NODE,
					       rewritten->cpus_checked, threads};
	if (size.nodes > most_nodes_for_gpus(search))
		return (struct exceeded_limit){"its GPUs", PARTCAP_GPUS, LIMIT_NODES_WITH_GPUS,
					       size.nodes, most_nodes_for_gpus(search)};
	return limit_newly_exceeded(rewritten, &size, &search->size);
}

static bool starts_as_it_would_have(const struct layout_search *search, const struct check *found)
{
	struct exceeded_limit exceeded = find_exceeded(search, found);

	if (!search->exceeded->source)
		*search->exceeded = exceeded;
	/* On busy nodes larger tasks spread further, unless the node count is fixed. */
	if (found->unraised.cpus_per_task > search->unraised->cpus_per_task &&
	    found->unraised.max_nodes > most_nodes_for_gpus(search))
		return false;
	return found->overall.has_room && !exceeded.source;
}

static bool passes(const struct layout_search *search, struct draft *draft, struct check *found)
{
	if (!check_request(&draft->request, search->partition, SUBMITTED, found) ||
	    !fits_slurms_fields(&draft->request))
		return false;
	draft->footprint = found->overall.range;
	draft->total_cpus = total_cpus(&found->unraised, search->nodes);
	return !search->lands || starts_as_it_would_have(search, found);
}

/* Slurm then drops a --mincpus above what the tasks take, or finds no node for it. */
static bool limits_cpus_to_tasks(const struct resolved_request *resolved)
{
	return resolved->gpus.count ? resolved->tasks || resolved->tasks_per_node
				    : resolved->tasks_per_core && resolved->tasks_per_node;
}

/* Without that floor, --ntasks-per-node cuts each node to the CPUs of one GPU. Only observed. */
static bool tasks_per_node_cuts_cpus(const struct resolved_request *resolved)
{
	return resolved->cpus_per_gpu && !resolved_has_gpu_floor(resolved);
}

/* Once it is pinned, an overcommitted job can be offered too few CPUs for dist_tasks() to deal. */
static bool lacks_cpus_to_deal(const struct resolved_request *resolved)
{
	return resolved_asks_overcommit(resolved) && !resolved->overcommit &&
	       resolved_is_short_of_cpus(resolved);
}

/* A pin can be enough, and then tasks keep their CPUs. */
static bool pin_suffices(const struct layout *layout, bool pinned, struct draft *draft)
{
	const struct resolved_request *placed = layout->placed;
	partcap_request *request = &draft->request;
	bool limited = limits_cpus_to_tasks(placed), spells_raise = placed->raised && !limited;
	struct check found;

	if (pinned && limited &&
	    placed->cpus_per_node >
		    placed->cpus_per_task * or_else(placed->tasks_per_node, placed->tasks_most))
		return false;
	if (pinned && lacks_cpus_to_deal(placed))
		return false;
	if (!spells_raise && !pinned && layout->search->found->fault.kind != FAULT_NONE)
		return false;
	draft_copy(draft, layout->pinned);
	if (tasks_per_node_cuts_cpus(placed))
		request->tasks_per_node = layout->search->base->request.tasks_per_node;
	/* On one node Slurm does check the job's total. */
	if (pinned && placed->max_nodes == 1 && !placed->tasks && !placed->tasks_per_node &&
	    !placed->overcommit && !request->max_cpus)
		request->min_cpus = clamp_u32(max_of(placed->min_cpus, placed->cpus_per_node));
	if (spells_raise)
		request->cpus_per_node = clamp_u32(placed->raise_cpus);
	return passes(layout->search, draft, &found);
}

/* Raises the CPUs of a task, in multiples of `unit`, until the request passes. */
static bool raise_cpus(const struct layout *layout, uint64_t unit, struct draft *draft)
{
	uint64_t per_task = round_up(layout_first_cpus(layout), unit);
	struct check found;
	const struct fault *fault = &found.fault;

	for (uint64_t round = 0; round < MAX_ROUNDS && per_task < UINT16_MAX - 1; round++) {
		bool offered_too_few;

		if (budget_is_spent(layout->search->partition) ||
		    !layout_write(layout, per_task, draft))
			return false;
		if (passes(layout->search, draft, &found))
			return true;
		/* With GRES, some sizes of task find no node where the next size does. */
		offered_too_few = fault->kind == FAULT_NONE && resolved_has_gres(layout->placed) &&
				  round < layout->search->widest_core;
		if ((fault->kind != FAULT_TOO_FEW_CPUS && fault->kind != FAULT_UNCOUNTED_CPUS &&
		     !offered_too_few) ||
		    (layout->search->lands && !fault->lands))
			return false;
		per_task = round_up(max_of(per_task + 1, fault->kind == FAULT_TOO_FEW_CPUS
								 ? fault->cpus_per_task
								 : 0),
				    unit);
	}
	return false;
}

bool layout_fit(const struct layout_search *search, uint64_t nodes, enum means means,
		struct draft *draft)
{
	struct layout layout;
	uint64_t threads_per_core = search->base->request.threads_per_core;
	struct draft pinned;
	struct resolved_request placed;
	struct slice bad;

	if (budget_is_spent(search->partition))
		return false;
	layout.search = search;
	layout.pinned = nodes ? &pinned : search->base;
	layout.placed = nodes ? &placed : search->unraised;
	if (nodes) {
		draft_copy(&pinned, search->base);
		pin(search, nodes, &pinned);
		if (!request_resolve(&pinned.request, search->partition, SUBMITTED, RAISE_NONE,
				     &placed, &bad))
			return false;
	}
	if (means & BY_PIN && pin_suffices(&layout, nodes > 0, draft))
		return true;
	if (!(means & BY_CPUS))
		return false;
	layout.whole_cores = threads_per_core && threads_per_core < search->widest_core;
	layout_count_minimums(&layout);
	/* 22.05 can find no node for several GPU tasks that each end within a core. */
	if (search->partition->settings->release < RELEASE_GPU_TASKS_SPLIT_CORES &&
	    layout.placed->gpus.count && layout.most.tasks > 1 &&
	    raise_cpus(&layout, search->widest_core, draft))
		return true;
	return raise_cpus(&layout, 1, draft);
}
