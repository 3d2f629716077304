/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Starts a job only where it delays no waiting job that the scheduler does not see. */
#ifndef PARTCAP_GUARD_H
#define PARTCAP_GUARD_H

#include "queues.h"

struct guard {
	bitstr_t *closed; /* the job must keep off these nodes */
	bitstr_t *wanted; /* and off these if it would take from another side there */
	bool has_barred;  /* guard_test() has kept it off a node */
};

struct guard guard_open(void);
void guard_close(struct guard *guard);
bool guard_is_empty(const struct guard *guard);
/* Keeps the job under test from delaying, on those nodes, the jobs of that queue. */
void guard_add(struct guard *guard, const struct call *call, const struct queue *queue,
	       bitstr_t *nodes);
/* As share_test() with RUN_NOW, but on the nodes that the guard leaves. It closes the guard. */
int guard_test(struct guard *guard, struct call *call);

/* Sets `lendable` to the nodes on offer where a loan would end before any plan of another side. */
void guard_find_lendable(struct call *call);

#endif
