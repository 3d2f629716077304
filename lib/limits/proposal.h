/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A first policy for a cluster, and the slurm.conf lines that it needs. */
#ifndef PARTCAP_PROPOSAL_H
#define PARTCAP_PROPOSAL_H

#include "fact.h"

/* What the admin has settled; zero and NULL leave it to the proposal. */
struct wishes {
	uint64_t keep[PARTCAP_RESOURCES]; /* for each GPU */
	const char *cpu_partitions;	  /* comma-separated */
};

/*
 * "text" is the policy with its comments, "policy" the same as data, and "slurm_conf" the settings
 * to make. `conditions` is as in activity.h, or NULL.
 */
json_t *proposal_make(const partcap_cluster *cluster, const json_t *conditions,
		      const struct wishes *wishes, partcap_error *error);

/* One object a partition: "name", "why" (a list of lines), and "rules" unless it is left alone. */
json_t *proposal_plan(const partcap_cluster *cluster, const struct wishes *wishes,
		      partcap_error *error);

#endif
