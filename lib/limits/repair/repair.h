/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds the smallest change that makes a request safe and keeps its meaning. */
#ifndef PARTCAP_REPAIR_H
#define PARTCAP_REPAIR_H

#include "footprint/budget.h"
#include "repair/search.h"

/* The result, and the steps that led to it, for the message. It points into itself. */
struct repair {
	enum repair_result result;
	struct draft draft; /* unless no layout fits */
	struct partition partition;
	struct defaulted given;
	/* Where the job fits only some of the nodes, and the others are added to its --exclude: */
	bool excludes;
	const char *added_nodes; /* the end of that list */
	struct chosen remaining;
	struct draft excluding;
	struct defaulted narrowed;
};

/* `partition` is as the request's own choice of nodes narrows it. */
void repair_request(const struct draft *in, const struct partition *partition,
		    struct budget *budget, struct repair *repair);

/* What the search for the result's layout started from. */
static inline const struct defaulted *repair_start(const struct repair *repair)
{
	return repair->excludes ? &repair->narrowed : &repair->given;
}

#endif
