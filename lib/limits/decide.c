/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Judges a new job in each partition that it names, mode by mode. */
#include <string.h>

#include "charge.h"
#include "message.h"
#include "suggest.h"
#include "target.h"

/* One mode's rules at work on a job's partitions. */
struct pass {
	const partcap_request *request;
	const struct targets *targets;
	partcap_verdict *verdict;
	struct draft draft;
	const char *code;
	const struct queue *decider;
	const partcap_policy *policy;
	const struct queue *exempted; /* the first whose rules an exemption has set aside */
	const struct queue *placed;   /* the one for which the draft has its footprint */
	struct fault first_fault;     /* of the request in its first partition */
	size_t kept;
	bool dropped[MAX_TARGETS];
};

static const struct exemption *exemption_in(const struct pass *pass, const struct queue *queue)
{
	return exemption_find(pass->policy, queue->settings, pass->request, queue->config->name);
}

/* The partition with the rules of this pass; NULL if it has none. */
static const struct queue *ruled(const struct pass *pass, size_t index)
{
	return target_at(pass->targets->queues[index], pass->verdict->mode, pass->request);
}

static bool breaks_rules(const struct pass *pass, size_t index, const partcap_request *request)
{
	const struct queue *queue = ruled(pass, index);

	return queue && rules_check(request, queue, SUBMITTED).trouble != SAFE &&
	       !exemption_in(pass, queue);
}

static bool footprint_in(const partcap_request *request, const struct queue *queue,
			 partcap_footprint *footprint, bool *all_memory)
{
	struct demand demand;
	struct slice bad;

	if (!demand_resolve(request, queue, SUBMITTED, RAISE_NONE, &demand, &bad))
		return false;
	*footprint = reach_of(&demand).footprint;
	*all_memory = demand_wants_all_memory(&demand);
	return true;
}

static bool has_room(const partcap_request *request, const struct queue *queue)
{
	struct reach reach;

	return reach_find(request, queue, SUBMITTED, RAISE_NONE, &reach) && reach.has_room;
}

/* One job serves all its partitions, and an edit for one can override another's defaults. */
static bool harms(const partcap_request *before, const partcap_request *after,
		  const struct queue *queue)
{
	partcap_footprint was, now;
	bool took_all, takes_all;

	if (!footprint_in(before, queue, &was, &took_all) ||
	    !footprint_in(after, queue, &now, &takes_all))
		return false;
	return now.least[PARTCAP_CPUS] < was.least[PARTCAP_CPUS] ||
	       (!took_all && now.least[PARTCAP_MEMORY] < was.least[PARTCAP_MEMORY]) ||
	       (has_room(before, queue) && !has_room(after, queue));
}

static bool suits_the_others(const struct pass *pass, size_t index, const partcap_request *repaired)
{
	for (size_t i = 0; i < pass->targets->count; i++) {
		const struct queue *queue = pass->targets->queues[i];

		if (i == index || pass->dropped[i])
			continue;
		if (i < index && breaks_rules(pass, i, repaired))
			return false;
		/* A later partition that will refuse the job anyway has nothing to lose. */
		if (harms(&pass->draft.request, repaired, queue) &&
		    (i < index || !breaks_rules(pass, i, &pass->draft.request)))
			return false;
	}
	return true;
}

static void judge_in(struct pass *pass, size_t index)
{
	const struct queue *queue = ruled(pass, index);
	struct draft repaired;
	struct reach reach;
	struct fault fault;
	const char *code;

	if (!queue)
		return;
	fault = rules_assess(&pass->draft.request, queue, SUBMITTED, &reach);
	if (!index)
		pass->first_fault = fault;
	if (fault.trouble == SAFE) {
		pass->draft.footprint = reach.footprint;
		pass->placed = pass->targets->queues[index];
		return;
	}
	if (exemption_in(pass, queue)) {
		pass->exempted = pass->exempted ? pass->exempted : queue;
		return;
	}
	if (queue->rules->never_rewrites ||
	    repair_request(&pass->draft, queue, &repaired) != REPAIRED ||
	    !suits_the_others(pass, index, &repaired.request)) {
		pass->dropped[index] = true;
		pass->kept--;
		return;
	}
	code = message_rewrite(pass->verdict, queue, &pass->draft.request, &fault,
			       &repaired.request);
	if (!pass->code) {
		pass->code = code;
		pass->decider = queue;
	}
	draft_copy(&pass->draft, &repaired);
	pass->placed = pass->targets->queues[index];
}

static bool asks_for_tokens(const partcap_request *request)
{
	return tokens_in(request->tres_per_node) || tokens_in(request->licenses) ||
	       charge_obstacle(request, NULL);
}

static const struct queue *charging(struct pass *pass, size_t index)
{
	const struct queue *queue = ruled(pass, index);

	if (!queue || !queue_has_tokens(queue))
		return NULL;
	if (!exemption_in(pass, queue))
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

/* Returns NULL, or why the job cannot have its tokens. */
static const char *settle_tokens(struct pass *pass)
{
	const struct queue *payee = choose_payee(pass);
	const partcap_request *before = &pass->draft.request;
	const char *obstacle = charge_obstacle(before, payee), *code = "tokens-removed";
	struct charge charge = {0};
	struct draft after;

	if (obstacle || (!payee && !asks_for_tokens(before)))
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

static const char *say_refusal(struct pass *pass, size_t index)
{
	const struct queue *queue = ruled(pass, index);
	struct fault fault =
		index ? rules_check(pass->request, queue, SUBMITTED) : pass->first_fault;
	struct draft given, repaired;

	draft_start(&given, pass->request);
	if (fault.trouble == SAFE)
		return "no-layout-fits";
	return message_refusal(pass->verdict, queue, pass->request, &fault,
			       repair_request(&given, queue, &repaired));
}

#define MAX_EXPLAINED 3

static void refuse(struct pass *pass)
{
	const struct queue *first = ruled(pass, 0);
	partcap_verdict *verdict = pass->verdict;
	const char *code = say_refusal(pass, 0);
	partcap_resource resource = verdict->resource;

	for (size_t i = 1; i < pass->targets->count && i < MAX_EXPLAINED; i++)
		say_refusal(pass, i);
	verdict->resource = resource;
	suggest_request(verdict, first, pass->request, pass->first_fault.trouble);
	verdict_advise(verdict, first->rules);
	verdict_place(verdict, first, SUBMITTED);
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
		if (ruled(pass, i) && explained++ < MAX_EXPLAINED)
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
		if (!pass->dropped[i] && ruled(pass, i))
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
		message_exempt(verdict, pass->exempted, exemption_in(pass, pass->exempted));
	if (pass->decider->rules && strcmp(pass->code, "charged") != 0)
		verdict_advise(verdict, pass->decider->rules);
	verdict_close(verdict, PARTCAP_REWRITE, pass->code);
}

static void conclude_accept(const struct pass *pass)
{
	place(pass, pass->exempted ? pass->exempted : first_kept(pass));
	if (!pass->exempted)
		return;
	message_exempt(pass->verdict, pass->exempted, exemption_in(pass, pass->exempted));
	verdict_close(pass->verdict, PARTCAP_ACCEPT, "exempt");
}

static void judge(const partcap_site *site, const partcap_request *request,
		  const struct targets *targets, partcap_mode mode, partcap_verdict *verdict)
{
	const char *obstacle;
	struct pass pass;

	verdict_start(verdict, request, mode);
	if (targets->too_many) {
		verdict_refuse_unsupported(verdict, TOO_MANY_TARGETS);
		return;
	}
	pass.request = request;
	pass.targets = targets;
	pass.verdict = verdict;
	pass.code = NULL;
	pass.policy = site->policy;
	pass.decider = pass.exempted = pass.placed = NULL;
	pass.first_fault = (struct fault){0};
	pass.kept = targets->count;
	draft_start(&pass.draft, request);
	for (size_t i = 0; i < targets->count; i++)
		pass.dropped[i] = false;
	for (size_t i = 0; i < targets->count; i++)
		judge_in(&pass, i);
	obstacle = pass.kept && site->token_mode >= mode ? settle_tokens(&pass) : NULL;
	if (obstacle)
		verdict_refuse_unsupported(verdict, obstacle);
	else if (!pass.kept)
		refuse(&pass);
	else if (pass.code || pass.kept < targets->count)
		conclude_rewrite(&pass);
	else
		conclude_accept(&pass);
}

void partcap_decide(const partcap_site *site, const partcap_request *request,
		    partcap_decision *decision)
{
	struct targets targets;

	decision->count = 0;
	targets_resolve(site, request->partition, SUBMITTED, &targets);
	for (partcap_mode mode = PARTCAP_MODE_ENFORCE; mode > PARTCAP_MODE_OFF; mode--) {
		partcap_verdict *verdict = &decision->verdicts[decision->count];

		/* Any job could take another partition's tokens by asking for them. */
		if (!(targets_modes(&targets, request) & 1U << mode) &&
		    !(mode == site->token_mode && targets.count && asks_for_tokens(request)))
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
		verdict_place(decision->verdicts, targets.queues[0], SUBMITTED);
}
