/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reads jobs, allocations and nodes out of slurmctld's records. */
#ifndef PARTCAP_SELECT_TRANSLATE_H
#define PARTCAP_SELECT_TRANSLATE_H

#include "compat.h"
#include "schedule/mask.h"

/* Whether the records are as large as this build expects, so that their fields can be read. */
bool job_is_readable(job_record_t *job);
bool node_is_readable(node_record_t *node);

bool job_takes_whole_nodes(const job_record_t *job);
/* Whether it keeps other jobs off its nodes: all of them, or those of other users or MCS labels. */
bool job_is_exclusive(const job_record_t *job);
/* Whether it is pending, and no hold, dependency, begin time or limit stops it. */
bool job_waits_for_nodes(job_record_t *job);
/* False for a job that Slurm suspends when it preempts it, since that job stays counted. */
bool preemption_ends(job_record_t *victim);
/* The least --ntasks-per-node with which the job's tasks need no more nodes. */
uint16_t job_task_slots_needed(const job_record_t *job);
/* Whether cons_tres wants room for more tasks on a node than the job needs there. */
bool job_has_spare_task_slots(const job_record_t *job);
bool job_wants_gpus(const job_record_t *job);
/* The same, but also right for an exclusive job that has started. */
bool job_asked_for_gpus(const job_record_t *job);
bool job_takes_all_memory(const job_record_t *job);
/* What exemptions go by. A job keeps one that it had when it was submitted. */
partcap_request translate_owner(const job_record_t *job);
/* On each of so many nodes. */
uint64_t translate_tasks(const job_record_t *job, uint32_t node_count);
/* The least that it holds of each of its nodes, and a guess at what it will hold. */
struct amounts translate_least(const job_record_t *job);
struct amounts translate_need(const job_record_t *job, uint32_t node_count, uint64_t threads);

/* Walks the nodes of a job's allocation, which it has been given or has just been offered. */
struct allocation {
	const job_record_t *job;
	bool started;
	node_record_t *node;
	struct node_alloc alloc;	      /* all but its standing */
	struct node_gpus gpus[MAX_GPU_KINDS]; /* the GPUs, shards and MPS that it has there */
	size_t gpu_count;
	/* The walk's own: */
	int next_index;
	uint32_t next_host, run, left_in_run;
	bitoff_t next_core;
};

struct allocation allocation_open(const job_record_t *job, bool started);
bool allocation_next(struct allocation *allocation);

/* GPUs, shards and MPS. */
bool gres_is_gpu(const gres_state_t *gres);
bool gres_is_part_of_gpu(const gres_state_t *gres);
enum gpu_unit gres_unit(const gres_state_t *gres);
uint64_t translate_devices(bitstr_t *devices);
/* `count` cores of `bits` from `first` on. */
struct cores translate_cores(bitstr_t *bits, bitoff_t first, uint32_t count);
void translate_node(const node_record_t *record, struct ledger_node *node);

#define MAX_WANTS (2 * MAX_GPU_KINDS + MAX_SOCKETS)

/* Which of the node's devices the job can use. Returns how many of `wants` it has filled. */
size_t translate_wants(const job_record_t *job, const node_record_t *node, struct gpu_want *wants);

#endif
