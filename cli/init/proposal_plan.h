/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The plan that gives shares to partitions, and what its parts have in common. */
#ifndef PARTCAP_PROPOSAL_PLAN_H
#define PARTCAP_PROPOSAL_PLAN_H

#include "init/proposal.h"

enum role {
	APART, /* no GPU on its nodes, or closed */
	FOR_GPU_JOBS,
	FOR_CPU_JOBS,
	BORROWS,
	UNCLEAR,
};

struct proposal_plan {
	const struct cluster_usage *usage; /* under no rules */
	const struct wishes *wishes;
	bool may_use_exact;
	struct planned {
		enum role role;
		/* Of the CPU partitions that overlap on nodes with GPUs, the one that stands for
		 * all. */
		const struct partition *owner;
		enum totals totals;
	} * partitions;
};

static inline struct planned *planned_for(const struct proposal_plan *plan,
					  const struct partition *partition)
{
	return &plan->partitions[partition - plan->usage->site->partitions];
}

/* `usage` is under no rules. */
json_t *plan_by_partition(const struct cluster_usage *usage, const struct grounds *grounds,
			  partcap_error *error);

/* Sets each partition's role, owner and totals. */
bool plan_roles(const struct proposal_plan *plan, partcap_error *error);
/* How many of the node's partitions have that role. */
uint64_t plan_count_role(const struct proposal_plan *plan, const struct node_usage *on_node,
			 enum role role);
/* Whether some node with GPUs has a partition for CPU jobs, and none for GPU jobs. */
bool plan_lacks_gpu_partition(const struct proposal_plan *plan);
/* The sum of the MaxCPUsPerNode of the node's CPU partitions, if they already divide it so; or 0.
 */
uint64_t plan_sum_of_caps(const struct proposal_plan *plan, const struct node_usage *on_node);
/* The rules of a partition for CPU jobs that has a share of its own. Adds the reasons to `why`. */
json_t *plan_share(const struct proposal_plan *plan, const struct partition *partition, json_t *why,
		   partcap_error *error);

#endif
