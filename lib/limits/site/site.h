/* SPDX-License-Identifier: GPL-2.0-or-later */
/* All that can be worked out before a job arrives. */
#ifndef PARTCAP_SITE_H
#define PARTCAP_SITE_H

#include "policy/policy.h"
#include "site/cluster.h"

#define MODES (PARTCAP_MODE_ENFORCE + 1)
#define NO_GROUP UINT32_MAX

/* The nodes of one partition that have the same shape and the same overrides. */
struct node_group {
	const struct shape *shape;
	uint32_t first_node, node_count;
	uint64_t overrides; /* a bit for each that applies */
	uint64_t share[PARTCAP_RESOURCES];
	uint64_t cpu_cap;	 /* the most CPUs that Slurm's own check lets the partition have */
	uint64_t share_cpus;	 /* the CPUs that stand for a whole share of memory or GPUs */
	uint64_t memory_per_cpu; /* that a CPU stands for; UINT64_MAX if memory is not capped */
	bool capped[PARTCAP_RESOURCES]; /* the share is below what the node has */
	bool sums;	  /* CPUs must stand for a share that is neither all nor nothing */
	bool needs_count; /* the promise rests on MaxCPUsPerNode */
	bool has_allowance[PARTCAP_GPUS]; /* per_gpu limits it here */
	/* For one of each of the shape's GPU kinds, in ALLOWANCE_PARTS. */
	uint64_t allowance[MAX_GPU_KINDS][PARTCAP_GPUS];
	struct gpu_amounts gpu_default;
	uint32_t next; /* the group that a check looks at after this one, or NO_GROUP */
	/* Only in a partition with several groups: */
	char *hostlist;
	const char **features; /* each list of features that its nodes have */
	size_t feature_count;
};

#define MAX_CHOICE 1024

/* How a request's --nodelist, --exclude and --constraint narrow a partition's groups. */
struct choice {
	uint64_t named_count;
	bool knows_excluded; /* each name in --exclude is a node's */
	bool barred[MAX_CHOICE];
	uint16_t named[MAX_CHOICE]; /* how many of the group's nodes */
};

/* A partition with its rules, and with the cluster's defaults filled in. */
struct partition {
	const partcap_cluster *cluster;
	const partcap_partition *conf;
	const partcap_settings *settings;
	const struct partition_policy *rules; /* NULL if the policy leaves it alone */
	const struct partition
		*share_owner; /* itself, unless it shares with another that Slurm has */
	bool requires_gpu;
	enum totals totals;
	bool has_token[PARTCAP_RESOURCES];
	partcap_defaults defaults;
	const struct partition *takes_jobs; /* itself, its alternate, or NULL if closed for good */
	struct node_group *groups;
	size_t group_count;
	uint32_t first_checked; /* the group with the least memory a CPU, or NO_GROUP */
	uint32_t *group_of;	/* by node number, in a partition with several groups */
	bool reuses_nodes;	/* `group_of` and the groups' lists are an earlier partition's */
	/* Over its groups: */
	uint64_t node_count, largest_memory, largest_cpu_cap, largest_gpus, widest_core;
	uint64_t first_memory;	 /* of its first node, which Slurm takes --mem=0 to mean */
	uint64_t memory_per_cpu; /* the least */
	size_t most_memory;	 /* the first group with the largest share of memory */
	bool sums;		 /* on any of them */

	bool knows_gpu_jobs;	 /* per_gpu has a limit or a default on any */
	bool keeps_all_for_gpus; /* per_gpu leaves a job with no GPU no node */
	unsigned modes;		 /* a bit for each mode that one of its rules is in */
	uint64_t largest_share[PARTCAP_RESOURCES]; /* PARTCAP_UNCAPPED if one may fill a node */
	/* The partition with only the rules in that mode or a stricter one; NULL if there are none.
	 */
	struct partition *at[MODES];
	/*
	 * The same partition as "gpu_nodes" sees a CPU job in it: its rules are those of
	 * "gpu_nodes", and its groups carry that share. NULL without that key, and in that second
	 * partition itself.
	 */
	const struct partition *for_cpu_jobs;
	/* Only in a copy made for one request: */
	const struct choice *choice;
	struct budget *budget;
	bool checks_cpu_jobs; /* a CPU job must fit `for_cpu_jobs` too */
};

struct partcap_site {
	const partcap_policy *policy;
	const partcap_cluster *cluster;
	struct partition *partitions;
	size_t partition_count;
	const struct partition *default_partition;
	bool enforces;		 /* some rule of some partition that the submit hook alone keeps */
	partcap_mode token_mode; /* the strictest in which a partition has tokens */
	const struct partition **by_name; /* open addressing */
	size_t name_mask;
	/* Only with "gpu_nodes", in whatever mode: */
	struct partition *cpu_job_partitions; /* in the order of `partitions` */
	struct partition *all_nodes; /* one more of those, with every node of the cluster */
	struct keep *keeps;	     /* for each group of `all_nodes` */
};

const struct partition *site_find(const partcap_site *site, struct slice name);

static inline bool group_is_limited(const struct node_group *group)
{
	return group->capped[PARTCAP_CPUS] || group->capped[PARTCAP_MEMORY] ||
	       group->capped[PARTCAP_GPUS] || group->has_allowance[PARTCAP_CPUS] ||
	       group->has_allowance[PARTCAP_MEMORY];
}

static inline bool group_relies_on_footprint(const struct node_group *group,
					     const struct partition *partition)
{
	if (partition->totals != TOTALS_EXACT)
		return group_is_limited(group);
	return group->has_allowance[PARTCAP_CPUS] || group->has_allowance[PARTCAP_MEMORY];
}

static inline partcap_mode partition_mode(const struct partition *partition)
{
	return partition->rules ? partition->rules->mode : PARTCAP_MODE_OFF;
}

static inline bool partition_borrows(const struct partition *partition)
{
	return partition_mode(partition) != PARTCAP_MODE_OFF && partition->rules->borrows;
}

/* False where the wrapper keeps all its rules, so that none rests on the footprint. */
static inline bool partition_relies_on_footprint(const struct partition *partition)
{
	return partition->totals != TOTALS_EXACT || partition->knows_gpu_jobs;
}

/* The setting with which each of its jobs keeps others off its nodes, or NULL. */
static inline const char *partition_exclusive_setting(const struct partition *partition)
{
	if (partition->conf->exclusive_user)
		return "ExclusiveUser";
	return partition->conf->exclusive_topo ? "ExclusiveTopo" : NULL;
}

static inline bool partition_has_tokens(const struct partition *partition)
{
	return partition->has_token[PARTCAP_CPUS] || partition->has_token[PARTCAP_MEMORY] ||
	       partition->has_token[PARTCAP_GPUS];
}

/* For one of the partition's nodes. */
static inline const struct node_group *partition_group(const struct partition *partition,
						       size_t node)
{
	return &partition->groups[partition->group_of[node]];
}

/* MaxMemPerCPU, or 0. */
static inline uint64_t partition_max_per_cpu(const struct partition *partition)
{
	const partcap_memory *max = &partition->defaults.max_memory;

	return max->kind == PARTCAP_MEMORY_PER_CPU ? max->mb : 0;
}

/* Whether the request's own choice of nodes leaves it this group. */
static inline bool partition_offers(const struct partition *partition,
				    const struct node_group *group, bool only_named)
{
	ptrdiff_t index = group - partition->groups;

	return !partition->choice || (!partition->choice->barred[index] &&
				      (!only_named || partition->choice->named[index]));
}

#endif
