/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What to hide of a node, so that for one call of cons_tres it looks as small as a share.
 *
 * cons_tres also simulates the end of jobs, to find a start time or victims to preempt. A mask must
 * stay true through that: the end of a job of the same side makes room, and the end of any other
 * job makes room only as far as it held more than the share leaves.
 */
#ifndef PARTCAP_MASK_H
#define PARTCAP_MASK_H

#include "schedule/ledger.h"

enum core_choice {
	CORES_BESIDE_GPUS, /* evenly by socket, and none that is kept for a socket's GPUs */
	CORES_PACKED,	   /* whole sockets first */
	CORES_ALL,	   /* hide none */
};

/* Some of a job's GPUs on one node: any `count` of `devices`, which has a bit for each. */
struct gpu_want {
	uint64_t devices, count;
};

struct mask {
	const struct ledger_node *node;
	const struct node_side *side;
	size_t alloc_count; /* the node's, or 0 for the node without its jobs */
};

/* The node's allocs must have their `release`. This sorts them by it. */
struct mask mask_open(struct ledger_node *node, const struct node_side *side, bool empty);

/* The cores to show, of which none is in `excluded`. False if there is nothing to hide. */
bool mask_cores(const struct mask *mask, enum core_choice choice, bool wants_gpus,
		const struct cores *excluded, struct cores *visible);
/* The devices to show. Where the wants cannot all be met, the earlier ones come first. */
uint64_t mask_gpus(const struct mask *mask, const struct gpu_want *wants, size_t want_count);

/* How much of the node's memory, or of its GPUs where they have no devices, to hide. */
uint64_t mask_amount(const struct mask *mask, partcap_resource resource);

typedef void mask_frees_fn(const struct node_alloc *alloc, uint64_t memory, void *context);

/* Calls `set` for each job whose end must seem to free less memory than it holds. */
void mask_freed_memory(const struct mask *mask, mask_frees_fn *set, void *context);

#endif
