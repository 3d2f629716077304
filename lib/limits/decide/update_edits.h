/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Keeps the edits that a job got at submission from harming it when it is updated. */
#ifndef PARTCAP_UPDATE_EDITS_H
#define PARTCAP_UPDATE_EDITS_H

#include "decide/update_check.h"
#include "footprint/target.h"

/* Refuses, and returns true, if an edit would harm the job in one of the `targets` of its move. */
bool move_refuse_harm(const struct update *update, const struct targets *targets,
		      partcap_verdict *verdict);

/* Writes the job's --exclude without the nodes that Slurm no longer has. False if it has all. */
bool exclude_drop_retired(const partcap_site *site, const partcap_request *job, struct text *kept);

#endif
