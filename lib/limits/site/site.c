/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "site/site.h"

#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "site/keep.h"
#include "site/node_group.h"
#include "site/share.h"

static const struct partition **name_entry(const partcap_site *site, struct slice name)
{
	size_t at = hash_text(0, name) & site->name_mask;

	while (site->by_name[at] && !slice_is(name, site->by_name[at]->conf->name))
		at = (at + 1) & site->name_mask;
	return &site->by_name[at];
}

const struct partition *site_find(const partcap_site *site, struct slice name)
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

static const struct partition *follow_alternates(const partcap_site *site,
						 const struct partition *partition)
{
	for (size_t hops = 0; partition && hops < site->partition_count; hops++) {
		if (!partition->conf->closed)
			return partition;
		partition = site_find(site, slice_of(partition->conf->alternate));
	}
	return NULL;
}

static void partition_find_tokens(struct partition *partition)
{
	for (int r = 0; r < PARTCAP_RESOURCES; r++) {
		partition->has_token[r] = false;
		for (size_t i = 0;
		     totals_use_tokens(partition->totals) && i < partition->group_count; i++)
			partition->has_token[r] |=
				partition->groups[i].capped[r] && partition->groups[i].share[r];
	}
}

/* Shares the groups' lists with `partition`. */
static struct partition *partition_copy_at(const struct partition *partition, partcap_mode mode)
{
	struct partition *copy =
		malloc(sizeof(*copy) + partition->group_count * sizeof(struct node_group));

	if (!copy)
		return NULL;
	*copy = *partition;
	copy->groups = (struct node_group *)(copy + 1);
	copy->requires_gpu &= partition->rules->rule_modes[RULE_REQUIRE_GPU] >= mode;
	memcpy(copy->groups, partition->groups, partition->group_count * sizeof(struct node_group));
	shares_set(copy, mode);
	partition_find_tokens(copy);
	return copy;
}

static bool partition_split_by_mode(struct partition *partition)
{
	partition_find_tokens(partition);
	for (enum rule rule = 0; rule < RULES; rule++)
		if (partition->rules->has[rule])
			partition->modes |= 1U << partition->rules->rule_modes[rule];
	for (partcap_mode mode = PARTCAP_MODE_DRY_RUN; mode < MODES && partition->modes >> mode;
	     mode++) {
		bool has_milder = partition->modes & ((1U << mode) - 1);

		partition->at[mode] = has_milder ? partition_copy_at(partition, mode) : partition;
		if (!partition->at[mode])
			return false;
	}
	return true;
}

static void partition_start(struct partition *partition, const partcap_cluster *cluster,
			    const partcap_partition *conf, const struct partition_policy *rules)
{
	partition->cluster = cluster;
	partition->conf = conf;
	partition->settings = &cluster->settings;
	partition->rules = rules;
	partition->share_owner = partition;
	partition->totals = rules ? rules->totals : TOTALS_RATIO;
	partition->requires_gpu = rules && rules->require_gpu;
	partition->defaults = defaults_merge(conf->defaults, &cluster->settings.defaults);
}

static bool add_partitions(partcap_site *site, struct grouping *grouping)
{
	const partcap_cluster *cluster = site->cluster;

	for (size_t i = 0; i < cluster->partition_count; i++) {
		const struct cluster_partition *listed = &cluster->partitions[i];
		struct partition *partition = &site->partitions[site->partition_count++];
		struct slice name = slice_of(listed->conf.name);

		partition_start(partition, cluster, &listed->conf, policy_find(site->policy, name));
		*name_entry(site, name) = partition;
		if (listed->conf.is_default)
			site->default_partition = partition;
		if (!groups_build(partition, listed, grouping))
			return false;
	}
	for (struct partition *partition = site->partitions;
	     partition < site->partitions + site->partition_count; partition++) {
		const struct partition *owner =
			partition->rules
				? site_find(site, slice_of(partition->rules->share_owner->name))
				: NULL;

		partition->share_owner = owner ? owner : partition;
		shares_set(partition, PARTCAP_MODE_OFF);
		if (partition->rules && !partition_split_by_mode(partition))
			return false;
		partition->takes_jobs = follow_alternates(site, partition);
		site->enforces |=
			partition->at[PARTCAP_MODE_ENFORCE] &&
			(partition_relies_on_footprint(partition) || partition->requires_gpu);
		if (partition->rules && partition_has_tokens(partition))
			site->token_mode = (partcap_mode)max_of(
				site->token_mode, partition->rules->rule_modes[RULE_SHARE]);
	}
	return true;
}

static bool add_cpu_job_partitions(partcap_site *site, struct grouping *grouping)
{
	site->cpu_job_partitions = calloc(site->partition_count + 1, sizeof(struct partition));
	for (size_t i = 0; site->cpu_job_partitions && i < site->partition_count; i++) {
		struct partition *partition = &site->partitions[i],
				 *second = &site->cpu_job_partitions[i];

		partition_start(second, site->cluster, partition->conf,
				policy_gpu_nodes_rules(site->policy));
		if (!groups_build(second, &site->cluster->partitions[i], grouping))
			return false;
		shares_set(second, PARTCAP_MODE_OFF);
		if (!partition_split_by_mode(second))
			return false;
		if (partition->takes_jobs)
			second->takes_jobs =
				&site->cpu_job_partitions[partition->takes_jobs - site->partitions];
		partition->for_cpu_jobs = second;
	}
	return site->cpu_job_partitions != NULL;
}

static bool add_keeps(partcap_site *site, struct grouping *grouping)
{
	static const partcap_partition no_settings = {.name = "", .alternate = ""};
	struct partition *all = site->all_nodes = calloc(1, sizeof(*all));

	if (!all)
		return false;
	partition_start(all, site->cluster, &no_settings, policy_gpu_nodes_rules(site->policy));
	if (!groups_build_of_all(all, grouping))
		return false;
	shares_set(all, PARTCAP_MODE_OFF);
	site->keeps = calloc(all->group_count + 1, sizeof(*site->keeps));
	for (size_t i = 0; site->keeps && i < all->group_count; i++)
		site->keeps[i] = keep_of_group(&all->groups[i], all->rules);
	return site->keeps != NULL;
}

static bool site_fill(partcap_site *site, struct grouping *grouping)
{
	if (!add_partitions(site, grouping))
		return false;
	return !site->policy->gpu_nodes ||
	       (add_cpu_job_partitions(site, grouping) && add_keeps(site, grouping));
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
		site->by_name = calloc(names, sizeof(const struct partition *));
		site->partitions = calloc(cluster->partition_count + 1, sizeof(*site->partitions));
		filled = site->by_name && site->partitions && site_fill(site, &grouping);
	}
	grouping_close(&grouping);
	if (filled)
		return site;
	partcap_site_destroy(site);
	error_set(error, "out of memory");
	return NULL;
}

static void partitions_destroy(struct partition *partitions, size_t count)
{
	for (size_t i = 0; partitions && i < count; i++) {
		for (int mode = 0; mode < MODES; mode++)
			if (partitions[i].at[mode] != &partitions[i])
				free(partitions[i].at[mode]);
		groups_destroy(&partitions[i]);
	}
	free(partitions);
}

void partcap_site_destroy(partcap_site *site)
{
	if (!site)
		return;
	partitions_destroy(site->partitions, site->partition_count);
	partitions_destroy(site->cpu_job_partitions, site->partition_count);
	partitions_destroy(site->all_nodes, 1);
	free(site->keeps);
	free((void *)site->by_name);
	free(site);
}

const char *partcap_site_default_partition(const partcap_site *site)
{
	return site->default_partition ? site->default_partition->conf->name : NULL;
}
