/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A first policy for a cluster, and the slurm.conf lines that it needs. */
#ifndef PARTCAP_PROPOSAL_H
#define PARTCAP_PROPOSAL_H

#include "usage/usage.h"

/* What the admin has settled; zero and NULL leave it to the proposal. */
struct wishes {
	uint64_t keep[PARTCAP_RESOURCES]; /* for each GPU */
	const char *cpu_partitions;	  /* comma-separated */
	enum totals totals;
	bool has_totals;
};

/*
 * "text" is the policy with its comments, "policy" the same as data. "slurm_conf", "gres_conf",
 * "resources_yaml", "slurm_conf_once_enforced" and "other_changes" are what it needs, and "advice"
 * is what may help. `conditions` is as in activity.h, or NULL.
 */
json_t *proposal_make(const partcap_cluster *cluster, const json_t *conditions,
		      const struct wishes *wishes, partcap_error *error);

/* The same for a policy that is written already; "text" has only what it needs. */
json_t *proposal_for(const struct cluster_usage *usage, const json_t *conditions,
		     partcap_error *error);

/* One object a partition: "name", "why" (a list of lines), and "rules" unless it is left alone. */
json_t *proposal_plan(const partcap_cluster *cluster, const struct wishes *wishes,
		      partcap_error *error);

#endif
