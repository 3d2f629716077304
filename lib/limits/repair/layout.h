/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Fits a request's CPUs and memory to one placement of its tasks. */
#ifndef PARTCAP_LAYOUT_H
#define PARTCAP_LAYOUT_H

#include "repair/task_size.h"

enum means {
	BY_PIN = 1,  /* tasks keep their CPUs */
	BY_CPUS = 2, /* failing that, if both are given */
	BY_EITHER = BY_PIN | BY_CPUS,
};

/* `nodes` is the node count to pin, or 0 to leave placement as it is. */
bool layout_fit(const struct layout_search *search, uint64_t nodes, enum means means,
		struct draft *draft);

#endif
