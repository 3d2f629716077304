/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Fits a request's CPUs and memory to one placement of its tasks. Private to the repair. */
#ifndef PARTCAP_LAYOUT_H
#define PARTCAP_LAYOUT_H

#include "rules/plan.h"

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
