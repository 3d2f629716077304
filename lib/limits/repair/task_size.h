/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The CPUs and memory that each task must get in one layout, and how the request says so. */
#ifndef PARTCAP_TASK_SIZE_H
#define PARTCAP_TASK_SIZE_H

#include "check/check.h"
#include "check/slurm_limits.h"
#include "repair/draft.h"

/* What all layouts of one request have in common. */
struct layout_search {
	const struct draft *base;
	const struct check *found; /* of `base` */
	const struct partition *partition;
	const struct resolved_request *unraised;
	bool lands;
	bool can_fit;			 /* the least that it holds is within some group's share */
	struct job_size size;		 /* as it came */
	struct exceeded_limit *exceeded; /* gets the first that rules out a safe layout */
	/* Over the shapes that it lands on: */
	uint64_t nodes, cpus, gpus_needed_nodes, widest_core;
};

/* What a rewrite must still give the job on a node with some number of tasks. */
struct minimum {
	uint64_t tasks, threads, memory;
};

struct layout {
	const struct layout_search *search;
	/* The request with its node count pinned; with no pin, the search's own. */
	const struct draft *pinned;
	const struct resolved_request *placed;
	bool closed;		     /* the tasks of each node are known, to within one core's */
	bool whole_cores;	     /* threads_per_core must go */
	struct minimum fewest, most; /* on the nodes with the fewest and the most tasks */
};

/* Works out `closed`, `fewest` and `most`. */
void layout_count_minimums(struct layout *layout);
/* No fewer CPUs a task can give those minimums. */
uint64_t layout_first_cpus(const struct layout *layout);
/* Makes `draft` the request with this many. False if no option can express its memory. */
bool layout_write(const struct layout *layout, uint64_t per_task, struct draft *draft);

#endif
