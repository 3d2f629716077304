/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The check that keeps a share: what the ledger admits of a job, node by node. */
#ifndef PARTCAP_ADMIT_H
#define PARTCAP_ADMIT_H

#include "call.h"

/* The sides whose shares the call enforces. Returns how many there are. */
size_t call_sides(const struct call *call, int sides[2]);
/* What --mem=0 comes to on a node: the least of its memory and of those shares. */
uint64_t call_all_memory(const struct call *call, const struct ledger_node *node);

/* Each of these notes in the call what was short. */

/* Whether `alloc` is within the call's shares of the node, or can be lent there. */
bool admit_alloc(struct call *call, const node_record_t *record, const struct node_alloc *alloc);
/* The same for the allocation that cons_tres has just made. Clears the bad ones from `nodes`. */
bool admit_allocation(struct call *call, bitstr_t *nodes);
/* Clear the nodes where not even the least that the job holds fits: now, or when they are idle. */
void admit_nodes_now(struct call *call, bitstr_t *nodes);
void admit_nodes_ever(struct call *call, bitstr_t *nodes);
/* Whether that least fits on each of `nodes` once `victims` have been preempted. */
bool admit_after_victims(struct call *call, bitstr_t *nodes, job_list_t victims);

#endif
