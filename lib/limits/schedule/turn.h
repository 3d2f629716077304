/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Whose turn a cycle of backfill is. A queue is the waiting jobs of one partition and one side. Two
 * queues compete if they are of different sides, have a node in common, and both have a job that
 * is not wide. No cycle plans two that compete.
 */
#ifndef PARTCAP_TURN_H
#define PARTCAP_TURN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct turn {
	int side;
	bool has_narrow_jobs;
	/* turn_choose() keeps these from one cycle to the next: */
	bool is_aside;
	uint64_t cycles_aside; /* in a row */
	uint64_t last_cycle;   /* the last that did not set it aside; 0 if there was none */
	/* turn_choose()'s own: */
	enum {
		TURN_OPEN,
		TURN_JOINED,
		TURN_DECIDED
	} state;
};

/* Whether two queues have a node in common. */
typedef bool turn_meet_fn(const struct turn *one, const struct turn *other);

/* Sets aside the queues whose turn the cycle is not. Returns whether there are any. */
bool turn_choose(struct turn *const *turns, size_t count, turn_meet_fn *meet, uint64_t cycle);

#endif
