/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Lets a pass of the main scheduler go on with the other side once a job must wait. */
#ifndef PARTCAP_PASS_H
#define PARTCAP_PASS_H

#include "call.h"

/* As share_test() with RUN_NOW, for any start that is not backfill's. */
int pass_test(struct call *call, uint64_t cycle);
/* Whether select_nodes() is still at a job that it will take for one that lacks licenses. */
bool pass_steps_aside(const job_record_t *job);

#endif
