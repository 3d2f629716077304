/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds the updates after which Slurm allocates other GPUs than a job's record shows. */
#include <string.h>

#include "base/arith.h"
#include "syntax/release.h"
#include "syntax/tres.h"
#include "decide/update_apply.h"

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

/* Where an update is merged into the old request, which keeps what the update leaves out. */
static bool keeps_all(const struct gpu_request *before, const struct gpu_request *after)
{
	bool typed = false;

	for (const struct gpu_ask *ask = before->asks; ask < before->asks + before->count; ask++) {
		if (!keeps_ask(after, ask))
			return false;
		typed |= ask->type.length > 0;
	}
	/* GPUs of a named type keep even the amounts that the update replaces. */
	return (!before->cpus_each ||
		(typed ? after->cpus_each == before->cpus_each : after->cpus_each)) &&
	       (!before->memory_each ||
		(typed ? after->memory_each == before->memory_each : after->memory_each));
}

static bool spells_gres_with_slash(const partcap_request *change)
{
	const char *given[] = {change->tres_per_job,	change->tres_per_node,
			       change->tres_per_socket, change->tres_per_task,
			       change->cpus_per_tres,	change->memory_per_tres};

	for (size_t i = 0; i < COUNT_OF(given); i++)
		if (given[i] && strstr(given[i], "gres/"))
			return true;
	return false;
}

const char *change_hides_gpus(const partcap_request *job, const partcap_request *change,
			      uint32_t release)
{
	partcap_request merged = *job;
	struct gpu_request before, after;
	struct slice bad;

	if (job->flags & PARTCAP_STARTED || !change_apply(&merged, change, STAGE_GPUS))
		return NULL;
	if (release < RELEASE_GRES_SLASH && spells_gres_with_slash(change))
		return "This Slurm release ignores gres/NAME; write gres:NAME";
	if (!tres_parse_request(job, &before, &bad) || !before.count)
		return NULL;
	if (tres_parse_request(&merged, &after, &bad) && after.count &&
	    (release >= RELEASE_REPLACES_GRES || keeps_all(&before, &after)))
		return NULL;
	return "This Slurm release would still give the job the GPUs, or their CPUs and memory, "
	       "that the update takes away; submit a new job instead";
}
