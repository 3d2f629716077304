/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "footprint/footprint.h"

#include "base/arith.h"
#include "footprint/spread.h"
#include "footprint/threads.h"
#include "site/allowance.h"

/* The CPUs by which --mem-per-cpu is multiplied. */
static uint64_t billed_for(const struct load *load, uint64_t threads, uint64_t cpus)
{
	uint64_t asked = load->demand->request->threads_per_core;
	uint64_t core = load->group->shape->first.threads;

	if (load->demand->queue->defaults.unit == PARTCAP_UNIT_CPU)
		return threads;
	return asked && asked < core ? div_down(cpus, core) * asked : cpus;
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

/* As an update can leave it. Slurm then places fewer tasks. */
static bool lacks_cpus(const struct demand *demand)
{
	return demand->origin == RECORDED && demand_is_short_of_cpus(demand);
}

/* Older releases then give a node the cores for a thread a task, and a task to each core. */
static bool drops_tasks(const struct load *load)
{
	const struct demand *demand = load->demand;
	const partcap_settings *settings = demand->queue->settings;

	return settings->one_task_per_core && demand->cpus_per_gpu && demand->tasks_per_node &&
	       demand->cpus_per_task < load->group->shape->first.threads &&
	       settings->release < RELEASE_CORES_FOR_GPU_TASKS;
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
	if ((demand->max_nodes > 1 || lacks_cpus(demand) || load->group->shape->binds_gpus) &&
	    ask->count[PER_SOCKET] && !ask->count[PER_NODE] &&
	    demand->queue->settings->release < RELEASE_FILLS_SOCKETS)
		return 0;
	/* Older releases can give a job with several kinds of GPU only one of each. */
	if (demand->gpus.count > 1 && ask->count[PER_JOB] && !ask->count[PER_NODE] &&
	    !ask->count[PER_TASK] && demand->queue->settings->release < RELEASE_FILLS_EACH_KIND)
		return 1;
	/* Tasks that have no size can all get the GPUs of one. */
	if (ask->count[PER_TASK] && !ask->count[PER_NODE] &&
	    (lacks_cpus(demand) || drops_tasks(load) ||
	     (demand->gpus.cpus_each && !ask_sizes_tasks(ask, demand->queue->settings->release))))
		return ask->count[PER_TASK];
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

/* GPUs go to as many tasks as the node's CPUs could run, not as it got. */
static uint64_t tasks_given_gpus(const struct load *load, uint64_t threads)
{
	const struct demand *demand = load->demand;
	uint64_t per_task = demand->cpus_per_task, core = load->group->shape->first.threads;
	uint64_t limit = or_else(demand->tasks_per_node, UNBOUNDED),
		 cpus = load_cpus(load, threads);
	uint64_t tasks =
		min_of(max_of(demand->tasks, div_down(load->threads_most, per_task)), limit);

	/* Older releases deal tasks for every node's pn_min_cpus, even where they drop it. */
	if (demand->max_nodes > 1 && demand->cpus_per_node > demand->tasks_most * per_task &&
	    demand->queue->settings->release < RELEASE_DERIVES_CPUS)
		return max_of(tasks, min_of(div_up(load->threads_most, per_task), limit));
	if (demand->may_overcommit || demand_is_short_of_cpus(demand))
		return tasks;
	/* Up to --ntasks-per-node Slurm counts them by the core, and anew on each socket. */
	if (demand->tasks_per_node)
		return min_of(tasks, times(div_down(cpus, core),
					   max_of(demand->tasks_per_core, div_up(core, per_task))));
	return min_of(tasks, div_down(cpus, per_task));
}

/* Where one kind of GPU is for the job and another for each task, Slurm gives more of them. */
static bool mixes_job_and_task(const struct gpu_request *gpus)
{
	for (size_t i = 0; gpus->count > 1 && i < gpus->count; i++)
		if (gpus->asks[i].count[PER_JOB] && !gpus->asks[i].count[PER_TASK])
			return gpus_are_per_task(gpus);
	return false;
}

static uint64_t ask_most(const struct load *load, const struct gpu_ask *ask, uint64_t threads)
{
	const struct demand *demand = load->demand;
	const uint64_t *count = ask->count;
	uint64_t most = shape_stock(load->group->shape, ask->unit, ask->type);

	if (count[PER_NODE])
		return count[PER_NODE];
	if (mixes_job_and_task(&demand->gpus))
		return max_of(most, ask_least(load, ask));
	if (count[PER_TASK]) {
		most = min_of(most, times(count[PER_TASK], tasks_given_gpus(load, threads)));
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
	uint64_t cpus;

	if (load->demand->memory_per_gpu)
		return memory_for(load, 0, load_gpus(load, threads));
	if (load->demand->memory.kind != PARTCAP_MEMORY_PER_CPU)
		return memory_for(load, 0, 0);
	cpus = load_cpus_most(load, threads);

	/* Binding to GPUs fills up the last core of each task. */
	if (load->cores_per_task && load->demand->request->flags & PARTCAP_BIND_GPUS)
		threads = cpus;
	return memory_for(load, billed_for(load, threads, cpus), 0);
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

void load_compute(const struct demand *demand, const struct group *group, struct load *load)
{
	load->demand = demand;
	load->group = group;
	threads_count(load);
	set_least(load);
	set_most(load);
	load->taskless = spread_may_skip_node(demand, group);
	load->lands = can_land(load);
	if (load->taskless)
		widen_for_no_task(load);
}

bool load_next(const struct demand *demand, struct load *load)
{
	uint32_t next = load->group ? load->group->next : demand->queue->first_checked;

	if (next == NO_GROUP)
		return false;
	load_compute(demand, &demand->queue->groups[next], load);
	return true;
}
