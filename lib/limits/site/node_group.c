/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "site/node_group.h"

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
	return shape_gpu_count(shape, GPU_WHOLE, slice_of(override->value)) > 0;
}

/* Partitions that inherit their overrides share the answers. */
static uint64_t overrides_of(const struct partition *partition, uint32_t number,
			     struct grouping *grouping)
{
	const partcap_cluster *cluster = partition->cluster;
	const struct node *node = &cluster->nodes[number];

	if (grouping->overrides != partition->rules->overrides)
		memset(grouping->matched, 0, cluster->node_count * sizeof(bool));
	grouping->overrides = partition->rules->overrides;
	if (grouping->matched[number])
		return grouping->matches[number];
	grouping->matched[number] = true;
	grouping->matches[number] = 0;
	for (size_t i = 0; i < partition->rules->override_count; i++)
		if (picks(&partition->rules->overrides[i], node, &cluster->shapes[node->shape]))
			grouping->matches[number] |= (uint64_t)1 << i;
	return grouping->matches[number];
}

static struct node_group *group_for(struct partition *partition, uint32_t number,
				    struct grouping *grouping)
{
	uint32_t shape_number = partition->cluster->nodes[number].shape;
	const struct shape *shape = &partition->cluster->shapes[shape_number];
	uint64_t overrides = partition->rules && partition->rules->override_count
				     ? overrides_of(partition, number, grouping)
				     : 0;
	size_t at = grouping->latest[shape_number];
	struct node_group *groups = partition->groups;

	if (at >= partition->group_count || groups[at].shape != shape ||
	    groups[at].overrides != overrides)
		for (at = 0; at < partition->group_count; at++)
			if (groups[at].shape == shape && groups[at].overrides == overrides)
				break;
	if (at == partition->group_count) {
		groups = array_grow(groups, at, sizeof(*groups));
		if (!groups)
			return NULL;
		partition->groups = groups;
		groups[partition->group_count++] = (struct node_group){
			.shape = shape, .first_node = number, .overrides = overrides};
	}
	grouping->latest[shape_number] = (uint32_t)at;
	return &groups[at];
}

static bool add_features(struct node_group *group, const char *features)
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
static bool name_groups(struct partition *partition, const struct cluster_partition *listed)
{
	struct naming {
		struct text text;
		struct hostlist_writer writer;
	} *namings = calloc(partition->group_count, sizeof(*namings));
	bool ok = namings != NULL;

	for (size_t i = 0; ok && i < partition->group_count; i++) {
		partition->groups[i].hostlist = malloc(GROUP_LIST_SIZE);
		ok = partition->groups[i].hostlist != NULL;
		if (ok)
			namings[i].text = text_open(partition->groups[i].hostlist, GROUP_LIST_SIZE);
		namings[i].writer.text = &namings[i].text;
	}
	for (size_t i = 0; ok && i < listed->node_count; i++) {
		const struct node *node = &partition->cluster->nodes[listed->nodes[i]];
		uint32_t at = partition->group_of[listed->nodes[i]];

		hostlist_write_split(&namings[at].writer, node->name, &node->split);
		ok = add_features(&partition->groups[at], node->features);
	}
	for (size_t i = 0; ok && i < partition->group_count; i++) {
		char *list;

		hostlist_finish(&namings[i].writer);
		/* A list that is too long for --exclude is none. */
		list = strdup(namings[i].text.cut ? "" : partition->groups[i].hostlist);
		free(partition->groups[i].hostlist);
		partition->groups[i].hostlist = list;
		ok = list != NULL;
	}
	free(namings);
	return ok;
}

static bool sort_nodes(struct partition *partition, const struct cluster_partition *listed,
		       struct grouping *grouping)
{
	size_t size = (partition->cluster->node_count + 1) * sizeof(*partition->group_of);

	partition->group_of = malloc(size);
	/* Even with no nodes, since C allows no arithmetic on NULL. */
	partition->groups = malloc(sizeof(*partition->groups));
	partition->group_count = 0;
	if (!partition->group_of || !partition->groups)
		return false;
	memset(partition->group_of, 0xff, size);
	for (size_t i = 0; i < listed->node_count; i++) {
		struct node_group *group = group_for(partition, listed->nodes[i], grouping);

		if (!group)
			return false;
		group->node_count++;
		partition->group_of[listed->nodes[i]] = (uint32_t)(group - partition->groups);
	}
	return partition->group_count < 2 || partition->group_count > MAX_CHOICE ||
	       name_groups(partition, listed);
}

static const struct override *overrides_in(const struct partition *partition)
{
	return partition->rules && partition->rules->override_count ? partition->rules->overrides
								    : NULL;
}

/* An earlier partition whose nodes fall into the same groups, as many with Nodes=ALL do. */
static const struct partition *find_same_nodes(const struct partition *partition,
					       const struct cluster_partition *listed)
{
	for (ptrdiff_t back = listed - partition->cluster->partitions; back; back--) {
		const struct cluster_partition *other = listed - back;

		if (other->node_count == listed->node_count &&
		    overrides_in(partition - back) == overrides_in(partition) &&
		    (other->nodes == listed->nodes ||
		     !memcmp(other->nodes, listed->nodes,
			     other->node_count * sizeof(*other->nodes))))
			return partition - back;
	}
	return NULL;
}

static bool reuse_groups(struct partition *partition, const struct partition *same)
{
	partition->groups = calloc(same->group_count + 1, sizeof(*partition->groups));
	if (!partition->groups)
		return false;
	for (partition->group_count = 0; partition->group_count < same->group_count;
	     partition->group_count++) {
		const struct node_group *group = &same->groups[partition->group_count];

		partition->groups[partition->group_count] =
			(struct node_group){.shape = group->shape,
					    .first_node = group->first_node,
					    .node_count = group->node_count,
					    .overrides = group->overrides,
					    .hostlist = group->hostlist,
					    .features = group->features,
					    .feature_count = group->feature_count};
	}
	partition->group_of = same->group_of;
	partition->reuses_nodes = true;
	return true;
}

bool groups_build(struct partition *partition, const struct cluster_partition *listed,
		  struct grouping *grouping)
{
	const struct partition *same = find_same_nodes(partition, listed);

	return same ? reuse_groups(partition, same) : sort_nodes(partition, listed, grouping);
}

bool groups_build_of_all(struct partition *partition, struct grouping *grouping)
{
	size_t count = partition->cluster->node_count;
	struct cluster_partition all = {.nodes = calloc(count + 1, sizeof(*all.nodes)),
					.node_count = count};
	bool sorted;

	for (uint32_t i = 0; all.nodes && i < count; i++)
		all.nodes[i] = i;
	sorted = all.nodes && sort_nodes(partition, &all, grouping);
	free(all.nodes);
	return sorted;
}

void groups_destroy(struct partition *partition)
{
	for (size_t i = 0; i < partition->group_count && !partition->reuses_nodes; i++) {
		free(partition->groups[i].hostlist);
		free((void *)partition->groups[i].features);
	}
	free(partition->groups);
	if (!partition->reuses_nodes)
		free(partition->group_of);
}
