/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a request holds on one node of a group. */
#ifndef PARTCAP_NODE_FOOTPRINT_H
#define PARTCAP_NODE_FOOTPRINT_H

#include "base/arith.h"
#include "footprint/resolved_request.h"

/*
 * _allocate_sc() gives a job threads, which is what it compares with MaxCPUsPerNode.
 * _cyclic_sync_core_bitmap() then widens them to whole cores, which is what the job holds.
 */
struct node_footprint {
	const struct resolved_request *resolved;
	const struct node_group *group;
	uint64_t tasks_least;
	uint64_t threads_least, threads_most;
	uint64_t densest, sparsest; /* the threads that the job uses of each core */
	bool cores_per_task;	    /* each task is rounded to whole cores by itself */
	bool counted;		    /* it never holds more than MaxCPUsPerNode had left */
	bool taskless;		    /* it may get such a node with no task, and all its free CPUs */
	bool lands;
	partcap_footprint range;
};

void footprint_compute(const struct resolved_request *resolved, const struct node_group *group,
		       struct node_footprint *footprint);

/* Moves `footprint`, which starts cleared, to the partition's next group. False after the last. */
bool footprint_next(const struct resolved_request *resolved, struct node_footprint *footprint);

/* The fewest CPUs that the job holds on a node where it has `threads`. */
static inline uint64_t footprint_cpus(const struct node_footprint *footprint, uint64_t threads)
{
	return times(div_up(threads, footprint->densest), footprint->group->shape->first.threads);
}

static inline uint64_t footprint_cpus_most(const struct node_footprint *footprint, uint64_t threads)
{
	uint64_t per_task = footprint->resolved->cpus_per_task;
	uint64_t cores = footprint->cores_per_task ? times(div_up(threads, per_task),
							   div_up(per_task, footprint->sparsest))
						   : div_up(threads, footprint->sparsest);

	return times(cores, footprint->group->shape->first.threads);
}

/* The least memory that it holds there with that many GPUs. */
uint64_t footprint_memory_least(const struct node_footprint *footprint, uint64_t threads,
				uint64_t gpus);
/* The GPUs that `count` of a unit occupy. Shards and MPS sit on as few as they can. */
uint64_t shape_devices(const struct shape *shape, const struct gpu_ask *ask, uint64_t count);

/* The most that it holds there. */
uint64_t footprint_memory(const struct node_footprint *footprint, uint64_t threads);
uint64_t footprint_gpus(const struct node_footprint *footprint, uint64_t threads);
/* The same, less those that Slurm may add to a job on restricted cores. */
uint64_t footprint_gpus_asked(const struct node_footprint *footprint, uint64_t threads);
/* What the GPUs that the job is sure to have there allow it under per_gpu. */
uint64_t footprint_allowance(const struct node_footprint *footprint, partcap_resource resource,
			     uint64_t threads);

static inline bool footprint_leaves_threads_idle(const struct node_footprint *footprint)
{
	return footprint->sparsest < footprint->group->shape->first.threads ||
	       footprint->cores_per_task;
}

#endif
