/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A request cut down to the few numbers that a suggestion varies. */
#ifndef PARTCAP_CANDIDATE_H
#define PARTCAP_CANDIDATE_H

#include "check/check.h"
#include "repair/draft.h"

#define OPTIONS_SIZE 400

enum amount {
	AMOUNT_NODES,
	AMOUNT_GPUS,
	AMOUNT_TASKS, /* on each node */
	AMOUNT_CPUS,  /* of each task */
	AMOUNT_MEMORY,
	AMOUNTS,
};

struct candidate {
	const struct partition *partition;
	const struct partition
		*narrowed; /* by the given choice of nodes, where that is worked out */
	const partcap_request *given;
	uint64_t amount[AMOUNTS];
	uint64_t all_tasks; /* as asked, so that no suggestion adds any */
	partcap_memory_kind memory_kind;
	bool memory_per_gpu;
	struct gpu_ask gpu;
	enum gpu_scope gpu_scope;
};

/* The same totals as `resolved`, on `nodes` nodes of the whole partition. */
void candidate_start(struct candidate *candidate, const struct partition *partition,
		     const struct resolved_request *resolved, uint64_t nodes);
uint64_t candidate_fewest_nodes(const struct partition *partition, const partcap_request *given);
bool candidate_needs_gpu(const struct partition *partition);
/* No more of one amount than this can pass, with those before it as they are. */
uint64_t candidate_ceiling(const struct candidate *candidate, enum amount which);

/* Whether the request would run. If so, `options`, unless NULL, spells it for the user. */
bool draft_passes(const struct draft *draft, const struct partition *partition, char *options);
bool candidate_passes(const struct candidate *candidate, char *options);

#endif
