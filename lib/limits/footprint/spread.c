/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "footprint/spread.h"

#include "syntax/release.h"

/* With no upper bound Slurm adds nodes only while CPUs or GPUs are missing. */
static bool fewest_nodes_suffice(const struct demand *demand)
{
	uint64_t each = or_else(demand->tasks_per_node, 1) * demand->cpus_per_task;
	uint64_t total = demand->overcommit ? 0 : times(demand->tasks, demand->cpus_per_task);

	if (demand->request->flags & (PARTCAP_SPREAD | PARTCAP_ARBITRARY))
		return false;
	for (size_t i = 0; i < demand->gpus.count; i++) {
		const uint64_t *count = demand->gpus.asks[i].count;
		uint64_t tasks = demand->min_nodes * or_else(demand->tasks_per_node, 1);

		if (count[PER_TASK] ? demand->tasks > tasks : count[PER_JOB] > demand->min_nodes)
			return false;
	}
	each = max_of(each, demand_gpu_cpus(demand));
	return max_of(total, demand->min_cpus) <= times(demand->min_nodes, each);
}

static void bound_nodes(struct demand *demand, uint64_t named)
{
	if (demand->tasks && demand->tasks_per_node)
		demand->min_nodes =
			max_of(demand->min_nodes, div_up(demand->tasks, demand->tasks_per_node));
	for (size_t i = 0; demand->max_nodes && i < demand->gpus.count; i++)
		demand->max_nodes = min_of(demand->max_nodes,
					   or_else(demand->gpus.asks[i].count[PER_JOB], UNBOUNDED));
	demand->one_node_by_request = demand->max_nodes == 1;
	if (!demand->max_nodes)
		demand->max_nodes = max_of(named, fewest_nodes_suffice(demand) ? 0 : UNBOUNDED);
	demand->max_nodes = min_of(demand->max_nodes, or_else(demand->tasks, UNBOUNDED));
	demand->max_nodes = max_of(demand->max_nodes, demand->min_nodes);
}

/* 22.05 sets aside all the job's CPUs on its first node, and only pn_min_cpus on the others. */
static bool favours_first_node(const struct demand *demand)
{
	return demand->queue->settings->release < RELEASE_LIMITS_FIRST_NODE &&
	       demand->max_nodes > 1 && demand->tasks_per_node && !demand->overcommit;
}

static bool ignores_tasks_per_node(const struct demand *demand)
{
	if (demand->request->flags & PARTCAP_PLANE)
		return demand->queue->settings->release < RELEASE_DERIVES_CPUS;
	return favours_first_node(demand) &&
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

/* The most nodes that Slurm takes although fewer have the CPUs. Any further node gets a task. */
static uint64_t forced_nodes(const struct demand *demand, uint64_t named)
{
	const partcap_request *request = demand->request;
	uint64_t nodes =
		max_of(max_of(request->max_nodes, named), demand->queue->config->min_nodes);

	if (request->flags & PARTCAP_SPREAD ||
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

/* The most tasks that the nodes before the last can take in the first round of a plane. */
static uint64_t first_round(const struct demand *demand, const struct group *group)
{
	uint64_t others = demand->forced_nodes - 1, per_task = demand->cpus_per_task;
	uint64_t each = min_of(or_else(demand->request->plane_size, UNBOUNDED),
			       div_down(demand->queue->largest_cpu_cap, per_task));
	uint64_t limit = min_of(each, or_else(demand->tasks_per_node, UNBOUNDED));
	uint64_t kept_back = times(others, group->shape->first.threads);

	if (!favours_first_node(demand))
		return times(others, limit);
	return times(others - 1, limit) +
	       min_of(each, max_of(limit, div_up(minus(demand->min_cpus, kept_back), per_task)));
}

bool spread_may_skip_node(const struct demand *demand, const struct group *group)
{
	if (!demand->tasks || demand->whole_node)
		return false;
	if (demand->tasks < demand->min_nodes)
		return true;
	return demand->forced_nodes > 1 && !demand->overcommit &&
	       first_round(demand, group) >= demand->tasks;
}
