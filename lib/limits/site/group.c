/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "site/group.h"

#include <stdlib.h>
#include <string.h>

#include "base/arith.h"
#include "syntax/hostlist.h"

#define GROUP_LIST_SIZE 8192

bool grouping_open(struct grouping *grouping, const partcap_cluster *cluster)
{
	*grouping = (struct grouping){calloc(cluster->shape_count + 1, sizeof(uint32_t)), NULL,
				      calloc(cluster->node_count + 1, sizeof(uint64_t)),
				      calloc(cluster->node_count + 1, sizeof(bool))};
	return grouping->latest && grouping->matches && grouping->matched;
}

void grouping_close(struct grouping *grouping)
{
	free(grouping->latest);
	free(grouping->matches);
	free(grouping->matched);
}

static bool picks(const struct override *override, const struct node *node,
		  const struct shape *shape)
{
	if (override->selector == BY_NODES)
		return hostlist_has(override->value, node->name);
	if (override->selector == BY_FEATURE)
		return list_has(node->features, slice_of(override->value));
	return shape_stock(shape, GPU_WHOLE, slice_of(override->value)) > 0;
}

/* Partitions that inherit their overrides share the answers. */
static uint64_t overrides_of(const struct queue *queue, uint32_t number, struct grouping *grouping)
{
	const partcap_cluster *cluster = queue->cluster;
	const struct node *node = &cluster->nodes[number];

	if (grouping->overrides != queue->rules->overrides)
		memset(grouping->matched, 0, cluster->node_count * sizeof(bool));
	grouping->overrides = queue->rules->overrides;
	if (grouping->matched[number])
		return grouping->matches[number];
	grouping->matched[number] = true;
	grouping->matches[number] = 0;
	for (size_t i = 0; i < queue->rules->override_count; i++)
		if (picks(&queue->rules->overrides[i], node, &cluster->shapes[node->shape]))
			grouping->matches[number] |= (uint64_t)1 << i;
	return grouping->matches[number];
}

static struct group *group_for(struct queue *queue, uint32_t number, struct grouping *grouping)
{
	uint32_t shape_number = queue->cluster->nodes[number].shape;
	const struct shape *shape = &queue->cluster->shapes[shape_number];
	uint64_t overrides = queue->rules && queue->rules->override_count
				     ? overrides_of(queue, number, grouping)
				     : 0;
	size_t at = grouping->latest[shape_number];
	struct group *groups = queue->groups;

	if (at >= queue->group_count || groups[at].shape != shape ||
	    groups[at].overrides != overrides)
		for (at = 0; at < queue->group_count; at++)
			if (groups[at].shape == shape && groups[at].overrides == overrides)
				break;
	if (at == queue->group_count) {
		groups = array_grow(groups, at, sizeof(*groups));
		if (!groups)
			return NULL;
		queue->groups = groups;
		groups[queue->group_count++] = (struct group){
			.shape = shape, .first_node = number, .overrides = overrides};
	}
	grouping->latest[shape_number] = (uint32_t)at;
	return &groups[at];
}

static bool add_features(struct group *group, const char *features)
{
	const char **lists;

	if (group->feature_count && (group->features[group->feature_count - 1] == features ||
				     !strcmp(group->features[group->feature_count - 1], features)))
		return true;
	lists = array_grow(group->features, group->feature_count, sizeof(*lists));
	if (!lists)
		return false;
	lists[group->feature_count++] = features;
	group->features = lists;
	return true;
}

/* Writes each group's host list, in one pass over the nodes. */
static bool name_groups(struct queue *queue, const struct partition *partition)
{
	struct naming {
		struct text text;
		struct hostlist_writer writer;
	} *namings = calloc(queue->group_count, sizeof(*namings));
	bool ok = namings != NULL;

	for (size_t i = 0; ok && i < queue->group_count; i++) {
		queue->groups[i].hostlist = malloc(GROUP_LIST_SIZE);
		ok = queue->groups[i].hostlist != NULL;
		if (ok)
			namings[i].text = text_open(queue->groups[i].hostlist, GROUP_LIST_SIZE);
		namings[i].writer.text = &namings[i].text;
	}
	for (size_t i = 0; ok && i < partition->node_count; i++) {
		const struct node *node = &queue->cluster->nodes[partition->nodes[i]];
		uint32_t at = queue->group_of[partition->nodes[i]];

		hostlist_write_split(&namings[at].writer, node->name, &node->split);
		ok = add_features(&queue->groups[at], node->features);
	}
	for (size_t i = 0; ok && i < queue->group_count; i++) {
		char *list;

		hostlist_finish(&namings[i].writer);
		/* A list that is too long to steer by is none. */
		list = strdup(namings[i].text.cut ? "" : queue->groups[i].hostlist);
		free(queue->groups[i].hostlist);
		queue->groups[i].hostlist = list;
		ok = list != NULL;
	}
	free(namings);
	return ok;
}

static bool sort_nodes(struct queue *queue, const struct partition *partition,
		       struct grouping *grouping)
{
	size_t size = (queue->cluster->node_count + 1) * sizeof(*queue->group_of);

	queue->group_of = malloc(size);
	/* Even with no nodes, since C allows no arithmetic on NULL. */
	queue->groups = malloc(sizeof(*queue->groups));
	queue->group_count = 0;
	if (!queue->group_of || !queue->groups)
		return false;
	memset(queue->group_of, 0xff, size);
	for (size_t i = 0; i < partition->node_count; i++) {
		struct group *group = group_for(queue, partition->nodes[i], grouping);

		if (!group)
			return false;
		group->node_count++;
		queue->group_of[partition->nodes[i]] = (uint32_t)(group - queue->groups);
	}
	return queue->group_count < 2 || queue->group_count > MAX_CHOICE ||
	       name_groups(queue, partition);
}

static const struct override *overrides_in(const struct queue *queue)
{
	return queue->rules && queue->rules->override_count ? queue->rules->overrides : NULL;
}

/* An earlier partition whose nodes fall into the same groups, as many with Nodes=ALL do. */
static const struct queue *find_twin(const struct queue *queue, const struct partition *partition)
{
	for (ptrdiff_t back = partition - queue->cluster->partitions; back; back--) {
		const struct partition *other = partition - back;

		if (other->node_count == partition->node_count &&
		    overrides_in(queue - back) == overrides_in(queue) &&
		    (other->nodes == partition->nodes ||
		     !memcmp(other->nodes, partition->nodes,
			     other->node_count * sizeof(*other->nodes))))
			return queue - back;
	}
	return NULL;
}

static bool borrow_groups(struct queue *queue, const struct queue *twin)
{
	queue->groups = calloc(twin->group_count + 1, sizeof(*queue->groups));
	if (!queue->groups)
		return false;
	for (queue->group_count = 0; queue->group_count < twin->group_count; queue->group_count++) {
		const struct group *group = &twin->groups[queue->group_count];

		queue->groups[queue->group_count] =
			(struct group){.shape = group->shape,
				       .first_node = group->first_node,
				       .node_count = group->node_count,
				       .overrides = group->overrides,
				       .hostlist = group->hostlist,
				       .features = group->features,
				       .feature_count = group->feature_count};
	}
	queue->group_of = twin->group_of;
	queue->borrows_nodes = true;
	return true;
}

bool groups_build(struct queue *queue, const struct partition *partition, struct grouping *grouping)
{
	const struct queue *twin = find_twin(queue, partition);

	return twin ? borrow_groups(queue, twin) : sort_nodes(queue, partition, grouping);
}

void groups_destroy(struct queue *queue)
{
	for (size_t i = 0; i < queue->group_count && !queue->borrows_nodes; i++) {
		free(queue->groups[i].hostlist);
		free((void *)queue->groups[i].features);
	}
	free(queue->groups);
	if (!queue->borrows_nodes)
		free(queue->group_of);
}
