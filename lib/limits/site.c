/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "site.h"

#include <stdlib.h>
#include <string.h>

#include "arith.h"

static const struct queue **name_entry(const partcap_site *site, struct slice name)
{
	size_t at = slice_hash(name) & site->name_mask;

	while (site->by_name[at] && !slice_is(name, site->by_name[at]->config->name))
		at = (at + 1) & site->name_mask;
	return &site->by_name[at];
}

const struct queue *site_find(const partcap_site *site, struct slice name)
{
	return *name_entry(site, name);
}

static partcap_defaults defaults_merge(partcap_defaults own, const partcap_defaults *cluster)
{
	/* Slurm ignores a partition's own unit unless the cluster's is cores or sockets. */
	if (!own.unit || cluster->unit == PARTCAP_UNIT_CPU || cluster->unit == PARTCAP_UNIT_NODE) {
		own.unit = cluster->unit ? cluster->unit : PARTCAP_UNIT_CORE;
		own.memory_untracked = cluster->memory_untracked;
	}
	if (!own.default_memory.mb)
		own.default_memory = cluster->default_memory;
	if (!own.max_memory.mb)
		own.max_memory = cluster->max_memory;
	own.cpus_per_gpu = or_else(own.cpus_per_gpu, cluster->cpus_per_gpu);
	own.memory_per_gpu = or_else(own.memory_per_gpu, cluster->memory_per_gpu);
	return own;
}

static void group_set_share(struct group *group, const struct queue *queue)
{
	uint64_t max_cpus = queue->config->max_cpus_per_node;

	for (int r = 0; r < PARTCAP_RESOURCES; r++)
		group->share[r] = queue->rules ? queue->rules->share[r] : PARTCAP_UNCAPPED;
	if (!queue->rules || !queue->rules->share_from_slurm || !max_cpus)
		return;
	group->share[PARTCAP_CPUS] = max_cpus;
	if (queue_max_per_cpu(queue))
		group->share[PARTCAP_MEMORY] = times(max_cpus, queue_max_per_cpu(queue));
}

static void group_set_prices(struct group *group, const struct queue *queue)
{
	const partcap_node *node = &group->shape->first;
	const uint64_t has[] = {node->cpus, node->memory, group->shape->gpus};

	group->cpu_cap = min_of(or_else(queue->config->max_cpus_per_node, node->cpus), node->cpus);
	/* A cap that splits a core lets the whole core through. */
	group->currency = min_of(round_up(group->cpu_cap, node->threads), node->cpus);
	group->currency = max_of(min_of(group->currency, group->share[PARTCAP_CPUS]), 1);
	for (int r = 0; r < PARTCAP_RESOURCES; r++) {
		group->priced[r] = group->share[r] < has[r];
		/* A share of nothing needs no sum. */
		group->sums |= group->priced[r] && group->share[r];
	}
	group->needs_count = group->sums && group->currency < node->cpus;
}

/* `tally` has a zeroed entry for each of the cluster's shapes, and is left so. */
static bool queue_group_nodes(struct queue *queue, const partcap_cluster *cluster,
			      const struct partition *partition, struct group *tally)
{
	size_t count = 0;

	for (size_t i = 0; i < partition->node_count; i++) {
		struct group *group = &tally[cluster->nodes[partition->nodes[i]].shape];

		if (!group->node_count++) {
			group->first_node = partition->nodes[i];
			count++;
		}
	}
	queue->groups = calloc(count + 1, sizeof(*queue->groups));
	for (size_t i = 0; queue->groups && i < cluster->shape_count; i++) {
		struct group *group = &queue->groups[queue->group_count];

		if (!tally[i].node_count)
			continue;
		*group = tally[i];
		group->shape = &cluster->shapes[i];
		group_set_share(group, queue);
		group_set_prices(group, queue);
		queue->largest_memory = max_of(queue->largest_memory, group->shape->first.memory);
		queue->group_count++;
		tally[i].node_count = 0;
	}
	return queue->groups != NULL;
}

static const struct queue *follow_alternates(const partcap_site *site, const struct queue *queue)
{
	for (size_t hops = 0; queue && hops < site->queue_count; hops++) {
		if (!queue->config->closed)
			return queue;
		queue = site_find(site, slice_of(queue->config->alternate));
	}
	return NULL;
}

static bool site_fill(partcap_site *site, struct group *tally)
{
	const partcap_cluster *cluster = site->cluster;

	for (size_t i = 0; i < cluster->partition_count; i++) {
		const struct partition *partition = &cluster->partitions[i];
		struct queue *queue = &site->queues[site->queue_count++];
		struct slice name = slice_of(partition->config.name);

		queue->config = &partition->config;
		queue->settings = &cluster->settings;
		queue->rules = policy_find(site->policy, name);
		queue->defaults =
			defaults_merge(partition->config.defaults, &cluster->settings.defaults);
		*name_entry(site, name) = queue;
		if (partition->config.is_default)
			site->default_queue = queue;
		if (!queue_group_nodes(queue, cluster, partition, tally))
			return false;
	}
	for (size_t i = 0; i < site->queue_count; i++)
		site->queues[i].takes_jobs = follow_alternates(site, &site->queues[i]);
	return true;
}

partcap_site *partcap_site_create(const partcap_policy *policy, const partcap_cluster *cluster,
				  partcap_error *error)
{
	partcap_site *site = calloc(1, sizeof(*site));
	struct group *tally = calloc(cluster->shape_count + 1, sizeof(*tally));
	size_t names = 4;
	bool filled = false;

	while (names < 2 * cluster->partition_count)
		names *= 2;
	if (site && tally) {
		site->policy = policy;
		site->cluster = cluster;
		site->name_mask = names - 1;
		site->by_name = calloc(names, sizeof(const struct queue *));
		site->queues = calloc(cluster->partition_count + 1, sizeof(*site->queues));
		filled = site->by_name && site->queues && site_fill(site, tally);
	}
	free(tally);
	if (filled)
		return site;
	partcap_site_destroy(site);
	error_set(error, "out of memory");
	return NULL;
}

void partcap_site_destroy(partcap_site *site)
{
	if (!site)
		return;
	for (size_t i = 0; i < site->queue_count; i++)
		free(site->queues[i].groups);
	free(site->queues);
	free(site->by_name);
	free(site);
}
