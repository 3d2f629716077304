/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "rules/assess.h"

#include "rules/charge.h"

/* A job that no node takes today is judged too: tomorrow one may. */
static void check_groups(const struct demand *demand, struct fault *fault, struct reach *reach)
{
	*reach = (struct reach){0};
	*fault = (struct fault){0};
	for (struct load space = {0}, *load = &space; load_next(demand, load);) {
		if (load->lands && !fault->lands)
			*fault = (struct fault){.lands = true};
		if (load->lands == fault->lands && fault->trouble == SAFE &&
		    !load_is_safe(load, fault) && load->lands)
			return;
		reach_add(reach, load);
	}
}

/* The raise has changed within a release, so a job must be safe under both. */
static void check_raises(struct assessment *found)
{
	const struct demand *stock = &found->stock;

	for (enum raise raise = RAISE_PER_NODE; raise <= RAISE_PER_TASK; raise++) {
		struct demand demand;
		struct reach reach;

		if (!demand_resolve(found->request, found->queue, stock->origin, raise, &demand,
				    &found->fault.item)) {
			found->fault.trouble = UNREADABLE;
			return;
		}
		check_groups(&demand, &found->fault, &reach);
		if (found->fault.trouble != SAFE)
			return;
		if (raise == raise_of_release(found->queue))
			found->reach = reach;
	}
	found->reach.has_room = reach_of(stock).has_room;
}

bool rules_assess(const partcap_request *request, const struct queue *queue, enum origin origin,
		  struct assessment *found)
{
	struct fault *fault = &found->fault;
	struct slice bad;

	found->request = request;
	found->queue = queue = choice_apply(queue, request, &found->chosen);
	if (!demand_resolve(request, queue, origin, RAISE_NONE, &found->stock, &bad)) {
		*fault = (struct fault){
			.trouble = UNREADABLE, .resource = PARTCAP_GPUS, .item = bad};
		return false;
	}

	if (queue->requires_gpu && !found->stock.gpus.count)
		*fault = (struct fault){.trouble = NO_GPU, .resource = PARTCAP_GPUS};
	else if (!found->stock.depends_on_raise)
		check_groups(&found->stock, fault, &found->reach);
	else
		check_raises(found);
	if (fault->trouble == SAFE && origin == RECORDED && queue_has_tokens(queue) &&
	    !charge_is_covered(request, queue, origin))
		*fault = (struct fault){
			.trouble = UNCHARGED, .group = queue->groups, .lands = fault->lands};
	return fault->trouble == SAFE;
}

partcap_footprint assessment_footprint(const struct assessment *found)
{
	struct reach reach;

	if (found->fault.trouble == UNREADABLE ||
	    !reach_find(found->request, found->queue, found->stock.origin,
			raise_of_release(found->queue), &reach))
		return (partcap_footprint){0};
	return reach.footprint;
}

struct fault rules_check(const partcap_request *request, const struct queue *queue,
			 enum origin origin)
{
	struct assessment found;

	rules_assess(request, queue, origin, &found);
	return found.fault;
}
