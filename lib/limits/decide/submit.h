/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One mode's rules at work on a new job's partitions. */
#ifndef PARTCAP_SUBMIT_H
#define PARTCAP_SUBMIT_H

#include "footprint/target.h"
#include "message/code.h"
#include "repair/repair.h"

/* How the job fares in one partition. It points into itself. */
struct attempt {
	const struct partition *partition; /* NULL if it has no rules in this mode */
	struct partition copy;
	bool safe, exempt;
	struct check found;
	struct repair repair; /* only where it is neither safe nor exempt */
};

static inline bool attempt_is_repaired(const struct attempt *attempt)
{
	return !attempt->safe && !attempt->exempt && attempt->repair.result == REPAIRED &&
	       !attempt->partition->rules->never_rewrites;
}

struct submission {
	const partcap_site *site;
	const partcap_request *request;
	const struct targets *targets;
	partcap_verdict *verdict;
	struct draft draft;
	enum code code;
	const struct partition *decider;
	const struct partition *exempted; /* the first whose rules an exemption has set aside */
	const struct partition *placed;	  /* the one for which the draft has its footprint */
	size_t lead;	  /* the partition that is judged first; the first one if none takes it */
	bool lead_starts; /* it is one of several, and the job can start there */
	struct attempt *lead_attempt, *spare_attempt, attempts[2];
	struct budget budget;
	size_t kept;
	bool dropped[MAX_TARGETS];
	bool displaced[MAX_TARGETS];	/* dropped only because an edit would follow the job */
	bool never_starts[MAX_TARGETS]; /* under exact totals: kept in the list, but too large */
};

static inline const struct exemption *submission_exemption(const struct submission *submission,
							   const struct partition *partition)
{
	return exemption_find(submission->site->policy, partition->settings, submission->request,
			      partition->conf->name);
}

/* The partition with the rules of this mode; NULL if it has none. */
static inline const struct partition *submission_partition(const struct submission *submission,
							   size_t index)
{
	return target_at(submission->targets->partitions[index], submission->verdict->mode,
			 submission->request);
}

/* The same with "gpu_nodes" on top. The result may point to `copy`. */
static inline const struct partition *submission_rules(const struct submission *submission,
						       size_t index, struct partition *copy)
{
	return target_with_gpu_nodes(submission->site, submission->targets->partitions[index],
				     submission->verdict->mode, submission->request, copy);
}

/* Checks the draft in one partition, and repairs it if it must. */
void submission_attempt(struct submission *submission, size_t index, struct attempt *attempt);
/* Higher for a partition whose jobs fewer others can preempt. */
uint64_t submission_safety(const struct submission *submission, size_t index);
/* Sets `lead`, and makes `lead_attempt` there. */
void submission_choose_lead(struct submission *submission);
/* Whether a repair for one partition does the job no harm in its others. */
bool submission_can_take(const struct submission *submission, size_t index,
			 const struct repair *repair);
/* Returns NULL, or why the job cannot have its tokens. */
const char *submission_settle_tokens(struct submission *submission);
void submission_conclude(struct submission *submission);

#endif
