/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * One moment of a history: which waiting GPU jobs could have had free GPUs, but for the CPUs or
 * memory that other jobs held. Each waiting job and each free GPU counts at most once.
 */
#ifndef PARTCAP_OBSTACLE_H
#define PARTCAP_OBSTACLE_H

#include "history/history.h"

/* Whose CPUs and memory a waiting job lacks. They are tried in this order. */
enum obstacle {
	OBSTACLE_NONE, /* it has room, so it waits for something else */
	OBSTACLE_CPU_JOBS,
	OBSTACLE_GPU_JOBS, /* it would not start even if no CPU job ran */
	OBSTACLES,
};

/* What running jobs hold of one node. */
struct node_load {
	const struct shape *shape;
	uint32_t number;
	bool ran_no_job; /* in the whole history, so it was probably down or not yet there */
	double held[OBSTACLES][PARTCAP_GPUS];
	double preemptible[PARTCAP_GPUS]; /* of what CPU jobs hold */
	double gpus, gpus_of_kind[MAX_GPU_KINDS];
	double room[PARTCAP_GPUS]; /* for obstacles_find() */
};

/* Adds a running job to one of its nodes, or with a `sign` of -1 takes it away. */
void node_load_add(struct node_load *node, const struct history_job *job, double sign);

/* Waiting jobs that ask for the same. */
struct like_jobs {
	const struct history_job *job;
	uint64_t waiting;
	/* For obstacles_find(): */
	uint64_t unplaced;
	bool has_room;
};

struct idle_gpus {
	double by[OBSTACLES];
	double surely_by[OBSTACLES]; /* without the jobs that had room on any node */
};

/* `nodes` are copies, which this fills up. Memory is left out unless Slurm `counts_memory`. */
struct idle_gpus obstacles_find(struct node_load *nodes, size_t node_count,
				struct like_jobs *const *queue, size_t queue_count,
				bool counts_memory);

#endif
