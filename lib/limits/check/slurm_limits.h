/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Slurm's own limits on one job, past which it would wait for ever. */
#ifndef PARTCAP_SLURM_LIMITS_H
#define PARTCAP_SLURM_LIMITS_H

#include "footprint/partition_footprint.h"

/* The least that a job holds once it has started on idle nodes. */
struct job_size {
	uint64_t nodes;
	uint64_t total[PARTCAP_RESOURCES];
};

enum limit_scope {
	LIMIT_PER_JOB,
	LIMIT_PER_NODE,
	LIMIT_NODES,
	LIMIT_BILLING,
	LIMIT_NODES_WITH_GPUS, /* each further node would bring GPUs that were not asked for */
};

struct exceeded_limit {
	const char *source; /* NULL if none is exceeded */
	partcap_resource resource;
	enum limit_scope scope;
	uint64_t held, allowed;
};

struct job_size job_size_of(const struct resolved_request *resolved,
			    const struct partition_footprint *overall);

/* A limit that the job exceeds at `size`, and did not at `before`. */
struct exceeded_limit limit_newly_exceeded(const struct resolved_request *resolved,
					   const struct job_size *size,
					   const struct job_size *before);
/* UNBOUNDED if nothing limits the job's nodes. */
uint64_t limits_most_nodes(const struct resolved_request *resolved);
/* Whether the partition is sure to have room for a new job, and no limit holds it back. */
bool limits_let_start(const partcap_request *request, const struct partition *partition);
/* Whether the partition turns the job away whatever its size, as for its time limit. */
bool limits_bar_partition(const partcap_request *request, const struct partition *partition);

#endif
