/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A request cut down to the few numbers that a suggestion varies. */
#ifndef PARTCAP_SKETCH_H
#define PARTCAP_SKETCH_H

#include "rules/assess.h"
#include "rules/draft.h"

#define OPTIONS_SIZE 400

enum amount {
	NODES,
	GPUS,
	TASKS, /* on each node */
	CPUS,  /* of each task */
	MEMORY,
	AMOUNTS,
};

struct sketch {
	const struct queue *queue;
	const struct queue *narrowed; /* by the given choice of nodes, where that is worked out */
	const partcap_request *given;
	uint64_t amount[AMOUNTS];
	uint64_t all_tasks; /* as asked, so that no suggestion adds any */
	partcap_memory_kind memory_kind;
	bool memory_per_gpu;
	struct gpu_ask gpu;
	enum gpu_scope gpu_scope;
};

/* The same totals as `demand`, on `nodes` nodes of the whole partition. */
void sketch_start(struct sketch *sketch, const struct queue *queue, const struct demand *demand,
		  uint64_t nodes);
bool sketch_needs_gpu(const struct queue *queue);
/* No more of one amount than this can pass, with those before it as they are. */
uint64_t sketch_ceiling(const struct sketch *sketch, enum amount which);

/* Whether the request would run. If so, `options`, unless NULL, spells it for the user. */
bool draft_passes(const struct draft *draft, const struct queue *queue, char *options);
bool sketch_passes(const struct sketch *sketch, char *options);

#endif
