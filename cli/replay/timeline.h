/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Past jobs in the ledger, in the order in which they ran. */
#ifndef PARTCAP_TIMELINE_H
#define PARTCAP_TIMELINE_H

#include "common/json_util.h"
#include "history/history.h"
#include "schedule/ledger.h"

/* What a policy makes of one job of the history. */
struct judged_job {
	struct standing standing;
	bool is_exempt, is_rejected;
};

struct timeline {
	const partcap_site *site;
	const struct history *history;
	const struct judged_job *judged; /* by the job's place in the history */
	struct history_event *events;
	size_t event_count;
};

/* What a job held of its node number `host`, if it had an even part of each. */
struct node_alloc timeline_alloc(const struct timeline *timeline, const partcap_ledger *ledger,
				 uint32_t job, uint32_t host);
static inline uint32_t timeline_node(const struct timeline *timeline, uint32_t job, uint32_t host)
{
	return timeline->history->nodes[timeline->history->jobs[job].first_node + host];
}

/* A row for each share and resource that the jobs exceeded, as they really ran. */
json_t *timeline_exceeded(const struct timeline *timeline);
/* The CPU jobs that the policy would not have started when and where they did start. */
json_t *timeline_cost(const struct timeline *timeline);

#endif
