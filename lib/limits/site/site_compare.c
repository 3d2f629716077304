/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds where a live partition has moved on from a snapshot's. */
#include <string.h>

#include "base/arith.h"
#include "site/site.h"
#include "syntax/hostlist.h"

static bool memory_equal(partcap_memory a, partcap_memory b)
{
	return a.mb == b.mb && (!a.mb || a.kind == b.kind);
}

static bool is_member(const char *name, void *context)
{
	const struct partition *partition = context;
	int64_t number = cluster_find_node(partition->cluster, slice_of(name));

	return number >= 0 && partition->group_of[number] != NO_GROUP;
}

const char *partcap_site_compare(const partcap_site *site, const partcap_partition *live,
				 const char *nodes)
{
	const struct partition *partition = site_find(site, slice_of(live->name));
	const partcap_partition *known = partition ? partition->conf : NULL;
	uint64_t count;

	if (!known)
		return "PartitionName";
	if (known->max_cpus_per_node != live->max_cpus_per_node)
		return "MaxCPUsPerNode";
	if (live->min_nodes && live->min_nodes != or_else(known->min_nodes, 1))
		return "MinNodes";
	if (!memory_equal(known->defaults.default_memory, live->defaults.default_memory))
		return "the default memory";
	if (!memory_equal(known->defaults.max_memory, live->defaults.max_memory))
		return "the memory limit";
	if (known->oversubscribe != live->oversubscribe)
		return "OverSubscribe";
	if (known->is_default != live->is_default)
		return "Default";
	/* A closed partition takes no job, so only its alternate matters. */
	if (!slice_is(slice_of(live->alternate), known->alternate) ||
	    (known->closed != live->closed && (known->closed || *known->alternate)))
		return "State or Alternate";
	if (nodes &&
	    (!hostlist_size(nodes, &count) || !hostlist_each(nodes, is_member, (void *)partition) ||
	     count != site->cluster->partitions[partition - site->partitions].node_count))
		return "Nodes";
	return NULL;
}
