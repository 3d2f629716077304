/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Tells the user the cause and the arithmetic. Each returns the verdict's code. */
#ifndef PARTCAP_MESSAGE_H
#define PARTCAP_MESSAGE_H

#include "site/token.h"
#include "verdict/verdict.h"

/* Where there is a draft, `found` is its assessment. */
const char *message_rewrite(partcap_verdict *verdict, const struct draft *given,
			    const struct assessment *found, const partcap_request *after);
/* Why the request is not safe as it stands. NULL where only its form is at fault. */
const char *message_fault(partcap_verdict *verdict, const struct assessment *found);
/* Why it is refused, given how the repair went. */
const char *message_refusal(partcap_verdict *verdict, const struct draft *given,
			    const struct assessment *found, enum repair repair);

const char *message_charge(partcap_verdict *verdict, const struct queue *queue,
			   const partcap_request *before, const partcap_request *after,
			   const struct charge *charge);
void message_exempt(partcap_verdict *verdict, const struct queue *queue,
		    const struct exemption *exemption);

#endif
