/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Follows what backfill does with the wrapper's answers. It may ask many times for one job, and it
 * tells no plugin which answer it has kept. The job's record shows that at the next call, unless a
 * new cycle has cleared the record by then.
 */
#ifndef PARTCAP_ANSWERS_H
#define PARTCAP_ANSWERS_H

#include "queues.h"

struct answer {
	time_t start;	/* by this cycle's timetable */
	time_t adopted; /* the later start of another turn, which backfill was told; or 0 */
	bool crosses;
};

/* Call before each test by backfill, with its job; or with NULL once the cycle is over. */
void answers_follow(const job_record_t *job, uint64_t cycle, bool is_cleared);
void answers_begin_cycle(void);

/* Whether backfill has asked about this job in this queue just before. */
bool answers_are_about(const job_record_t *job, const struct queue *queue);
/* Whether backfill has kept a plan of this job, and goes on with its next task. */
bool answers_have_plan(void);
/* The start that backfill will take for this answer, at least. */
time_t answers_lift(const struct call *call, time_t start);
/* A copy of each node's first start among the plans of this cycle so far, to be freed. */
time_t *answers_copy_starts(void);

/* It was not the job's turn. */
void answers_note_refusal(const job_record_t *job);
/* `answer` is NULL where no nodes were found. */
void answers_note(const struct call *call, struct queue *queue, const struct answer *answer);
/* Backfill has started the job; or has tried to, and it was kept off the nodes until `adopted`. */
void answers_note_start(void);
void answers_note_barred(const job_record_t *job, time_t adopted);

void answers_close(void);

#endif
