/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "site/site.h"

#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "site/group.h"
#include "site/share.h"

static const struct queue **name_entry(const partcap_site *site, struct slice name)
{
	size_t at = hash_text(0, name) & site->name_mask;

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

static const struct queue *follow_alternates(const partcap_site *site, const struct queue *queue)
{
	for (size_t hops = 0; queue && hops < site->queue_count; hops++) {
		if (!queue->config->closed)
			return queue;
		queue = site_find(site, slice_of(queue->config->alternate));
	}
	return NULL;
}

static void queue_find_tokens(struct queue *queue)
{
	for (int r = 0; r < PARTCAP_RESOURCES; r++) {
		queue->has_token[r] = false;
		for (size_t i = 0; queue->totals && i < queue->group_count; i++)
			queue->has_token[r] |=
				queue->groups[i].priced[r] && queue->groups[i].share[r];
	}
}

/* Shares the groups' lists with `queue`. */
static struct queue *queue_copy_at(const struct queue *queue, partcap_mode mode)
{
	struct queue *copy = malloc(sizeof(*copy) + queue->group_count * sizeof(struct group));

	if (!copy)
		return NULL;
	*copy = *queue;
	copy->groups = (struct group *)(copy + 1);
	copy->requires_gpu &= queue->rules->rule_modes[RULE_REQUIRE_GPU] >= mode;
	memcpy(copy->groups, queue->groups, queue->group_count * sizeof(struct group));
	shares_set(copy, mode);
	queue_find_tokens(copy);
	return copy;
}

static bool queue_split_by_mode(struct queue *queue)
{
	queue_find_tokens(queue);
	for (enum rule rule = 0; rule < RULES; rule++)
		if (queue->rules->has[rule])
			queue->modes |= 1U << queue->rules->rule_modes[rule];
	for (partcap_mode mode = PARTCAP_MODE_DRY_RUN; mode < MODES && queue->modes >> mode;
	     mode++) {
		bool has_milder = queue->modes & ((1U << mode) - 1);

		queue->at[mode] = has_milder ? queue_copy_at(queue, mode) : queue;
		if (!queue->at[mode])
			return false;
	}
	return true;
}

static bool site_fill(partcap_site *site, struct grouping *grouping)
{
	const partcap_cluster *cluster = site->cluster;

	for (size_t i = 0; i < cluster->partition_count; i++) {
		const struct partition *partition = &cluster->partitions[i];
		struct queue *queue = &site->queues[site->queue_count++];
		struct slice name = slice_of(partition->config.name);

		queue->cluster = cluster;
		queue->config = &partition->config;
		queue->settings = &cluster->settings;
		queue->rules = policy_find(site->policy, name);
		queue->totals = queue->rules ? queue->rules->totals : TOTALS_RATIO;
		queue->requires_gpu = queue->rules && queue->rules->require_gpu;
		queue->defaults =
			defaults_merge(partition->config.defaults, &cluster->settings.defaults);
		*name_entry(site, name) = queue;
		if (partition->config.is_default)
			site->default_queue = queue;
		if (!groups_build(queue, partition, grouping))
			return false;
		shares_set(queue, PARTCAP_MODE_OFF);
		if (queue->rules && !queue_split_by_mode(queue))
			return false;
	}
	for (struct queue *queue = site->queues; queue < site->queues + site->queue_count;
	     queue++) {
		queue->takes_jobs = follow_alternates(site, queue);
		site->enforces |= queue->at[PARTCAP_MODE_ENFORCE] != NULL;
		if (queue->rules && queue_has_tokens(queue))
			site->token_mode = (partcap_mode)max_of(
				site->token_mode, queue->rules->rule_modes[RULE_SHARE]);
	}
	return true;
}

partcap_site *partcap_site_create(const partcap_policy *policy, const partcap_cluster *cluster,
				  partcap_error *error)
{
	partcap_site *site = calloc(1, sizeof(*site));
	struct grouping grouping;
	size_t names = 4;
	bool filled = false;

	while (names < 2 * cluster->partition_count)
		names *= 2;
	if (grouping_open(&grouping, cluster) && site) {
		site->policy = policy;
		site->cluster = cluster;
		site->name_mask = names - 1;
		site->by_name = calloc(names, sizeof(const struct queue *));
		site->queues = calloc(cluster->partition_count + 1, sizeof(*site->queues));
		filled = site->by_name && site->queues && site_fill(site, &grouping);
	}
	grouping_close(&grouping);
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
	for (size_t i = 0; i < site->queue_count; i++) {
		struct queue *queue = &site->queues[i];

		for (int mode = 0; mode < MODES; mode++)
			if (queue->at[mode] != queue)
				free(queue->at[mode]);
		groups_destroy(queue);
	}
	free(site->queues);
	free((void *)site->by_name);
	free(site);
}
