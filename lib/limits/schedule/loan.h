/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Whether a CPU job may go past its share under "ready": the floor of ready GPUs, by type. */
#ifndef PARTCAP_SCHEDULE_LOAN_H
#define PARTCAP_SCHEDULE_LOAN_H

#include "schedule/gpus.h"

/* No floor is lower, so that even a small cluster stays ready for a job of a whole node. */
#define LEAST_FLOOR 8
/* A node with a type that is not among the first so many lends only what strands no GPU. */
#define MAX_SUPPLY_TYPES 64

struct type_supply {
	struct slice type; /* empty for GPUs without one; it points into the cluster */
	double all;
	double ready;		   /* on nodes that are up */
	double wanted;		   /* by waiting jobs */
	double units[GPU_MPS + 1]; /* how many GPUs, shards and MPS `all` comes to */
};

/* The cluster's GPUs. Open it, add every node, and then what waiting jobs ask for. */
struct gpu_supply {
	double ready_part; /* the policy's "ready", from 0 to 1 */
	size_t count;
	struct type_supply types[MAX_SUPPLY_TYPES];
};

void supply_open(struct gpu_supply *supply, const partcap_policy *policy);
void supply_add_node(struct gpu_supply *supply, const struct ledger_node *node, bool is_up);
/* A request with an empty type counts against every type that has such units. */
void supply_add_wanted(struct gpu_supply *supply, enum gpu_unit unit, struct slice type,
		       uint64_t count);
double supply_floor(const struct gpu_supply *supply, const struct type_supply *type);

enum loan {
	LOAN_GRANTED,
	LOAN_NO_ROOM,	  /* the node itself is too full */
	LOAN_BELOW_FLOOR, /* too few GPUs would stay ready, even if no job waited for one */
	LOAN_WANTED,	  /* waiting GPU jobs need those that are ready above the floor */
};

/* True where the supply plays no part: the node has room, and no stranded GPU afterwards. */
bool loan_is_harmless(const struct ledger_node *node, const struct node_alloc *alloc);
enum loan loan_judge(const struct gpu_supply *supply, const struct ledger_node *node,
		     const struct node_alloc *alloc);
/* Takes the GPUs that `alloc` strands out of the supply, before a job's next node is judged. */
void supply_take(struct gpu_supply *supply, const struct ledger_node *node,
		 const struct node_alloc *alloc);

#endif
