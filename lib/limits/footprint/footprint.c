/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "footprint/footprint.h"

#include "base/arith.h"
#include "site/allowance.h"
#include "syntax/release.h"
#include "footprint/spread.h"

static uint64_t core_size(const struct load *load)
{
	return load->group->shape->first.threads;
}

uint64_t load_cpus(const struct load *load, uint64_t threads)
{
	return times(div_up(threads, load->densest), core_size(load));
}

uint64_t load_cpus_most(const struct load *load, uint64_t threads)
{
	uint64_t per_task = load->demand->cpus_per_task;
	uint64_t cores = load->cores_per_task ? times(div_up(threads, per_task),
						      div_up(per_task, load->sparsest))
					      : div_up(threads, load->sparsest);

	return times(cores, core_size(load));
}

/* The CPUs by which --mem-per-cpu is multiplied. */
static uint64_t billed_for(const struct load *load, uint64_t threads, uint64_t cpus)
{
	uint64_t asked = load->demand->request->threads_per_core;

	if (load->demand->queue->defaults.unit == PARTCAP_UNIT_CPU)
		return threads;
	return asked && asked < core_size(load) ? div_down(cpus, core_size(load)) * asked : cpus;
}

/* The GPUs that `count` of a unit occupy. Shards and MPS sit on as few as they can. */
static uint64_t devices(const struct shape *shape, const struct gpu_ask *ask, uint64_t count)
{
	uint64_t parts;

	if (ask->unit == GPU_WHOLE || !count)
		return count;
	parts = shape_stock(shape, ask->unit, slice_of(NULL));
	return parts ? max_of(div_up(times(count, shape->gpus), parts), 1) : 1;
}

static uint64_t ask_least(const struct load *load, const struct gpu_ask *ask)
{
	return max_of(demand_gpus_each(load->demand, ask),
		      times(ask->count[PER_TASK], load->tasks_least));
}

/* How many the job is sure to have on a node where it has `threads`. */
static uint64_t ask_sure(const struct load *load, const struct gpu_ask *ask, uint64_t threads)
{
	const struct demand *demand = load->demand;
	uint64_t tasks = min_of(div_down(threads, demand->cpus_per_task), demand->tasks_most);

	/* Each node needs a free GPU to be chosen, but may then be given none. */
	if (demand->max_nodes > 1 && ask->count[PER_JOB] && !ask->count[PER_NODE] &&
	    !ask->count[PER_TASK])
		return 0;
	if (demand->max_nodes > 1 && ask->count[PER_SOCKET] && !ask->count[PER_NODE] &&
	    demand->queue->settings->release < RELEASE_FILLS_SOCKETS)
		return 0;
	if (demand->cpus_per_gpu || demand->cpus_per_node > demand->cpus_checked)
		tasks = 0;
	return max_of(ask_least(load, ask), times(ask->count[PER_TASK], tasks));
}

uint64_t load_allowance(const struct load *load, partcap_resource resource, uint64_t threads)
{
	const struct gpu_request *gpus = &load->demand->gpus;
	uint64_t parts = 0;

	if (load->demand->whole_node && gpus->count)
		return group_allowance_total(load->group, resource);
	for (const struct gpu_ask *ask = gpus->asks; ask < gpus->asks + gpus->count; ask++)
		parts = plus(parts, times(ask_sure(load, ask, threads),
					  group_allowance(load->group, resource, ask)));
	return parts / ALLOWANCE_PARTS;
}

static uint64_t ask_most(const struct load *load, const struct gpu_ask *ask, uint64_t threads)
{
	const struct demand *demand = load->demand;
	const uint64_t *count = ask->count;
	uint64_t most = shape_stock(load->group->shape, ask->unit, ask->type);

	if (count[PER_NODE])
		return count[PER_NODE];
	if (count[PER_TASK]) {
		/* GPUs go to as many tasks as the node's CPUs could run, not as it got. */
		uint64_t tasks =
			max_of(demand->tasks, div_down(load->threads_most, demand->cpus_per_task));

		tasks = min_of(tasks, or_else(demand->tasks_per_node, UNBOUNDED));
		if (!demand->may_overcommit &&
		    demand->min_cpus >= times(demand->tasks, demand->cpus_per_task))
			tasks = min_of(tasks,
				       div_down(load_cpus(load, threads), demand->cpus_per_task));
		most = min_of(most, times(count[PER_TASK], tasks));
	} else if (count[PER_JOB]) {
		if (!spread_outruns_gpus(demand, ask))
			most = min_of(most, count[PER_JOB]);
	} else {
		most = min_of(most, times(count[PER_SOCKET], load->group->shape->first.sockets));
	}
	return max_of(most, ask_least(load, ask));
}

uint64_t load_gpus(const struct load *load, uint64_t threads)
{
	const struct gpu_request *gpus = &load->demand->gpus;
	uint64_t count = 0;

	if (load->demand->whole_node)
		return load->group->shape->gpus;
	for (const struct gpu_ask *ask = gpus->asks; ask < gpus->asks + gpus->count; ask++)
		count = plus(count, devices(load->group->shape, ask, ask_most(load, ask, threads)));
	return count;
}

static uint64_t memory_for(const struct load *load, uint64_t billed, uint64_t gpus)
{
	const struct demand *demand = load->demand;

	if (demand->memory_per_gpu)
		return times(demand->memory_per_gpu, gpus);
	if (demand->memory.kind == PARTCAP_MEMORY_PER_CPU)
		return times(demand->memory.mb, billed);
	return or_else(demand->memory.mb, load->group->shape->first.memory);
}

uint64_t load_memory(const struct load *load, uint64_t threads)
{
	return memory_for(load, billed_for(load, threads, load_cpus_most(load, threads)),
			  load->demand->memory_per_gpu ? load_gpus(load, threads) : 0);
}

/* Slurm deals tasks round the nodes a core at a time, if each node has room for its limit. */
static uint64_t balanced_tasks(const struct load *load)
{
	const struct demand *demand = load->demand;
	uint64_t deal, widest;

	if (!demand->tasks_per_node || demand->may_overcommit || demand->uneven ||
	    demand->request->flags & (PARTCAP_PLANE | PARTCAP_ARBITRARY))
		return 0;
	for (size_t i = 0; i < demand->gpus.count; i++)
		if (!demand->gpus.asks[i].count[PER_NODE] || demand->cpus_per_gpu ||
		    (demand->gpus.asks[i].count[PER_JOB] &&
		     demand->queue->settings->release >= RELEASE_FILLS_NODES_FOR_GPUS))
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
		uint64_t each =
			or_else(count[PER_NODE], count[PER_SOCKET] ? load->group->shape->gpus : 0);

		each = max_of(each, times(count[PER_TASK], demand->tasks_most));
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

	if (!demand_has_gpu_floor(demand))
		return 0;
	for (size_t i = 0; sockets > 1 && i < demand->gpus.count; i++)
		gpus = plus(gpus, times(demand->gpus.asks[i].count[PER_SOCKET], sockets));
	return max_of(times(gpus, demand->cpus_per_gpu),
		      demand->may_overcommit ? floor_for_tasks(demand) : 0);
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
	if (demand->min_cpus > times(for_tasks, per_task))
		most = max_of(most, minus(demand->min_cpus, (demand->min_nodes - 1) * per_task));
	if (demand->cpus_per_gpu)
		most = max_of(most, times(gpus_of_job(load), demand->cpus_per_gpu));
	if (demand_has_gpu_floor(demand))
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

/* False only where Slurm is sure to pass the node over. */
static bool can_land(const struct load *load)
{
	const struct demand *demand = load->demand;
	const struct shape *shape = load->group->shape;
	const struct gpu_request *gpus = &demand->gpus;

	if (!queue_offers(demand->queue, load->group, demand->only_named))
		return false;
	for (const struct gpu_ask *ask = gpus->asks; ask < gpus->asks + gpus->count; ask++)
		if (ask_least(load, ask) > shape_stock(shape, ask->unit, ask->type))
			return false;
	if (demand->whole_node && load->group->cpu_cap < shape->first.cpus)
		return demand->queue->config->oversubscribe == PARTCAP_OVERSUBSCRIBE_EXCLUSIVE ||
		       demand->queue->defaults.unit == PARTCAP_UNIT_NODE;
	return demand->cpus_checked <= load->group->cpu_cap &&
	       load->footprint.least[PARTCAP_CPUS] <= shape->first.cpus &&
	       (demand->queue->defaults.memory_untracked ||
		load->footprint.least[PARTCAP_MEMORY] <= shape->first.memory);
}

static void set_least(struct load *load)
{
	const struct gpu_request *gpus = &load->demand->gpus;
	uint64_t *least = load->footprint.least;

	least[PARTCAP_CPUS] = load_cpus(load, load->threads_least);
	least[PARTCAP_GPUS] = 0;
	for (const struct gpu_ask *ask = gpus->asks; ask < gpus->asks + gpus->count; ask++)
		least[PARTCAP_GPUS] = plus(
			least[PARTCAP_GPUS],
			devices(load->group->shape, ask, ask_sure(load, ask, load->threads_least)));
	if (load->demand->whole_node)
		least[PARTCAP_GPUS] = max_of(least[PARTCAP_GPUS], load->group->shape->gpus);
	least[PARTCAP_MEMORY] =
		memory_for(load,
			   spread_outruns_tasks(load->demand)
				   ? 0
				   : billed_for(load, load->threads_least, least[PARTCAP_CPUS]),
			   least[PARTCAP_GPUS]);
}

static void set_most(struct load *load)
{
	const partcap_node *node = &load->group->shape->first;
	partcap_footprint *footprint = &load->footprint;

	footprint->most[PARTCAP_CPUS] =
		min_of(load_cpus_most(load, load->threads_most), node->cpus);
	footprint->most[PARTCAP_MEMORY] =
		min_of(load_memory(load, load->threads_most), node->memory);
	footprint->most[PARTCAP_GPUS] = load_gpus(load, load->threads_most);
	for (int r = 0; r < PARTCAP_RESOURCES; r++)
		footprint->most[r] = max_of(footprint->most[r], footprint->least[r]);
}

static void widen_for_no_task(struct load *load)
{
	partcap_footprint *footprint = &load->footprint;

	footprint->most[PARTCAP_CPUS] =
		max_of(footprint->most[PARTCAP_CPUS], load->group->shape->first.cpus);
	footprint->least[PARTCAP_CPUS] = footprint->least[PARTCAP_GPUS] = 0;
	footprint->least[PARTCAP_MEMORY] = memory_for(load, 0, 0);
}

/* Decisions spend most of their time here. */
__attribute__((flatten)) void load_compute(const struct demand *demand, const struct group *group,
					   struct load *restrict load)
{
	const partcap_node *node = &group->shape->first;
	uint64_t used =
		min_of(node->threads, or_else(demand->request->threads_per_core, UNBOUNDED));
	uint64_t limit;

	if (demand->tasks_per_core)
		used = min_of(used, demand->tasks_per_core * demand->cpus_per_task);
	load->densest = load->sparsest = used;
	if (demand_is_crowded(demand, node->threads))
		load->densest = node->threads;
	/* CPUs for GPUs switch CR_ONE_TASK_PER_CORE off, except for their floor. */
	if (demand->cpus_per_gpu && demand->queue->settings->one_task_per_core) {
		load->densest = node->threads;
		if (!demand_has_gpu_floor(demand) && demand->request->threads_per_core < 2)
			load->sparsest = used = node->threads;
	}
	load->demand = demand;
	load->group = group;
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
	set_least(load);
	set_most(load);
	load->taskless = spread_may_skip_node(demand, group);
	load->lands = can_land(load);
	if (load->taskless)
		widen_for_no_task(load);
}
