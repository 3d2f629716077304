/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Keeps a job's placement within its partition's share. */
#ifndef PARTCAP_SHARE_H
#define PARTCAP_SHARE_H

#include "call.h"

/* Stock's answer, but within the share. For a job that is not held to one, just that. */
int share_test(struct call *call, uint16_t mode);
/*
 * Whether the job could start now on `call->nodes` without preempting, within its shares or by a
 * loan. If so it leaves the job's nodes there. It starts nothing.
 */
bool share_probe(struct call *call);
/* Whether the allocation that the job has just been offered is within its share. */
bool fits_share(struct call *call);

#endif
