/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What jobs hold of each node. The wrapper's ledger says how much of a share is in use; this adds
 * what only people ask: how much each partition holds, and what that leaves for the GPUs.
 */
#ifndef PARTCAP_USAGE_H
#define PARTCAP_USAGE_H

#include "common/json_util.h"
#include "schedule/loan.h"

/* A node with more is not counted by socket. */
#define MAX_COUNTED_SOCKETS 32

/* One partition on one node. */
struct partition_usage {
	const struct partition *partition;
	const struct node_group *group;
	uint32_t node;
	int share;	   /* the side of the ledger that its jobs count in */
	bool leads_share;  /* it stands for all the node's partitions of that share */
	bool for_gpu_jobs; /* a way to the GPUs that the other partitions' shares leave */
	bool preemptible;  /* by a partition for GPU jobs */
	uint64_t used[PARTCAP_RESOURCES];
	uint64_t tokens[PARTCAP_RESOURCES]; /* what its jobs are charged, where it has tokens */
	uint32_t socket_cpus[MAX_COUNTED_SOCKETS];
};

struct node_usage {
	const struct shape *shape;
	struct ledger_node *ledger;
	struct partition_usage *partitions;
	size_t partition_count;
	uint64_t has[PARTCAP_RESOURCES], used[PARTCAP_RESOURCES];
	uint64_t preemptible[PARTCAP_RESOURCES]; /* of `used` */
	uint64_t gpu_needs[PARTCAP_RESOURCES];	 /* what a free GPU must find to be of use */
	uint64_t kinds_used[MAX_GPU_KINDS]; /* of each of the shape's kinds, where Slurm says */
	bool out_of_service, reserved, in_maintenance;
	uint64_t shared_gpus;	      /* a bit for each GPU that jobs have shards or MPS of */
	struct cores busy, kept_busy; /* the second without what preemption frees */
	bool binds_gpus;	      /* each to one socket */
	uint32_t socket_gpus[MAX_COUNTED_SOCKETS], socket_gpus_used[MAX_COUNTED_SOCKETS];
};

struct cluster_usage {
	const partcap_site *site;
	partcap_ledger *ledger;
	struct node_usage *nodes;
	struct partition_usage *partitions;
	size_t node_count, partition_count;
	struct gpu_supply supply; /* only after activity_count_supply() */
};

bool usage_open(struct cluster_usage *usage, const partcap_site *site);
void usage_close(struct cluster_usage *usage);

/* NULL where the node is not in that partition. */
static inline struct partition_usage *usage_find(const struct cluster_usage *usage, uint32_t node,
						 const struct partition *partition)
{
	const struct node_usage *on_node = &usage->nodes[node];

	for (size_t i = 0; i < on_node->partition_count; i++)
		if (on_node->partitions[i].partition == partition)
			return &on_node->partitions[i];
	return NULL;
}

/* The nodes of a group, as a host list. */
json_t *usage_group_nodes(const struct cluster_usage *usage, const struct node_group *group);

/* NULL for a partition that has no share. */
static inline const char *partition_totals_name(const struct partition *partition)
{
	return partition->rules && partition->rules->has[RULE_SHARE]
		       ? totals_names[partition->totals]
		       : NULL;
}

static inline bool usage_is_capped(const struct partition_usage *held, partcap_resource resource)
{
	return partition_mode(held->partition) != PARTCAP_MODE_OFF && held->group->capped[resource];
}

/* Whether its share keeps CPUs or memory for others. */
static inline bool usage_is_split(const struct partition_usage *held)
{
	return usage_is_capped(held, PARTCAP_CPUS) || usage_is_capped(held, PARTCAP_MEMORY);
}

/* True once for each share on a node, but not for one that only borrows. */
static inline bool usage_stands_for_share(const struct partition_usage *held)
{
	return held->leads_share && !partition_borrows(held->partition);
}

/* Whether CPU jobs can take loans, once the mode is enforce. */
static inline bool usage_lends(const struct cluster_usage *usage)
{
	return policy_gpu_nodes_mode(usage->site->policy) != PARTCAP_MODE_OFF &&
	       usage->site->policy->gpu_nodes->lends;
}

/* Those of which no job has a part. */
static inline uint64_t node_idle_gpus(const struct node_usage *on_node)
{
	return minus(on_node->has[PARTCAP_GPUS],
		     plus(on_node->used[PARTCAP_GPUS],
			  (uint64_t)__builtin_popcountll(on_node->shared_gpus)));
}

/*
 * Its free GPUs, by whether each finds `gpu_needs` beside it. Unlike the wrapper, this counts all
 * that preemption would free as free, and needs no gpu_nodes.
 */
struct gpu_count node_gpus_count(const struct node_usage *on_node);
/* In whole GPUs: one that finds only a part of what it needs is stranded. */
uint64_t node_stranded_gpus(const struct node_usage *on_node);
/* The largest DefCpuPerGPU or DefMemPerGPU among the node's partitions. */
uint64_t node_gpu_default(const struct node_usage *on_node, partcap_resource resource);

#endif
