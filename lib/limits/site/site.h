/* SPDX-License-Identifier: GPL-2.0-or-later */
/* All that can be worked out before a job arrives. */
#ifndef PARTCAP_SITE_H
#define PARTCAP_SITE_H

#include "policy/policy.h"
#include "site/cluster.h"

#define MODES (PARTCAP_MODE_ENFORCE + 1)
#define NO_GROUP UINT32_MAX

/* The nodes of one partition that have the same shape and the same overrides. */
struct group {
	const struct shape *shape;
	uint32_t first_node, node_count;
	uint64_t overrides; /* a bit for each that applies */
	uint64_t share[PARTCAP_RESOURCES];
	uint64_t cpu_cap;	 /* the most CPUs that Slurm's own check lets the partition have */
	uint64_t currency;	 /* the CPUs that stand for a whole share of memory or GPUs */
	uint64_t memory_per_cpu; /* that a CPU stands for; UINT64_MAX if memory is free */
	bool priced[PARTCAP_RESOURCES]; /* the share is below what the node has */
	bool sums;	  /* CPUs must stand for a share that is neither all nor nothing */
	bool needs_count; /* the promise rests on MaxCPUsPerNode */
	bool rationed[PARTCAP_GPUS]; /* per_gpu limits it here */
	/* For one of each of the shape's GPU kinds, in ALLOWANCE_PARTS. */
	uint64_t allowance[MAX_GPU_KINDS][PARTCAP_GPUS];
	struct ration fallback;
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
	bool barred[MAX_CHOICE], named[MAX_CHOICE];
};

/* A partition with its rules, and with the cluster's defaults filled in. */
struct queue {
	const partcap_cluster *cluster;
	const partcap_partition *config;
	const partcap_settings *settings;
	const struct rules *rules; /* NULL if the policy leaves it alone */
	bool requires_gpu;
	enum totals totals;
	bool has_token[PARTCAP_RESOURCES];
	partcap_defaults defaults;
	const struct queue *takes_jobs; /* itself, its alternate, or NULL if closed for good */
	struct group *groups;
	size_t group_count;
	uint32_t first_checked; /* the group with the least memory a CPU, or NO_GROUP */
	uint32_t *group_of;	/* by node number, in a partition with several groups */
	bool borrows_nodes;	/* `group_of` and the groups' lists are an earlier partition's */
	/* Over its groups: */
	uint64_t node_count, largest_memory, largest_cpu_cap, largest_gpus, widest_core;
	uint64_t first_memory;	 /* of its first node, which Slurm takes --mem=0 to mean */
	uint64_t memory_per_cpu; /* the least */
	size_t roomiest;	 /* the first group with the largest share of memory */
	bool sums;		 /* on any of them */

	bool knows_gpu_jobs;			   /* per_gpu has a limit or a default on any */
	bool keeps_all_for_gpus;		   /* per_gpu leaves a job with no GPU no node */
	uint64_t largest_share[PARTCAP_RESOURCES]; /* PARTCAP_UNCAPPED if one may fill a node */
	unsigned modes; /* a bit for each mode that one of its rules is in */
	/* The partition with only the rules in that mode or a stricter one; NULL if there are none.
	 */
	struct queue *at[MODES];
	const struct choice *choice; /* only in a copy made for one request */
};

struct partcap_site {
	const partcap_policy *policy;
	const partcap_cluster *cluster;
	struct queue *queues;
	size_t queue_count;
	const struct queue *default_queue;
	bool enforces;		      /* some rule of some partition */
	partcap_mode token_mode;      /* the strictest in which a partition has tokens */
	const struct queue **by_name; /* open addressing */
	size_t name_mask;
};

const struct queue *site_find(const partcap_site *site, struct slice name);

static inline bool group_is_limited(const struct group *group)
{
	return group->priced[PARTCAP_CPUS] || group->priced[PARTCAP_MEMORY] ||
	       group->priced[PARTCAP_GPUS] || group->rationed[PARTCAP_CPUS] ||
	       group->rationed[PARTCAP_MEMORY];
}

static inline partcap_mode queue_mode(const struct queue *queue)
{
	return queue->rules ? queue->rules->mode : PARTCAP_MODE_OFF;
}

static inline bool queue_has_tokens(const struct queue *queue)
{
	return queue->has_token[PARTCAP_CPUS] || queue->has_token[PARTCAP_MEMORY] ||
	       queue->has_token[PARTCAP_GPUS];
}

/* For one of the partition's nodes. */
static inline const struct group *queue_group(const struct queue *queue, size_t node)
{
	return &queue->groups[queue->group_of[node]];
}

/* MaxMemPerCPU, or 0. */
static inline uint64_t queue_max_per_cpu(const struct queue *queue)
{
	const partcap_memory *max = &queue->defaults.max_memory;

	return max->kind == PARTCAP_MEMORY_PER_CPU ? max->mb : 0;
}

/* Whether the request's own choice of nodes leaves it this group. */
static inline bool queue_offers(const struct queue *queue, const struct group *group,
				bool only_named)
{
	ptrdiff_t index = group - queue->groups;

	return !queue->choice ||
	       (!queue->choice->barred[index] && (!only_named || queue->choice->named[index]));
}

#endif
