/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One try at giving a job more CPUs in one layout. Private to the repair. */
#ifndef PARTCAP_ATTEMPT_H
#define PARTCAP_ATTEMPT_H

#include "rules/plan.h"

/* What the job is owed on a node with some number of tasks. */
struct debt {
	uint64_t tasks, threads, memory;
};

/* The stock demand in that layout, and what follows from it. */
struct attempt {
	const struct plan *plan;
	/* With no pin these are the plan's own. */
	const struct draft *pinned;
	const struct demand *placed;
	bool closed;	  /* the tasks of each node are known, to within one deal */
	bool whole_cores; /* threads_per_core must go */
	struct debt fewest, most;
};

/* Works out `closed`, `fewest` and `most`. */
void attempt_count_debts(struct attempt *attempt);
/* No fewer CPUs a task can meet those debts. */
uint64_t attempt_first_cpus(const struct attempt *attempt);
/* Makes `draft` the request with this many. False if its memory cannot be spelled. */
bool attempt_spell(const struct attempt *attempt, uint64_t per_task, struct draft *draft);

#endif
