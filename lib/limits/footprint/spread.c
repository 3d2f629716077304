/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "footprint/spread.h"

#include "syntax/release.h"

/* Older releases fit a node's offer to the tasks of a job with GRES, but by whole cores. */
static bool offers_by_cores(const struct demand *demand)
{
	return demand->queue->settings->release < RELEASE_LIMITS_FIRST_NODE &&
	       demand_has_gres(demand);
}

/* With no upper bound Slurm adds nodes only while CPUs or GPUs are missing. */
static bool fewest_nodes_suffice(const struct demand *demand)
{
	uint64_t each = or_else(demand->tasks_per_node, 1) * demand->cpus_per_task;
	uint64_t total = demand->overcommit ? 0 : times(demand->tasks, demand->cpus_per_task);

	total = max_of(total, demand->cpus_inflated);

	if (demand->request->flags & (PARTCAP_SPREAD | PARTCAP_ARBITRARY))
		return false;
	for (size_t i = 0; i < demand->gpus.count; i++) {
		const uint64_t *count = demand->gpus.asks[i].count;
		uint64_t tasks = demand->min_nodes * or_else(demand->tasks_per_node, 1);

		if (count[PER_TASK] ? demand->tasks > tasks : count[PER_JOB] > demand->min_nodes)
			return false;
	}
	if (offers_by_cores(demand))
		each = min_of(each, demand->cpus_per_node);
	each = max_of(each, demand_gpu_cpus(demand));
	return max_of(total, demand->min_cpus) <= times(demand->min_nodes, each);
}

static uint64_t nodes_for_tasks(const struct demand *demand)
{
	uint64_t nodes = or_else(demand->tasks, UNBOUNDED);

	if (demand->queue->settings->release < RELEASE_GPUS_OUTNUMBER_TASKS)
		return nodes;
	for (size_t i = 0; i < demand->gpus.count; i++)
		if (!demand->gpus.asks[i].count[PER_TASK])
			nodes = max_of(nodes, demand->gpus.asks[i].count[PER_JOB]);
	return nodes;
}

static void bound_nodes(struct demand *demand, uint64_t named)
{
	if (demand->queue->settings->release < RELEASE_NODELIST_CHOOSES &&
	    named <= or_else(demand->max_nodes, UNBOUNDED - 1))
		demand->min_nodes = max_of(demand->min_nodes, named);
	if (demand->tasks && demand->tasks_per_node)
		demand->min_nodes =
			max_of(demand->min_nodes, div_up(demand->tasks, demand->tasks_per_node));
	for (size_t i = 0; demand->max_nodes && i < demand->gpus.count; i++)
		demand->max_nodes = min_of(demand->max_nodes,
					   or_else(demand->gpus.asks[i].count[PER_JOB], UNBOUNDED));
	demand->one_node_by_request = demand->max_nodes == 1;
	if (!demand->max_nodes)
		demand->max_nodes = max_of(named, fewest_nodes_suffice(demand) ? 0 : UNBOUNDED);
	demand->max_nodes = min_of(demand->max_nodes, nodes_for_tasks(demand));
	demand->max_nodes = max_of(demand->max_nodes, demand->min_nodes);
}

/*
 * Whether Slurm sets aside all the job's CPUs on its first node, and only pn_min_cpus on the
 * others. Older releases always do; later ones where --ntasks-per-node alone does not give the
 * CPUs.
 */
static bool favours_first_node(const struct demand *demand)
{
	return demand->max_nodes > 1 && demand->tasks_per_node && !demand->overcommit &&
	       (demand->queue->settings->release < RELEASE_LIMITS_FIRST_NODE ||
		demand->cpus_per_gpu || (demand->tasks_per_core == 1 && demand->cpus_per_task > 1));
}

static bool ignores_tasks_per_node(const struct demand *demand)
{
	uint32_t release = demand->queue->settings->release;

	if (demand->request->flags & PARTCAP_PLANE)
		return release < RELEASE_DERIVES_CPUS || favours_first_node(demand);
	return release < RELEASE_DERIVES_CPUS && favours_first_node(demand) &&
	       demand->cpus_per_node < demand->tasks_per_node * demand->cpus_per_task;
}

static void bound_tasks(struct demand *demand)
{
	uint64_t tasks = demand->tasks, checked = or_else(demand->tasks_per_node, 1);
	uint64_t limit = demand->tasks_per_node;

	demand->tasks_least = demand->tasks_most = checked;
	demand->uneven = ignores_tasks_per_node(demand);
	if (demand->uneven) {
		tasks = or_else(tasks, narrow(times(limit, demand->max_nodes)));
		limit = 0;
	}
	if (tasks) {
		demand->tasks_most = min_of(or_else(limit, tasks),
					    max_of(minus(tasks, demand->min_nodes - 1), 1));
		if (demand->uneven && favours_first_node(demand))
			demand->tasks_most = tasks;
		demand->tasks_least =
			minus(tasks, times(demand->max_nodes - 1, demand->tasks_most));
		/* With more nodes than tasks, a node can hold memory and no CPU at all. */
		demand->tasks_least = max_of(demand->tasks_least, tasks >= demand->min_nodes);
	}
	if (demand->may_overcommit)
		demand->tasks_least = min_of(demand->tasks_least, 1);
	if (tasks && demand->one_node_by_request && !demand->tasks_per_node &&
	    !demand->may_overcommit)
		checked = tasks;
	demand->cpus_checked = checked * demand->cpus_per_task;
	if (demand->one_node_by_request)
		demand->cpus_checked = max_of(demand->cpus_checked, demand->min_cpus);
}

/* Slurm cuts what a node offers down to whole tasks only for a job with memory by the CPU. */
static bool offers_part_tasks(const struct demand *demand)
{
	return demand->cpus_per_task > 1 &&
	       (demand->memory.kind != PARTCAP_MEMORY_PER_CPU || demand->memory_per_gpu ||
		demand->queue->defaults.memory_untracked);
}

/* The most nodes that Slurm takes although fewer would take all tasks. A further one gets some. */
static uint64_t forced_nodes(const struct demand *demand, uint64_t named)
{
	const partcap_request *request = demand->request;
	uint64_t nodes =
		max_of(max_of(request->max_nodes, named), demand->queue->config->min_nodes);

	if (request->flags & PARTCAP_SPREAD ||
	    (offers_part_tasks(demand) && !demand->tasks_per_node) ||
	    demand->min_cpus > times(demand->tasks, demand->cpus_per_task))
		return demand->max_nodes;
	for (size_t i = 0; i < demand->gpus.count; i++)
		if (!demand->gpus.asks[i].count[PER_TASK])
			nodes = max_of(nodes, demand->gpus.asks[i].count[PER_JOB]);
	return max_of(min_of(nodes, demand->max_nodes), demand->min_nodes);
}

void spread_bound(struct demand *demand, uint64_t named)
{
	bound_nodes(demand, named);
	bound_tasks(demand);
	demand->forced_nodes =
		demand->request->flags & PARTCAP_PLANE ? forced_nodes(demand, named) : 0;
}

bool spread_outruns_gpus(const struct demand *demand, const struct gpu_ask *ask)
{
	return demand->may_overcommit && demand->max_nodes > ask->count[PER_JOB] &&
	       demand->min_cpus > demand->min_nodes &&
	       demand->queue->settings->release < RELEASE_LIMITS_SPARE_GPUS;
}

/* Newer releases fill each node to --ntasks-per-node, but allow no CPU more for tasks of one. */
static bool lacks_cpus_for_gpu_tasks(const struct demand *demand)
{
	return gpus_are_per_task(&demand->gpus) && demand->tasks &&
	       demand->tasks < demand->tasks_per_node * demand->min_nodes &&
	       demand->cpus_per_task == 1 &&
	       demand->queue->settings->release >= RELEASE_FILLS_NODES_WITH_GPU_TASKS;
}

bool spread_is_shorted(const struct demand *demand, const struct group *group)
{
	const partcap_node *node = &group->shape->first;
	uint64_t core = node->threads, needed, offer;

	if (!demand_has_gres(demand))
		return false;
	if (demand_is_crowded(demand, core) || lacks_cpus_for_gpu_tasks(demand))
		return true;
	if (!offers_by_cores(demand) || demand->memory.kind != PARTCAP_MEMORY_PER_CPU ||
	    demand->memory_per_gpu || demand->tasks_per_core || demand->request->threads_per_core ||
	    demand->overcommit || (!demand->tasks_per_node && demand->max_nodes > 1))
		return false;
	/* The offer is cut to whole tasks first, so its last core stays a part of one. */
	offer = div_down(node->memory, demand->memory.mb);
	if (demand->queue->defaults.unit != PARTCAP_UNIT_CPU)
		offer -= offer % core;
	offer = min_of(offer, group->cpu_cap);
	offer -= offer % demand->cpus_per_task;
	needed = or_else(demand->tasks_per_node, demand->tasks) * demand->cpus_per_task;
	return needed && offer % core && offer % core < or_else(needed % core, core);
}

/* Slurm sets aside for the first node all of the job's CPUs but a core for each other node. */
static uint64_t first_offer(const struct demand *demand, const struct group *group)
{
	uint64_t core = demand->tasks_per_core || demand->request->threads_per_core
				? 1
				: group->shape->first.threads;

	return minus(demand->min_cpus, (demand->min_nodes - 1) * core);
}

/* The most tasks that the nodes before the last can take in the first round of a plane. */
static uint64_t first_round(const struct demand *demand, const struct group *group)
{
	uint64_t others = demand->forced_nodes - 1, per_task = demand->cpus_per_task;
	uint64_t room =
		plus(demand->queue->largest_cpu_cap, offers_part_tasks(demand) ? per_task - 1 : 0);
	uint64_t each =
		min_of(or_else(demand->request->plane_size, UNBOUNDED), div_down(room, per_task));
	uint64_t limit = min_of(each, or_else(demand->tasks_per_node, UNBOUNDED));

	if (offers_by_cores(demand) &&
	    (demand->request->threads_per_core || demand->tasks_per_core))
		limit = min_of(each, times(limit, demand->queue->widest_core));
	if (!favours_first_node(demand))
		return times(others, limit);
	return times(others - 1, limit) +
	       min_of(each, max_of(limit, div_up(first_offer(demand, group), per_task)));
}

/* Slurm mostly counts tasks by dividing the job's CPUs, of which an update can leave too few. */
static bool lacks_cpus_for_tasks(const struct demand *demand)
{
	const partcap_request *request = demand->request;
	bool plane = request->flags & PARTCAP_PLANE, divides = !demand->tasks_per_node;

	if (demand->cpus_per_node >= demand->cpus_per_task || (demand->max_nodes == 1 && !plane))
		return false;
	if (demand->queue->settings->release < RELEASE_DERIVES_CPUS)
		divides |= plane;
	return divides && div_down(demand->min_cpus, demand->cpus_per_task) < demand->max_nodes;
}

/* The tasks to which a node may cut its offer of CPUs; 0 where it does not. */
static uint64_t tasks_offered(const struct demand *demand)
{
	if (demand->cpus_per_gpu)
		return 0;
	if (demand->tasks_per_node)
		return demand->tasks_per_node;
	/* With GRES a node may take a single task, and offer no more. */
	return demand->origin == RECORDED && demand_has_gres(demand) && !demand->overcommit &&
	       !demand->raised && demand->min_cpus > times(demand->tasks, demand->cpus_per_task);
}

static bool has_nodes_beyond_tasks(const struct demand *demand)
{
	uint64_t nodes = demand->min_nodes, each = tasks_offered(demand) * demand->cpus_per_task;

	/* An update can leave more CPUs than the tasks take, and Slurm adds nodes for them. */
	if (each)
		nodes = max_of(nodes, min_of(div_up(demand->min_cpus, each),
					     or_else(demand->request->max_nodes, UNBOUNDED)));
	return demand->tasks && demand->tasks < nodes;
}

/* Older releases then take the job's tasks for its CPUs, and divide those to count its tasks. */
static bool overcommits_plane(const struct demand *demand)
{
	const partcap_request *request = demand->request;
	bool short_of_tasks;

	if (!(request->flags & PARTCAP_PLANE) || !demand->may_overcommit || !demand->tasks ||
	    !slice_of(request->tres_per_task).length ||
	    demand->queue->settings->release >= RELEASE_DERIVES_CPUS)
		return false;
	short_of_tasks = demand_is_short_of_cpus(demand);
	if ((short_of_tasks && demand->max_nodes > 1 && request->plane_size != 1) ||
	    (demand->overcommit && (demand->cpus_per_gpu || demand->raised)))
		return true;
	return (short_of_tasks || demand->overcommit) &&
	       demand->tasks < times(demand->cpus_per_task, demand->max_nodes);
}

/* So do newer ones where the owner gave no count, as after an update that Slurm denied halfway. */
static bool overcommits_implied_tasks(const struct demand *demand)
{
	return demand->request->flags & PARTCAP_TASKS_IMPLIED && demand->overcommit &&
	       !demand->tasks_per_node && demand->cpus_per_task > 1 && demand->max_nodes > 1 &&
	       demand->queue->settings->release >= RELEASE_RECOUNTS_TASKS;
}

bool spread_may_skip_node(const struct demand *demand, const struct group *group)
{
	if (demand->whole_node)
		return false;
	if (lacks_cpus_for_tasks(demand) || has_nodes_beyond_tasks(demand) ||
	    overcommits_plane(demand) || overcommits_implied_tasks(demand))
		return true;
	if (demand->forced_nodes < 2 || demand->overcommit)
		return false;
	/* Tasks then follow the CPUs, so it is enough that the first node is offered more. */
	if (!demand->tasks && !demand->tasks_per_node)
		return demand->request->plane_size != 1 &&
		       first_offer(demand, group) > demand->cpus_per_node;
	return first_round(demand, group) >=
	       or_else(demand->tasks, demand->forced_nodes * demand->tasks_per_node);
}
