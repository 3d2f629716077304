/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Backfill plans whole nodes, so a job that waits for one side of a node holds back the other.
 * This timetable stands in for backfill's wherever a plan needs only one side.
 */
#ifndef PARTCAP_TIMETABLE_H
#define PARTCAP_TIMETABLE_H

#include "schedule/ledger.h"

/* Further jobs are planned by backfill itself, on whole nodes. */
#define MAX_PLANS 4096

/* Slurm's queue goes by reservation, tier, priority, submit time and job id, in that order. */
struct rank {
	int64_t submitted;
	uint32_t tier, priority, job_id;
	bool in_reservation;
};

struct planned_job {
	uint32_t id;
	const struct partition *partition;
	struct rank rank;
	struct amounts need; /* of each of its nodes; an estimate */
	bool needs_whole_nodes;
	int64_t length; /* in seconds */
};

struct plan {
	struct planned_job job;
	int side;
	int64_t start, end;
	uint32_t *nodes;
	size_t node_count;
};

struct timetable {
	struct plan *plans;
	size_t count;
	/* From SchedulerParameters: */
	int64_t resolution, window;
	uint64_t plans_per_partition; /* 0 for any number */
	bool plans_past_limits;	      /* also for jobs that a QOS or an association holds back */
};

/* Removes all plans, and reads the settings. */
void timetable_reset(struct timetable *timetable, const char *scheduler_parameters);

/* Whether the job, started on those nodes at `start`, takes nothing from any other side. */
bool timetable_is_one_sided(const partcap_ledger *ledger, const struct planned_job *job,
			    const uint32_t *nodes, size_t count, int64_t start);
/* Adds a plan at the end, and takes over `nodes`. False, with no change, if there is no room. */
bool timetable_add(struct timetable *timetable, const partcap_ledger *ledger,
		   const struct planned_job *job, uint32_t *nodes, size_t count, int64_t start);
/* Whether backfill would have kept the last plan, by its time and its partition's count. */
bool timetable_keeps_last(const struct timetable *timetable, int64_t now);
/* The plans after it keep their order. */
void timetable_remove(struct timetable *timetable, size_t index);

/* Returns whether the job was offered the node. */
typedef bool timetable_bar_fn(uint32_t node, void *context);

struct delay {
	int64_t until;	 /* when the first of the plans in the way ends; 0 if there is none */
	uint32_t job_id; /* the first of them to have been planned */
};

/*
 * Calls `bar` for each node on which the job, started at `start`, would delay a plan. With
 * `by_rank` only plans of jobs that rank above it count; in backfill's own order all do.
 */
struct delay timetable_bar(const struct timetable *timetable, const partcap_ledger *ledger,
			   const struct planned_job *job, int64_t start, bool by_rank,
			   timetable_bar_fn *bar, void *context);

#endif
