/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds the updates after which older releases allocate other GPUs than a job's record shows. */
#include <string.h>

#include "base/arith.h"
#include "syntax/release.h"
#include "syntax/tres.h"
#include "verdict/change.h"

static bool keeps_ask(const struct gpu_request *gpus, const struct gpu_ask *old)
{
	for (const struct gpu_ask *ask = gpus->asks; ask < gpus->asks + gpus->count; ask++) {
		bool kept = ask->unit == old->unit && slice_equal(ask->type, old->type);

		for (enum gpu_scope scope = 0; scope < GPU_SCOPES; scope++)
			kept &= ask->count[scope] || !old->count[scope];
		if (kept)
			return true;
	}
	return false;
}

const char *change_hides_gpus(const partcap_request *job, const partcap_request *change,
			      uint32_t release)
{
	const char *given[] = {change->tres_per_job,	change->tres_per_node,
			       change->tres_per_socket, change->tres_per_task,
			       change->cpus_per_tres,	change->memory_per_tres};
	partcap_request merged = *job;
	struct gpu_request before, after;
	struct slice bad;
	bool kept;

	if (job->flags & PARTCAP_STARTED || release >= RELEASE_GRES_SLASH ||
	    !change_apply(&merged, change, STAGE_GPUS))
		return NULL;
	for (size_t i = 0; i < COUNT_OF(given); i++)
		if (given[i] && strstr(given[i], "gres/"))
			return "This Slurm release ignores gres/NAME; write gres:NAME";
	if (release >= RELEASE_REPLACES_GRES || !tres_parse_request(job, &before, &bad))
		return NULL;
	kept = tres_parse_request(&merged, &after, &bad) &&
	       (after.cpus_each || !before.cpus_each) && (after.memory_each || !before.memory_each);
	for (size_t i = 0; kept && i < before.count; i++)
		kept = keeps_ask(&after, &before.asks[i]);
	return kept || !before.count ? NULL
				     : "This Slurm release would still give the job the GPUs that "
				       "the update takes away; submit a new job instead";
}
