/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Turns a judged submission into its verdict. */
#include "message/message.h"
#include "repair/steps.h"
#include "repair/suggest.h"
#include "decide/submit.h"

static enum code say_refusal(struct submission *submission, size_t index)
{
	struct attempt *attempt = submission->lead_attempt;
	struct draft given;

	if (index != submission->lead) {
		attempt = submission->spare_attempt;
		attempt->partition = submission_rules(submission, index, &attempt->copy);
		attempt->safe = !attempt->partition ||
				check_request(submission->request, attempt->partition, SUBMITTED,
					      &attempt->found);
	}
	if (attempt->safe || submission_exemption(submission, attempt->found.partition))
		return CODE_NO_LAYOUT_FITS;
	if (submission->displaced[index])
		return message_fault(submission->verdict, &attempt->found);
	if (index != submission->lead) {
		draft_start(&given, submission->request);
		repair_request(&given, attempt->found.partition, &submission->budget,
			       &attempt->repair);
	}
	return message_refusal(submission->verdict, &attempt->found, &attempt->repair);
}

/* Whether the job is refused for having GPUs, or for having none. */
static bool is_in_wrong_partition(const struct check *found)
{
	return found->fault.kind != FAULT_UNREADABLE &&
	       (found->unraised.gpus.count ? !found->partition->largest_share[PARTCAP_GPUS]
					   : candidate_needs_gpu(found->partition));
}

/* Returns whether it found any. */
static bool say_suggestions(struct submission *submission, const struct partition *partition,
			    const struct check *found)
{
	struct suggestions suggestions;

	suggest_requests(partition, found, &submission->budget, &suggestions);
	return message_suggestions(submission->verdict, found, &suggestions);
}

/* `other` takes the job with these options. */
static void offer_partition(struct submission *submission, const struct partition *other,
			    const struct move *move)
{
	message_other_partition(submission->verdict, &submission->lead_attempt->found,
				other->conf->name, move);
	submission->verdict->offers_partition = true;
}

/* For a GPU job that is too large even where GPU jobs belong. */
static void offer_less_in(struct submission *submission, const struct partition *other)
{
	partcap_request moved = request_moved(submission->request, other);
	struct check there;

	check_request(&moved, other, SUBMITTED, &there);
	verdict_say(submission->verdict, "Jobs with GPUs belong in partition %s.",
		    other->conf->name);
	say_suggestions(submission, other, &there);
	submission->verdict->offers_partition = true;
}

static void advise(struct submission *submission, enum code code)
{
	const struct attempt *attempt = submission->lead_attempt;
	const struct check *found = &attempt->found;
	bool misplaced = is_in_wrong_partition(found);
	bool keeps_gpus = misplaced && found->unraised.gpus.count;
	struct suggestions here;
	struct move move;
	const struct partition *other;

	/* No other options would spare the script its change, which the refusal has named. */
	if (code == CODE_STEPS_WOULD_BREAK && attempt->repair.result == STEPS_WOULD_BREAK &&
	    step_harm_is_in_script(steps_harm(submission->request, &attempt->repair.draft.request,
					      found->partition)))
		return;
	if (!misplaced && code != CODE_GPUS_OVER_SHARE &&
	    say_suggestions(submission, attempt->partition, found))
		return;
	other = suggest_partition(submission->site, found->partition, submission->request,
				  &submission->budget, &move);
	if (other && *move.options)
		offer_partition(submission, other, &move);
	else if (other && keeps_gpus)
		offer_less_in(submission, other);
	if ((other && keeps_gpus) || (!misplaced && code != CODE_GPUS_OVER_SHARE))
		return;
	suggest_requests(attempt->partition, found, &submission->budget, &here);
	if (*move.options)
		message_staying(submission->verdict, found, &here);
	else
		message_suggestions(submission->verdict, found, &here);
}

#define MAX_EXPLAINED 3

static void refuse(struct submission *submission)
{
	const struct partition *first = submission->targets->partitions[0];
	const struct check *found = &submission->lead_attempt->found;
	partcap_verdict *verdict = submission->verdict;
	enum code code = say_refusal(submission, 0);
	partcap_resource resource = verdict->resource;

	for (size_t i = 1; i < submission->targets->count && i < MAX_EXPLAINED; i++)
		say_refusal(submission, i);
	verdict->resource = resource;
	advise(submission, code);
	verdict_advise(verdict, found->fault.of_gpu_nodes || !first->rules
					? policy_gpu_nodes_rules(submission->site->policy)
					: first->rules);
	verdict->partition = first->conf->name;
	verdict->footprint = check_footprint(found);
	verdict_close(verdict, PARTCAP_REJECT, code);
}

static void drop_partitions(struct submission *submission, struct text *list)
{
	partcap_resource resource = submission->verdict->resource;
	size_t explained = 0;
	bool displaced = false;

	for (size_t i = 0; i < submission->targets->count; i++) {
		const struct partition *partition = submission->targets->partitions[i];

		if (!submission->dropped[i]) {
			text_join(list, ",", "%s", partition->conf->name);
			continue;
		}
		if (submission_partition(submission, i) && explained++ < MAX_EXPLAINED)
			say_refusal(submission, i);
		if (!submission->decider)
			submission->decider = partition;
		displaced |= submission->displaced[i];
	}
	if (submission->code)
		submission->verdict->resource = resource;
	if (displaced)
		verdict_say(submission->verdict,
			    "A job has one request for all of its partitions, so a change for one "
			    "would also apply in the others.");
	verdict_say(submission->verdict, "The job goes to %s only.",
		    word_safe(slice_of(list->buffer)).text);
	submission->draft.request.partition = list->buffer;
	if (!submission->code || submission->code == CODE_CHARGED)
		submission->code = CODE_PARTITIONS_DROPPED;
}

static const struct partition *first_kept(const struct submission *submission)
{
	const struct partition *found = NULL;

	for (size_t i = 0; i < submission->targets->count; i++) {
		if (!submission->dropped[i] && submission_partition(submission, i))
			return submission->targets->partitions[i];
		if (!submission->dropped[i] && !found)
			found = submission->targets->partitions[i];
	}
	return found;
}

static void set_footprint(const struct submission *submission, const struct partition *partition)
{
	if (partition != submission->placed) {
		verdict_set_footprint(submission->verdict, partition, SUBMITTED);
		return;
	}
	submission->verdict->partition = partition->conf->name;
	submission->verdict->footprint = submission->draft.footprint;
}

static void conclude_rewrite(struct submission *submission)
{
	partcap_verdict *verdict = submission->verdict;
	char names[sizeof(verdict->storage) / 4];
	struct text list = text_open(names, sizeof(names));

	if (submission->kept < submission->targets->count)
		drop_partitions(submission, &list);
	if (list.cut || !verdict_adopt(verdict, &submission->draft)) {
		verdict_refuse_unsupported(verdict, "The job's lists of partitions, nodes or "
						    "resources are too long to rewrite");
		return;
	}
	set_footprint(submission, first_kept(submission));
	verdict->partition = submission->decider->conf->name;
	verdict->quiet = submission->decider->rules ? submission->decider->rules->quiet
						    : submission->site->policy->defaults.quiet;
	if (submission->exempted)
		message_exempt(verdict, submission->exempted,
			       submission_exemption(submission, submission->exempted));
	if (submission->decider->rules && submission->code != CODE_CHARGED)
		verdict_advise(verdict, submission->decider->rules);
	verdict_close(verdict, PARTCAP_REWRITE, submission->code);
}

static void conclude_accept(const struct submission *submission)
{
	set_footprint(submission,
		      submission->exempted ? submission->exempted : first_kept(submission));
	if (!submission->exempted)
		return;
	message_exempt(submission->verdict, submission->exempted,
		       submission_exemption(submission, submission->exempted));
	verdict_close(submission->verdict, PARTCAP_ACCEPT, CODE_EXEMPT);
}

void submission_conclude(struct submission *submission)
{
	if (!submission->kept)
		refuse(submission);
	else if (submission->code || submission->kept < submission->targets->count)
		conclude_rewrite(submission);
	else
		conclude_accept(submission);
}
