/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Keeps a queued job's tokens true through an update. */
#ifndef PARTCAP_UPDATE_TOKENS_H
#define PARTCAP_UPDATE_TOKENS_H

#include "footprint/target.h"
#include "repair/tokens.h"

/* The fields that the update must also set; NULL for those that it need not. */
struct recharge {
	const char *tres_per_node, *licenses;
	struct draft draft;
};

/*
 * `targets` are the job's partitions after the update. Adds the fields to `change`, so that they
 * are judged with it. Returns NULL, or why the update cannot be made.
 */
const char *recharge_plan(const partcap_site *site, const struct targets *targets,
			  const partcap_request *job, partcap_request *change,
			  struct recharge *recharge);
/* Puts the fields that differ from the update as it came among the verdict's edits. */
void recharge_record(const struct recharge *recharge, const partcap_request *change,
		     partcap_verdict *verdict);

#endif
