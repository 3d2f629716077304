/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Keeps the ledger in step with slurmctld's jobs. Call only while the state is acquired. */
#ifndef PARTCAP_TRACKING_H
#define PARTCAP_TRACKING_H

#include "translate.h"

extern struct tracking {
	partcap_view view;
	partcap_ledger *ledger; /* NULL while it must be counted anew */
	uint32_t *numbers;	/* by Slurm's index: the node's number in the cluster, or NO_NODE */
	int *indexes;		/* and the other way */
	int index_count;
	uint64_t changes; /* it grows with each change to the ledger */
	uint64_t jobs_ended;
} tracking;

#define NO_NODE UINT32_MAX
/* The job_id that reserved cores have in the ledger. */
#define NO_JOB 0

/* Slurm's records have changed in a way that the hooks do not show. Any thread may call this. */
void tracking_expire(void);
/* Has the next refresh count anew, which also reads the time limits that have changed. */
void tracking_hasten(void);
/* True for good, once a record had another layout than this build's. Any thread may ask. */
bool tracking_has_failed(void);
/* Whether the job's records can be read. If not, the wrapper stops for good. */
bool tracking_can_read(job_record_t *job);
/* The same for all jobs and nodes. */
bool tracking_can_read_all(void);

/* Brings `tracking` up to date. False if there is no ledger: see `view` for the cause. */
bool tracking_refresh(partcap_view view);
void tracking_close(void);

/* These two leave a ledger that has expired alone. */
void tracking_add(const job_record_t *job);
void tracking_remove(const job_record_t *job);

const struct partition *tracking_partition(const job_record_t *job);
/* Where a job, running or waiting, counts if it is in that partition. */
struct standing tracking_standing(const job_record_t *job, const part_record_t *record);
/* NULL for a node that the site does not have yet. */
struct ledger_node *tracking_node(const node_record_t *node);
/* As allocation_next(), and also sets its alloc's standing. Returns its node; NULL after the last.
 */
struct ledger_node *tracking_next_alloc(struct allocation *allocation, struct standing standing);
/* Makes `alloc` what the job would hold of `node` by being exclusive, if it is. */
void tracking_widen(struct node_alloc *alloc, const job_record_t *job,
		    const struct ledger_node *node);
/* Makes `alloc`, a copy of the allocation's, the same on `node`. False if that lacks the GPUs. */
bool tracking_move_alloc(struct node_alloc *alloc, const struct allocation *allocation,
			 const struct ledger_node *node);

#endif
