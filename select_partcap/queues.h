/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The waiting jobs, by partition and side. */
#ifndef PARTCAP_QUEUES_H
#define PARTCAP_QUEUES_H

#include "call.h"
#include "schedule/plans.h"
#include "schedule/turn.h"
#include "translate_width.h"

struct queue {
	struct turn turn; /* first, so that a turn is its queue */
	char *partition;
	const part_record_t *record; /* only to compare: Slurm may have freed it */
	/* From the last survey: */
	bitstr_t *nodes; /* NULL where they are not known */
	uint64_t gres;	 /* what its jobs ask for, as translate_gres() has it */
	bool has_jobs;
	/* One node of each kind, by its number in the ledger. None until they are needed. */
	uint32_t *samples;
	size_t sample_count;
	struct plans plans, plans_before; /* from its last turn, and from the one before */
	/* In a pass of the main scheduler, once its first job must wait: the nodes kept for it. */
	bool is_blocked;
	bitstr_t *kept;
};

extern struct queues {
	struct queue **all;
	size_t count;
	bool sets_aside; /* the last cycle of backfill did */
} queues;

struct queue *queue_of(const part_record_t *record, int side);
/* Whether they have a node in common on which it matters. */
bool queues_meet(const struct queue *one, const struct queue *other);

/* An array with that time for each of Slurm's nodes, to be freed. */
int64_t *times_for_nodes(int64_t time);

typedef bool queue_test_fn(job_record_t *job, const part_record_t *record, struct queue *queue);

/*
 * Whether `test` holds for one of the partitions that the job names. Only for the schedulers'
 * calls: at a submission _select_nodes_parts() holds the lock of that list.
 */
bool job_has_queue(job_record_t *job, queue_test_fn *test);
/* By its last plan, or else by its request. */
bool job_is_wide(job_record_t *job, const part_record_t *record, struct queue *queue);
/* For the job under test, on that many nodes. */
struct width call_width(const struct call *call, uint32_t node_count);

/* Reads the waiting jobs anew. */
void queues_survey(void);
/* Surveys, forgets the empty queues, and sets aside those whose turn this cycle is not. */
void queues_begin_cycle(uint64_t cycle);
/* Slurm's nodes have other indexes now. Each queue keeps its turn, and loses its plans. */
void queues_forget_nodes(void);
/* The ledger is of another site now. */
void queues_forget_samples(void);
void queues_close(void);

#endif
