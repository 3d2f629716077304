/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the parts of `why` share. */
#ifndef PARTCAP_WHY_H
#define PARTCAP_WHY_H

#include "usage/activity.h"
#include "usage/room.h"

/* Whether the split is why the job waits. */
enum blame {
	NOT_THE_SPLIT,
	THE_SPLIT,
	CANNOT_TELL,
};

struct why_answer {
	const char *cause;
	enum blame blame;
	char message[1200];
};

/* A waiting job in one of its partitions. */
struct inquiry {
	const json_t *activity, *job;
	struct queued_job waiting;
	struct node_room *rooms; /* of each node */
	uint32_t *numbers;	 /* space for a list of nodes */
	json_t *ahead;		 /* the waiting jobs that the answer names */
};

PRINTF_LIKE(4)
void answer_set(struct why_answer *answer, const char *cause, enum blame blame, const char *format,
		...);

/* What `why` prints about the job that was asked for as `name`. `usage` must be empty. */
json_t *activity_why(const json_t *activity, struct cluster_usage *usage, const json_t *job,
		     const char *name);

/* The job's id, name, user and partition. */
json_t *job_summary_json(const json_t *job);

/* For a job that has room. False unless plans for other jobs hold the nodes in state `state`. */
bool answer_by_plans(struct inquiry *inquiry, enum node_state state, struct why_answer *answer);
/* For a job that has room: the jobs ahead of it, or else that there is no telling. */
void answer_by_queue(struct inquiry *inquiry, struct why_answer *answer);
/* For a job that has too little room, most nearly on nodes in state `state`. */
void answer_by_nodes(struct inquiry *inquiry, enum node_state state, struct why_answer *answer);
/* For a job that the node itself is too full for. */
void answer_node_full(const struct inquiry *inquiry, const struct partition_usage *held,
		      struct why_answer *answer);
/* Of several resources that are short, the one to name. */
partcap_resource scarcest(unsigned lacking);
/* For a job that Slurm does not even try to place. */
void answer_by_reason(const json_t *activity, const json_t *job, struct why_answer *answer);

#endif
