/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Chooses the partition that charges a new job, and puts its tokens on. */
#include "message/message.h"
#include "rules/charge.h"
#include "verdict/pass.h"

static const struct queue *charging(struct pass *pass, size_t index)
{
	const struct queue *queue = pass_queue(pass, index);

	if (!queue || !queue_has_tokens(queue))
		return NULL;
	if (!pass_exemption(pass, queue))
		return queue;
	pass->exempted = pass->exempted ? pass->exempted : queue;
	return NULL;
}

/* A job's tokens apply wherever it runs, so a partition with tokens cannot be one of several. */
static const struct queue *choose_payee(struct pass *pass)
{
	const struct queue *payee = NULL;
	size_t seen = 0, kept = pass->kept;

	for (size_t i = 0; i < pass->targets->count; i++) {
		if (pass->dropped[i])
			continue;
		if (!seen++) {
			payee = charging(pass, i);
		} else if (payee || charging(pass, i)) {
			pass->dropped[i] = true;
			pass->kept--;
		}
	}
	if (pass->kept < kept)
		verdict_say(pass->verdict,
			    "A partition that counts its jobs by tokens cannot be one of several.");
	return payee;
}

const char *pass_settle_tokens(struct pass *pass)
{
	const struct queue *payee = choose_payee(pass);
	const partcap_request *before = &pass->draft.request;
	const char *obstacle = charge_obstacle(before, payee), *code = "tokens-removed";
	struct charge charge = {0};
	struct draft after;

	if (obstacle || (!payee && !charge_is_asked(before)))
		return obstacle;
	draft_copy(&after, &pass->draft);
	if (payee) {
		charge = charge_of(before, payee, SUBMITTED);
		if (charge_write(&after, payee, &charge) &&
		    slice_is(slice_of(after.request.tres_per_node), before->tres_per_node) &&
		    slice_is(slice_of(after.request.licenses), before->licenses))
			return NULL;
		obstacle = charge_prepare(&after, payee);
		if (obstacle)
			return obstacle;
		charge = charge_of(&after.request, payee, SUBMITTED);
	}
	if (!charge_write(&after, payee, &charge))
		return "The job's list of resources is too long to add tokens to";
	if (payee)
		code = message_charge(pass->verdict, payee, before, &after.request, &charge);
	else
		verdict_say(pass->verdict, "Only partcap asks for " TOKEN_PREFIX
					   " resources, so the job's own are dropped.");
	pass->code = pass->code ? pass->code : code;
	pass->decider = pass->decider ? pass->decider : payee ? payee : pass->targets->queues[0];
	draft_copy(&pass->draft, &after);
	pass->placed = NULL;
	return NULL;
}
