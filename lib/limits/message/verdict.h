/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Fills in a verdict: its code, edits, footprint and message. */
#ifndef PARTCAP_VERDICT_H
#define PARTCAP_VERDICT_H

#include "base/text.h"
#include "message/code.h"
#include "repair/repair.h"

/* Starts as a plain accept of `request`. */
void verdict_start(partcap_verdict *verdict, const partcap_request *request, partcap_mode mode);
/* Names the partition, and takes the footprint of the verdict's request there. */
void verdict_set_footprint(partcap_verdict *verdict, const struct partition *partition,
			   enum origin origin);
/* Records how `draft` differs from the verdict's request. False if it is too large to keep. */
bool verdict_adopt(partcap_verdict *verdict, const struct draft *draft);

/* Records one such difference, and points `*new` at a copy that lives as long as the verdict. */
bool verdict_edit_text(partcap_verdict *verdict, partcap_field field, const char *old,
		       const char **new);

/* Adds a line that the message does not have yet, and keeps room for the code at its end. */
PRINTF_LIKE(2) void verdict_say(partcap_verdict *verdict, const char *format, ...);
/* Adds the site's own text and help_url. */
void verdict_advise(partcap_verdict *verdict, const struct partition_policy *rules);
/* Sets the outcome, and ends the message with its code. */
void verdict_close(partcap_verdict *verdict, partcap_outcome outcome, enum code code);
void verdict_refuse_unsupported(partcap_verdict *verdict, const char *cause);

#endif
