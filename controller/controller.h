/* SPDX-License-Identifier: GPL-2.0-or-later */
/* slurmctld's nodes and partitions. Call only from a hook, which holds the locks for them. */
#ifndef PARTCAP_CONTROLLER_H
#define PARTCAP_CONTROLLER_H

#include "compat.h"

struct controller_mark {
	uint64_t partitions, nodes; /* fingerprints */
	time_t partitions_seen, nodes_seen;
	int node_tally;
};

/* Whether anything that a verdict depends on has changed since `mark` was last passed in. */
bool controller_changed(struct controller_mark *mark);
partcap_cluster *controller_read(partcap_error *error);

#endif
