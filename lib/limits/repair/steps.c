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

static bool steps_may_break(const partcap_request *request)
{
	return is_interactive(request) &&
	       (request->threads_per_core ||
		(request->cpus_per_task && !request->tasks && !request->tasks_per_node));
}

bool steps_still_start(const partcap_request *before, const partcap_request *after,
		       const struct partition *partition)
{
	uint32_t release = partition->settings->release;
	uint32_t per_task = before->cpus_per_task, threads = before->threads_per_core;

	if (steps_need_core_a_cpu(before, release) && after->cpus_per_task > per_task &&
	    partition->widest_core > 1)
		return false;
	if (!steps_may_break(before))
		return true;
	if (before->threads_per_core != after->threads_per_core &&
	    release >= RELEASE_CLIENT_ADOPTS_CPUS)
		return false;
	if (!per_task || before->tasks || before->tasks_per_node ||
	    release >= RELEASE_CLIENT_ADOPTS_CPUS)
		return true;
	if (release >= RELEASE_STEPS_INHERIT_CPUS)
		return tasks_by_division(after, partition, RAISE_NONE, per_task, threads) <=
		       tasks_by_division(before, partition, RAISE_NONE, per_task, threads);
	/* Here only srun's own step divides, and it has always done so after Slurm's raise. */
	return before->client == PARTCAP_CLIENT_SALLOC ||
	       tasks_by_division(after, partition, RAISE_NONE, per_task, after->threads_per_core) <=
		       tasks_by_division(before, partition, RAISE_PER_NODE, per_task, threads);
}
