/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Moves a job of one node from the node that cons_tres chose to one where it strands fewer GPUs. */
#ifndef PARTCAP_STEERING_H
#define PARTCAP_STEERING_H

#include "call.h"

/* Whether the policy steers, and neither the admin nor the user has said where the job should go.
 */
bool steering_applies(const struct call *call);
/*
 * For a job to which cons_tres has just given an allocation, out of `offered`. False if it has lost
 * that allocation on the way, and must be placed again.
 */
bool steer(struct call *call, bitstr_t *offered);
void steering_close(void);

#endif
