/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A first policy for a cluster, and the slurm.conf lines that it needs.
 *
 * A plan is the policy with its reasons, as JSON: "why", a list of lines; "gpu_nodes", an entry or
 * absent; and "partitions", a list of entries. An entry has "name", "why", and "rules" unless it is
 * left alone.
 */
#ifndef PARTCAP_PROPOSAL_H
#define PARTCAP_PROPOSAL_H

#include "history/history.h"
#include "usage/usage.h"

/* What the admin has settled; zero and NULL leave it to the proposal. */
struct wishes {
	uint64_t keep[PARTCAP_RESOURCES]; /* for each GPU */
	const char *cpu_partitions;	  /* comma-separated */
	enum totals totals;
	bool has_totals;
};

struct grounds {
	const partcap_cluster *cluster;
	const json_t *conditions; /* as in activity.h, or NULL */
	struct wishes wishes;
	const struct history *history; /* NULL if there is none */
	const char *history_note;      /* why there is none, or what it lacks; or NULL */
	const char *no_wrapper;	       /* why the controller cannot have it, or NULL */
	bool uses_lua;		       /* partcap's hook is in job_submit.lua */
};

/*
 * "text" is the policy with its comments, "policy" the same as data. "slurm_conf", "gres_conf",
 * "resources_yaml", "slurm_conf_once_enforced" and "other_changes" are what it needs, "limits_kept"
 * are Slurm's limits that must stay, and "advice" is what may help.
 */
json_t *proposal_make(const struct grounds *grounds, partcap_error *error);

/* The same for a policy that is written already; "text" has only what it needs. */
json_t *proposal_for(const struct cluster_usage *usage, const struct grounds *grounds,
		     partcap_error *error);

#endif
