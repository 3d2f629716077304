/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Judges a new job in each partition that it names, mode by mode. */

#include "footprint/target.h"
#include "message/message.h"
#include "repair/tokens.h"
#include "decide/cannot_judge.h"
#include "decide/submit.h"

void submission_attempt(struct submission *submission, size_t index, struct attempt *attempt)
{
	const struct partition *partition = submission_rules(submission, index, &attempt->copy);
	/* An attempt on the job as it came must outlast the draft's changes. */
	const partcap_request *request =
		submission->code ? &submission->draft.request : submission->request;

	attempt->partition = partition;
	attempt->safe = !partition || check_request(request, partition, SUBMITTED, &attempt->found);
	attempt->exempt = !attempt->safe && submission_exemption(submission, partition);
	if (!attempt->safe && !attempt->exempt)
		repair_request(&submission->draft, attempt->found.partition, &submission->budget,
			       &attempt->repair);
}

static void drop(struct submission *submission, size_t index)
{
	submission->kept -= !submission->dropped[index];
	submission->dropped[index] = true;
}

static void adopt_repair(struct submission *submission, size_t index, const struct attempt *attempt)
{
	enum code code =
		message_rewrite(submission->verdict, &submission->draft.request, &attempt->repair);

	if (!submission->code) {
		submission->code = code;
		submission->decider = submission->targets->partitions[index];
	}
	draft_copy(&submission->draft, &attempt->repair.draft);
	submission->placed = submission->targets->partitions[index];
	/* Slurm has one --exclude for all of a job's partitions. */
	for (size_t i = 0; attempt->repair.excludes && i < submission->targets->count; i++) {
		if (i == index || submission->dropped[i])
			continue;
		drop(submission, i);
		submission->displaced[i] = true;
	}
}

static void judge_in(struct submission *submission, size_t index, const struct attempt *attempt)
{
	if (!attempt->partition)
		return;
	if (attempt->safe) {
		submission->draft.footprint = attempt->found.overall.range;
		submission->placed = submission->targets->partitions[index];
	} else if (attempt->exempt) {
		if (!submission->exempted)
			submission->exempted = submission->targets->partitions[index];
	} else if (attempt->found.fault.kind == FAULT_NEVER_FITS) {
		/* The wrapper never starts it there, so the list needs no edit. */
		submission->never_starts[index] = true;
	} else if (attempt_is_repaired(attempt) &&
		   submission_can_take(submission, index, &attempt->repair)) {
		adopt_repair(submission, index, attempt);
	} else {
		drop(submission, index);
		submission->displaced[index] = attempt_is_repaired(attempt);
	}
}

static void judge_in_each(struct submission *submission)
{
	submission_choose_lead(submission);
	judge_in(submission, submission->lead, submission->lead_attempt);
	for (size_t i = 0; i < submission->targets->count; i++) {
		if (i == submission->lead || submission->dropped[i])
			continue;
		submission_attempt(submission, i, submission->spare_attempt);
		judge_in(submission, i, submission->spare_attempt);
	}
}

static void drop_if_none_starts(struct submission *submission)
{
	for (size_t i = 0; i < submission->targets->count; i++)
		if (!submission->dropped[i] && !submission->never_starts[i])
			return;
	submission->kept = 0;
}

static void judge(const partcap_site *site, const partcap_request *request,
		  const struct targets *targets, partcap_mode mode, partcap_verdict *verdict)
{
	const char *obstacle;
	struct submission submission;

	verdict_start(verdict, request, mode);
	if (targets->too_many) {
		verdict_refuse_unsupported(verdict, TOO_MANY_TARGETS);
		return;
	}
	submission.request = request;
	submission.targets = targets;
	submission.verdict = verdict;
	submission.code = CODE_NONE;
	submission.site = site;
	submission.lead_attempt = &submission.attempts[0];
	submission.spare_attempt = &submission.attempts[1];
	submission.decider = submission.exempted = submission.placed = NULL;
	submission.budget = budget_for(targets->group_count);
	submission.kept = targets->count;
	draft_start(&submission.draft, request);
	for (size_t i = 0; i < targets->count; i++)
		submission.dropped[i] = submission.displaced[i] = submission.never_starts[i] =
			false;
	judge_in_each(&submission);
	drop_if_none_starts(&submission);
	obstacle = submission.kept && site->token_mode >= mode
			   ? submission_settle_tokens(&submission)
			   : NULL;
	if (obstacle)
		verdict_refuse_unsupported(verdict, obstacle);
	else
		submission_conclude(&submission);
}

static void judge_by_mode(const partcap_site *site, const partcap_request *request,
			  partcap_decision *decision)
{
	struct targets targets;

	decision->count = 0;
	targets_resolve(site, request->partition, SUBMITTED, &targets);
	for (partcap_mode mode = PARTCAP_MODE_ENFORCE; mode > PARTCAP_MODE_OFF; mode--) {
		partcap_verdict *verdict = &decision->verdicts[decision->count];

		/* Any job could take another partition's tokens by asking for them. */
		if (!(targets_modes(&targets, request) & 1U << mode) &&
		    !(mode == site->token_mode && targets.count && charge_is_asked(request)))
			continue;
		decision->count++;
		judge(site, request, &targets, mode, verdict);
		if (verdict->outcome == PARTCAP_REJECT)
			return;
		/* Milder rules are tried on the job as the stricter ones leave it. */
		if (verdict->outcome == PARTCAP_REWRITE) {
			request = &verdict->request;
			targets_resolve(site, request->partition, SUBMITTED, &targets);
		}
	}
	if (decision->count)
		return;
	verdict_start(&decision->verdicts[decision->count++], request, PARTCAP_MODE_OFF);
	if (targets.count)
		verdict_set_footprint(decision->verdicts, targets.partitions[0], SUBMITTED);
}

void partcap_decide(const partcap_site *site, const partcap_request *request,
		    partcap_decision *decision)
{
	judge_by_mode(site, request, decision);
	decision_require_wrapper(site, request->partition, request, decision);
}
