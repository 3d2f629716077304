/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Findings about whether, and how soon, a partition that borrows gives back what it holds. */
#include "base/arith.h"
#include "doctor/doctor.h"
#include "usage/scheduler.h"
#include "usage/sides.h"

/* A longer KillWait is named as a delay. */
#define SHORT_KILL_WAIT 5

/* The lines under which the lenders preempt the borrower, and no other job is newly preempted. */
static json_t *fix_preemption(const struct cluster_usage *usage, const struct partition *borrower)
{
	const partcap_site *site = usage->site;
	bool is_off = borrower->settings->preempt_type == PARTCAP_PREEMPT_BY_NONE;
	char lines[4000];
	struct text text = text_open(lines, sizeof(lines));
	uint64_t lowest = UINT64_MAX;

	for (size_t i = 0; i < site->partition_count; i++)
		if (partition_lends_to(usage, &site->partitions[i], borrower))
			lowest = min_of(lowest, site->partitions[i].conf->priority_tier);
	if (is_off)
		text_add(&text, "PreemptType=preempt/partition_prio; PreemptMode=REQUEUE");
	text_join(&text, "; ", "PartitionName=%s", borrower->conf->name);
	if (borrower->conf->priority_tier >= lowest)
		text_add(&text, " PriorityTier=%" PRIu64, minus(lowest, 1));
	if (is_off || !preemption_frees(borrower))
		text_add(&text, " PreemptMode=REQUEUE");
	for (const struct partition *other = site->partitions;
	     other < site->partitions + site->partition_count; other++) {
		bool is_raised =
			!other->conf->priority_tier && partition_lends_to(usage, other, borrower);

		if (!partition_borrows(other) && (is_off || is_raised))
			text_add(&text, "; PartitionName=%s%s%s", other->conf->name,
				 is_raised ? " PriorityTier=1" : "",
				 is_off ? " PreemptMode=OFF" : "");
	}
	return json_of_format(FIX_SETS "%s", lines);
}

/* NULL where every lender can preempt the borrower. */
static json_t *find_fault(const struct cluster_usage *usage, const struct partition *borrower)
{
	const partcap_site *site = usage->site;

	if (borrower->settings->preempt_type == PARTCAP_PREEMPT_BY_NONE)
		return json_string(
			"it borrows, but preemption is off, so its jobs keep what they take");
	if (!preemption_frees(borrower))
		return json_string(borrower->conf->preempt_mode == PARTCAP_PREEMPT_SUSPEND
					   ? "it borrows, but under PreemptMode=SUSPEND its jobs "
					     "keep their memory"
					   : "it borrows, but under PreemptMode=OFF its jobs keep "
					     "what they take");
	for (const struct partition *other = site->partitions;
	     other < site->partitions + site->partition_count; other++)
		if (partition_lends_to(usage, other, borrower) &&
		    !partition_preempts(other, borrower))
			return json_of_format("it borrows, but its PriorityTier=%" PRIu32
					      " is not below the %" PRIu32
					      " of %s, whose jobs then wait for its jobs to end",
					      borrower->conf->priority_tier,
					      other->conf->priority_tier, other->conf->name);
	return NULL;
}

static void check_delays(struct checkup *checkup, const struct partition *borrower)
{
	const partcap_settings *settings = borrower->settings;
	uint64_t grace = borrower_grace_time(checkup, borrower);
	char delays[400];
	struct text text = text_open(delays, sizeof(delays));

	if (settings->preempt_exempt_time)
		text_add(&text, "until they have run for PreemptExemptTime (%" PRIu32 " s)",
			 settings->preempt_exempt_time);
	if (grace)
		text_join(&text, ", then ", "for GraceTime (%" PRIu64 " s)", grace);
	if (settings->kill_wait > SHORT_KILL_WAIT)
		text_join(&text, ", then ", "for KillWait (%" PRIu32 " s) if they ignore SIGTERM",
			  settings->kill_wait);
	if (text.length)
		checkup_add(checkup, false, "preemption-delayed", borrower->conf->name,
			    json_of_format("its jobs do not make way at once. They keep what they "
					   "have borrowed %s",
					   delays),
			    json_string("lower these if that is too long; a preempted job then has "
					"less time to save its work"));
}

void checkup_borrower(struct checkup *checkup, const struct partition *borrower)
{
	const char *name = borrower->conf->name;
	json_t *fault;

	if (!scheduler_is_known(borrower->cluster))
		checkup_add(checkup, false, "preemption-unverified", name,
			    json_string("it borrows, but this snapshot does not show whether its "
					"jobs can be preempted"),
			    json_string("take a new snapshot"));
	else if (borrower->settings->preempt_type == PARTCAP_PREEMPT_BY_QOS &&
		 json_object_size(json_object_get(checkup->conditions, "qos")))
		checkup_borrower_by_qos(checkup, borrower);
	else if (borrower->settings->preempt_type == PARTCAP_PREEMPT_BY_QOS)
		checkup_add(
			checkup, false, "preemption-unverified", name,
			json_string("it borrows, and preemption goes by QOS, but partcap could not "
				    "read the QOS; a snapshot does not have them"),
			json_string("check with `sacctmgr show qos` that the other partitions' QOS "
				    "preempt each QOS that it allows, by REQUEUE or CANCEL"));
	else if ((fault = find_fault(checkup->usage, borrower)))
		checkup_add(checkup, true, "borrower-not-preempted", name, fault,
			    fix_preemption(checkup->usage, borrower));
	check_delays(checkup, borrower);
}
