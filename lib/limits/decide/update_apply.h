/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What Slurm does to a job's record when it is updated. */
#ifndef PARTCAP_UPDATE_APPLY_H
#define PARTCAP_UPDATE_APPLY_H

#include "footprint/resolved_request.h"

/* Slurm applies an update in this order, and keeps what it has applied when a field fails. */
enum stage {
	STAGE_NODE_LISTS,
	STAGE_PARTITION, /* with the account, the QOS and the reservation */
	STAGE_TOTAL_CPUS,
	STAGE_CPUS_PER_NODE,
	STAGE_CPUS_PER_TASK,
	STAGE_NODES,
	STAGE_TASKS,
	STAGE_MEMORY,
	STAGE_THREADS,
	STAGE_SHARING,
	STAGE_CONSTRAINT,
	STAGE_GPUS,
	STAGE_TASK_LIMITS, /* for operators only */
	STAGE_LICENSES,
	STAGES,
};

/* Returns whether the update has anything for this stage. */
bool change_apply(partcap_request *job, const partcap_request *change, enum stage stage);
#define CHANGE_OUTCOMES 4

/* `change` with each set of fields that Slurm may then set by itself; the likeliest comes first. */
void change_outcomes(const partcap_request *job, const partcap_request *change,
		     const struct partition *partition, partcap_request outcomes[CHANGE_OUTCOMES]);
/* Why the job's record would no longer tell which GPUs it gets, or NULL. */
const char *change_hides_gpus(const partcap_request *job, const partcap_request *change,
			      uint32_t release);
/* Whether its node list gives the job more nodes than it needs. */
bool change_adds_nodes(const partcap_request *job, const partcap_request *change, uint32_t release);
bool change_may_stop_midway(const partcap_request *job, const partcap_request *change);

/* The tasks for each node from which Slurm counts a job's tasks anew, or 0. */
static inline uint64_t change_recounts_to(const partcap_request *job)
{
	return job->tasks_per_node ? job->tasks_per_node : job->tasks_per_gpu;
}

static inline bool change_chooses_nodes(const partcap_request *change)
{
	return change->nodes || change->exclude || change->constraint || change->prefer;
}

#endif
