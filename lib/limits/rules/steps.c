/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "rules/steps.h"

#include "base/arith.h"
#include "footprint/reach.h"
#include "syntax/release.h"

/* How many tasks an srun that knows only its own -c would start on the fullest node. */
static uint64_t tasks_by_division(const partcap_request *request, const struct queue *queue,
				  enum raise raise, uint64_t per_task, uint64_t threads_per_core)
{
	struct demand demand;
	struct slice bad;
	uint64_t cpus = 0;

	if (!demand_resolve(request, queue, SUBMITTED, raise, &demand, &bad))
		return 0;
	for (struct load space = {0}, *load = &space; load_next(&demand, load);) {
		uint64_t core = load->group->shape->first.threads;
		cpus = max_of(cpus, load_cpus(load, load->threads_most) / core *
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

bool steps_survive(const partcap_request *before, const partcap_request *after,
		   const struct queue *queue)
{
	uint32_t release = queue->settings->release;
	uint32_t per_task = before->cpus_per_task, threads = before->threads_per_core;

	if (!steps_may_break(before))
		return true;
	if (before->threads_per_core != after->threads_per_core &&
	    release >= RELEASE_CLIENT_ADOPTS_CPUS)
		return false;
	if (!per_task || before->tasks || before->tasks_per_node ||
	    release >= RELEASE_CLIENT_ADOPTS_CPUS)
		return true;
	if (release >= RELEASE_STEPS_INHERIT_CPUS)
		return tasks_by_division(after, queue, RAISE_NONE, per_task, threads) <=
		       tasks_by_division(before, queue, RAISE_NONE, per_task, threads);
	/* Here only srun's own step divides, and it has always done so after Slurm's raise. */
	return before->client == PARTCAP_CLIENT_SALLOC ||
	       tasks_by_division(after, queue, RAISE_NONE, per_task, after->threads_per_core) <=
		       tasks_by_division(before, queue, RAISE_PER_NODE, per_task, threads);
}
