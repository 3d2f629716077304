/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "group.h"

#include <stdlib.h>
#include <string.h>

#include "allowance.h"
#include "arith.h"
#include "hostlist.h"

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
		    !memcmp(other->nodes, partition->nodes,
			    other->node_count * sizeof(*other->nodes)))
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

	if (!(twin ? borrow_groups(queue, twin) : sort_nodes(queue, partition, grouping)))
		return false;
	for (size_t i = 0; i < queue->group_count; i++) {
		group_set_limits(&queue->groups[i], queue, PARTCAP_MODE_OFF);
		queue->largest_memory =
			max_of(queue->largest_memory, queue->groups[i].shape->first.memory);
	}
	return true;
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

static uint64_t share_by(const struct limit *limit, const struct shape *shape,
			 partcap_resource resource)
{
	uint64_t has = shape_has(shape).of[resource];
	uint64_t unit = resource == PARTCAP_CPUS ? shape->first.threads : 1;

	switch (limit->kind) {
	case LIMIT_ABSOLUTE:
		return limit->value;
	case LIMIT_PERCENT:
		return times(has, limit->value) / WHOLE_PERCENT / unit * unit;
	case LIMIT_KEEP:
		return minus(has, shape_kept(shape, limit->value)) / unit * unit;
	default:
		return PARTCAP_UNCAPPED;
	}
}

/* Where overrides overlap, which the audit reports, the smaller share holds. */
static void set_share(struct group *group, const struct queue *queue)
{
	const struct rules *rules = queue->rules;
	uint64_t max_cpus = queue->config->max_cpus_per_node;

	for (partcap_resource r = 0; r < PARTCAP_RESOURCES; r++) {
		bool overridden = false;

		for (size_t i = 0; i < rules->override_count; i++) {
			const struct limit *limit = &rules->overrides[i].terms.share[r];

			if (!(group->overrides >> i & 1) || !limit->kind)
				continue;
			group->share[r] = min_of(group->share[r], share_by(limit, group->shape, r));
			overridden = true;
		}
		if (!overridden)
			group->share[r] = share_by(&rules->terms.share[r], group->shape, r);
	}
	if (!rules->share_from_slurm || !max_cpus)
		return;
	group->share[PARTCAP_CPUS] = max_cpus;
	if (queue_max_per_cpu(queue))
		group->share[PARTCAP_MEMORY] = times(max_cpus, queue_max_per_cpu(queue));
}

static void set_prices(struct group *group, const struct queue *queue)
{
	const partcap_node *node = &group->shape->first;
	const struct amounts has = shape_has(group->shape);

	group->cpu_cap = min_of(or_else(queue->config->max_cpus_per_node, node->cpus), node->cpus);
	/* A cap that splits a core lets the whole core through. */
	group->currency = min_of(round_up(group->cpu_cap, node->threads), node->cpus);
	group->currency = max_of(min_of(group->currency, group->share[PARTCAP_CPUS]), 1);
	group->sums = false;
	for (int r = 0; r < PARTCAP_RESOURCES; r++) {
		group->priced[r] = group->share[r] < has.of[r];
		/* A share of nothing needs no sum. */
		group->sums |= group->priced[r] && group->share[r] && queue->totals == TOTALS_RATIO;
	}
	group->needs_count = group->sums && group->currency < node->cpus;
}

void group_set_limits(struct group *group, const struct queue *queue, partcap_mode mode)
{
	const struct rules *rules = queue->rules;
	struct terms terms;

	for (int r = 0; r < PARTCAP_RESOURCES; r++)
		group->share[r] = PARTCAP_UNCAPPED;
	group->rationed[PARTCAP_CPUS] = group->rationed[PARTCAP_MEMORY] = false;
	group->fallback = (struct ration){0};
	if (rules && rules->rule_modes[RULE_SHARE] >= mode)
		set_share(group, queue);
	set_prices(group, queue);
	if (!rules || !rules->has[RULE_PER_GPU] || rules->rule_modes[RULE_PER_GPU] < mode)
		return;
	terms = rules->terms;
	for (size_t i = 0; i < rules->override_count; i++)
		if (group->overrides >> i & 1)
			terms_merge(&terms, &rules->overrides[i].terms);
	group_set_allowance(group, &terms);
}
