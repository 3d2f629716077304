/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Keeps a job that fits only some of a partition's nodes off the others. */
#include "footprint/choice.h"
#include "rules/layout.h"
#include "site/share.h"

#define MAX_STEERED_GROUPS 64

enum fit {
	ELSEWHERE, /* Slurm never places it there */
	FITS,
	MISFITS,
};

/* As if the partition had no other nodes than this group's, and plenty of them. */
static enum fit fit_in(const struct draft *in, const struct queue *queue, const struct group *group)
{
	struct group plenty = *group;
	struct queue alone = *queue;
	struct draft repaired;
	struct assessment found;

	plenty.node_count = UINT16_MAX;

	alone.groups = &plenty;
	alone.group_count = 1;
	alone.choice = NULL;
	shares_sum_up(&alone);
	alone.first_memory = queue->first_memory;
	rules_assess(&in->request, &alone, SUBMITTED, &found);
	if (!found.fault.lands)
		return ELSEWHERE;
	return found.fault.trouble == SAFE ||
			       repair_in_place(in, &found, &repaired) != NO_LAYOUT_FITS
		       ? FITS
		       : MISFITS;
}

/* Excludes the groups that misfit; given `only`, all that the job could land on but that one. */
static enum repair repair_without(const struct draft *in, const struct queue *queue,
				  const enum fit *fits, const struct group *only, struct draft *out)
{
	const char *given = in->request.exclude;
	struct chosen chosen;
	struct assessment found;
	struct draft steered;
	struct text list;

	draft_copy(&steered, in);
	list = text_open(steered.exclude, sizeof(steered.exclude));
	text_add(&list, "%s", given ? given : "");
	for (size_t i = 0; i < queue->group_count; i++) {
		if (only ? &queue->groups[i] == only || fits[i] == ELSEWHERE : fits[i] != MISFITS)
			continue;
		if (queue->choice->named[i] || !*queue->groups[i].hostlist)
			return NO_LAYOUT_FITS;
		text_join(&list, ",", "%s", queue->groups[i].hostlist);
	}
	if (list.cut || slice_is(slice_of(given), steered.exclude))
		return NO_LAYOUT_FITS;
	steered.request.exclude = steered.exclude;
	rules_assess(&steered.request, choice_renew(queue, &steered.request, &chosen), SUBMITTED,
		     &found);
	return repair_in_place(&steered, &found, out);
}

enum repair repair_by_steering(const struct draft *in, const struct queue *queue, struct draft *out)
{
	enum fit fits[MAX_STEERED_GROUPS];
	const struct group *largest = NULL;
	struct chosen chosen;
	enum repair repair;

	if (queue->group_count > MAX_STEERED_GROUPS || !choice_open(queue, &in->request, &chosen))
		return NO_LAYOUT_FITS;
	queue = &chosen.queue;
	for (size_t i = 0; i < queue->group_count; i++) {
		const struct group *group = &queue->groups[i];

		fits[i] = queue_offers(queue, group, false) ? fit_in(in, queue, group) : ELSEWHERE;
		if (fits[i] == FITS && (!largest || group->node_count > largest->node_count))
			largest = group;
	}
	if (!largest)
		return NO_LAYOUT_FITS;
	repair = repair_without(in, queue, fits, NULL, out);
	/* Two groups can each need a rewrite that the other does not allow. */
	return repair == NO_LAYOUT_FITS ? repair_without(in, queue, fits, largest, out) : repair;
}
