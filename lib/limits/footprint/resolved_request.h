/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A request as slurmctld completes it for one partition, after the submit hook. Comments in this
 * folder name the function of Slurm that causes each behaviour, as 24.11 calls it unless they name
 * another release. "Only observed" marks one that a real slurmctld shows, with no cause known.
 */
#ifndef PARTCAP_RESOLVED_REQUEST_H
#define PARTCAP_RESOLVED_REQUEST_H

#include "base/arith.h"
#include "site/site.h"
#include "syntax/release.h"

#define UNBOUNDED UINT32_MAX
/* With these, Slurm starts no job of another user, MCS label or topology block on the job's nodes.
 */
#define KEEPS_OTHERS_OFF (PARTCAP_EXCLUSIVE_USER | PARTCAP_EXCLUSIVE_MCS | PARTCAP_EXCLUSIVE_TOPO)

/* For flags with one of those. */
static inline const char *exclusive_option(uint32_t flags)
{
	if (flags & PARTCAP_EXCLUSIVE_USER)
		return "--exclusive=user";
	return flags & PARTCAP_EXCLUSIVE_MCS ? "--exclusive=mcs" : "--exclusive=topo";
}

/* How _valid_pn_min_mem() adds CPUs to a job whose memory exceeds MaxMemPerCPU. */
enum raise {
	RAISE_NONE,
	RAISE_PER_NODE, /* into pn_min_cpus, which MaxCPUsPerNode does not see */
	RAISE_PER_TASK,
};

/* A job record has been through Slurm's derivations, and updates may have undone them. */
enum origin {
	SUBMITTED,
	RECORDED,
};

struct resolved_request {
	const partcap_request *request;
	const struct partition *partition;
	enum origin origin;
	uint64_t min_nodes, max_nodes;
	uint64_t imposed_nodes; /* the most that its choice of nodes brings, whatever its tasks */
	uint64_t forced_nodes; /* under a plane: the most that it gets without needing their CPUs */
	uint64_t tasks, tasks_per_node;	  /* 0 where not given */
	uint64_t tasks_least, tasks_most; /* on one node */
	uint64_t tasks_per_core;
	uint64_t cpus_per_task, cpus_per_node, min_cpus;
	uint64_t cpus_checked;	/* what must be left of MaxCPUsPerNode for a node to be used */
	uint64_t cpus_inflated; /* what --overcommit can turn `min_cpus` into, or 0 */
	uint64_t cpus_per_gpu;
	partcap_memory memory;
	uint64_t memory_per_gpu; /* replaces `memory` */
	uint64_t raise_cpus;	 /* the CPUs that MaxMemPerCPU wants for `memory` */
	bool raised;
	bool depends_on_raise; /* else each `enum raise` gives the same result */
	bool uneven;	       /* Slurm does not keep to `tasks_per_node` */
	bool overcommit;       /* tasks share the CPUs of one; see deals_every_task() */
	bool may_overcommit, whole_node;
	bool only_named; /* --nodelist names all of its nodes */
	bool one_node_by_request;
	struct gpu_request gpus;
};

/* False where the TRES strings cannot be accounted for; `*bad` is then the item. */
bool request_resolve(const partcap_request *request, const struct partition *partition,
		     enum origin origin, enum raise raise, struct resolved_request *resolved,
		     struct slice *bad);
enum raise raise_of_release(const struct partition *partition);

/* The GPUs that each node of the job is sure to have, and those that the job needs in all. */
uint64_t resolved_gpus_each(const struct resolved_request *resolved, const struct gpu_ask *ask);
uint64_t resolved_gpus_total(const struct resolved_request *resolved, const struct gpu_ask *ask);
/* The CPUs that --cpus-per-gpu is sure to bring to each node. */
uint64_t resolved_gpu_cpus(const struct resolved_request *resolved);
/* With GPUs, the CPUs of the fewest tasks that eval_nodes_select_cores() wants on a node. */
uint64_t resolved_floor_for_tasks(const struct resolved_request *resolved);

/* The job has --overcommit for certain, whether or not its tasks share CPUs. */
static inline bool resolved_asks_overcommit(const struct resolved_request *resolved)
{
	return resolved->request->flags & PARTCAP_OVERCOMMIT;
}

static inline bool resolved_has_tres_per_task(const struct resolved_request *resolved)
{
	return slice_of(resolved->request->tres_per_task).length;
}

/* As --overcommit or an update can leave it. */
static inline bool resolved_is_short_of_cpus(const struct resolved_request *resolved)
{
	return resolved->min_cpus < times(resolved->tasks, resolved->cpus_per_task);
}

/* eval_nodes_cpus_to_use() then never sets aside less of a node than the CPUs of its GPUs. */
static inline bool resolved_has_gpu_floor(const struct resolved_request *resolved)
{
	return resolved->cpus_per_gpu &&
	       resolved->partition->settings->release >= RELEASE_GPU_CPUS_ARE_FLOOR;
}

static inline bool resolved_has_gres(const struct resolved_request *resolved)
{
	return resolved->gpus.count || resolved->partition->totals == TOTALS_GRES;
}

/*
 * gres_filter_sock_core() offers such a job only the cores that its tasks would fill, whatever
 * --ntasks-per-core says.
 */
static inline bool resolved_fills_cores(const struct resolved_request *resolved, uint64_t core)
{
	return resolved->tasks_per_core > 1 && resolved_has_gres(resolved) &&
	       (resolved->tasks_per_node ||
		(resolved->tasks &&
		 resolved->partition->settings->release >= RELEASE_OFFERS_FOR_TASKS)) &&
	       resolved->tasks_per_core * resolved->cpus_per_task < core;
}

static inline bool resolved_wants_all_memory(const struct resolved_request *resolved)
{
	return !resolved->memory_per_gpu && !resolved->memory.mb;
}

#endif
