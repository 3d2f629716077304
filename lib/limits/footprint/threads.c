/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "footprint/threads.h"

#include "base/arith.h"
#include "footprint/spread.h"

static uint64_t core_size(const struct load *load)
{
	return load->group->shape->first.threads;
}

/* Slurm deals tasks round the nodes a core at a time, if each node has room for its limit. */
static uint64_t balanced_tasks(const struct load *load)
{
	const struct demand *demand = load->demand;
	uint64_t deal, widest;

	if (!demand->tasks_per_node || demand->may_overcommit || demand->uneven ||
	    load_leaves_threads_idle(load) ||
	    demand->request->flags & (PARTCAP_PLANE | PARTCAP_ARBITRARY))
		return 0;
	if (demand_has_gres(demand) &&
	    demand->queue->settings->release >= RELEASE_FILLS_NODES_FOR_GPUS)
		return 0;
	for (size_t i = 0; i < demand->gpus.count; i++)
		if (!demand->gpus.asks[i].count[PER_NODE] || demand->cpus_per_gpu)
			return 0;
	deal = max_of(div_down(core_size(load), demand->cpus_per_task), 1);
	widest = max_of(div_down(demand->queue->widest_core, demand->cpus_per_task), 1);
	/* Nodes with wider cores take more in each round. */
	if (deal < widest)
		return div_down(demand->tasks, deal + (demand->max_nodes - 1) * widest) * deal;
	return minus(div_down(demand->tasks, demand->max_nodes), deal - 1);
}

static uint64_t threads_least(const struct load *load)
{
	const struct demand *demand = load->demand;
	bool one_node = demand->max_nodes == 1;
	/* Whatever the tasks need, Slurm sets aside no more than this for them. */
	uint64_t offered = max_of(demand->cpus_per_node, one_node ? demand->min_cpus : 0);
	uint64_t per_task = demand->cpus_per_task, needed = per_task;

	/* Such a job gets only what is free on its GPU's socket, unless its total asks for more. */
	if (demand->may_overcommit && demand->gpus.count && load->group->shape->binds_gpus &&
	    demand->min_cpus <
		    times(per_task, demand->overcommit ? demand->max_nodes : demand->min_nodes))
		return min_of(load->tasks_least, 1);
	if (demand->overcommit)
		return min_of(per_task, offered) * (load->tasks_least > 0);
	/* Slurm deals only the whole tasks that fit, unless --ntasks-per-node makes it squeeze. */
	if (offered > per_task && (demand->uneven || (demand->tasks && !demand->tasks_per_node)))
		offered -= offered % per_task;
	if (demand->tasks || demand->tasks_per_node)
		needed = load->tasks_least * per_task;
	else if (one_node && offered > per_task && !demand->gpus.count && !demand->may_overcommit)
		needed = div_down(offered, per_task) * per_task;
	return max_of(min_of(needed, offered), load->tasks_least ? demand_gpu_cpus(demand) : 0);
}

/* The CPUs of a job's GPUs are one total, which Slurm can deal to any of its nodes. */
static uint64_t gpus_of_job(const struct load *load)
{
	const struct demand *demand = load->demand;
	uint64_t total = 0;

	for (size_t i = 0; i < demand->gpus.count; i++) {
		const uint64_t *count = demand->gpus.asks[i].count;
		uint64_t each = times(count[PER_SOCKET], load->group->shape->first.sockets);

		/* Slurm reckons with every socket, even where some have no GPU. */
		each = or_else(count[PER_NODE], each ? max_of(each, load->group->shape->gpus) : 0);
		each = max_of(each, times(count[PER_TASK], demand->tasks_most));
		/* With no task count, which an update can leave, Slurm reckons with all of a
		 * node's. */
		if (count[PER_TASK] && !demand->tasks && !demand->tasks_per_node)
			each = max_of(each, load->group->shape->gpus);
		total = plus(total, or_else(count[PER_JOB], times(each, demand->max_nodes)));
	}
	return total;
}

/* The floor under a job with CPUs for its GPUs includes the fewest tasks that a node must take. */
static uint64_t floor_for_tasks(const struct demand *demand)
{
	const partcap_request *request = demand->request;
	uint64_t tasks = or_else(
		or_else(demand->tasks_per_node, request->tasks_per_socket),
		or_else(request->tasks_per_core, demand->one_node_by_request * demand->tasks));

	return times(tasks, demand->cpus_per_task);
}

/* The part of that floor which Slurm compares with the free cores, and not with the cap. */
static uint64_t floor_unchecked(const struct load *load)
{
	const struct demand *demand = load->demand;
	uint64_t sockets = load->group->shape->first.sockets, gpus = 0;

	if (!demand->cpus_per_gpu)
		return 0;
	for (size_t i = 0; sockets > 1 && i < demand->gpus.count; i++)
		gpus = plus(gpus, times(demand->gpus.asks[i].count[PER_SOCKET], sockets));
	return max_of(times(gpus, demand->cpus_per_gpu),
		      demand->may_overcommit && demand_has_gpu_floor(demand)
			      ? floor_for_tasks(demand)
			      : 0);
}

static uint64_t threads_most(const struct load *load)
{
	const struct demand *demand = load->demand;
	uint64_t per_task = demand->cpus_per_task, most = per_task;
	uint64_t for_tasks = or_else(demand->tasks, demand->tasks_per_node * demand->min_nodes);
	const char *tres_per_task = demand->request->tres_per_task;

	bool deals_all = tres_per_task && *tres_per_task;

	if (!demand->overcommit || deals_all)
		most = demand->tasks_most * per_task;
	if (deals_all)
		most = max_of(most, minus(demand->cpus_inflated, demand->min_nodes - 1));
	/* Older releases then deal a task for each of the job's CPUs. */
	if (deals_all && demand->overcommit &&
	    demand->queue->settings->release < RELEASE_DERIVES_CPUS)
		most = max_of(most, minus(demand->min_cpus, demand->min_nodes - 1));
	if (spread_outruns_tasks(demand) && demand->tasks > 1 && !demand->tasks_per_node)
		return UNBOUNDED;
	/* Slurm deals a second task to a core that the first does not fill, and lets it spill. */
	if (per_task < core_size(load) &&
	    (demand->tasks_most > 1 || demand->cpus_inflated > demand->min_nodes))
		most = max_of(most, 2 * per_task);
	most = max_of(most, demand->cpus_per_node);
	/* Older releases can move to the first node what the tasks of the others leave of theirs.
	 */
	if (demand->cpus_per_node > per_task && !demand->tasks_per_node &&
	    load_leaves_threads_idle(load) &&
	    demand->queue->settings->release < RELEASE_LIMITS_FIRST_NODE)
		most = max_of(most, plus(per_task, times(demand->min_nodes,
							 demand->cpus_per_node - per_task)));
	if (demand->min_cpus > times(for_tasks, per_task))
		most = max_of(most, minus(demand->min_cpus, (demand->min_nodes - 1) * per_task));
	if (demand->cpus_per_gpu)
		most = max_of(most, times(gpus_of_job(load), demand->cpus_per_gpu));
	if (demand->cpus_per_gpu && demand->queue->settings->release >= RELEASE_GPU_CPUS_FILL_TASKS)
		most = round_up(max_of(most, floor_for_tasks(demand)), load->sparsest);
	if (!demand->gpus.count || !(demand->request->flags & PARTCAP_BIND_GPUS))
		return most;
	/* Binding takes a core on each GPU's socket, and CPUs for as many tasks as Slurm allows. */
	if (!demand->tasks_per_node)
		return UNBOUNDED;
	most = max_of(most, floor_for_tasks(demand));
	return round_up(max_of(most, load->group->shape->first.sockets * load->densest),
			load->densest);
}

static bool is_counted(const struct load *load)
{
	const struct demand *demand = load->demand;
	uint64_t checked =
		round_up(max_of(demand->cpus_checked, demand_gpu_cpus(demand)), core_size(load));
	/* pn_min_cpus is allocated without being checked, and so are a core's idle threads. */
	uint64_t unchecked = load_leaves_threads_idle(load)
				     ? load->threads_most
				     : max_of(demand->cpus_per_node, floor_unchecked(load));

	return load_cpus_most(load, unchecked) <= checked;
}

void threads_count(struct load *load)
{
	const struct demand *demand = load->demand;
	const struct group *group = load->group;
	const partcap_node *node = &group->shape->first;
	uint64_t used =
		min_of(node->threads, or_else(demand->request->threads_per_core, UNBOUNDED));
	uint64_t limit;

	if (demand->tasks_per_core)
		used = min_of(used, demand->tasks_per_core * demand->cpus_per_task);
	load->densest = load->sparsest = used;
	if (demand_is_crowded(demand, node->threads))
		load->densest = node->threads;
	/* CPUs for GPUs switch CR_ONE_TASK_PER_CORE off, but not as a floor or for a task. */
	if (demand->cpus_per_gpu && demand->queue->settings->one_task_per_core) {
		load->densest = node->threads;
		if (!demand_has_gpu_floor(demand) && demand->request->threads_per_core < 2 &&
		    !gpus_are_per_task(&demand->gpus))
			load->sparsest = used = node->threads;
	}
	load->cores_per_task = demand->tasks_per_core == 1 && demand->cpus_per_task > used &&
			       round_up(demand->cpus_per_task, used) != demand->cpus_per_task;
	load->tasks_least = max_of(demand->tasks_least, balanced_tasks(load));
	load->threads_least = threads_least(load);
	load->threads_most = threads_most(load);
	if (demand->whole_node) {
		load->cores_per_task = false;
		load->threads_least = load->threads_most =
			node->cpus / node->threads * load->densest;
	}
	load->counted = demand->whole_node || is_counted(load);
	limit = max_of(group->cpu_cap,
		       min_of(max_of(demand->cpus_per_node, floor_unchecked(load)), node->cpus));
	load->threads_most = max_of(min_of(load->threads_most, limit), load->threads_least);
}
