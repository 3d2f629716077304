/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A record of what backfill planned for one queue in one turn. It keeps no job's place: backfill
 * does that. It tells the other turns how long a wide job or a loan must keep off a node.
 */
#ifndef PARTCAP_PLANS_H
#define PARTCAP_PLANS_H

#include <stddef.h>

#include "schedule/order.h"

struct plan {
	struct rank rank;
	uint32_t job_id;
	bool is_kept; /* backfill was seen to reserve it; it may have reserved the others too */
	int64_t start, end;
	int *nodes; /* the caller's indexes */
	size_t node_count;
};

struct plans {
	struct plan *all;
	size_t count;
};

/* Takes over `plan->nodes`, which are from malloc(). False if memory ran out. */
bool plans_add(struct plans *plans, const struct plan *plan);
/* Drops the plans of jobs that no longer wait, and sorts the rest by their starts. */
void plans_settle(struct plans *plans, bool (*waits)(uint32_t job_id));
void plans_clear(struct plans *plans);

/*
 * Both take a time for each node. With `rank`, only the plans of jobs above it count.
 * This one moves each start past the kept plans that a job of `length` seconds would overlap.
 */
void plans_delay(const struct plans *plans, const struct rank *rank, int64_t length,
		 int64_t *starts);
/* This one lowers each time to the node's first planned start. */
void plans_find_firsts(const struct plans *plans, const struct rank *rank, int64_t *firsts);

#endif
