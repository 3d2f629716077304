/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Lets backfill plan each side in turn. All tests of a job come here once there is a ledger. */
#ifndef PARTCAP_TURNS_H
#define PARTCAP_TURNS_H

#include "call.h"

/* Whether this test of the job is the first of a cycle of backfill. */
bool turns_cycle_begins(const job_record_t *job);
/* As share_test(), but so that neither side holds the other back. */
int turns_test(struct call *call, uint16_t mode);
/* Slurm's nodes may have other indexes now. Any thread may call this. */
void turns_expire(void);
void turns_close(void);

#endif
