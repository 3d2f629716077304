/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a policy, or each of two, would have done to past jobs. */
#ifndef PARTCAP_REPLAY_H
#define PARTCAP_REPLAY_H

#include "history/as_ratio.h"
#include "history/tally.h"
#include "history/timeline.h"

#define MAX_POLICIES 2

/* The caller sets the first two members and clears the rest. Both are of one cluster. */
struct replay {
	struct cluster_usage *usages[MAX_POLICIES];
	size_t policy_count;
	struct as_ratio as_ratios[MAX_POLICIES];
	double ratio_cpu_seconds[MAX_POLICIES]; /* what `as_ratios` add */
	struct tally tallies[MAX_POLICIES];
	uint64_t changes[OUTCOMES][OUTCOMES]; /* by the first policy's outcome and the second's */
	struct timeline timeline;
	uint64_t from_totals, rounded, unfinished, with_gpus;
	json_t *unknown; /* how many jobs name each partition that the cluster lacks */
	json_t *uids;	 /* by name; NULL where no policy has exemptions */
	bool failed;
};

/* False if memory runs out. */
bool replay_prepare(struct replay *replay);
/* A past_job_fn. */
void replay_add(const struct past_job *job, void *replay);
json_t *replay_json(struct replay *replay, const struct sacct_reader *reader);
void replay_clear(struct replay *replay);

#endif
