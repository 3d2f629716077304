/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Turns a finished pass into its verdict. */
#include <string.h>

#include "message/message.h"
#include "message/suggest.h"
#include "verdict/pass.h"

static const char *say_refusal(struct pass *pass, size_t index)
{
	const struct queue *queue = pass_queue(pass, index);
	struct assessment later;
	struct draft given, repaired;

	if (index ? rules_assess(pass->request, queue, SUBMITTED, &later)
		  : pass->first.fault.trouble == SAFE)
		return "no-layout-fits";
	draft_start(&given, pass->request);
	return index ? message_refusal(pass->verdict, &given, &later,
				       repair_request(&given, &later, &repaired))
		     : message_refusal(pass->verdict, &given, &pass->first, pass->first_repair);
}

#define MAX_EXPLAINED 3

static void refuse(struct pass *pass)
{
	const struct queue *first = pass_queue(pass, 0);
	partcap_verdict *verdict = pass->verdict;
	const char *code = say_refusal(pass, 0);
	partcap_resource resource = verdict->resource;

	for (size_t i = 1; i < pass->targets->count && i < MAX_EXPLAINED; i++)
		say_refusal(pass, i);
	verdict->resource = resource;
	suggest_request(verdict, first, &pass->first);
	verdict_advise(verdict, first->rules);
	verdict->partition = first->config->name;
	verdict->footprint = assessment_footprint(&pass->first);
	verdict_close(verdict, PARTCAP_REJECT, code);
}

static void drop_partitions(struct pass *pass, struct text *list)
{
	size_t explained = 0;

	for (size_t i = 0; i < pass->targets->count; i++) {
		const struct queue *queue = pass->targets->queues[i];

		if (!pass->dropped[i]) {
			text_join(list, ",", "%s", queue->config->name);
			continue;
		}
		if (pass_queue(pass, i) && explained++ < MAX_EXPLAINED)
			say_refusal(pass, i);
		if (!pass->decider)
			pass->decider = queue;
	}
	verdict_say(pass->verdict, "The job goes to %s only.",
		    word_safe(slice_of(list->buffer)).text);
	pass->draft.request.partition = list->buffer;
	if (!pass->code || !strcmp(pass->code, "charged"))
		pass->code = "partitions-dropped";
}

static const struct queue *first_kept(const struct pass *pass)
{
	const struct queue *found = NULL;

	for (size_t i = 0; i < pass->targets->count; i++) {
		if (!pass->dropped[i] && pass_queue(pass, i))
			return pass->targets->queues[i];
		if (!pass->dropped[i] && !found)
			found = pass->targets->queues[i];
	}
	return found;
}

static void place(const struct pass *pass, const struct queue *queue)
{
	if (queue != pass->placed) {
		verdict_place(pass->verdict, queue, SUBMITTED);
		return;
	}
	pass->verdict->partition = queue->config->name;
	pass->verdict->footprint = pass->draft.footprint;
}

static void conclude_rewrite(struct pass *pass)
{
	partcap_verdict *verdict = pass->verdict;
	char names[sizeof(verdict->storage) / 4];
	struct text list = text_open(names, sizeof(names));

	if (pass->kept < pass->targets->count)
		drop_partitions(pass, &list);
	if (list.cut || !verdict_adopt(verdict, &pass->draft)) {
		verdict_refuse_unsupported(verdict, "The job's lists of partitions, nodes or "
						    "resources are too long to rewrite");
		return;
	}
	place(pass, first_kept(pass));
	verdict->partition = pass->decider->config->name;
	if (pass->exempted)
		message_exempt(verdict, pass->exempted, pass_exemption(pass, pass->exempted));
	if (pass->decider->rules && strcmp(pass->code, "charged") != 0)
		verdict_advise(verdict, pass->decider->rules);
	verdict_close(verdict, PARTCAP_REWRITE, pass->code);
}

static void conclude_accept(const struct pass *pass)
{
	place(pass, pass->exempted ? pass->exempted : first_kept(pass));
	if (!pass->exempted)
		return;
	message_exempt(pass->verdict, pass->exempted, pass_exemption(pass, pass->exempted));
	verdict_close(pass->verdict, PARTCAP_ACCEPT, "exempt");
}

void pass_conclude(struct pass *pass)
{
	if (!pass->kept)
		refuse(pass);
	else if (pass->code || pass->kept < pass->targets->count)
		conclude_rewrite(pass);
	else
		conclude_accept(pass);
}
