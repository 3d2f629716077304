/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Follows what backfill does with the wrapper's answers. It may ask many times for one job, and it
 * tells no plugin which answer it has kept. The job's record shows that at the next call, unless a
 * new cycle has cleared the record by then.
 */
#ifndef PARTCAP_ANSWERS_H
#define PARTCAP_ANSWERS_H

#include "queues.h"

/* If backfill only repeats its last question, gives the last answer and its status again. */
bool answers_repeat(struct call *call, int *status);
/* Call before each other test by backfill, with its job; or with NULL once the cycle is over. */
void answers_follow(const job_record_t *job, uint64_t cycle, bool is_cleared);

/* Whether backfill has asked about this job in this queue just before. */
bool answers_are_about(const job_record_t *job, const struct queue *queue);
/* Whether backfill has kept a plan of this job, and goes on with its next task. */
bool answers_have_plan(void);
/* The start that backfill will take for the answer in the call, at least. */
time_t answers_start(const struct call *call);

/* It was not the job's turn. */
void answers_note_refusal(const job_record_t *job);
/* `start` is 0 where no nodes were found. */
void answers_note(const struct call *call, struct queue *queue, time_t start, bool crosses);
/* Backfill has tried to start the job, and another side's jobs have kept it off the nodes. */
void answers_note_barred(const job_record_t *job);
/* For a job that has started, or when Slurm's nodes have other indexes. */
void answers_forget(void);

#endif
