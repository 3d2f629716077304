/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Plans waiting jobs by share, in backfill's place. */
#ifndef PARTCAP_PLAN_H
#define PARTCAP_PLAN_H

#include "call.h"

/* As share_test(), and off the nodes where the job would delay another's plan. */
int plan_test(struct call *call, uint16_t mode);

#endif
