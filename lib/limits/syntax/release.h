/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The Slurm releases at which behaviour that matters to a verdict changes. "At the latest" and "at
 * the earliest" mark a bound that errs on the safe side.
 */
#ifndef PARTCAP_RELEASE_H
#define PARTCAP_RELEASE_H

#include <stdint.h>

enum {
	/* gres.conf can keep a GRES from jobs that take a whole node. */
	RELEASE_EXPLICIT_GRES = 2302,
	RELEASE_HRES = 2505,
	/* An update replaces a job's GRES; before, what it leaves out stays in force unseen. */
	RELEASE_REPLACES_GRES = 2302,
	/* A list of more nodes than a job needs is a choice; before, the job gets them all. */
	RELEASE_NODELIST_CHOOSES = 2302,
	/* From here until RELEASE_KEEPS_TASKS any update counts tasks anew, from the nodes. */
	RELEASE_RECOUNTS_TASKS = 2302,
	RELEASE_KEEPS_TASKS = 2505,
	/* TRES strings say gres/gpu; before, gres:gpu. */
	RELEASE_GRES_SLASH = 2311,
	/* Beside --cpus-per-gpu, a node gets CPUs for all of --ntasks-per-node. */
	RELEASE_GPU_CPUS_FILL_TASKS = 2311,
	/* --ntasks-per-node limits the CPUs that are set aside on the first of several nodes. */
	RELEASE_LIMITS_FIRST_NODE = 2311,
	/* With --gpus, or any GRES under LLN, each node in turn takes all the tasks that it may. */
	RELEASE_FILLS_NODES_FOR_GPUS = 2311,
	/* One job's shards on a node can sit on several GPUs. */
	RELEASE_SPLITS_SHARDS = 2311,
	/* A step inherits -c from its allocation, and with no -n starts as many tasks as fit. */
	RELEASE_STEPS_INHERIT_CPUS = 2311,
	/* Only here, from .2 on: the CPUs that --mem-per-cpu brings do not go into a given -c. */
	RELEASE_RAISES_BESIDE_TASKS = 2405,
	/* --gpus can spread a job over more nodes than it has tasks. */
	RELEASE_GPUS_OUTNUMBER_TASKS = 2405,
	/* Before this, --gpus-per-socket can get no GPU on one of several nodes, or on a busy
	 * socket. */
	RELEASE_FILLS_SOCKETS = 2405,
	/* Under CR_ONE_TASK_PER_CORE and --cpus-per-gpu, each of --ntasks-per-node gets a core. */
	RELEASE_CORES_FOR_GPU_TASKS = 2405,
	/* Before this, LLN can find no nodes for a job with both --gpus and GPUs for each node. */
	RELEASE_TAKES_BOTH_GPU_COUNTS = 2405,
	/* The CPUs that come with GPUs are a floor on each node, even under --overcommit. */
	RELEASE_GPU_CPUS_ARE_FLOOR = 2411,
	/* From RELEASE_GRES_SLASH until here srun dies in a batch job whose SLURM_TRES_PER_TASK is
	 * stale. */
	RELEASE_MENDS_STEP_TRES = 2411,
	/* The CPUs that MaxMemPerCPU adds for --mem go into cpus_per_task; before, into
	 * pn_min_cpus. */
	RELEASE_RAISES_TASKS = 2411,
	/* A missing min_cpus is derived from the tasks. */
	RELEASE_DERIVES_MIN_CPUS = 2411,
	/* From here at the latest, --ntasks-per-node without --nodes gives a task count. */
	RELEASE_TASKS_WITHOUT_NODES = 2411,
	/* Nodes are dealt the job's own count of tasks; before, as many as its CPUs make. */
	RELEASE_DEALS_GIVEN_TASKS = 2411,
	/* Tasks for which no node has room fail the placement; before, they are dealt all the same.
	 */
	RELEASE_DEALS_WITHIN_ROOM = 2411,
	/* A job with GPUs finds a node for several tasks that each end within a core. */
	RELEASE_GPU_TASKS_SPLIT_CORES = 2411,
	/* MaxCPUsPerSocket limits one job's cores; before, it only closes a socket that is at it.
	 */
	RELEASE_LIMITS_SOCKET_CORES = 2411,
	/* Only here: cores that a job may not use count towards MaxCPUsPerNode on an idle node. */
	RELEASE_CAP_COUNTS_KEPT_CORES = 2411,
	/* --cpus-per-gpu gives a task its CPUs also where --gpus-per-task names a type. */
	RELEASE_TYPED_GPUS_SIZE_TASKS = 2411,
	/* From here at the latest, --gpus with several types gets all of each. */
	RELEASE_FILLS_EACH_KIND = 2411,
	/* salloc and srun take cpus_per_task from the allocation, but not threads_per_core. */
	RELEASE_CLIENT_ADOPTS_CPUS = 2505,
	/* From here at the earliest, --gpus-per-task gives each node all of --ntasks-per-node. */
	RELEASE_FILLS_NODES_WITH_GPU_TASKS = 2505,
	/* A job with GRES is offered no more cores of a node than all of its tasks would fill. */
	RELEASE_OFFERS_FOR_TASKS = 2511,
	RELEASE_COUNTS_RESTRICTED_CORES = 2511,
	/* Before this, an overcommitted job with more nodes than --gpus can get all GPUs of one. */
	RELEASE_LIMITS_SPARE_GPUS = 2605,
	/* No bound above is later, so a newer Slurm is taken to behave as this one does. */
	RELEASE_NEWEST_KNOWN = 2605,
};

static inline const char *gres_prefix(uint32_t release)
{
	return release < RELEASE_GRES_SLASH ? "gres:" : "gres/";
}

#endif
