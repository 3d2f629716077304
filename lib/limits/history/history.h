/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A cluster's past jobs: when each waited and ran, and what it held of which nodes. */
#ifndef PARTCAP_HISTORY_H
#define PARTCAP_HISTORY_H

#include "site/cluster.h"

#define HISTORY_NO_PARTITION UINT32_MAX

/* Times are in seconds since the epoch. 0 is none; for an end, "not by the last time seen". */
struct history_job {
	uint32_t start, end;
	uint32_t seconds;	       /* that it ran; an export may have these and no times */
	uint32_t wait_start, wait_end; /* while it waited for nodes */
	uint32_t partition;	       /* its place in the cluster's list */
	uint32_t nodes;		       /* how many it had, or else asked for */
	/* Over all its nodes. Of a job that never ran, what it asked for. */
	uint64_t total[PARTCAP_RESOURCES];
	/* An exclusive job holds GPUs that it did not ask for, and is a CPU job if this is 0. */
	uint64_t gpus_asked;
	enum gpu_unit unit;		    /* of `gpus_asked` */
	struct slice type_asked, type_held; /* empty if not known; they must outlive the history */
	const bool *may_use;		    /* by node number, for a job that waited */
	bool preempts, is_preemptible; /* a job of the first kind takes from one of the second */
	/* Those of its nodes that the cluster still has, in `history.nodes`: */
	uint32_t known_nodes;
	size_t first_node;
};

struct history {
	const partcap_cluster *cluster;
	/* The rest starts as zero. */
	struct history_job *jobs;
	uint32_t *nodes;
	size_t job_count, node_count;
	uint32_t latest; /* of all times seen */
};

/* `nodes` is a host list, or "". Fills in the job's nodes and type. False if memory runs out. */
bool history_add(struct history *history, const struct history_job *job, const char *nodes);
void history_clear(struct history *history);

static inline const struct shape *history_shape(const struct history *history, size_t node)
{
	return &history->cluster->shapes[history->cluster->nodes[node].shape];
}

/* How many GPUs so many whole ones, shards or parts of MPS come to. 0 if the shape has none. */
double shape_gpus_of(const struct shape *shape, enum gpu_unit unit, double count);
/* The GPUs that a GPU job holds of each of its nodes, if they have that shape. */
double history_gpus_held(const struct history_job *job, const struct shape *shape);

/* Within one second, jobs end before others start. */
enum history_event_kind {
	JOB_ENDS,
	WAIT_ENDS,
	JOB_STARTS,
	WAIT_STARTS,
};

struct history_event {
	uint32_t time, job;
	enum history_event_kind kind;
};

/* In the order of time. The caller frees them. NULL if memory runs out. */
struct history_event *history_events(const struct history *history, size_t *count);

#endif
