/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds the smallest change that makes a request safe and keeps its meaning. */
#ifndef PARTCAP_REPAIR_H
#define PARTCAP_REPAIR_H

#include "rules.h"

/* Slurm refuses longer ones. */
#define TRES_SIZE 1100

/* A rewritten request, with the strings that it points to. Copy it with draft_copy(). */
struct draft {
	partcap_request request;
	uint64_t step_threads; /* for SLURM_THREADS_PER_CORE; 0 to leave it */
	char tres_per_node[TRES_SIZE], tres_per_task[TRES_SIZE];
};

enum repair {
	REPAIRED,
	NO_LAYOUT_FITS,
	STEPS_WOULD_BREAK, /* `out` would be safe, but this client could not use it */
};

/* Its steps inherit options from the client, out of a submit plugin's reach. */
static inline bool is_interactive(const partcap_request *request)
{
	return request->client == PARTCAP_CLIENT_SALLOC || request->client == PARTCAP_CLIENT_SRUN;
}

void draft_start(struct draft *draft, const partcap_request *request);
void draft_copy(struct draft *to, const struct draft *from);

/* False where the partition's nodes, all idle, could not start the job. */
bool repair_has_room(const partcap_request *request, const struct queue *queue);
/* Makes the edits that do not depend on placement. False for unreadable TRES. */
bool repair_options(partcap_request *request, const struct queue *queue);
enum repair repair_request(const struct draft *in, const struct queue *queue, struct draft *out);

#endif
