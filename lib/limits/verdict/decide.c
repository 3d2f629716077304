/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Judges a new job in each partition that it names, mode by mode. */

#include "footprint/target.h"
#include "message/message.h"
#include "rules/charge.h"
#include "verdict/pass.h"

static bool breaks_rules(const struct pass *pass, size_t index, const partcap_request *request)
{
	const struct queue *queue = pass_queue(pass, index);

	return queue && rules_check(request, queue, SUBMITTED).trouble != SAFE &&
	       !pass_exemption(pass, queue);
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
	       (reach_has_room(before, queue) && !reach_has_room(after, queue));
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
	const struct queue *queue = pass_queue(pass, index);
	struct draft repaired;
	struct assessment later, *found = index ? &later : &pass->first;
	enum repair repair;
	const char *code;

	if (!queue)
		return;
	/* The first must outlast the draft's changes. */
	if (rules_assess(index ? &pass->draft.request : pass->request, queue, SUBMITTED, found)) {
		pass->draft.footprint = found->reach.footprint;
		pass->placed = pass->targets->queues[index];
		return;
	}
	if (pass_exemption(pass, queue)) {
		pass->exempted = pass->exempted ? pass->exempted : queue;
		return;
	}
	repair = repair_request(&pass->draft, found, &repaired);
	if (!index)
		pass->first_repair = repair;
	if (queue->rules->never_rewrites || repair != REPAIRED ||
	    !suits_the_others(pass, index, &repaired.request)) {
		pass->dropped[index] = true;
		pass->kept--;
		return;
	}
	code = message_rewrite(pass->verdict, &pass->draft, found, &repaired.request);
	if (!pass->code) {
		pass->code = code;
		pass->decider = queue;
	}
	draft_copy(&pass->draft, &repaired);
	pass->placed = pass->targets->queues[index];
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
	pass.first_repair = NO_LAYOUT_FITS;
	pass.kept = targets->count;
	draft_start(&pass.draft, request);
	for (size_t i = 0; i < targets->count; i++)
		pass.dropped[i] = false;
	for (size_t i = 0; i < targets->count; i++)
		judge_in(&pass, i);
	obstacle = pass.kept && site->token_mode >= mode ? pass_settle_tokens(&pass) : NULL;
	if (obstacle)
		verdict_refuse_unsupported(verdict, obstacle);
	else
		pass_conclude(&pass);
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
		verdict_place(decision->verdicts, targets.queues[0], SUBMITTED);
}
