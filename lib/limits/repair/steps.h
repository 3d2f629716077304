/* SPDX-License-Identifier: GPL-2.0-or-later */
/* salloc and srun keep their own idea of the job, which a submit plugin cannot edit. */
#ifndef PARTCAP_STEPS_H
#define PARTCAP_STEPS_H

#include "site/site.h"

/* Its steps inherit options from the client, out of a submit plugin's reach. */
static inline bool is_interactive(const partcap_request *request)
{
	return request->client == PARTCAP_CLIENT_SALLOC || request->client == PARTCAP_CLIENT_SRUN;
}

/* Whether the job's steps still start, and with the same tasks. */
bool steps_still_start(const partcap_request *before, const partcap_request *after,
		       const struct partition *partition);

#endif
