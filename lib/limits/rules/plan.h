/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What all layouts of one request have in common. Private to the repair. */
#ifndef PARTCAP_PLAN_H
#define PARTCAP_PLAN_H

#include "rules/repair.h"

struct plan {
	const struct draft *base;
	const struct assessment *found; /* of `base` */
	const struct queue *queue;
	const struct demand *stock;
	bool lands;
	/* Over the shapes that it lands on: */
	uint64_t nodes, cpus, gpus_needed_nodes, widest_core;
};

void plan_survey(struct plan *plan, const struct draft *base, const struct assessment *found);

struct plan_space {
	struct plan plan;
	struct draft mended;
	struct assessment found;
};

/* The plan for `in` with its options mended; NULL if no layout can help it. */
const struct plan *plan_open(struct plan_space *space, const struct draft *in,
			     const struct assessment *found);

#endif
