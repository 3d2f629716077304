/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One mode's rules at work on a new job's partitions. */
#ifndef PARTCAP_SUBMIT_H
#define PARTCAP_SUBMIT_H

#include "footprint/target.h"
#include "repair/repair.h"

struct submission {
	const partcap_request *request;
	const struct targets *targets;
	partcap_verdict *verdict;
	struct draft draft;
	const char *code;
	const struct partition *decider;
	const partcap_policy *policy;
	const struct partition *exempted; /* the first whose rules an exemption has set aside */
	const struct partition *placed;	  /* the one for which the draft has its footprint */
	struct check first;		  /* of the request in its first partition */
	struct repair first_repair;	  /* only where that check failed */
	struct budget budget;
	size_t kept;
	bool dropped[MAX_TARGETS];
	bool never_starts[MAX_TARGETS]; /* under exact totals: kept in the list, but too large */
};

static inline const struct exemption *submission_exemption(const struct submission *submission,
							   const struct partition *partition)
{
	return exemption_find(submission->policy, partition->settings, submission->request,
			      partition->conf->name);
}

/* The partition with the rules of this mode; NULL if it has none. */
static inline const struct partition *submission_partition(const struct submission *submission,
							   size_t index)
{
	return target_at(submission->targets->partitions[index], submission->verdict->mode,
			 submission->request);
}

/* Returns NULL, or why the job cannot have its tokens. */
const char *submission_settle_tokens(struct submission *submission);
void submission_conclude(struct submission *submission);

#endif
