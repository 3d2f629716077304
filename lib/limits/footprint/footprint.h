/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a demand holds on one node of a group. */
#ifndef PARTCAP_FOOTPRINT_H
#define PARTCAP_FOOTPRINT_H

#include "base/arith.h"
#include "footprint/demand.h"

/*
 * Slurm first gives a job threads, which is what it compares with MaxCPUsPerNode, and then
 * widens them to whole cores, which is what the job holds.
 */
struct load {
	const struct demand *demand;
	const struct group *group;
	uint64_t tasks_least;
	uint64_t threads_least, threads_most;
	uint64_t densest, sparsest; /* the threads that the job uses of each core */
	bool cores_per_task;	    /* each task is rounded to whole cores by itself */
	bool counted;		    /* it never holds more than MaxCPUsPerNode had left */
	bool taskless;		    /* it may get such a node with no task, and all its free CPUs */
	bool lands;
	partcap_footprint footprint;
};

void load_compute(const struct demand *demand, const struct group *group, struct load *load);

/* Moves `load`, which starts cleared, to the partition's next group. False after the last. */
bool load_next(const struct demand *demand, struct load *load);

/* The fewest CPUs that the job holds on a node where it has `threads`. */
static inline uint64_t load_cpus(const struct load *load, uint64_t threads)
{
	return times(div_up(threads, load->densest), load->group->shape->first.threads);
}

static inline uint64_t load_cpus_most(const struct load *load, uint64_t threads)
{
	uint64_t per_task = load->demand->cpus_per_task;
	uint64_t cores = load->cores_per_task ? times(div_up(threads, per_task),
						      div_up(per_task, load->sparsest))
					      : div_up(threads, load->sparsest);

	return times(cores, load->group->shape->first.threads);
}

/* The most that it holds there. */
uint64_t load_memory(const struct load *load, uint64_t threads);
uint64_t load_gpus(const struct load *load, uint64_t threads);
/* What the GPUs that the job is sure to have there allow it under per_gpu. */
uint64_t load_allowance(const struct load *load, partcap_resource resource, uint64_t threads);

static inline bool load_leaves_threads_idle(const struct load *load)
{
	return load->sparsest < load->group->shape->first.threads || load->cores_per_task;
}

#endif
