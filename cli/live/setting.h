/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Loads the policy, the cluster and its jobs, from files or from slurmctld. */
#ifndef PARTCAP_SETTING_H
#define PARTCAP_SETTING_H

#include "common/cli.h"
#include "usage/usage.h"

/* A policy on a cluster, with what jobs hold of its nodes. */
struct setting {
	partcap_policy *policy;
	partcap_cluster *cluster;
	partcap_site *site;
	struct cluster_usage usage;
	partcap_error policy_fault; /* empty unless the policy file cannot be used */
};

enum source {
	LIVE_ONLY,
	LIVE_OR_SAVED, /* without a controller, the snapshot beside slurm.conf will do */
};

/* Each of these says why on standard error where it fails. */
partcap_cluster *cli_load_cluster(const struct options *options, enum source source);
bool cli_open_setting(struct setting *setting, const struct options *options, enum source source);
/*
 * The same for the live cluster. Where the site's policy file cannot be used, it takes the last
 * good policy, as slurmctld does, if it may read that. `policy_fault` is set even where it fails.
 */
bool cli_open_in_force(struct setting *setting, const struct options *options);
/* Another policy on the cluster of `first`, which must outlive it. */
bool cli_open_beside(struct setting *setting, const char *file, const struct setting *first);
/* Has jobs judged as if slurmctld had the wrapper. Returns why it has not, where that matters. */
const char *cli_assume_wrapper(struct setting *setting);
void cli_close_setting(struct setting *setting);
/* The jobs and the nodes' states, from `file` or else from slurmctld. */
json_t *cli_load_activity(const char *file, const partcap_cluster *cluster);

#endif
