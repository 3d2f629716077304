/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Whether any number of jobs like a request can run without exceeding a share. */
#ifndef PARTCAP_RULES_H
#define PARTCAP_RULES_H

#include "footprint/partition_footprint.h"

/* In the order in which they are looked for. */
enum fault_kind {
	FAULT_NONE,
	FAULT_UNREADABLE,	 /* a TRES string that cannot be accounted for */
	FAULT_NO_GPU,		 /* require_gpu */
	FAULT_NEVER_FITS,	 /* exact totals: no placement is within the share */
	FAULT_NO_MEMORY,	 /* exact totals: it names no memory, and Slurm has no default */
	FAULT_KEEPS_OTHERS_OFF,	 /* --exclusive=user, =mcs or =topo on a node that is split */
	FAULT_SHARES_CPUS,	 /* --oversubscribe where the partition allows it */
	FAULT_NODE_WITHOUT_TASK, /* a node on which Slurm may put no task */
	FAULT_TOO_FEW_CPUS,	 /* too few CPUs for its memory or GPUs */
	FAULT_UNCOUNTED_CPUS,	 /* CPUs that MaxCPUsPerNode does not see */
	FAULT_OVER_SHARE,	 /* more than a share, all by itself */
	FAULT_OVER_ALLOWANCE,	 /* more than its GPUs allow */
	FAULT_TOO_FEW_TOKENS,	 /* a queued job with fewer tokens than it can hold */
	FAULT_NEEDS_DEFAULT,	 /* it names no CPUs or memory, and per_gpu has a default */
};

struct fault {
	enum fault_kind kind;
	partcap_resource resource;
	const struct node_group *group;
	uint64_t cpus_per_task; /* FAULT_TOO_FEW_CPUS: no fewer are enough */
	uint64_t held, allowed; /* FAULT_OVER_ALLOWANCE, FAULT_NEVER_FITS */
	uint64_t nodes;	   /* FAULT_NEVER_FITS: over which those two are sums; 0 for one node */
	bool counts_tasks; /* and they count tasks, which `resource` limits */
	struct slice item; /* FAULT_UNREADABLE */
	bool lands;	   /* on some shape; otherwise all shapes were judged */
	bool of_gpu_nodes; /* the share is that of all CPU jobs, and `group` one of for_cpu_jobs */
};

static inline bool partition_is_for_cpu_jobs(const struct partition *partition)
{
	return partition->rules && partition->rules->is_gpu_nodes;
}

/* Beside "gpu_nodes", per_gpu judges GPU jobs only. */
static inline bool partition_leaves_cpu_jobs_to_gpu_nodes(const struct partition *partition)
{
	return partition->for_cpu_jobs &&
	       partition_mode(partition->for_cpu_jobs) != PARTCAP_MODE_OFF;
}

/*
 * Whether the job would keep the other side's jobs off a node of the group, however small it is.
 * Without the wrapper, a partition's own setting refuses no job: its owner could change nothing.
 */
static inline bool keeps_other_side_off(const struct resolved_request *resolved,
					const struct node_group *group)
{
	bool by_partition = resolved->partition->totals == TOTALS_EXACT &&
			    partition_exclusive_setting(resolved->partition);

	return (by_partition || resolved->request->flags & KEEPS_OTHERS_OFF) &&
	       (group->capped[PARTCAP_CPUS] || group->capped[PARTCAP_GPUS]);
}

/* The fewest CPUs that a job must hold on a node to hold `amount` there. */
uint64_t cpus_needed_for(const struct node_group *group, partcap_resource resource,
			 uint64_t amount);
/* The most memory a CPU that every shape allows; UINT64_MAX if CPUs do not stand for memory. */
uint64_t covered_memory_per_cpu(const struct partition *partition);
/* The same, and no more than Slurm gives a CPU before it adds others. */
uint64_t unraised_memory_per_cpu(const struct partition *partition);
/* The share's memory over its CPUs, under any method. */
uint64_t fair_memory_per_cpu(const struct partition *partition);

/*
 * The --cpus-per-task that gives a job `each` CPUs a GPU; 1 where its tasks take them already. 0
 * for a job with one task a node and no option for cores, for which --cpus-per-gpu does that.
 */
uint64_t gpu_default_for_task(const struct resolved_request *resolved, uint64_t each);
/* The per_gpu default that a request is due on a group, or 0. */
uint64_t gpu_default_due(const struct resolved_request *resolved, const struct node_group *group,
			 partcap_resource resource);

/* If not, `fault` says why. */
bool footprint_is_safe(const struct node_footprint *footprint, struct fault *fault);
#endif
