/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "footprint/choice.h"

#include <string.h>

#include "syntax/hostlist.h"

#define MAX_COUNTED_NODES (1U << 17)
#define MAX_NESTING 8
#define MAX_CONSTRAINT 1024

/* The distinct nodes of a host list, by group. */
struct node_counts {
	const struct partition *partition;
	uint64_t total;
	uint32_t counts[MAX_CHOICE];
	uint8_t seen[MAX_COUNTED_NODES / 8];
};

static bool count_node(const char *name, void *context)
{
	struct node_counts *listed = context;
	int64_t number = cluster_find_node(listed->partition->cluster, slice_of(name));

	/* Slurm may know the name as a node set's, which could stand for any nodes. */
	if (number < 0)
		return false;
	if (listed->seen[number / 8] >> number % 8 & 1 ||
	    listed->partition->group_of[number] == NO_GROUP)
		return true;
	listed->seen[number / 8] |= (uint8_t)(1U << number % 8);
	listed->counts[listed->partition->group_of[number]]++;
	listed->total++;
	return true;
}

static bool count_nodes(struct node_counts *listed, const struct partition *partition,
			const char *list)
{
	size_t nodes = partition->cluster->node_count;

	if (!list || !*list || nodes > MAX_COUNTED_NODES || !hostlist_is_small(list))
		return false;
	listed->partition = partition;
	listed->total = 0;
	memset(listed->counts, 0, partition->group_count * sizeof(*listed->counts));
	memset(listed->seen, 0, (nodes + 7) / 8);
	return hostlist_each(list, count_node, listed);
}

struct node_marks {
	const partcap_cluster *cluster;
	bool unknown;
	uint8_t seen[MAX_COUNTED_NODES / 8];
};

static bool mark_node(const char *name, void *context)
{
	struct node_marks *marks = context;
	int64_t number = cluster_find_node(marks->cluster, slice_of(name));

	if (number < 0)
		marks->unknown = true;
	else
		marks->seen[number / 8] |= (uint8_t)(1U << number % 8);
	return true;
}

enum list_result choice_rewrite_list(const partcap_cluster *cluster,
				     const struct partition *partition, const char *list,
				     struct text *out)
{
	struct node_marks marks = {.cluster = cluster};
	struct hostlist_writer writer = {.text = out};

	if (cluster->node_count > MAX_COUNTED_NODES || !hostlist_is_small(list) ||
	    !hostlist_each(list, mark_node, &marks))
		return LIST_UNREAD;
	for (size_t i = 0; i < cluster->node_count; i++)
		if (marks.seen[i / 8] >> i % 8 & 1 &&
		    (!partition || partition->group_of[i] != NO_GROUP))
			hostlist_write_split(&writer, cluster->nodes[i].name,
					     &cluster->nodes[i].split);
	hostlist_finish(&writer);
	return marks.unknown ? LIST_HAD_UNKNOWN : LIST_ALL_KNOWN;
}

enum truth {
	TRUTH_NO,
	TRUTH_YES,
	TRUTH_UNKNOWN,
};

/*
 * One level of a constraint. valid_feature_counts() has changed on & beside |, so that is left
 * unsure.
 */
/* NOLINTNEXTLINE(misc-no-recursion): MAX_NESTING bounds it. */
static enum truth evaluate(const char **at, const char *features, int depth)
{
	bool all = true, any = false;
	char joiner = 0;

	for (;; ++*at) {
		struct slice name = {*at, strcspn(*at, "&|,()")};
		enum truth truth = list_has(features, name) ? TRUTH_YES : TRUTH_NO;

		*at += name.length;
		if (!name.length) {
			if (*(*at)++ != '(' || depth == MAX_NESTING)
				return TRUTH_UNKNOWN;
			truth = evaluate(at, features, depth + 1);
			if (truth == TRUTH_UNKNOWN || *(*at)++ != ')')
				return TRUTH_UNKNOWN;
		}
		all &= truth == TRUTH_YES;
		any |= truth == TRUTH_YES;
		if (!**at || **at == ')')
			return (joiner == '|' ? any : all) ? TRUTH_YES : TRUTH_NO;
		if (**at == '(' || (joiner && (joiner == '|') != (**at == '|')))
			return TRUTH_UNKNOWN;
		joiner = **at;
	}
}

static bool may_satisfy(const struct node_group *group, const char *constraint)
{
	for (size_t i = 0; i < group->feature_count; i++) {
		const char *at = constraint;

		if (evaluate(&at, group->features[i], 0) != TRUTH_NO || *at)
			return true;
	}
	return false;
}

/*
 * In _get_req_features() counts and brackets let other nodes in, and build_job_queue() tries
 * --prefer in place of the constraint.
 */
static bool has_plain_constraint(const partcap_request *request)
{
	const char *constraint = request->constraint;

	return constraint && *constraint && strnlen(constraint, MAX_CONSTRAINT) < MAX_CONSTRAINT &&
	       !strpbrk(constraint, "[]*! ") && !(request->prefer && *request->prefer);
}

bool choice_open(const struct partition *partition, const partcap_request *request,
		 struct chosen *chosen)
{
	struct choice *choice = &chosen->choice;
	struct node_counts listed;
	bool constrained = has_plain_constraint(request), counted;

	if (partition->group_count < 2 || partition->group_count > MAX_CHOICE)
		return false;
	chosen->partition = *partition;
	chosen->partition.choice = choice;
	if (partition->choice) {
		*choice = *partition->choice;
		return true;
	}
	counted = count_nodes(&listed, partition, request->exclude);
	choice->knows_excluded = counted || (!slice_of(request->exclude).length &&
					     partition->cluster->node_count <= MAX_COUNTED_NODES);
	for (size_t i = 0; i < partition->group_count; i++)
		choice->barred[i] =
			(counted && listed.counts[i] == partition->groups[i].node_count) ||
			(constrained && !may_satisfy(&partition->groups[i], request->constraint));
	counted = count_nodes(&listed, partition, request->nodes);
	choice->named_count = counted ? listed.total : 0;
	for (size_t i = 0; i < partition->group_count; i++)
		choice->named[i] = counted ? (uint16_t)listed.counts[i] : 0;
	return true;
}
