/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "rules/assess.h"

#include "rules/charge.h"

/* A job that no node takes today is judged too: tomorrow one may. */
__attribute__((flatten)) static void check_groups(const struct load *first, struct fault *fault,
						  struct reach *reach)
{
	struct load space;

	*reach = (struct reach){0};
	*fault = (struct fault){0};
	for (const struct load *load = first; load; load = load_next(load, &space)) {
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
		struct load space;

		if (!demand_resolve(found->request, found->queue, stock->origin, raise, &demand,
				    &found->fault.item)) {
			found->fault.trouble = UNREADABLE;
			return;
		}
		check_groups(load_first(&demand, &space), &found->fault, &reach);
		if (found->fault.trouble != SAFE)
			return;
		if (raise == raise_of_release(found->queue))
			found->reach = reach;
	}
	found->reach.has_room = reach_from(found->first).has_room;
}

/* Mostly the raise gives CPUs that go uncounted, and then nothing else needs a look. */
static bool raise_is_the_fault(const struct load *load)
{
	const struct demand *stock = load->demand;

	return stock->raised && !stock->tasks_per_node && !stock->gpus.count && load->lands &&
	       !load->taskless && !(stock->request->flags & PARTCAP_OVERSUBSCRIBE) &&
	       rules_hide_cpus(stock, stock->raise_cpus);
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
	found->first = load_first(&found->stock, &found->first_space);
	if (queue->requires_gpu && !found->stock.gpus.count)
		*fault = (struct fault){.trouble = NO_GPU, .resource = PARTCAP_GPUS};
	else if (!found->stock.depends_on_raise)
		check_groups(found->first, fault, &found->reach);
	else if (found->first && raise_is_the_fault(found->first))
		*fault = (struct fault){
			.trouble = UNCOUNTED, .group = found->first->group, .lands = true};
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

	if (found->fault.trouble != UNREADABLE && !found->stock.depends_on_raise)
		return reach_from(found->first).footprint;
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
