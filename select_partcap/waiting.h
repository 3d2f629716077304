/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the wrapper remembers of each waiting job from one cycle of backfill to the next. */
#ifndef PARTCAP_WAITING_H
#define PARTCAP_WAITING_H

#include "compat.h"

/* What one cycle found for one job. */
struct finding {
	uint64_t cycle;
	time_t start; /* with `sched_nodes`, what squeue --start showed */
	char *sched_nodes;
	bitstr_t *clear;     /* the nodes on which backfill would have started it, or NULL */
	uint64_t jobs_ended; /* the ledger's count at that moment */
};

/* A job that names partitions of several sides has one of these for each side. */
struct waiting {
	struct waiting *next;
	uint32_t job_id;
	int side;
	bool was_planned, crosses; /* by its last plan */
	bool was_overtaken;	   /* by another side, so it stays wide */
	uint64_t crossed_in;	   /* the last cycle that found it so */
	time_t own_start;	   /* from the last turn of its own side */
	struct finding *findings;
	size_t finding_count;
};

struct waiting *waiting_find(uint32_t job_id, int side);
struct waiting *waiting_open(uint32_t job_id, int side);
/* `waiting` may be NULL. A finding is valid until the next one of that job is opened. */
struct finding *waiting_find_finding(const struct waiting *waiting, uint64_t cycle);
struct finding *waiting_open_finding(struct waiting *waiting, uint64_t cycle);

/* Forgets the jobs that no longer wait, and the findings from before that cycle. */
void waiting_sweep(uint64_t oldest_cycle);
void waiting_close(void);

#endif
