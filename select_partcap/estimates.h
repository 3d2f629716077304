/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Backfill clears all start estimates and PLANNED states when a cycle begins, and makes none for
 * the jobs that are set aside. This shows those of their last turn.
 */
#ifndef PARTCAP_ESTIMATES_H
#define PARTCAP_ESTIMATES_H

#include "compat.h"

/* Shows the job's plan from a queue that is set aside, unless its record has an earlier one. */
void estimate_restore(job_record_t *job);

/* When a cycle has begun: marks the nodes that the queues set aside have reserved, and no others.
 */
void estimates_mark_nodes(void);
/* Takes the marks away if backfill has had no job to test for two intervals. */
void estimates_expire_marks(void);
/* Slurm's nodes have other indexes now. */
void estimates_forget_marks(void);
void estimates_close(void);

#endif
