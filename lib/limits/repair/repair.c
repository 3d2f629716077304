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

/* Starts the new --exclude with the job's own; a long one is cut to the partition's nodes. */
static void add_own_exclude(struct text *list, const char *own, const struct partition *partition)
{
	if (slice_of(own).length < EXCLUDE_SIZE / 2)
		text_add_slice(list, slice_of(own));
	else if (choice_rewrite_list(partition->cluster, partition, own, list) != LIST_ALL_KNOWN)
		list->cut = true;
}

/* A --nodelist with more nodes than the job needs is a choice, of which some can be excluded. */
static uint64_t spare_named_nodes(const struct resolved_request *resolved,
				  const struct choice *choice)
{
	if (resolved->partition->settings->release < RELEASE_NODELIST_CHOOSES ||
	    resolved->request->flags & PARTCAP_ARBITRARY)
		return 0;
	return minus(choice->named_count, resolved->min_nodes);
}

/* Excludes the groups that it does not fit; given `only`, all that it could land on but that. */
static void repair_without(const struct draft *in, const enum fit *fits,
			   const struct node_group *only, struct repair *repair)
{
	const struct partition *partition = &repair->remaining.partition;
	struct choice *choice = &repair->remaining.choice;
	uint64_t spare = spare_named_nodes(&repair->given.check.unraised, choice), named = 0;
	struct draft *excluding = &repair->excluding;
	struct text list;
	size_t own;

	draft_copy(excluding, in);
	list = text_open(excluding->exclude, sizeof(excluding->exclude));
	add_own_exclude(&list, in->request.exclude, partition);
	own = list.length;
	repair->added_nodes = list.buffer + own + (own > 0);
	for (size_t i = 0; i < partition->group_count; i++) {
		const struct node_group *group = &partition->groups[i];

		if (only ? group == only || fits[i] == FIT_NEVER_PLACED : fits[i] != FIT_NO)
			continue;
		named += choice->named[i];
		if (named > spare || !*group->hostlist)
			return;
		text_join(&list, ",", "%s", group->hostlist);
		choice->barred[i] = true;
	}
	/* An update is judged by this list, so it must be one that can be read back. */
	if (list.cut || list.length == own || !choice->knows_excluded ||
	    !hostlist_is_small(list.buffer))
		return;
	excluding->request.exclude = excluding->exclude;
	repair->result = search_layouts(excluding, partition, &repair->narrowed, &repair->draft);
	/* A pin may need more of the named nodes than are left. */
	if (named && repair->result != NO_LAYOUT_FITS &&
	    repair->draft.request.min_nodes > choice->named_count - named)
		repair->result = NO_LAYOUT_FITS;
}

/* Keeps a job that fits only some of a partition's nodes off the others. */
static void repair_by_excluding(const struct draft *in, struct repair *repair)
{
	const struct partition *partition = &repair->remaining.partition;
	enum fit fits[MAX_EXCLUDED_GROUPS] = {0};
	const struct node_group *largest = NULL;

	if (repair->partition.group_count > MAX_EXCLUDED_GROUPS ||
	    !choice_open(&repair->partition, &in->request, &repair->remaining))
		return;
	for (size_t i = 0; i < partition->group_count; i++) {
		const struct node_group *group = &partition->groups[i];

		fits[i] =
			partition_offers(partition, group, repair->given.check.unraised.only_named)
				? fit_in(in, partition, group)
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
	if (repair->result == NO_LAYOUT_FITS && repair->given.check.fault.group &&
	    repair->given.check.fault.kind != FAULT_NEVER_FITS)
		repair_by_excluding(in, repair);
}
