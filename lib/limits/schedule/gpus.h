/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which of a node's GPUs are free, ready and stranded. */
#ifndef PARTCAP_SCHEDULE_GPUS_H
#define PARTCAP_SCHEDULE_GPUS_H

#include "schedule/ledger.h"

/* Counts of GPUs are fractions. Two that differ by less than this are equal. */
#define GPUS_EPSILON 1e-4

struct gpu_count {
	double free;	 /* no job that asked for them has them */
	double ready;	 /* of those, as many as have their keep free beside them */
	double stranded; /* the others */
};

/*
 * Notes in `alloc` that its job has `count` GPUs, shards or MPS of `node`. An empty `type` is any.
 * It leaves `amounts` alone. False if the node has none of those.
 */
bool alloc_add_gpus(struct node_alloc *alloc, const struct ledger_node *node, enum gpu_unit unit,
		    struct slice type, uint64_t count);

/* What borrowers hold counts as free. `with` is one more job, which counts in any case; or NULL. */
struct gpu_count gpus_count(const struct ledger_node *node, const struct node_alloc *with);
/* The part of that which is of node->shape->kinds[kind]; nothing for shards and MPS. */
struct gpu_count gpus_count_kind(const struct ledger_node *node, const struct node_alloc *with,
				 size_t kind);
/* Whether the node has that much unallocated, or with `by_preempting` once borrowers have ended. */
bool node_has_room(const struct ledger_node *node, const struct node_alloc *alloc,
		   bool by_preempting);

#endif
