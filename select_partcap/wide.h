/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A wide job is planned in every turn, but each turn knows only its own side's plans. So the job
 * starts only where all turns agree, and until then the latest of its plans is the true one.
 */
#ifndef PARTCAP_WIDE_H
#define PARTCAP_WIDE_H

#include "queues.h"

/* Before a plan: takes out the nodes where it needs a side whose last turn did not come to it. */
void wide_drop_unreached(struct call *call);
/*
 * After a plan for `start` on `call->nodes`: puts a later one of another turn in its place, if
 * backfill has `offered` its nodes. Returns that plan's start, or 0.
 */
time_t wide_adopt(struct call *call, bitstr_t *offered, time_t start);
/* As share_test() with RUN_NOW, for backfill. A job that stays on its side passes as it is. */
int wide_start(struct call *call, uint64_t cycle);

#endif
