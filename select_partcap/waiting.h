/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the wrapper remembers of each waiting job from one cycle of backfill to the next. */
#ifndef PARTCAP_WAITING_H
#define PARTCAP_WAITING_H

#include "compat.h"

/* In seconds. Backfill's rounding alone moves a plan by less. */
#define PLAN_SLACK 120

/* What one cycle found for one job. */
struct turn_plan {
	uint64_t cycle;
	time_t start; /* by that cycle's own timetable; 0 if it found none */
	/* What squeue --start showed: */
	time_t shown_start;
	char *sched_nodes;
	/* Only for a job that may take from another side: */
	bitstr_t *nodes;
	bitstr_t *clear;      /* the nodes on which backfill would have started it */
	uint64_t jobs_ended;  /* the ledger's count, when it would have */
	time_t *starts_ahead; /* with --time-min: each node's first start among the jobs ahead */
};

/* A job that names partitions of several sides has one of these for each side. */
struct waiting {
	struct waiting *next;
	uint32_t job_id;
	int side;
	bool was_planned, crosses;	 /* by its last plan */
	bool was_overtaken;		 /* by another side, so it stays wide */
	uint64_t crossed_in, wide_since; /* cycles; 0 for none */
	time_t own_start;		 /* from the last turn of its own side */
	struct turn_plan *plans;
	size_t plan_count;
};

struct waiting *waiting_find(uint32_t job_id, int side);
struct waiting *waiting_open(uint32_t job_id, int side);
/* `waiting` may be NULL. A plan is valid until the next one of that job is opened. */
struct turn_plan *waiting_find_plan(const struct waiting *waiting, uint64_t cycle);
struct turn_plan *waiting_open_plan(struct waiting *waiting, uint64_t cycle);

/* Forgets the jobs that no longer wait, and the plans from before that cycle. */
void waiting_sweep(uint64_t oldest_cycle);
void waiting_close(void);

#endif
