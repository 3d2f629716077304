/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The jobs and the nodes' states at one moment, as a JSON document that the command reads from
 * slurmctld or from a file. docs/command.md describes it.
 */
#ifndef PARTCAP_ACTIVITY_H
#define PARTCAP_ACTIVITY_H

#include "usage/usage.h"

#define ACTIVITY_VERSION 1

json_t *activity_load(const char *file, partcap_error *error);

json_t *activity_request_json(const partcap_request *request);
/* A job's request as Slurm recorded it. It points into `job`. */
partcap_request activity_request(const json_t *job);
/* False for a job that does not wait, or waits for a hold, a dependency or a limit. */
bool activity_waits_for_resources(const json_t *job);

/* As squeue names it: 12, 12_3, 12_[4-9] or 12+1. */
const char *activity_job_name(const json_t *job);
/* More than 1 for the waiting tasks of an array. */
uint64_t activity_job_count(const json_t *job);
/* By 12, 12_3 or 12+1. NULL if there is none. */
const json_t *activity_find_job(const json_t *activity, const char *id);

/* Where a running job counts. */
struct standing activity_standing(const partcap_site *site, const json_t *job);
/* Takes over what a snapshot does not show of the nodes. activity_count() does it too. */
void activity_mark_nodes(const json_t *activity, struct cluster_usage *usage);
/* One entry of a job's "holds". Returns the node's number, or -1 if the cluster has none such. */
int64_t activity_hold(const partcap_cluster *cluster, const json_t *hold, uint64_t *amounts);
/*
 * Enters every job's holds, with the job's place in "jobs" as `job_id` and side_on_node() as
 * `standing.side`. Returns notes on what makes the sums uncertain, or NULL if memory ran out.
 */
json_t *activity_count(const json_t *activity, struct cluster_usage *usage);

/* Fills `usage->supply`; after activity_count(). */
void activity_count_supply(const json_t *activity, struct cluster_usage *usage);

#endif
