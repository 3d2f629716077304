/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Chooses the partition that charges a new job, and puts its tokens on. */
#include "message/message.h"
#include "repair/tokens.h"
#include "decide/submit.h"

static const struct partition *charging(struct submission *submission, size_t index)
{
	const struct partition *partition = submission_partition(submission, index);

	if (!partition || !partition_has_tokens(partition))
		return NULL;
	if (!submission_exemption(submission, partition))
		return partition;
	submission->exempted = submission->exempted ? submission->exempted : partition;
	return NULL;
}

/* Of the partitions that the job keeps, the first of those that are safest from preemption. */
static size_t first_safest(const struct submission *submission)
{
	size_t found = 0;

	for (size_t i = 1; i < submission->targets->count; i++)
		if (!submission->dropped[i] &&
		    (submission->dropped[found] ||
		     submission_safety(submission, i) > submission_safety(submission, found)))
			found = i;
	return found;
}

/* A job's tokens apply wherever it runs, so a partition with tokens cannot be one of several. */
static const struct partition *choose_token_partition(struct submission *submission)
{
	size_t first = first_safest(submission), kept = submission->kept;
	const struct partition *token_partition = charging(submission, first);

	for (size_t i = 0; i < submission->targets->count; i++) {
		if (i != first && !submission->dropped[i] &&
		    (token_partition || charging(submission, i))) {
			submission->dropped[i] = true;
			submission->kept--;
		}
	}
	if (submission->kept < kept)
		verdict_say(submission->verdict, "A partition that counts its jobs by tokens "
						 "cannot be in a list of partitions.");
	return token_partition;
}

const char *submission_settle_tokens(struct submission *submission)
{
	const struct partition *token_partition = choose_token_partition(submission);
	const partcap_request *before = &submission->draft.request;
	const char *obstacle = charge_obstacle(before, token_partition);
	enum code code = CODE_TOKENS_REMOVED;
	struct charge charge = {0};
	struct partition counted;
	struct draft after;

	if (obstacle || (!token_partition && !charge_is_asked(before)))
		return obstacle;
	draft_copy(&after, &submission->draft);
	if (token_partition) {
		charge = charge_of(before, token_partition, SUBMITTED);
		if (charge_write(&after, token_partition, &charge) &&
		    slice_is(slice_of(after.request.tres_per_node), before->tres_per_node) &&
		    slice_is(slice_of(after.request.licenses), before->licenses))
			return NULL;
		counted = partition_with_budget(token_partition, &submission->budget);
		obstacle = charge_prepare(&after, &counted);
		if (obstacle)
			return obstacle;
		charge = charge_of(&after.request, token_partition, SUBMITTED);
	}
	if (!charge_write(&after, token_partition, &charge))
		return "The job's list of resources is too long to add tokens to";
	if (token_partition)
		code = message_charge(submission->verdict, token_partition, before, &after.request,
				      &charge);
	else
		verdict_say(submission->verdict, "Only partcap asks for " TOKEN_PREFIX
						 " resources, so the job's own are dropped.");
	submission->code = submission->code ? submission->code : code;
	submission->decider = submission->decider ? submission->decider
			      : token_partition	  ? token_partition
						  : submission->targets->partitions[0];
	draft_copy(&submission->draft, &after);
	submission->placed = NULL;
	return NULL;
}
