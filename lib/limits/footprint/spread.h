/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Over how many nodes Slurm can spread a job, and how it deals the tasks to them. */
#ifndef PARTCAP_SPREAD_H
#define PARTCAP_SPREAD_H

#include "footprint/resolved_request.h"
#include "base/arith.h"

/* Completes a request with its bounds on nodes and tasks. `named` counts its --nodelist. */
void spread_bound(struct resolved_request *resolved, uint64_t named);

/* The sum of the counts in its --constraint or --prefer, as in a*2&b*1. */
uint64_t spread_counted_nodes(const partcap_request *request);

/* Under --contiguous _job_create() adds to a --nodelist the nodes between its `named` ones. */
static inline bool spread_fills_gaps(const partcap_request *request, uint64_t named)
{
	return request->flags & PARTCAP_CONTIGUOUS && named > 1;
}

/*
 * Whether Slurm can choose a node and then deal it no task. The job then holds every CPU that was
 * free there, whatever MaxCPUsPerNode says: dist_tasks() frees no core of a node without tasks.
 */
bool spread_may_skip_node(const struct resolved_request *resolved, const struct node_group *group);

/* Whether it can get a node only for its GPUs, and hold there all the CPUs that it is offered. */
static inline bool spread_exceeds_tasks(const struct resolved_request *resolved)
{
	return resolved->tasks && resolved->max_nodes > resolved->tasks;
}

/* Whether it can get a node only for its CPUs, and hold there all the GPUs that are free. */
bool spread_exceeds_gpus(const struct resolved_request *resolved, const struct gpu_ask *ask);

/* Whether its GRES make Slurm offer it fewer CPUs of such a node, when idle, than its tasks need.
 */
bool spread_offers_too_few(const struct resolved_request *resolved, const struct node_group *group);

/* The largest plane that leaves a task for each of `nodes`; 0 if any does. */
static inline uint32_t spread_widest_plane(uint64_t tasks, uint64_t nodes)
{
	return nodes > 1 ? clamp_u32(max_of(div_down(minus(tasks, 1), nodes - 1), 1)) : 0;
}

#endif
