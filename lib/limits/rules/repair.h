/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds the smallest change that makes a request safe and keeps its meaning. */
#ifndef PARTCAP_REPAIR_H
#define PARTCAP_REPAIR_H

#include "rules/assess.h"
#include "rules/draft.h"
#include "syntax/release.h"

enum repair {
	REPAIRED,
	NO_LAYOUT_FITS,
	STEPS_WOULD_BREAK, /* `out` would be safe, but this client could not use it */
};

/* Closes the placement of a request that is safe already. False if there is nothing to gain. */
bool repair_by_tightening(const struct draft *in, const struct queue *queue, struct draft *out);

/* In these, `found` is the assessment of `in` as a new job. */

/* Makes the edits that do not depend on placement. False if there are none. */
bool repair_options(const struct draft *in, const struct assessment *found, struct draft *out);
enum repair repair_request(const struct draft *in, const struct assessment *found,
			   struct draft *out);

#endif
