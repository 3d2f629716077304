/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a policy, or each of two, would have done to past jobs. */
#ifndef PARTCAP_REPLAY_H
#define PARTCAP_REPLAY_H

#include "history/as_ratio.h"
#include "history/tally.h"
#include "history/timeline.h"

#define MAX_POLICIES 2

/* The caller sets the first two members and clears the rest. All ledgers are of one cluster. */
struct replay {
	struct cluster_usage *usages[MAX_POLICIES];
	size_t policy_count;
	struct as_ratio as_ratios[MAX_POLICIES];
	double ratio_cpu_seconds[MAX_POLICIES]; /* what each twin adds */
	struct tally tallies[MAX_POLICIES];
	uint64_t changes[OUTCOMES][OUTCOMES]; /* by the first policy's outcome and the second's */
	struct timeline timeline;
	uint64_t from_totals, rounded, unfinished, with_gpus;
	json_t *unknown; /* how many jobs name each partition that the cluster lacks */
	bool failed;
};

struct judgement {
	const struct partition
		*partition; /* the job's first partition; NULL if the cluster has none such */
	bool guessed;
	struct {
		partcap_outcome outcome;
		const char *code;
		uint64_t added_cpus, added_by_ratio;
	} by_policy[MAX_POLICIES];
};

/* False if memory runs out. */
bool replay_prepare(struct replay *replay);
/* Equal for jobs that get the same judgement, under policies without exemptions. Never 0. */
uint64_t replay_key(const struct past_job *job);
/* Changes nothing, so that several threads can call it while another counts. */
void replay_judge(const struct replay *replay, const struct past_job *job,
		  struct judgement *judgement);
void replay_count(struct replay *replay, const struct past_job *job,
		  const struct judgement *judgement);
json_t *replay_json(struct replay *replay, const struct sacct_reader *reader);
void replay_clear(struct replay *replay);

#endif
