/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the cluster's settings say about backfill and preemption. */
#ifndef PARTCAP_SCHEDULER_H
#define PARTCAP_SCHEDULER_H

#include "common/json_util.h"
#include "site/side.h"

/* Slurm's defaults. */
#define BF_MAX_JOB_TEST 500
#define BF_INTERVAL 30

/* False for a snapshot from before these settings were recorded. */
bool scheduler_is_known(const partcap_cluster *cluster);

/* NULL unless the cluster's Slurm is newer than any that partcap knows. */
json_t *note_on_release(const partcap_cluster *cluster);

/* Whether preempting the partition's jobs frees all that they hold, which suspension does not. */
bool preemption_frees(const struct partition *partition);
/* Under preempt/partition_prio. */
bool partition_preempts(const struct partition *partition, const struct partition *other);

/* Whether the wrapper keeps the partition's share, once that is enforced. */
bool partition_is_wrapped(const struct partition *partition);
/* Whether the wrapper holds the side's jobs to their share now. */
bool side_is_enforced(const partcap_site *site, int side);
/* Whether backfill plans the side in turns of its own, once its share is enforced. */
bool side_has_turns(const partcap_site *site, int side);
/* Whether the main scheduler then goes on with one side's jobs where the other's first one waits.
 */
bool main_scheduler_goes_on(const partcap_cluster *cluster);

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
