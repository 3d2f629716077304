/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Leads cons_tres to an allocation that the ledger admits. The result is in `call->nodes`. */
#ifndef PARTCAP_START_H
#define PARTCAP_START_H

#include "call.h"

/* On what is free of `offered`: within the shares if it can, and else with a loan. */
int start_now(struct call *call, bitstr_t *offered);
/* The same, with no loan. */
int start_within_shares(struct call *call, bitstr_t *offered);
/* Names victims among the call's candidates whose end makes room. Slurm preempts them. */
int start_by_preempting(struct call *call, bitstr_t *offered);
/* Takes back an allocation that the job will not start on. */
void start_discard(const struct call *call);

#endif
