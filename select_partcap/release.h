/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Under `ready`, a CPU job that fits no share is accepted, but loans are never planned. So that no
 * such job starves, the first of them is released from the share, one at a time in the cluster.
 */
#ifndef PARTCAP_SELECT_RELEASE_H
#define PARTCAP_SELECT_RELEASE_H

#include "call.h"

typedef int release_test_fn(struct call *call);

bool release_is_with(const job_record_t *job);
/*
 * Runs `test` for the job, which is released if it is the one. If `test` finds no nodes and
 * `may_take` is set, the job may become the one, and is then tested again.
 */
int release_test(struct call *call, release_test_fn *test, uint64_t cycle, bool may_take);
/* For each job that starts. Returns the SystemComment that it must have, or NULL. */
const char *release_begin(const job_record_t *job);
void release_close(void);

#endif
