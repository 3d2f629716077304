/* SPDX-License-Identifier: GPL-2.0-or-later */
/* All that can be worked out before a job arrives. */
#ifndef PARTCAP_SITE_H
#define PARTCAP_SITE_H

#include "cluster.h"
#include "policy.h"

/* The nodes of one shape in one partition. */
struct group {
	const struct shape *shape;
	uint32_t first_node, node_count;
	uint64_t share[PARTCAP_RESOURCES];
	uint64_t cpu_cap;  /* the most CPUs that Slurm's own check lets the partition have */
	uint64_t currency; /* the CPUs that stand for a whole share of memory or GPUs */
	bool priced[PARTCAP_RESOURCES]; /* the share is below what the node has */
	bool sums;			/* some share is neither all nor nothing */
	bool needs_count;		/* the promise rests on MaxCPUsPerNode */
};

/* A partition with its rules, and with the cluster's defaults filled in. */
struct queue {
	const partcap_partition *config;
	const partcap_settings *settings;
	const struct rules *rules; /* NULL if the policy leaves it alone */
	partcap_defaults defaults;
	const struct queue *takes_jobs; /* itself, its alternate, or NULL if closed for good */
	struct group *groups;
	size_t group_count;
	uint64_t largest_memory;
};

struct partcap_site {
	const partcap_policy *policy;
	const partcap_cluster *cluster;
	struct queue *queues;
	size_t queue_count;
	const struct queue *default_queue;
	const struct queue **by_name; /* open addressing */
	size_t name_mask;
};

const struct queue *site_find(const partcap_site *site, struct slice name);

static inline partcap_mode queue_mode(const struct queue *queue)
{
	return queue->rules ? queue->rules->mode : PARTCAP_MODE_OFF;
}

/* MaxMemPerCPU, or 0. */
static inline uint64_t queue_max_per_cpu(const struct queue *queue)
{
	const partcap_memory *max = &queue->defaults.max_memory;

	return max->kind == PARTCAP_MEMORY_PER_CPU ? max->mb : 0;
}

#endif
