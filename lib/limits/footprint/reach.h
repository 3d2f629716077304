/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A demand on all the groups of its partition. */
#ifndef PARTCAP_REACH_H
#define PARTCAP_REACH_H

#include "footprint/footprint.h"

/*
 * These visit every group, and return `space` or, after the last, NULL. One visit may stand for a
 * whole family.
 */
const struct load *load_first(const struct demand *demand, struct load *space);
const struct load *load_visit_next(const struct load *load, struct load *space);
static inline const struct load *load_next(const struct load *load, struct load *space)
{
	return load->is_last ? NULL : load_visit_next(load, space);
}

/* Makes this visit stand for its own group alone, unless `other` is also the same on all. */
void load_narrow(struct load *load, const struct load *other);

struct reach {
	partcap_footprint footprint; /* over the groups that it lands on, or else over all */
	bool visited, lands;
	bool has_room; /* the partition's nodes, all idle, could start it */
	uint64_t nodes, tasks, fullest;
};

/* Adds the visits in their order to a cleared `reach`. */
void reach_add(struct reach *reach, const struct load *load);
struct reach reach_of(const struct demand *demand);
/* The same from the demand's first visit. */
struct reach reach_from(const struct load *first);
/* False for unreadable TRES. */
bool reach_find(const partcap_request *request, const struct queue *queue, enum origin origin,
		enum raise raise, struct reach *reach);
/* For a new job. */
bool reach_has_room(const partcap_request *request, const struct queue *queue);

#endif
