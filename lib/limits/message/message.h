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
/* How the job's steps would fail if it became `after`, and what mends that. */
void message_broken_steps(partcap_verdict *verdict, const struct check *found,
			  const partcap_request *after);

/* What to ask for in place of the request of `found`. False if there is nothing to offer. */
bool message_suggestions(partcap_verdict *verdict, const struct check *found,
			 const struct suggestions *offers);
void message_other_partition(partcap_verdict *verdict, const struct check *found, const char *name,
			     const struct move *move);
/* After that, what would pass in the job's own partition. */
void message_staying(partcap_verdict *verdict, const struct check *found,
		     const struct suggestions *offers);

enum code message_charge(partcap_verdict *verdict, const struct partition *partition,
			 const partcap_request *before, const partcap_request *after,
			 const struct charge *charge);
void message_exempt(partcap_verdict *verdict, const struct partition *partition,
		    const struct exemption *exemption);

#endif
