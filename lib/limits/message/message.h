/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Tells the user the cause and the arithmetic. Each returns the verdict's code. */
#ifndef PARTCAP_MESSAGE_H
#define PARTCAP_MESSAGE_H

#include "repair/suggest.h"
#include "site/token.h"
#include "message/verdict.h"

enum code message_rewrite(partcap_verdict *verdict, const partcap_request *before,
			  const struct repair *repair);
/* Why the request is not safe as it stands. CODE_NONE where only its form is at fault. */
enum code message_fault(partcap_verdict *verdict, const struct check *found);
/* Why it is refused, given how the repair went. */
enum code message_refusal(partcap_verdict *verdict, const struct check *found,
			  const struct repair *repair);
void message_suggestions(partcap_verdict *verdict, const partcap_request *request,
			 const struct suggestions *found);

enum code message_charge(partcap_verdict *verdict, const struct partition *partition,
			 const partcap_request *before, const partcap_request *after,
			 const struct charge *charge);
void message_exempt(partcap_verdict *verdict, const struct partition *partition,
		    const struct exemption *exemption);

#endif
