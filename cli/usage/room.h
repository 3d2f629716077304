/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Whether a node has room for a waiting job, and if not, what is in the way. */
#ifndef PARTCAP_ROOM_H
#define PARTCAP_ROOM_H

#include "footprint/choice.h"
#include "footprint/node_footprint.h"
#include "usage/usage.h"

/* The later one is, the nearer the job is to a start. */
enum node_state {
	UNSUITED,
	OVER_SHARE,
	OUT_OF_SERVICE,
	NODE_FULL,
	SHARE_FULL,
	KEPT_CORES,
	RESTRICTED_CORES,
	SOCKET_CAP_FULL,
	SOCKET_FULL,
	SOCKET_CAP_COUNTS_OTHERS,
	CAP_COUNTS_OTHERS,
	HAS_ROOM,
	NODE_STATES,
};

struct node_room {
	enum node_state state;
	unsigned lacking; /* a bit for each resource of which the share or the node is short */
	int side;	  /* with SHARE_FULL and OVER_SHARE: whose share that is */
	bool by_cap;	  /* with SHARE_FULL: MaxCPUsPerNode is the limit, and not the policy */
	bool needs_loan;  /* the policy lends, and the share alone has no room */
	enum loan loan;	  /* with `needs_loan` */
	uint64_t cpus;	  /* with HAS_ROOM: those that the job could have now */
	struct amounts needs;
};

/* A waiting job in one of its partitions. It points into itself. */
struct queued_job {
	const struct cluster_usage *usage;
	const struct partition *partition;
	struct chosen chosen;
	struct resolved_request resolved;
	struct node_footprint footprint; /* on the group that was last asked about */
	struct standing standing;
	bool is_exempt, partition_is_idle;
	bool is_released; /* from the share of gpu_nodes; only the caller can know */
};

bool request_asks_for_gpus(const partcap_request *request);
/* Whether it keeps other jobs off its nodes: all, or other owners'. */
bool request_is_exclusive(const partcap_request *request);
/* False where the request cannot be read. `request` must outlive `job`. */
bool queued_job_open(struct queued_job *job, const struct cluster_usage *usage,
		     const struct partition *partition, const partcap_request *request);
/* Whether its --nodelist and --exclude leave it the node. */
bool queued_job_may_use(const struct queued_job *job, uint32_t node);
/* Those of the types that it asks for. */
uint64_t queued_job_idle_gpus(const struct queued_job *job, const struct node_usage *on_node);
/* How much of the node is free for it. */
uint64_t queued_job_finds(const struct queued_job *job, const struct node_usage *on_node,
			  partcap_resource resource);
/* With `greedy`, a node counts as full if it has less than the job could use there. */
struct node_room room_on(struct queued_job *job, const struct partition_usage *held, bool greedy);

#endif
