/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Under exact totals the wrapper keeps the share, so a request is at fault only if no placement on
 * idle nodes is within it. Every amount here is the least that the job can hold.
 */
#ifndef PARTCAP_EXACT_H
#define PARTCAP_EXACT_H

#include "check/rules.h"

/*
 * If not, `fault` says why. `own` is NULL, or the same request under a second share that holds on
 * the same nodes.
 */
bool exact_can_fit(const struct resolved_request *resolved, const struct resolved_request *own,
		   struct fault *fault);
/* No job gets more than a share. */
void exact_clip(const struct partition *partition, partcap_footprint *range);

#endif
