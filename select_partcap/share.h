/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Answers each of Slurm's three questions about a job within the job's shares. */
#ifndef PARTCAP_SELECT_SHARE_H
#define PARTCAP_SELECT_SHARE_H

#include "call.h"

/* What cons_tres answers, but within the shares that the call enforces. A start is steered. */
int share_test(struct call *call, uint16_t mode);
/*
 * Whether the job could start now on `call->nodes` without preempting, within its shares or by a
 * loan. If so it leaves the job's nodes there. It starts nothing.
 */
bool share_probe(struct call *call);
/* Whether the job fits its shares of its partition's nodes when they are idle. */
bool share_fits_idle(const struct call *call);

/* The last check, of the allocation on which Slurm is about to start the job. */
bool fits_share(struct call *call);
/* Whether share_test() has just let this job go past the share of CPU jobs, as "ready" allows. */
bool share_was_lent(const job_record_t *job);
/* Once that job has started, since Slurm may reuse the memory of its records. */
void share_forget_loan(void);

#endif
