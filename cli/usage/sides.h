/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which of a node's partitions are for CPU jobs and which for GPU jobs. */
#ifndef PARTCAP_SIDES_H
#define PARTCAP_SIDES_H

#include "usage/usage.h"

bool partition_named_for_cpus(const struct partition *partition);
/* By "gpu", or by one of its nodes' GPU types. */
bool partition_named_for_gpus(const struct partition *partition);

/* Sets `leads_share`, `for_gpu_jobs` and `preemptible` for the node's partitions. */
void sides_find(struct node_usage *on_node);

/*
 * The part of the node that a job is meant to use, in any mode and under any totals.
 * `standing.side` has it only where the wrapper plans the job. `held` may be NULL.
 */
int side_on_node(const struct node_usage *on_node, const struct partition_usage *held,
		 struct standing standing);
/* "jobs of partition cpu", "jobs without a GPU" or "GPU jobs". */
struct word word_side(const partcap_site *site, int side);

/* Whether `partition` has a share, or GPU jobs, on some node of the borrower. */
bool partition_lends_to(const struct cluster_usage *usage, const struct partition *partition,
			const struct partition *borrower);

/* Whether gpu_nodes gives CPU jobs a share of the node, and some partition leads them there. */
bool node_has_cpu_jobs_share(const struct node_usage *on_node);
/* Whether a share of either kind keeps a part of the node for its GPUs. */
bool node_is_split(const struct node_usage *on_node);

/* True once for each share that keeps a part of the node for GPU jobs. */
static inline bool usage_is_cpu_side(const struct partition_usage *held)
{
	return usage_stands_for_share(held) && usage_is_split(held) && !held->for_gpu_jobs;
}

static inline bool usage_same_side(const struct partition_usage *a, const struct partition_usage *b)
{
	return a->partition->share_owner == b->partition->share_owner ||
	       (a->for_gpu_jobs && b->for_gpu_jobs);
}

#endif
