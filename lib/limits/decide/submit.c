/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Judges a new job in each partition that it names, mode by mode. */

#include "footprint/target.h"
#include "message/message.h"
#include "repair/tokens.h"
#include "decide/cannot_judge.h"
#include "decide/submit.h"

static bool breaks_rules(const struct submission *submission, size_t index,
			 const partcap_request *request)
{
	const struct partition *partition = submission_partition(submission, index);

	return partition && check_fault(request, partition, SUBMITTED).kind != FAULT_NONE &&
	       !submission_exemption(submission, partition);
}

static bool footprint_in(const partcap_request *request, const struct partition *partition,
			 partcap_footprint *footprint, bool *all_memory)
{
	struct resolved_request resolved;
	struct slice bad;

	if (!request_resolve(request, partition, SUBMITTED, RAISE_NONE, &resolved, &bad))
		return false;
	*footprint = partition_footprint_of(&resolved).range;
	*all_memory = resolved_wants_all_memory(&resolved);
	return true;
}

/* One job serves all its partitions, and an edit for one can override another's defaults. */
static bool harms(const partcap_request *before, const partcap_request *after,
		  const struct partition *partition)
{
	partcap_footprint was, now;
	bool took_all, takes_all;

	if (!footprint_in(before, partition, &was, &took_all) ||
	    !footprint_in(after, partition, &now, &takes_all))
		return false;
	return now.least[PARTCAP_CPUS] < was.least[PARTCAP_CPUS] ||
	       (!took_all && now.least[PARTCAP_MEMORY] < was.least[PARTCAP_MEMORY]) ||
	       (partition_has_room(before, partition) && !partition_has_room(after, partition));
}

static bool suits_the_others(const struct submission *submission, size_t index,
			     const partcap_request *repaired)
{
	for (size_t i = 0; i < submission->targets->count; i++) {
		const struct partition *partition = submission->targets->partitions[i];

		if (i == index || submission->dropped[i] || submission->never_starts[i])
			continue;
		if (i < index && breaks_rules(submission, i, repaired))
			return false;
		/* A later partition that will refuse the job anyway has nothing to lose. */
		if (harms(&submission->draft.request, repaired, partition) &&
		    (i < index || !breaks_rules(submission, i, &submission->draft.request)))
			return false;
	}
	return true;
}

static void judge_in(struct submission *submission, size_t index)
{
	const struct partition *partition = submission_partition(submission, index);

	struct check later, *found = index ? &later : &submission->first;
	struct repair later_repair, *repair = index ? &later_repair : &submission->first_repair;
	const char *code;

	if (!partition)
		return;
	/* The first must outlast the draft's changes. */
	if (check_request(index ? &submission->draft.request : submission->request, partition,
			  SUBMITTED, found)) {
		submission->draft.footprint = found->overall.range;
		submission->placed = submission->targets->partitions[index];
		return;
	}
	if (submission_exemption(submission, partition)) {
		submission->exempted = submission->exempted ? submission->exempted : partition;
		return;
	}
	repair_request(&submission->draft, found->partition, &submission->budget, repair);
	/* The wrapper never starts it there, so the list needs no edit. */
	if (found->fault.kind == FAULT_NEVER_FITS) {
		submission->never_starts[index] = true;
		return;
	}
	if (partition->rules->never_rewrites || repair->result != REPAIRED ||
	    !suits_the_others(submission, index, &repair->draft.request)) {
		submission->dropped[index] = true;
		submission->kept--;
		return;
	}
	code = message_rewrite(submission->verdict, &submission->draft.request, repair);
	if (!submission->code) {
		submission->code = code;
		submission->decider = partition;
	}
	draft_copy(&submission->draft, &repair->draft);
	submission->placed = submission->targets->partitions[index];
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
	submission.code = NULL;
	submission.policy = site->policy;
	submission.decider = submission.exempted = submission.placed = NULL;
	submission.budget = budget_for(targets->group_count);
	submission.kept = targets->count;
	draft_start(&submission.draft, request);
	for (size_t i = 0; i < targets->count; i++)
		submission.dropped[i] = submission.never_starts[i] = false;
	for (size_t i = 0; i < targets->count; i++)
		judge_in(&submission, i);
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
