/* SPDX-License-Identifier: GPL-2.0-or-later */
/* salloc, srun and batch scripts keep their own idea of the job, which no plugin can edit. */
#ifndef PARTCAP_STEPS_H
#define PARTCAP_STEPS_H

#include "site/site.h"

/* Its steps inherit options from the client, out of a submit plugin's reach. */
static inline bool is_interactive(const partcap_request *request)
{
	return request->client == PARTCAP_CLIENT_SALLOC || request->client == PARTCAP_CLIENT_SRUN;
}

/* Whether its script is seen to ask a whole core for each of the job's CPUs a task. */
static inline bool steps_need_core_a_cpu(const partcap_request *request, uint32_t release)
{
	return request->flags & PARTCAP_STEP_NAMES_CPUS ||
	       (request->flags & PARTCAP_STEP_INHERITS_CPUS &&
		release >= RELEASE_STEPS_INHERIT_CPUS);
}

/* Whether the job's steps still start, and with the same tasks. */
bool steps_still_start(const partcap_request *before, const partcap_request *after,
		       const struct partition *partition);

#endif
