/* SPDX-License-Identifier: GPL-2.0-or-later */
/* All that stands between a site and the promise: the audit's findings, and more. */
#ifndef PARTCAP_DOCTOR_H
#define PARTCAP_DOCTOR_H

#include "usage/usage.h"

struct checkup {
	const struct cluster_usage *usage;
	json_t *findings;
};

/* `conditions` is as in activity.h, or NULL where only a snapshot is at hand. */
json_t *doctor_examine(const struct cluster_usage *usage, const json_t *conditions);

/* Takes `cause` and `fix` over. `partition` may be NULL. Returns the finding, which it keeps. */
json_t *checkup_add(struct checkup *checkup, bool breaks, const char *code, const char *partition,
		    json_t *cause, json_t *fix);
void checkup_nodes(struct checkup *checkup, const json_t *conditions);

/* Jobs that together break the split in the way that `code` names; NULL if none is known. */
json_t *mix_for(const struct cluster_usage *usage, const struct partition *partition,
		const char *code);
/* Jobs that leave a node too little of `resource` for a partition's share. */
json_t *mix_filling(const struct cluster_usage *usage, uint32_t node, partcap_resource resource);

#endif
