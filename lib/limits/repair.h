/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds the smallest change that makes a request safe and keeps its meaning. */
#ifndef PARTCAP_REPAIR_H
#define PARTCAP_REPAIR_H

#include "release.h"
#include "rules.h"

/* Slurm refuses longer ones. */
#define TRES_SIZE 1100
#define AMOUNT_SIZE 48
#define EXCLUDE_SIZE 8192

/* A rewritten request, with the strings that it points to. Copy it with draft_copy(). */
struct draft {
	partcap_request request;
	uint64_t step_threads;	     /* for SLURM_THREADS_PER_CORE; 0 to leave it */
	partcap_footprint footprint; /* where it was last found safe */
	char tres_per_node[TRES_SIZE], tres_per_task[TRES_SIZE];
	char cpus_per_tres[AMOUNT_SIZE], memory_per_tres[AMOUNT_SIZE];
	char exclude[EXCLUDE_SIZE], licenses[TRES_SIZE], tres_per_job[AMOUNT_SIZE];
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

/* A quick test that finds only some such requests: no repair lowers --mem. */
static inline bool repair_is_hopeless(const partcap_request *request, const struct queue *queue)
{
	return request->memory.kind == PARTCAP_MEMORY_PER_NODE &&
	       request->memory.mb > queue->largest_share[PARTCAP_MEMORY];
}

void draft_start(struct draft *draft, const partcap_request *request);
void draft_copy(struct draft *to, const struct draft *from);

/* Makes the edits that do not depend on placement. False if there are none. */
bool repair_options(struct draft *draft, const struct queue *queue);
/* Closes the placement of a request that is safe already. False if there is nothing to gain. */
bool repair_by_tightening(const struct draft *in, const struct queue *queue, struct draft *out);
enum repair repair_request(const struct draft *in, const struct queue *queue, struct draft *out);
/* Whether repair_request() would leave a job that can start. Quicker, since any repair will do. */
bool repair_would_run(const partcap_request *request, const struct queue *queue);

#endif
