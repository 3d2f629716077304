/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What jobs hold of each node, partition by partition, and what that leaves for its GPUs. */
#ifndef PARTCAP_USAGE_H
#define PARTCAP_USAGE_H

#include "common/json_util.h"
#include "site/site.h"

/* One partition on one node. */
struct partition_usage {
	const struct partition *partition;
	const struct node_group *group;
	uint32_t node;
	uint64_t used[PARTCAP_RESOURCES];
	uint64_t tokens[PARTCAP_RESOURCES]; /* what its jobs are charged, where it has tokens */
};

struct node_usage {
	struct partition_usage *partitions;
	size_t partition_count;
	uint64_t has[PARTCAP_RESOURCES], used[PARTCAP_RESOURCES];
	uint64_t gpu_needs[PARTCAP_RESOURCES]; /* what a free GPU must find to be of use */
};

struct cluster_usage {
	const partcap_site *site;
	struct node_usage *nodes;
	struct partition_usage *partitions;
	size_t node_count, partition_count;
};

bool usage_open(struct cluster_usage *usage, const partcap_site *site);
void usage_close(struct cluster_usage *usage);

/* NULL where the node is not in that partition. */
struct partition_usage *usage_find(const struct cluster_usage *usage, uint32_t node,
				   const struct partition *partition);
/* `partition` may be NULL, or not have the node: the amounts then count for the node alone. */
void usage_add(struct cluster_usage *usage, uint32_t node, const struct partition *partition,
	       const uint64_t *amounts);
void usage_remove(struct cluster_usage *usage, uint32_t node, const struct partition *partition,
		  const uint64_t *amounts);
/* The nodes of a group, as a host list. */
json_t *usage_group_nodes(const struct cluster_usage *usage, const struct node_group *group);

static inline bool usage_is_capped(const struct partition_usage *held, partcap_resource resource)
{
	return partition_mode(held->partition) != PARTCAP_MODE_OFF && held->group->capped[resource];
}

static inline bool usage_is_over(const struct partition_usage *held, partcap_resource resource)
{
	return usage_is_capped(held, resource) &&
	       held->used[resource] > held->group->share[resource];
}

/* Free GPUs for which too few CPUs or too little memory are left. */
uint64_t node_stranded_gpus(const struct node_usage *on_node);
/* The largest DefCpuPerGPU or DefMemPerGPU among the node's partitions. */
uint64_t node_gpu_default(const struct node_usage *on_node, partcap_resource resource);

#endif
