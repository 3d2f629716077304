/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Refuses an update after which a rewrite, or a partition's cap, would keep a job from starting. */
#ifndef PARTCAP_UPDATE_START_H
#define PARTCAP_UPDATE_START_H

#include "decide/update_check.h"
#include "footprint/target.h"

/* `targets` are the job's partitions after the update. Returns whether it has filled in a refusal.
 */
bool update_refuse_stuck(const struct update *update, const struct targets *targets,
			 partcap_verdict *verdict);
/* The same question, with no verdict. */
bool update_leaves_stuck(const struct update *update, const struct partition *partition);

#endif
