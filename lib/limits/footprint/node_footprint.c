/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "footprint/node_footprint.h"

#include "footprint/budget.h"
#include "footprint/restricted.h"
#include "footprint/spread.h"
#include "footprint/threads.h"
#include "site/allowance.h"

/* The CPUs by which _job_test() multiplies --mem-per-cpu. */
static uint64_t cpus_with_memory(const struct node_footprint *footprint, uint64_t threads,
				 uint64_t cpus)
{
	uint64_t asked = footprint->resolved->request->threads_per_core;
	uint64_t core = footprint->group->shape->first.threads;

	if (footprint->resolved->partition->defaults.unit == PARTCAP_UNIT_CPU)
		return threads;
	return asked && asked < core ? div_down(cpus, core) * asked : cpus;
}

uint64_t shape_devices(const struct shape *shape, const struct gpu_ask *ask, uint64_t count)
{
	uint64_t parts;

	if (ask->unit == GPU_WHOLE || !count)
		return count;
	parts = shape_gpu_count(shape, ask->unit, slice_of(NULL));
	return parts ? max_of(div_up(times(count, shape->gpus), parts), 1) : 1;
}

static uint64_t ask_least(const struct node_footprint *footprint, const struct gpu_ask *ask)
{
	return max_of(resolved_gpus_each(footprint->resolved, ask),
		      times(ask->count[PER_TASK], footprint->tasks_least));
}

/* As _update_job() can leave it. Slurm then places fewer tasks. */
static bool lacks_cpus(const struct resolved_request *resolved)
{
	return resolved->origin == RECORDED && resolved_is_short_of_cpus(resolved);
}

/*
 * Before 24.05 a node then gets the cores for a thread a task, and a task for each core. Only
 * observed.
 */
static bool drops_tasks(const struct node_footprint *footprint)
{
	const struct resolved_request *resolved = footprint->resolved;
	const partcap_settings *settings = resolved->partition->settings;

	return settings->one_task_per_core && resolved->cpus_per_gpu && resolved->tasks_per_node &&
	       resolved->cpus_per_task < footprint->group->shape->first.threads &&
	       settings->release < RELEASE_CORES_FOR_GPU_TASKS;
}

/* How many the job is sure to have on a node where it has `threads`. */
static uint64_t ask_sure(const struct node_footprint *footprint, const struct gpu_ask *ask,
			 uint64_t threads)
{
	const struct resolved_request *resolved = footprint->resolved;
	uint64_t tasks = min_of(div_down(threads, resolved->cpus_per_task), resolved->tasks_most);

	/* Each node needs a free GPU to be chosen, but may then be given none. Only observed. */
	if (resolved->max_nodes > 1 && ask->count[PER_JOB] && !ask->count[PER_NODE] &&
	    !ask->count[PER_TASK])
		return 0;
	/* Before 24.05 a socket can be left without its GPUs. Only observed. */
	if ((resolved->max_nodes > 1 || lacks_cpus(resolved) ||
	     footprint->group->shape->binds_gpus) &&
	    ask->count[PER_SOCKET] && !ask->count[PER_NODE] &&
	    resolved->partition->settings->release < RELEASE_FILLS_SOCKETS)
		return 0;
	/* Up to 23.11 a job with several kinds of GPU can get one of each. Only observed. */
	if (resolved->gpus.count > 1 && ask->count[PER_JOB] && !ask->count[PER_NODE] &&
	    !ask->count[PER_TASK] &&
	    resolved->partition->settings->release < RELEASE_FILLS_EACH_KIND)
		return 1;
	/* Tasks that have no size can all get the GPUs of one. Only observed. */
	if (ask->count[PER_TASK] && !ask->count[PER_NODE] &&
	    (lacks_cpus(resolved) || drops_tasks(footprint) ||
	     (resolved->gpus.cpus_each &&
	      !ask_sizes_tasks(ask, resolved->partition->settings->release))))
		return ask->count[PER_TASK];
	if (resolved->cpus_per_gpu || resolved->cpus_per_node > resolved->cpus_checked)
		tasks = 0;
	return max_of(ask_least(footprint, ask), times(ask->count[PER_TASK], tasks));
}

uint64_t footprint_allowance(const struct node_footprint *footprint, partcap_resource resource,
			     uint64_t threads)
{
	const struct gpu_request *gpus = &footprint->resolved->gpus;
	uint64_t parts = 0;

	if (footprint->resolved->whole_node && gpus->count)
		return group_allowance_total(footprint->group, resource);
	for (const struct gpu_ask *ask = gpus->asks; ask < gpus->asks + gpus->count; ask++)
		parts = plus(parts, times(ask_sure(footprint, ask, threads),
					  group_allowance(footprint->group, resource, ask)));
	/* No job holds less than a core, however small its part of a GPU is. */
	if (parts && resource == PARTCAP_CPUS)
		return max_of(parts / ALLOWANCE_PARTS, footprint->group->shape->first.threads);
	return parts / ALLOWANCE_PARTS;
}

/*
 * _build_tasks_per_node_sock() gives GPUs to as many tasks as the node's cores could run, not as it
 * got.
 */
static uint64_t tasks_given_gpus(const struct node_footprint *footprint, uint64_t threads)
{
	const struct resolved_request *resolved = footprint->resolved;
	uint64_t per_task = resolved->cpus_per_task, core = footprint->group->shape->first.threads;
	uint64_t limit = or_else(resolved->tasks_per_node, UNBOUNDED),
		 cpus = footprint_cpus(footprint, threads);
	uint64_t tasks =
		min_of(max_of(resolved->tasks, div_down(footprint->threads_most, per_task)), limit);

	/* Before 24.11 dist_tasks_compute_c_b() deals tasks for every node's pn_min_cpus. */
	if (resolved->max_nodes > 1 && resolved->cpus_per_node > resolved->tasks_most * per_task &&
	    resolved->partition->settings->release < RELEASE_DEALS_GIVEN_TASKS)
		return max_of(tasks, min_of(div_up(footprint->threads_most, per_task), limit));
	if (resolved->may_overcommit || resolved_is_short_of_cpus(resolved))
		return tasks;
	/* Up to --ntasks-per-node it counts them by the core, and anew on each socket. */
	if (resolved->tasks_per_node)
		return min_of(tasks, times(div_down(cpus, core), max_of(resolved->tasks_per_core,
									div_up(core, per_task))));
	return min_of(tasks, div_down(cpus, per_task));
}

/*
 * Where one kind of GPU is for the job and another for each task, Slurm gives more of them. Only
 * observed.
 */
static bool mixes_job_and_task(const struct gpu_request *gpus)
{
	for (size_t i = 0; gpus->count > 1 && i < gpus->count; i++)
		if (gpus->asks[i].count[PER_JOB] && !gpus->asks[i].count[PER_TASK])
			return gpus_are_per(gpus, PER_TASK);
	return false;
}

static uint64_t ask_most(const struct node_footprint *footprint, const struct gpu_ask *ask,
			 uint64_t threads)
{
	const struct resolved_request *resolved = footprint->resolved;
	const uint64_t *count = ask->count;
	uint64_t most = shape_gpu_count(footprint->group->shape, ask->unit, ask->type);

	if (count[PER_NODE])
		return count[PER_NODE];
	if (mixes_job_and_task(&resolved->gpus))
		return max_of(most, ask_least(footprint, ask));
	if (count[PER_TASK]) {
		most = min_of(most, times(count[PER_TASK], tasks_given_gpus(footprint, threads)));
	} else if (count[PER_JOB]) {
		if (!spread_exceeds_gpus(resolved, ask))
			most = min_of(most, count[PER_JOB]);
	} else {
		most = min_of(most,
			      times(count[PER_SOCKET], footprint->group->shape->first.sockets));
	}
	return max_of(most, ask_least(footprint, ask));
}

/*
 * Under MULTIPLE_SHARING_GRES_PJ _set_shared_task_bits() picks a GPU for each task, and
 * _set_shared_node_bits() takes what one GPU cannot give from any others. That setting is not read.
 */
static uint64_t devices_most(const struct node_footprint *footprint, const struct gpu_ask *ask,
			     uint64_t count)
{
	const struct shape *shape = footprint->group->shape;
	uint64_t fewest = shape_devices(shape, ask, count);

	if (ask->unit == GPU_WHOLE ||
	    footprint->resolved->partition->settings->release < RELEASE_SPLITS_SHARDS)
		return fewest;
	if (ask->count[PER_TASK])
		return max_of(fewest, min_of(count / ask->count[PER_TASK], shape->gpus));
	return fewest > 1 ? max_of(fewest, min_of(count, shape->gpus)) : fewest;
}

uint64_t footprint_gpus_asked(const struct node_footprint *footprint, uint64_t threads)
{
	const struct gpu_request *gpus = &footprint->resolved->gpus;
	uint64_t count = 0;

	if (footprint->resolved->whole_node)
		return footprint->group->shape->gpus;
	for (const struct gpu_ask *ask = gpus->asks; ask < gpus->asks + gpus->count; ask++)
		count = plus(count,
			     devices_most(footprint, ask, ask_most(footprint, ask, threads)));
	return count;
}

uint64_t footprint_gpus(const struct node_footprint *footprint, uint64_t threads)
{
	return max_of(footprint_gpus_asked(footprint, threads), restricted_gpus(footprint).count);
}

static uint64_t memory_for(const struct node_footprint *footprint, uint64_t cpus, uint64_t gpus)
{
	const struct resolved_request *resolved = footprint->resolved;

	if (resolved->memory_per_gpu)
		return times(resolved->memory_per_gpu, gpus);
	if (resolved->memory.kind == PARTCAP_MEMORY_PER_CPU)
		return times(resolved->memory.mb, cpus);
	return or_else(resolved->memory.mb, footprint->group->shape->first.memory);
}

uint64_t footprint_memory_least(const struct node_footprint *footprint, uint64_t threads,
				uint64_t gpus)
{
	return memory_for(footprint,
			  cpus_with_memory(footprint, threads, footprint_cpus(footprint, threads)),
			  gpus);
}

uint64_t footprint_memory(const struct node_footprint *footprint, uint64_t threads)
{
	uint64_t cpus;

	if (footprint->resolved->memory_per_gpu)
		return memory_for(footprint, 0, footprint_gpus(footprint, threads));
	if (footprint->resolved->memory.kind != PARTCAP_MEMORY_PER_CPU)
		return memory_for(footprint, 0, 0);
	cpus = footprint_cpus_most(footprint, threads);

	/* Under binding, gres_filter_sock_core() fills up the last core of each task. */
	if (footprint->cores_per_task && footprint->resolved->request->flags & PARTCAP_BIND_GPUS)
		threads = cpus;
	return memory_for(footprint, cpus_with_memory(footprint, threads, cpus), 0);
}

/* False only where _can_job_run_on_node() is sure to pass the node over. */
static bool can_land(const struct node_footprint *footprint)
{
	const struct resolved_request *resolved = footprint->resolved;
	const struct shape *shape = footprint->group->shape;
	const struct gpu_request *gpus = &resolved->gpus;

	if (!partition_offers(resolved->partition, footprint->group, resolved->only_named))
		return false;
	for (const struct gpu_ask *ask = gpus->asks; ask < gpus->asks + gpus->count; ask++)
		if (ask_least(footprint, ask) > shape_gpu_count(shape, ask->unit, ask->type))
			return false;
	if (resolved->whole_node && footprint->group->cpu_cap < shape->first.cpus)
		return resolved->partition->conf->oversubscribe ==
			       PARTCAP_OVERSUBSCRIBE_EXCLUSIVE ||
		       resolved->partition->defaults.unit == PARTCAP_UNIT_NODE;
	return resolved->cpus_checked <= footprint->group->cpu_cap &&
	       footprint->range.least[PARTCAP_CPUS] <= shape->first.cpus &&
	       (resolved->partition->defaults.memory_untracked ||
		footprint->range.least[PARTCAP_MEMORY] <= shape->first.memory);
}

static void set_least(struct node_footprint *footprint)
{
	const struct gpu_request *gpus = &footprint->resolved->gpus;
	uint64_t *least = footprint->range.least;

	least[PARTCAP_CPUS] = footprint_cpus(footprint, footprint->threads_least);
	least[PARTCAP_GPUS] = 0;
	for (const struct gpu_ask *ask = gpus->asks; ask < gpus->asks + gpus->count; ask++)
		least[PARTCAP_GPUS] =
			plus(least[PARTCAP_GPUS],
			     shape_devices(footprint->group->shape, ask,
					   ask_sure(footprint, ask, footprint->threads_least)));
	if (footprint->resolved->whole_node)
		least[PARTCAP_GPUS] = max_of(least[PARTCAP_GPUS], footprint->group->shape->gpus);
	least[PARTCAP_MEMORY] =
		memory_for(footprint,
			   spread_exceeds_tasks(footprint->resolved)
				   ? 0
				   : cpus_with_memory(footprint, footprint->threads_least,
						      least[PARTCAP_CPUS]),
			   least[PARTCAP_GPUS]);
}

static void set_most(struct node_footprint *footprint)
{
	const partcap_node *node = &footprint->group->shape->first;
	partcap_footprint *range = &footprint->range;

	range->most[PARTCAP_CPUS] =
		min_of(footprint_cpus_most(footprint, footprint->threads_most), node->cpus);
	range->most[PARTCAP_MEMORY] =
		min_of(footprint_memory(footprint, footprint->threads_most), node->memory);
	range->most[PARTCAP_GPUS] = footprint_gpus(footprint, footprint->threads_most);
	for (int r = 0; r < PARTCAP_RESOURCES; r++)
		range->most[r] = max_of(range->most[r], range->least[r]);
}

static void widen_for_no_task(struct node_footprint *footprint)
{
	partcap_footprint *range = &footprint->range;

	range->most[PARTCAP_CPUS] =
		max_of(range->most[PARTCAP_CPUS], footprint->group->shape->first.cpus);
	range->least[PARTCAP_CPUS] = range->least[PARTCAP_GPUS] = 0;
	range->least[PARTCAP_MEMORY] = memory_for(footprint, 0, 0);
}

void footprint_compute(const struct resolved_request *resolved, const struct node_group *group,
		       struct node_footprint *footprint)
{
	budget_count_step(resolved->partition);
	footprint->resolved = resolved;
	footprint->group = group;
	threads_count(footprint);
	set_least(footprint);
	set_most(footprint);
	footprint->taskless = spread_may_skip_node(resolved, group);
	footprint->lands = can_land(footprint);
	if (footprint->taskless)
		widen_for_no_task(footprint);
}

bool footprint_next(const struct resolved_request *resolved, struct node_footprint *footprint)
{
	uint32_t next =
		footprint->group ? footprint->group->next : resolved->partition->first_checked;

	if (next == NO_GROUP)
		return false;
	footprint_compute(resolved, &resolved->partition->groups[next], footprint);
	return true;
}
