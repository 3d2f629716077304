/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A wide job is planned in every turn, but backfill knows only that turn's plans. So the job is
 * told of the other turns' plans, and starts only where those turns would have started it too.
 */
#ifndef PARTCAP_WIDE_H
#define PARTCAP_WIDE_H

#include "queues.h"

/*
 * The job has a plan on `call->nodes`. If earlier jobs of another turn are in its way,
 * this plans it anew on the nodes that backfill has `offered`: after those jobs, or on its side.
 */
int wide_plan(struct call *call, bitstr_t *offered, uint64_t cycle);
/* As share_test() with RUN_NOW, for backfill. A job that stays on its side passes as it is. */
int wide_start(struct call *call, uint64_t cycle);

#endif
