/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "repair/repair.h"

#include "site/share.h"

#define MAX_EXCLUDED_GROUPS 64

enum fit {
	FIT_NEVER_PLACED, /* Slurm never places it there */
	FIT_YES,
	FIT_NO,
};

/* As if the partition had no other nodes than this group's, and plenty of them. */
static enum fit fit_in(const struct draft *in, const struct partition *partition,
		       const struct node_group *group)
{
	struct node_group plenty = *group;
	struct partition alone = *partition;
	struct defaulted defaulted;
	struct draft repaired;
	struct fault fault;

	plenty.node_count = UINT16_MAX;
	alone.groups = &plenty;
	alone.group_count = 1;
	alone.choice = NULL;
	shares_sum_up(&alone);
	alone.first_memory = partition->first_memory;
	fault = check_fault(&in->request, &alone, SUBMITTED);
	if (!fault.lands)
		return FIT_NEVER_PLACED;
	if (fault.kind == FAULT_NONE ||
	    search_layouts(in, &alone, &defaulted, &repaired) != NO_LAYOUT_FITS)
		return FIT_YES;
	return FIT_NO;
}

/* Excludes the groups that it does not fit; given `only`, all that it could land on but that. */
static void repair_without(const struct draft *in, const enum fit *fits,
			   const struct node_group *only, struct repair *repair)
{
	const struct partition *partition = &repair->remaining.partition;
	struct choice *choice = &repair->remaining.choice;
	struct slice given = slice_of(in->request.exclude);
	struct draft *excluding = &repair->excluding;
	struct text list;

	draft_copy(excluding, in);
	list = text_open(excluding->exclude, sizeof(excluding->exclude));
	text_add_slice(&list, given);
	for (size_t i = 0; i < partition->group_count; i++) {
		const struct node_group *group = &partition->groups[i];

		if (only ? group == only || fits[i] == FIT_NEVER_PLACED : fits[i] != FIT_NO)
			continue;
		if (choice->named[i] || !*group->hostlist)
			return;
		text_join(&list, ",", "%s", group->hostlist);
		choice->barred[i] = true;
	}
	/* An update is judged by this list, so it must be one that can be read back. */
	if (list.cut || list.length == given.length || !choice->knows_excluded ||
	    !hostlist_is_small(list.buffer))
		return;
	excluding->request.exclude = excluding->exclude;
	repair->result = search_layouts(excluding, partition, &repair->narrowed, &repair->draft);
}

/* Keeps a job that fits only some of a partition's nodes off the others. */
static void repair_by_excluding(const struct draft *in, struct repair *repair)
{
	const struct partition *partition = &repair->remaining.partition;
	enum fit fits[MAX_EXCLUDED_GROUPS];
	const struct node_group *largest = NULL;

	if (repair->partition.group_count > MAX_EXCLUDED_GROUPS ||
	    !choice_open(&repair->partition, &in->request, &repair->remaining))
		return;
	for (size_t i = 0; i < partition->group_count; i++) {
		const struct node_group *group = &partition->groups[i];

		fits[i] = partition_offers(partition, group, false) ? fit_in(in, partition, group)
								    : FIT_NEVER_PLACED;
		if (fits[i] == FIT_YES && (!largest || group->node_count > largest->node_count))
			largest = group;
	}
	if (!largest)
		return;
	repair_without(in, fits, NULL, repair);
	/* Two groups can each need a rewrite that the other does not allow. */
	if (repair->result == NO_LAYOUT_FITS)
		repair_without(in, fits, largest, repair);
	repair->excludes = repair->result != NO_LAYOUT_FITS;
}

void repair_request(const struct draft *in, const struct partition *partition,
		    struct budget *budget, struct repair *repair)
{
	repair->partition = partition_with_budget(partition, budget);
	repair->excludes = false;
	repair->result = search_layouts(in, &repair->partition, &repair->given, &repair->draft);
	if (repair->result == NO_LAYOUT_FITS && repair->given.check.fault.kind != FAULT_NEVER_FITS)
		repair_by_excluding(in, repair);
}
