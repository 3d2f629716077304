/* SPDX-License-Identifier: GPL-2.0-or-later */
/* All that stands between a site and its three promises: the audit's findings, and more. */
#ifndef PARTCAP_DOCTOR_H
#define PARTCAP_DOCTOR_H

#include "usage/usage.h"

/* A fix that starts so is lines for slurm.conf, with "; " between them. */
#define FIX_SETS "in slurm.conf set "
#define FIX_ADDS "in slurm.conf add "
#define FIX_SETS_LATER "once the mode is enforce, " FIX_SETS

struct checkup {
	const struct cluster_usage *usage;
	const json_t *conditions;
	json_t *findings;
	uint32_t *nodes; /* those that the next finding is about */
	size_t node_count;
};

/* `conditions` is as in activity.h, or NULL where only a snapshot is at hand. */
json_t *doctor_examine(const struct cluster_usage *usage, const json_t *conditions);

/* Takes `cause` and `fix` over. `partition` may be NULL. Returns the finding, which it keeps. */
json_t *checkup_add(struct checkup *checkup, bool breaks, const char *code, const char *partition,
		    json_t *cause, json_t *fix);
/* Names a node in the next finding. */
void checkup_mark(struct checkup *checkup, uint32_t node);
bool checkup_has(const struct checkup *checkup, const char *code, const char *partition);
bool checkup_fails(const struct checkup *checkup, const char *code);

void checkup_nodes(struct checkup *checkup);
/* What slurmctld has loaded, and in which order. */
void checkup_plugins(struct checkup *checkup);
/* How to get the wrapper loaded, on the site's route. */
json_t *fix_for_wrapper(const struct checkup *checkup);
void checkup_modes(struct checkup *checkup);
/* What the audit leaves open about gpu_nodes. */
void checkup_gpu_nodes(struct checkup *checkup);
/* Whether one GPU job can take what the node's other GPUs need. */
void checkup_greedy_jobs(struct checkup *checkup);
/* Whether backfill and the main scheduler serve both sides. */
void checkup_scheduler(struct checkup *checkup);
/* The most sides of one node that backfill plans in turn; 0 without turns. */
uint64_t count_turns(const struct cluster_usage *usage);
/* Whether, on some node, it reserves the whole node for a job of one side. */
bool plans_whole_nodes(const struct cluster_usage *usage);
/* Settings that do not go with the partition's "totals". */
void checkup_method(struct checkup *checkup, const struct partition *partition);
/* For a partition with OverSubscribe=FORCE whose jobs the wrapper counts. */
void advise_on_forced_sharing(struct checkup *checkup, const char *name);
/* Whether a GPU job with the site's defaults can start beside a full share. */
void checkup_gpu_jobs(struct checkup *checkup);
/* Where one side of a node can take what the other needs, within its share. */
void checkup_waits(struct checkup *checkup);
void checkup_borrower(struct checkup *checkup, const struct partition *borrower);
void checkup_borrower_by_qos(struct checkup *checkup, const struct partition *borrower);
/* In seconds. Under preempt/qos it is the QOS that has one, not the partition. */
uint64_t borrower_grace_time(const struct checkup *checkup, const struct partition *borrower);
/* NULL unless MaxCPUsPerNode, which ratio needs, would keep the partition's GPU jobs waiting. */
json_t *fix_in_place_of_cap(const struct cluster_usage *usage, const struct partition *partition);
/* A line of slurm.conf for a partition that has the nodes, for GPU jobs. */
json_t *gpu_partition_line(const partcap_site *site, const uint32_t *nodes, size_t count);

/* Gives each finding its "promise", and returns the answer for each promise. */
json_t *promises_answer(const struct checkup *checkup);

/* Jobs that together break the split in the way that `code` names; NULL if none is known. */
json_t *mix_for(const struct cluster_usage *usage, const struct partition *partition,
		const char *code);
/* Jobs that leave a node too little of `resource` for a partition's share. */
json_t *mix_filling(const struct cluster_usage *usage, uint32_t node, partcap_resource resource);

#endif
