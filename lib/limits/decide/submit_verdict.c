/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Turns a judged submission into its verdict. */
#include <string.h>

#include "message/message.h"
#include "repair/suggest.h"
#include "decide/submit.h"

static const char *say_refusal(struct submission *submission, size_t index)
{
	struct check found;
	struct draft given;
	struct repair repair;

	if (index ? check_request(submission->request, submission_partition(submission, index),
				  SUBMITTED, &found)
		  : submission->first.fault.kind == FAULT_NONE)
		return "no-layout-fits";
	if (!index)
		return message_refusal(submission->verdict, &submission->first,
				       &submission->first_repair);
	draft_start(&given, submission->request);
	repair_request(&given, found.partition, &submission->budget, &repair);
	return message_refusal(submission->verdict, &found, &repair);
}

#define MAX_EXPLAINED 3

static void refuse(struct submission *submission)
{
	const struct partition *first = submission_partition(submission, 0);
	partcap_verdict *verdict = submission->verdict;
	const char *code = say_refusal(submission, 0);
	partcap_resource resource = verdict->resource;
	struct suggestions suggestions;

	for (size_t i = 1; i < submission->targets->count && i < MAX_EXPLAINED; i++)
		say_refusal(submission, i);
	verdict->resource = resource;
	suggest_requests(first, &submission->first, &submission->budget, &suggestions);
	message_suggestions(verdict, &suggestions);
	verdict_advise(verdict, first->rules);
	verdict->partition = first->conf->name;
	verdict->footprint = check_footprint(&submission->first);
	verdict_close(verdict, PARTCAP_REJECT, code);
}

static void drop_partitions(struct submission *submission, struct text *list)
{
	size_t explained = 0;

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
	}
	verdict_say(submission->verdict, "The job goes to %s only.",
		    word_safe(slice_of(list->buffer)).text);
	submission->draft.request.partition = list->buffer;
	if (!submission->code || !strcmp(submission->code, "charged"))
		submission->code = "partitions-dropped";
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
	if (submission->exempted)
		message_exempt(verdict, submission->exempted,
			       submission_exemption(submission, submission->exempted));
	if (submission->decider->rules && strcmp(submission->code, "charged") != 0)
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
	verdict_close(submission->verdict, PARTCAP_ACCEPT, "exempt");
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
