/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Answers backfill's question, when and where a job can start, with few calls of cons_tres. */
#ifndef PARTCAP_SELECT_OPENING_H
#define PARTCAP_SELECT_OPENING_H

#include "call.h"
#include "schedule/width.h"

/* For a job that must stay on its side of some nodes for a time. */
struct detour {
	struct width width;
	time_t earliest;       /* its start if it need not */
	int64_t *crosses_from; /* by node */
};

/*
 * As share_test() with WILL_RUN, but the ledger says which nodes and times to try. `opening` gets
 * the first time at which its sums have room for the job, or 0 where sums say nothing.
 * `detour` may be NULL.
 */
int opening_test(struct call *call, const struct detour *detour, time_t *opening);

#endif
