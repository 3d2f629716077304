/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the cluster's settings say about backfill and preemption. */
#ifndef PARTCAP_SCHEDULER_H
#define PARTCAP_SCHEDULER_H

#include "site/site.h"

/* Slurm's default. */
#define BF_MAX_JOB_TEST 500

/* False for a snapshot from before these settings were recorded. */
bool scheduler_is_known(const partcap_cluster *cluster);
/* The number that SchedulerParameters gives `name`, or else `fallback`. */
uint64_t scheduler_parameter(const partcap_cluster *cluster, const char *name, uint64_t fallback);

/* Under bf_allow_magnetic_slot, backfill reserves whole nodes whatever the wrapper plans. */
bool scheduler_has_magnetic_slot(const partcap_cluster *cluster);

/* Whether preempting the partition's jobs frees all that they hold, which suspension does not. */
bool preemption_frees(const struct partition *partition);
/* Under preempt/partition_prio. */
bool partition_preempts(const struct partition *partition, const struct partition *other);

/* Whether the wrapper keeps the partition's share, once that is enforced. */
bool partition_is_wrapped(const struct partition *partition);
/* Whether its waiting jobs are planned by share, and not by whole nodes. */
bool partition_plans_by_share(const partcap_site *site, const struct partition *partition);

/*
 * Only on this release, _allocate_sc() counts all of a node's busy and restricted cores against
 * MaxCPUsPerNode while the partition has run no job since a start or a reconfigure.
 */
#define RELEASE_CAP_COUNTS_ALL 2411

static inline bool cap_counts_other_jobs(const struct partition *partition)
{
	return partition->settings->release == RELEASE_CAP_COUNTS_ALL &&
	       partition->conf->max_cpus_per_node;
}

/* From 23.02 to 24.11 it does the same with a socket's cores and MaxCPUsPerSocket. */
static inline bool socket_cap_counts_other_jobs(const struct partition *partition)
{
	return partition->settings->release <= RELEASE_CAP_COUNTS_ALL &&
	       partition->conf->max_cpus_per_socket;
}

#endif
