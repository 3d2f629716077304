/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "footprint/choice.h"

#include <string.h>

#include "syntax/hostlist.h"

#define MAX_COUNTED_NODES (1U << 17)
#define MAX_NESTING 8
#define MAX_CONSTRAINT 1024

/* The distinct nodes of a host list, by group. */
struct census {
	const struct queue *queue;
	uint64_t total;
	uint32_t counts[MAX_CHOICE];
	uint8_t seen[MAX_COUNTED_NODES / 8];
};

static bool count_node(const char *name, void *context)
{
	struct census *census = context;
	int64_t number = cluster_find_node(census->queue->cluster, slice_of(name));

	/* Slurm may know the name as a node set's, which could stand for any nodes. */
	if (number < 0)
		return false;
	if (census->seen[number / 8] >> number % 8 & 1 ||
	    census->queue->group_of[number] == NO_GROUP)
		return true;
	census->seen[number / 8] |= (uint8_t)(1U << number % 8);
	census->counts[census->queue->group_of[number]]++;
	census->total++;
	return true;
}

static bool census_take(struct census *census, const struct queue *queue, const char *list)
{
	size_t nodes = queue->cluster->node_count;

	if (!list || !*list || nodes > MAX_COUNTED_NODES || !hostlist_is_small(list))
		return false;
	census->queue = queue;
	census->total = 0;
	memset(census->counts, 0, queue->group_count * sizeof(*census->counts));
	memset(census->seen, 0, (nodes + 7) / 8);
	return hostlist_each(list, count_node, census);
}

enum truth {
	NO,
	YES,
	UNSURE,
};

/* One level of a constraint. Slurm's releases differ on & beside |, so that is left unsure. */
/* NOLINTNEXTLINE(misc-no-recursion): bounded by MAX_NESTING. */
static enum truth evaluate(const char **at, const char *features, int depth)
{
	bool all = true, any = false;
	char joiner = 0;

	for (;; ++*at) {
		struct slice name = {*at, strcspn(*at, "&|,()")};
		enum truth truth = list_has(features, name) ? YES : NO;

		*at += name.length;
		if (!name.length) {
			if (*(*at)++ != '(' || depth == MAX_NESTING)
				return UNSURE;
			truth = evaluate(at, features, depth + 1);
			if (truth == UNSURE || *(*at)++ != ')')
				return UNSURE;
		}
		all &= truth == YES;
		any |= truth == YES;
		if (!**at || **at == ')')
			return (joiner == '|' ? any : all) ? YES : NO;
		if (**at == '(' || (joiner && (joiner == '|') != (**at == '|')))
			return UNSURE;
		joiner = **at;
	}
}

static bool may_satisfy(const struct group *group, const char *constraint)
{
	for (size_t i = 0; i < group->feature_count; i++) {
		const char *at = constraint;

		if (evaluate(&at, group->features[i], 0) != NO || *at)
			return true;
	}
	return false;
}

/* Counts and brackets let other nodes in, and Slurm tries --prefer in place of the constraint. */
static bool has_plain_constraint(const partcap_request *request)
{
	const char *constraint = request->constraint;

	return constraint && *constraint && strnlen(constraint, MAX_CONSTRAINT) < MAX_CONSTRAINT &&
	       !strpbrk(constraint, "[]*! ") && !(request->prefer && *request->prefer);
}

bool choice_open(const struct queue *queue, const partcap_request *request, struct chosen *chosen)
{
	struct choice *choice = &chosen->choice;
	struct census census;
	bool constrained = has_plain_constraint(request), counted;

	if (queue->group_count < 2 || queue->group_count > MAX_CHOICE)
		return false;
	chosen->queue = *queue;
	chosen->queue.choice = choice;
	if (queue->choice) {
		*choice = *queue->choice;
		return true;
	}
	counted = census_take(&census, queue, request->exclude);
	for (size_t i = 0; i < queue->group_count; i++)
		choice->barred[i] =
			(counted && census.counts[i] == queue->groups[i].node_count) ||
			(constrained && !may_satisfy(&queue->groups[i], request->constraint));
	counted = census_take(&census, queue, request->nodes);
	choice->named_count = counted ? census.total : 0;
	for (size_t i = 0; i < queue->group_count; i++)
		choice->named[i] = counted && census.counts[i];
	return true;
}

const struct queue *choice_renew(const struct queue *queue, const partcap_request *request,
				 struct chosen *chosen)
{
	struct queue open = *queue;

	open.choice = NULL;
	chosen->queue = open;
	choice_apply(&open, request, chosen);
	return &chosen->queue;
}
