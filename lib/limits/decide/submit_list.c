/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * One job serves all the partitions that it names, so an edit for one follows it to the others.
 * Of the partitions where the job is safest from preemption, the one that needs the least leads.
 * Another stays only if it costs the lead nothing.
 */
#include "check/slurm_limits.h"
#include "decide/submit.h"

static bool breaks_rules(const struct submission *submission, size_t index,
			 const partcap_request *request)
{
	struct partition copy;
	const struct partition *partition = submission_rules(submission, index, &copy);

	return partition && check_fault(request, partition, SUBMITTED).kind != FAULT_NONE &&
	       !submission_exemption(submission, partition);
}

static bool is_barred(const struct submission *submission, size_t index)
{
	return limits_bar_partition(submission->request, submission->targets->partitions[index]);
}

static bool starts_unedited(const struct submission *submission, size_t index)
{
	return !is_barred(submission, index) &&
	       !breaks_rules(submission, index, submission->request) &&
	       limits_let_start(submission->request, submission->targets->partitions[index]);
}

/* Fewer nodes to choose from cost more than any CPUs. UINT64_MAX where it would not start. */
static uint64_t cost_of(const struct attempt *attempt)
{
	if (!attempt_is_repaired(attempt) || !attempt->found.fault.lands)
		return UINT64_MAX;
	return plus(attempt->repair.draft.total_cpus, attempt->repair.excludes ? UINT32_MAX : 0);
}

uint64_t submission_safety(const struct submission *submission, size_t index)
{
	const struct partition *partition = submission->targets->partitions[index];
	const partcap_site *site = submission->site;

	if (partition_borrows(partition))
		return 0;
	if (partition->settings->preempt_type != PARTCAP_PREEMPT_BY_PARTITION ||
	    !partition->conf->preempt_mode)
		return UINT64_MAX;
	for (size_t i = 0; i < site->partition_count; i++)
		if (site->partitions[i].conf->priority_tier > partition->conf->priority_tier)
			return 1 + (uint64_t)partition->conf->priority_tier;
	return UINT64_MAX;
}

/* Of the partitions that are this safe from preemption, takes the one that needs the least. */
static bool choose_lead_among(struct submission *submission, uint64_t safety)
{
	size_t count = submission->targets->count;
	uint64_t least = UINT64_MAX;

	for (size_t i = 0; i < count; i++) {
		if (submission_safety(submission, i) != safety || !starts_unedited(submission, i))
			continue;
		submission->lead = i;
		submission_attempt(submission, i, submission->lead_attempt);
		return true;
	}
	for (size_t i = 0; i < count; i++) {
		struct attempt *attempt = submission->spare_attempt;

		if (submission_safety(submission, i) != safety || is_barred(submission, i))
			continue;
		submission_attempt(submission, i, attempt);
		if (cost_of(attempt) >= least)
			continue;
		least = cost_of(attempt);
		submission->spare_attempt = submission->lead_attempt;
		submission->lead_attempt = attempt;
		submission->lead = i;
	}
	return least != UINT64_MAX;
}

/* Lowers `*safety` to the next that one of the job's partitions has. False if there is none. */
static bool next_safety(const struct submission *submission, uint64_t *safety)
{
	uint64_t above = *safety;
	bool found = false;

	for (size_t i = 0; i < submission->targets->count; i++) {
		uint64_t own = submission_safety(submission, i);

		if (own < above && (!found || own > *safety)) {
			*safety = own;
			found = true;
		}
	}
	return found;
}

void submission_choose_lead(struct submission *submission)
{
	uint64_t safety = UINT64_MAX;
	bool more = submission->targets->count > 1;

	submission->lead = 0;
	submission->lead_starts = false;
	for (; more; more = next_safety(submission, &safety)) {
		submission->lead_starts = choose_lead_among(submission, safety);
		if (submission->lead_starts)
			return;
	}
	submission_attempt(submission, 0, submission->lead_attempt);
}

struct amounts_held {
	partcap_footprint range;
	bool all_memory;
};

static bool find_holding(const partcap_request *request, const struct partition *partition,
			 enum raise raise, struct amounts_held *holding)
{
	struct resolved_request resolved;
	struct slice bad;

	if (!request_resolve(request, partition, SUBMITTED, raise, &resolved, &bad))
		return false;
	*holding = (struct amounts_held){partition_footprint_of(&resolved).range,
					 resolved_wants_all_memory(&resolved)};
	return true;
}

/* An edit for one partition can override another's defaults, or exceed its nodes or limits. */
static bool takes_away(const partcap_request *before, const partcap_request *after,
		       const struct partition *partition)
{
	struct amounts_held was, now;

	if (!find_holding(before, partition, RAISE_NONE, &was) ||
	    !find_holding(after, partition, RAISE_NONE, &now))
		return false;
	return now.range.least[PARTCAP_CPUS] < was.range.least[PARTCAP_CPUS] ||
	       (!was.all_memory &&
		now.range.least[PARTCAP_MEMORY] < was.range.least[PARTCAP_MEMORY]) ||
	       (limits_let_start(before, partition) && !limits_let_start(after, partition));
}

static uint64_t cpus_held(const partcap_request *request, const struct partition *partition)
{
	struct resolved_request resolved;
	struct partition_footprint overall;
	struct slice bad;

	if (!request_resolve(request, partition, SUBMITTED, raise_of_release(partition), &resolved,
			     &bad))
		return 0;
	overall = partition_footprint_of(&resolved);
	return max_of(job_size_of(&resolved, &overall).total[PARTCAP_CPUS],
		      overall.range.most[PARTCAP_CPUS]);
}

static bool costs_the_lead(const struct submission *submission, const struct repair *repair)
{
	const struct partition *lead = submission->targets->partitions[submission->lead];

	return submission->lead_starts && !submission->dropped[submission->lead] &&
	       (repair->excludes || cpus_held(&repair->draft.request, lead) >
					    cpus_held(&submission->draft.request, lead));
}

bool submission_can_take(const struct submission *submission, size_t index,
			 const struct repair *repair)
{
	const partcap_request *before = &submission->draft.request, *after = &repair->draft.request;

	if (index != submission->lead && costs_the_lead(submission, repair))
		return false;
	/* The job then goes to this partition alone. */
	if (repair->excludes)
		return true;
	for (size_t i = 0; i < submission->targets->count; i++) {
		bool judged = i == submission->lead || (index != submission->lead && i < index);

		if (i == index || submission->dropped[i] || submission->never_starts[i] ||
		    (!judged && is_barred(submission, i)))
			continue;
		if (judged && breaks_rules(submission, i, after))
			return false;
		/* A later partition that will refuse the job anyway has nothing to lose. */
		if (takes_away(before, after, submission->targets->partitions[i]) &&
		    (judged || !breaks_rules(submission, i, before)))
			return false;
	}
	return true;
}
