/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Names a request that passes. Each one is judged before it is offered. */
#ifndef PARTCAP_SUGGEST_H
#define PARTCAP_SUGGEST_H

#include "verdict/verdict.h"

void suggest_request(partcap_verdict *verdict, const struct queue *queue,
		     const struct assessment *found);

#endif
