/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Fits a request's CPUs and memory to one placement of its tasks. Private to the repair. */
#ifndef PARTCAP_LAYOUT_H
#define PARTCAP_LAYOUT_H

#include "rules/repair.h"

struct plan {
	const struct draft *base;
	const struct assessment *found; /* of `base` */
	const struct queue *queue;
	const struct demand *stock;
	bool lands, lands_everywhere;
	/* Over the shapes that it lands on: */
	uint64_t nodes, cpus, gpus_needed_nodes, widest_core;
};

/* repair_request() tries the first, and failing that the second. */
enum repair repair_in_place(const struct draft *in, const struct assessment *found,
			    struct draft *out);
enum repair repair_by_steering(const struct draft *in, const struct queue *queue,
			       struct draft *out);

enum means {
	BY_PIN = 1,  /* tasks keep their CPUs */
	BY_CPUS = 2, /* failing that, if both are given */
	BY_EITHER = BY_PIN | BY_CPUS,
};

/* `nodes` is the node count to pin, or 0 to leave placement as it is. */
bool layout_fit(const struct plan *plan, uint64_t nodes, enum means means, struct draft *draft);

#endif
