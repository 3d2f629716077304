/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "footprint/threads.h"

#include "base/arith.h"
#include "footprint/spread.h"

static uint64_t core_size(const struct node_footprint *footprint)
{
	return footprint->group->shape->first.threads;
}

/*
 * _dist_tasks_compute_c_b() deals tasks round the nodes a core at a time, if each node has room for
 * its limit.
 */
static uint64_t balanced_tasks(const struct node_footprint *footprint)
{
	const struct resolved_request *resolved = footprint->resolved;
	uint64_t deal, widest;

	if (!resolved->tasks_per_node || resolved->may_overcommit || resolved->uneven ||
	    footprint_leaves_threads_idle(footprint) ||
	    resolved->request->flags & (PARTCAP_PLANE | PARTCAP_ARBITRARY))
		return 0;
	if (resolved_has_gres(resolved) &&
	    resolved->partition->settings->release >= RELEASE_FILLS_NODES_FOR_GPUS)
		return 0;
	for (size_t i = 0; i < resolved->gpus.count; i++)
		if (!resolved->gpus.asks[i].count[PER_NODE] || resolved->cpus_per_gpu)
			return 0;
	deal = max_of(div_down(core_size(footprint), resolved->cpus_per_task), 1);
	widest = max_of(div_down(resolved->partition->widest_core, resolved->cpus_per_task), 1);
	/* Nodes with wider cores take more in each round. */
	if (deal < widest)
		return div_down(resolved->tasks, deal + (resolved->max_nodes - 1) * widest) * deal;
	return minus(div_down(resolved->tasks, resolved->max_nodes), deal - 1);
}

static uint64_t threads_least(const struct node_footprint *footprint)
{
	const struct resolved_request *resolved = footprint->resolved;
	bool one_node = resolved->max_nodes == 1;
	/* Whatever the tasks need, eval_nodes_cpus_to_use() sets aside no more than this. */
	uint64_t offered = max_of(resolved->cpus_per_node, one_node ? resolved->min_cpus : 0);
	uint64_t per_task = resolved->cpus_per_task, needed = per_task;

	/* gres_filter_sock_core() offers it only its GPU's socket, unless its total needs more. */
	if (resolved->may_overcommit && resolved->gpus.count &&
	    footprint->group->shape->binds_gpus &&
	    resolved->min_cpus < times(per_task, resolved_asks_overcommit(resolved)
							 ? resolved->max_nodes
							 : resolved->min_nodes))
		return min_of(footprint->tasks_least, 1);
	if (resolved->overcommit)
		return min_of(per_task, offered) * (footprint->tasks_least > 0);
	/* _dist_tasks_compute_c_b() deals whole tasks, unless --ntasks-per-node demands more. */
	if (offered > per_task &&
	    (resolved->uneven || (resolved->tasks && !resolved->tasks_per_node)))
		offered -= offered % per_task;
	if (resolved->tasks || resolved->tasks_per_node)
		needed = footprint->tasks_least * per_task;
	else if (one_node && offered > per_task && !resolved->gpus.count &&
		 !resolved->may_overcommit)
		needed = div_down(offered, per_task) * per_task;
	return max_of(min_of(needed, offered),
		      footprint->tasks_least ? resolved_gpu_cpus(resolved) : 0);
}

/*
 * gres_select_util_job_min_cpus() makes one total of the CPUs for a job's GPUs, which can then go
 * to any of its nodes.
 */
static uint64_t gpus_of_job(const struct node_footprint *footprint)
{
	const struct resolved_request *resolved = footprint->resolved;
	uint64_t total = 0;

	for (size_t i = 0; i < resolved->gpus.count; i++) {
		const uint64_t *count = resolved->gpus.asks[i].count;
		uint64_t each = times(count[PER_SOCKET], footprint->group->shape->first.sockets);

		/* It reckons with every socket, even where some have no GPU. */
		each = or_else(count[PER_NODE],
			       each ? max_of(each, footprint->group->shape->gpus) : 0);
		each = max_of(each, times(count[PER_TASK], resolved->tasks_most));
		/* With no task count, as after an update, all of a node's. Only observed. */
		if (count[PER_TASK] && !resolved->tasks && !resolved->tasks_per_node)
			each = max_of(each, footprint->group->shape->gpus);
		total = plus(total, or_else(count[PER_JOB], times(each, resolved->max_nodes)));
	}
	return total;
}

/*
 * The part of the floor under a job with CPUs for its GPUs which gres_filter_sock_core() compares
 * with the free cores, and not with the cap.
 */
static uint64_t floor_unchecked(const struct node_footprint *footprint)
{
	const struct resolved_request *resolved = footprint->resolved;
	uint64_t sockets = footprint->group->shape->first.sockets, gpus = 0;

	if (!resolved->cpus_per_gpu)
		return 0;
	for (size_t i = 0; sockets > 1 && i < resolved->gpus.count; i++)
		gpus = plus(gpus, times(resolved->gpus.asks[i].count[PER_SOCKET], sockets));
	return max_of(times(gpus, resolved->cpus_per_gpu),
		      resolved->may_overcommit && resolved_has_gpu_floor(resolved)
			      ? resolved_floor_for_tasks(resolved)
			      : 0);
}

static uint64_t threads_most(const struct node_footprint *footprint)
{
	const struct resolved_request *resolved = footprint->resolved;
	uint64_t per_task = resolved->cpus_per_task, most = per_task;
	uint64_t for_tasks =
		or_else(resolved->tasks, resolved->tasks_per_node * resolved->min_nodes);

	/* Otherwise _dist_tasks_compute_c_b() deals an overcommitted job a task a node. */
	bool deals_all = resolved_has_tres_per_task(resolved);

	if (!resolved->overcommit || deals_all)
		most = resolved->tasks_most * per_task;
	if (deals_all)
		most = max_of(most, minus(resolved->cpus_inflated, resolved->min_nodes - 1));
	/* Both hold only before 24.11, where it deals a task for each of the job's CPUs. */
	if (deals_all && resolved->overcommit)
		most = max_of(most, minus(resolved->min_cpus, resolved->min_nodes - 1));
	if (spread_exceeds_tasks(resolved) && resolved->tasks > 1 && !resolved->tasks_per_node)
		return UNBOUNDED;
	/* It deals a second task to a core that the first does not fill, even one too large. */
	if (per_task < core_size(footprint) &&
	    (resolved->tasks_most > 1 || resolved->cpus_inflated > resolved->min_nodes))
		most = max_of(most, 2 * per_task);
	most = max_of(most, resolved->cpus_per_node);
	/* Before 23.11 the first node can get what other nodes' tasks leave. Only observed. */
	if (resolved->cpus_per_node > per_task && !resolved->tasks_per_node &&
	    footprint_leaves_threads_idle(footprint) &&
	    resolved->partition->settings->release < RELEASE_LIMITS_FIRST_NODE)
		most = max_of(most, plus(per_task, times(resolved->min_nodes,
							 resolved->cpus_per_node - per_task)));
	if (resolved->min_cpus > times(for_tasks, per_task))
		most = max_of(most,
			      minus(resolved->min_cpus, (resolved->min_nodes - 1) * per_task));
	if (resolved->cpus_per_gpu)
		most = max_of(most, times(gpus_of_job(footprint), resolved->cpus_per_gpu));
	if (resolved->cpus_per_gpu &&
	    resolved->partition->settings->release >= RELEASE_GPU_CPUS_FILL_TASKS)
		most = round_up(max_of(most, resolved_floor_for_tasks(resolved)),
				footprint->sparsest);
	if (!resolved->gpus.count || !(resolved->request->flags & PARTCAP_BIND_GPUS))
		return most;
	/* gres_filter_sock_core() binds a core on each GPU's socket, and CPUs for every task. */
	if (!resolved->tasks_per_node)
		return UNBOUNDED;
	most = max_of(most, resolved_floor_for_tasks(resolved));
	return round_up(max_of(most, footprint->group->shape->first.sockets * footprint->densest),
			footprint->densest);
}

static bool is_counted(const struct node_footprint *footprint)
{
	const struct resolved_request *resolved = footprint->resolved;
	uint64_t checked = round_up(max_of(resolved->cpus_checked, resolved_gpu_cpus(resolved)),
				    core_size(footprint));
	/* _allocate_sc() holds neither pn_min_cpus nor a core's idle threads to the cap. */
	uint64_t unchecked = footprint_leaves_threads_idle(footprint)
				     ? footprint->threads_most
				     : max_of(resolved->cpus_per_node, floor_unchecked(footprint));

	return footprint_cpus_most(footprint, unchecked) <= checked;
}

void threads_count(struct node_footprint *footprint)
{
	const struct resolved_request *resolved = footprint->resolved;
	const struct node_group *group = footprint->group;
	const partcap_node *node = &group->shape->first;
	uint64_t used =
		min_of(node->threads, or_else(resolved->request->threads_per_core, UNBOUNDED));
	uint64_t limit;

	if (resolved->tasks_per_core)
		used = min_of(used, resolved->tasks_per_core * resolved->cpus_per_task);
	footprint->densest = footprint->sparsest = used;
	if (resolved_fills_cores(resolved, node->threads))
		footprint->densest = node->threads;
	/*
	 * CPUs for GPUs switch CR_ONE_TASK_PER_CORE off in eval_nodes_select_cores(), but not as a
	 * floor or for a task.
	 */
	if (resolved->cpus_per_gpu && resolved->partition->settings->one_task_per_core) {
		footprint->densest = node->threads;
		if (!resolved_has_gpu_floor(resolved) && resolved->request->threads_per_core < 2 &&
		    !gpus_are_per(&resolved->gpus, PER_TASK))
			footprint->sparsest = used = node->threads;
	}
	footprint->cores_per_task =
		resolved->tasks_per_core == 1 && resolved->cpus_per_task > used &&
		round_up(resolved->cpus_per_task, used) != resolved->cpus_per_task;
	footprint->tasks_least = max_of(resolved->tasks_least, balanced_tasks(footprint));
	footprint->threads_least = threads_least(footprint);
	footprint->threads_most = threads_most(footprint);
	if (resolved->whole_node) {
		footprint->cores_per_task = false;
		footprint->threads_least = footprint->threads_most =
			node->cpus / node->threads * footprint->densest;
	}
	footprint->counted = resolved->whole_node || is_counted(footprint);
	limit = max_of(
		group->cpu_cap,
		min_of(max_of(resolved->cpus_per_node, floor_unchecked(footprint)), node->cpus));
	footprint->threads_most =
		max_of(min_of(footprint->threads_most, limit), footprint->threads_least);
}
