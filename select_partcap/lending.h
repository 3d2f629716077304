/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reads from slurmctld what a loan depends on: the nodes that are up, and the waiting GPU jobs. */
#ifndef PARTCAP_LENDING_H
#define PARTCAP_LENDING_H

#include "schedule/loan.h"
#include "tracking.h"

/* Whether the policy has "ready". */
bool lending_is_on(void);

/* The supply is counted when it is first needed, and kept until a job starts, ends or arrives. */
const struct gpu_supply *lending_supply(void);
/* Has it counted anew, for an answer on which a job will start. */
void lending_expire(void);
/* As loan_judge(), but it counts the supply only where that matters. */
enum loan lending_judge(const struct ledger_node *node, const struct node_alloc *alloc);

#endif
