/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Steering: of the nodes on which a job can start, the one where it strands the fewest GPUs. */
#ifndef PARTCAP_SCHEDULE_STEER_H
#define PARTCAP_SCHEDULE_STEER_H

#include "schedule/gpus.h"

/* In thousandths of a GPU. Lower is better, and the first field decides first. */
struct steer_score {
	int64_t stranded; /* how many more GPUs are stranded with the job; fewer if negative */
	int64_t free;	  /* GPUs, before the job; -1 on a node without any */
};

struct steer_score steer_score(const struct ledger_node *node, const struct node_alloc *alloc);

static inline bool steer_prefers(struct steer_score one, struct steer_score other)
{
	return one.stranded != other.stranded ? one.stranded < other.stranded
					      : one.free < other.free;
}

#endif
