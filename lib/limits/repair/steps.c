/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "repair/steps.h"

#include "base/arith.h"
#include "footprint/partition_footprint.h"
#include "syntax/release.h"

/* How many tasks an srun that knows only its own -c would start on the fullest node. */
static uint64_t tasks_by_division(const partcap_request *request, const struct partition *partition,
				  enum raise raise, uint64_t per_task, uint64_t threads_per_core)
{
	struct resolved_request resolved;
	struct slice bad;
	uint64_t cpus = 0;

	if (!request_resolve(request, partition, SUBMITTED, raise, &resolved, &bad))
		return 0;
	for (struct node_footprint space = {0}, *footprint = &space;
	     footprint_next(&resolved, footprint);) {
		uint64_t core = footprint->group->shape->first.threads;
		cpus = max_of(cpus, footprint_cpus(footprint, footprint->threads_most) / core *
					    min_of(core, or_else(threads_per_core, core)));
	}
	return cpus / per_task;
}

bool steps_inherit_cpus(const partcap_request *request, uint32_t release)
{
	return request->cpus_per_task && release >= RELEASE_STEPS_INHERIT_CPUS;
}

static bool script_keeps_cpus(const partcap_request *request, uint32_t release)
{
	return request->flags & STEP_FIXES_CPUS ||
	       (request->flags & STEP_IS_EXACT && !steps_inherit_cpus(request, release));
}

bool steps_may_keep_cpus(const partcap_request *request, uint32_t release)
{
	if (request->client == PARTCAP_CLIENT_SRUN)
		return request->cpus_per_task || request->threads_per_core;
	return request->client == PARTCAP_CLIENT_SALLOC || request->flags & STEPS_UNSEEN ||
	       script_keeps_cpus(request, release);
}

static enum step_harm harm_to_threads(const partcap_request *before, const partcap_request *after,
				      const struct partition *partition)
{
	bool inherit = steps_inherit_cpus(before, partition->settings->release);
	bool spells_cores = before->threads_per_core != after->threads_per_core;
	uint32_t flags = before->flags;

	if (after->cpus_per_task <= before->cpus_per_task || partition->widest_core == 1)
		return STEPS_UNHARMED;
	if (flags & PARTCAP_STEP_NAMES_CPUS || (flags & PARTCAP_STEP_INHERITS_CPUS && inherit))
		return STEP_NEEDS_CORES;
	if (spells_cores && flags & STEP_INHERITS_THREADS)
		return STEP_LOSES_CORES;
	return spells_cores && before->cpus_per_task && flags & STEPS_UNSEEN
		       ? UNSEEN_STEP_NEEDS_CORES
		       : STEPS_UNHARMED;
}

static enum step_harm harm_to_memory(const partcap_request *before, const partcap_request *after,
				     const struct partition *partition)
{
	uint32_t release = partition->settings->release, flags = before->flags;
	partcap_memory was =
		before->memory.kind ? before->memory : partition->defaults.default_memory;
	bool now_per_node = after->memory.kind == PARTCAP_MEMORY_PER_NODE;

	if (was.kind != PARTCAP_MEMORY_PER_CPU || !after->memory.kind ||
	    (!now_per_node && after->memory.mb >= was.mb))
		return STEPS_UNHARMED;
	if (flags & STEP_MEMORY_NAMES_CPUS ||
	    (flags & STEP_MEMORY_INHERITS_CPUS && steps_inherit_cpus(before, release)))
		return STEP_NEEDS_MEMORY;
	/* With --mem, each step takes all of the job's memory on its nodes. */
	return now_per_node && flags & STEPS_SIDE_BY_SIDE && script_keeps_cpus(before, release)
		       ? STEPS_LOSE_MEMORY
		       : STEPS_UNHARMED;
}

static bool srun_starts_more_tasks(const partcap_request *before, const partcap_request *after,
				   const struct partition *partition)
{
	uint32_t per_task = before->cpus_per_task, threads = before->threads_per_core;

	if (partition->settings->release >= RELEASE_STEPS_INHERIT_CPUS)
		return tasks_by_division(after, partition, RAISE_NONE, per_task, threads) >
		       tasks_by_division(before, partition, RAISE_NONE, per_task, threads);
	/* Here only srun's own step divides, and it has always done so after Slurm's raise. */
	return before->client == PARTCAP_CLIENT_SRUN &&
	       tasks_by_division(after, partition, RAISE_NONE, per_task, after->threads_per_core) >
		       tasks_by_division(before, partition, RAISE_PER_NODE, per_task, threads);
}

static enum step_harm harm_to_client(const partcap_request *before, const partcap_request *after,
				     const struct partition *partition)
{
	bool spells_cores = before->threads_per_core != after->threads_per_core;

	if (partition->settings->release >= RELEASE_CLIENT_ADOPTS_CPUS)
		return spells_cores ? STEPS_KEEP_THREADS : STEPS_UNHARMED;
	if (before->tasks || before->tasks_per_node)
		return STEPS_UNHARMED;
	if (before->cpus_per_task)
		return srun_starts_more_tasks(before, after, partition) ? STEPS_MULTIPLY
									: STEPS_UNHARMED;
	/* With neither -n nor -c, srun's own step asks for all the CPUs of the job. */
	return spells_cores && before->client == PARTCAP_CLIENT_SRUN ? STEP_TAKES_ALL_CPUS
								     : STEPS_UNHARMED;
}

enum step_harm steps_harm(const partcap_request *before, const partcap_request *after,
			  const struct partition *partition)
{
	enum step_harm harm;

	if (is_interactive(before))
		return harm_to_client(before, after, partition);
	harm = harm_to_threads(before, after, partition);
	return harm ? harm : harm_to_memory(before, after, partition);
}
