/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A demand on all the groups of its partition. */
#ifndef PARTCAP_REACH_H
#define PARTCAP_REACH_H

#include "footprint/footprint.h"

struct reach {
	partcap_footprint footprint; /* over the groups that it lands on, or else over all */
	bool visited, lands;
	bool has_room; /* the partition's nodes, all idle, could start it */
	uint64_t nodes, tasks, fullest;
};

/* Adds one group to `reach`, which starts cleared. */
void reach_add(struct reach *reach, const struct load *load);
struct reach reach_of(const struct demand *demand);
/* False for unreadable TRES. */
bool reach_find(const partcap_request *request, const struct queue *queue, enum origin origin,
		enum raise raise, struct reach *reach);
/* For a new job. */
bool reach_has_room(const partcap_request *request, const struct queue *queue);

#endif
