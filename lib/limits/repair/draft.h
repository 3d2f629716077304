/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A rewritten request, with the strings that it points to. */
#ifndef PARTCAP_DRAFT_H
#define PARTCAP_DRAFT_H

#include "partcap.h"

/* Slurm refuses longer ones. */
#define TRES_SIZE 1100
#define AMOUNT_SIZE 48
#define EXCLUDE_SIZE 8192

/* Copy it with draft_copy(). */
struct draft {
	partcap_request request;
	uint64_t step_threads; /* for SLURM_THREADS_PER_CORE; 0 to leave it */
	bool step_tres;	       /* SLURM_TRES_PER_TASK must follow tres_per_task */
	/* Where it was last found safe: */
	partcap_footprint footprint;
	uint64_t total_cpus;
	char tres_per_node[TRES_SIZE], tres_per_task[TRES_SIZE];
	char cpus_per_tres[AMOUNT_SIZE], memory_per_tres[AMOUNT_SIZE];
	char exclude[EXCLUDE_SIZE], licenses[TRES_SIZE], tres_per_job[AMOUNT_SIZE];
};

void draft_start(struct draft *draft, const partcap_request *request);
void draft_copy(struct draft *to, const struct draft *from);

#endif
