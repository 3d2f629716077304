/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A request on all the groups of its partition. */
#ifndef PARTCAP_PARTITION_FOOTPRINT_H
#define PARTCAP_PARTITION_FOOTPRINT_H

#include "footprint/node_footprint.h"

struct partition_footprint {
	partcap_footprint range; /* over the groups that it lands on, or else over all */
	bool visited, lands;
	bool has_room; /* the partition's nodes, all idle, could start it */
	uint64_t nodes, tasks, fullest;
	uint64_t most_threads; /* that one of those nodes has for it */
};

/* Adds one group to `overall`, which starts cleared. */
void partition_footprint_add(struct partition_footprint *overall,
			     const struct node_footprint *footprint);
struct partition_footprint partition_footprint_of(const struct resolved_request *resolved);
/* False for unreadable TRES. */
bool partition_footprint_find(const partcap_request *request, const struct partition *partition,
			      enum origin origin, enum raise raise,
			      struct partition_footprint *overall);

#endif
