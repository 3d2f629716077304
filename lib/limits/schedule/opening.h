/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The ledger knows when each running job ends, so sums tell before which time a job cannot start.
 * They may hope for too much, since they know nothing of sockets or of types of GPU; never for too
 * little.
 */
#ifndef PARTCAP_OPENING_H
#define PARTCAP_OPENING_H

#include "schedule/width.h"

#define OPENING_NEVER INT64_MAX

struct offered_node {
	const struct ledger_node *node;
	int64_t crosses_from; /* before that, a job with a width must stay on its side here */
	int index;	      /* the caller's */
	bool is_required;
	bool has_room; /* set by opening_look() */
};

/* The least that a job needs, and the nodes that it may have. */
struct demand {
	int shares[2];		   /* those that limit it; SIDE_REST for none */
	const struct width *width; /* or NULL */
	bool takes_whole_nodes;
	struct amounts each; /* of each of its nodes */
	uint64_t cpus, gpus; /* of all together */
	uint32_t min_nodes, max_nodes;
	struct offered_node *nodes;
	size_t node_count;
};

struct look {
	bool may_fit;
	int64_t last_end,
		next_end; /* of jobs and of such times there; 0 and OPENING_NEVER for none */
};

/* Marks the nodes that have room at `time`, when the jobs that end by then are gone. */
struct look opening_look(const struct demand *demand, int64_t time);
/* The first time from `from` until `until` at which the job may fit, or OPENING_NEVER. */
int64_t opening_find(const struct demand *demand, int64_t from, int64_t until);

#endif
