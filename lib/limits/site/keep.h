/* SPDX-License-Identifier: GPL-2.0-or-later */
/* "gpu_nodes" on a cluster: what each node keeps for its GPUs, and so the share of its CPU jobs. */
#ifndef PARTCAP_KEEP_H
#define PARTCAP_KEEP_H

#include "site/site.h"

/* CPUs and memory, by partcap_resource; 0 where the policy keeps none. */
struct keep {
	/*
	 * The nodes that it is for. `share` is the CPU jobs' share, PARTCAP_UNCAPPED where nothing
	 * is kept, and `capped` says which resources it limits. It has no GPU.
	 */
	const struct node_group *group;
	uint64_t total[PARTCAP_GPUS]; /* for all GPUs of a node; it can be more than the node has */
	double per_gpu[PARTCAP_GPUS]; /* the mean over them; a MIG slice is a GPU here */
	/* For one GPU of each of group->shape->kinds; 0 for shards and MPS. */
	double of_kind[MAX_GPU_KINDS][PARTCAP_GPUS];
};

/* `rules` are those of "gpu_nodes". */
struct keep keep_of_group(const struct node_group *group, const struct partition_policy *rules);

/* By the node's number. NULL for a node without GPUs, and where "gpu_nodes" is absent or off. */
const struct keep *site_keep(const partcap_site *site, size_t node);

#endif
