/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Nodes, sorted into shapes, and partitions. */
#ifndef PARTCAP_CLUSTER_H
#define PARTCAP_CLUSTER_H

#include "syntax/hostlist.h"
#include "syntax/tres.h"

struct shape {
	partcap_node first; /* its strings belong to that node */
	uint64_t gpus;
	bool binds_gpus;      /* to some of its sockets, on any node of the shape */
	uint64_t socket_gpus; /* with restricted cores: the fewest on a socket of any such node */
	size_t kind_count;
	struct node_gpus kinds[MAX_GPU_KINDS];
};

struct amounts {
	uint64_t of[PARTCAP_RESOURCES];
};

static inline struct amounts shape_has(const struct shape *shape)
{
	return (struct amounts){{shape->first.cpus, shape->first.memory, shape->gpus}};
}

struct node {
	char *name, *gres, *features;
	uint32_t shape;
	bool reuses_features; /* from the node before it, so that like lists compare as pointers */
	struct name_split split;
};

struct cluster_partition {
	partcap_partition conf; /* owns its strings */
	uint32_t *nodes;
	size_t node_count;
	bool reuses_nodes; /* from the partition before it */
};

struct partcap_cluster {
	partcap_settings settings;
	struct node *nodes;
	struct shape *shapes;
	struct cluster_partition *partitions;
	size_t node_count, shape_count, partition_count;
	uint32_t *by_name; /* node numbers plus one, by open addressing */
	size_t name_mask;
};

/* Why exact totals are not kept, or NULL. */
const char *wrapper_fault(partcap_wrapper wrapper);
/* The node's number, or -1. */
int64_t cluster_find_node(const partcap_cluster *cluster, struct slice name);
/* How many of a unit the shape has; of any type if `type` is empty. */
__attribute__((pure)) uint64_t shape_gpu_count(const struct shape *shape, enum gpu_unit unit,
					       struct slice type);
bool shape_same_gpus(const struct shape *a, const struct shape *b);
/* The nodes in `numbers`, or else those from `first` on, as a host list. The caller frees it. */
char *cluster_name_nodes(const partcap_cluster *cluster, const uint32_t *numbers, size_t first,
			 size_t count);

#endif
