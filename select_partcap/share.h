/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Keeps a job's placement within its partition's share. */
#ifndef PARTCAP_SHARE_H
#define PARTCAP_SHARE_H

#include "call.h"

/* Stock's answer, but within the share. For a job that is not held to one, just that. */
int share_test(struct call *call, uint16_t mode);
/* Whether the allocation that the job has just been offered is within its share. */
bool share_holds(struct call *call);

#endif
