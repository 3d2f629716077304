/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Past jobs in the order in which they ran: when shares were exceeded and GPUs stranded. */
#ifndef PARTCAP_TIMELINE_H
#define PARTCAP_TIMELINE_H

#include "replay/sacct/sacct.h"
#include "usage/usage.h"

struct timeline {
	struct past_run *runs;
	uint32_t *nodes;
	size_t run_count, node_count;
	uint64_t latest;      /* of all times seen */
	uint64_t spread_jobs; /* on several nodes */
	uint64_t lost_jobs;   /* on a node that the cluster no longer has */
};

/* `partition` may be NULL. False if memory runs out. */
bool timeline_add(struct timeline *timeline, const partcap_site *site,
		  const struct partition *partition, const struct past_job *job);
/* "exceeded", "stranded_gpu_hours" and "stranded_by_day". `usage` is empty before and after. */
json_t *timeline_review(const struct timeline *timeline, struct cluster_usage *usage);
void timeline_clear(struct timeline *timeline);

#endif
