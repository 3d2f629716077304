/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Sorts a partition's nodes into groups. */
#ifndef PARTCAP_NODE_GROUP_H
#define PARTCAP_NODE_GROUP_H

#include "site/site.h"

/* Work space that serves all partitions of a site. */
struct grouping {
	uint32_t *latest;		  /* by shape: the group that its last node went to */
	const struct override *overrides; /* the list that `matches` is for */
	uint64_t *matches;		  /* by node: its overrides */
	bool *matched;
};

bool grouping_open(struct grouping *grouping, const partcap_cluster *cluster);
void grouping_close(struct grouping *grouping);

/* `partition` is in one of the site's arrays, which are in the order of the cluster's partitions.
 */
bool groups_build(struct partition *partition, const struct cluster_partition *listed,
		  struct grouping *grouping);
/* For a partition that is in no such array, and has every node of the cluster. */
bool groups_build_of_all(struct partition *partition, struct grouping *grouping);
void groups_destroy(struct partition *partition);

#endif
