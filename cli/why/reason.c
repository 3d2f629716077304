/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Why a job waits that Slurm does not try to place: a limit, a hold or a dependency. */
#include "common/note.h"
#include "why/why.h"

/* A limit of a QOS, an account or a partition on what a rewrite can add to. */
static bool is_limit_on_amounts(const char *reason)
{
	static const char *const owners[] = {"QOS", "Assoc", "Max", "Partition"};
	static const char *const amounts[] = {"Cpu",  "Mem",  "Billing", "Node",
					      "GRES", "TRES", "License", "Resource"};
	bool is_limit = false, is_amount = false;

	for (size_t i = 0; i < COUNT_OF(owners); i++)
		is_limit |= !strncmp(reason, owners[i], strlen(owners[i]));
	for (size_t i = 0; i < COUNT_OF(amounts); i++)
		is_amount |= strcasestr(reason, amounts[i]) != NULL;
	return is_limit && is_amount;
}

/* Tokens add nothing that a limit counts. */
static bool was_enlarged(const json_t *job)
{
	struct word code = note_code(member_text(job, "admin_comment"));

	return *code.text && strncmp(code.text, "charged", strlen("charged")) != 0;
}

void answer_by_reason(const json_t *activity, const json_t *job, struct why_answer *answer)
{
	struct word reason = word_safe(slice_of(member_text(job, "reason")));
	const json_t *other;
	size_t index;

	answer_set(answer, "other-reason", NOT_THE_SPLIT,
		   "Slurm holds it back for %s, and not for lack of room on a node.", reason.text);
	if (!is_limit_on_amounts(reason.text))
		return;
	if (was_enlarged(job)) {
		answer_set(answer, "limit-after-rewrite", CANNOT_TELL,
			   "It waits for the limit %s. partcap rewrote it [%s], and the limit "
			   "counts the rewritten job; as its owner wrote it, it might pass.",
			   reason.text, note_code(member_text(job, "admin_comment")).text);
		return;
	}
	/* A limit on one job does not count the others. */
	if (strstr(reason.text, "PerJob"))
		return;
	if (member_is_true(activity, "jobs_hidden") && !strstr(reason.text, "PerUser"))
		answer->blame = CANNOT_TELL;
	json_array_foreach(json_object_get(activity, "jobs"), index, other) {
		if (!json_object_get(other, "holds") || !was_enlarged(other) ||
		    (strstr(reason.text, "PerUser") &&
		     strcmp(member_text(other, "user"), member_text(job, "user")) != 0))
			continue;
		answer_set(answer, "limit-after-rewrite", CANNOT_TELL,
			   "It waits for the limit %s, which may count running jobs that partcap "
			   "made larger, such as job %s. partcap cannot tell whether the limit "
			   "would be reached without that.",
			   reason.text, word_safe(slice_of(activity_job_name(other))).text);
		return;
	}
}
