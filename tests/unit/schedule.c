/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "schedule.h"

#include <stdio.h>

static partcap_ledger *ledger;

partcap_ledger *ledger_open(const char *share, uint32_t sockets)
{
	char cluster[1024], partitions[512];

	snprintf(cluster, sizeof(cluster),
		 "{'version': 1, 'cluster': {'slurm_release': 2411, 'unit': 'core', "
		 "'preempt_type': 'partition_prio'}, "
		 "'nodes': [{'names': 'n[1-3]', 'sockets': %u, 'cores': %u, 'threads': 2, "
		 "'cpus': 192, 'memory_mb': 1024000, 'gres': 'gpu:4'}], 'partitions': ["
		 "{'name': 'cpu', 'nodes': 'n[1-2]'}, {'name': 'debug', 'nodes': 'n[1-2]'}, "
		 "{'name': 'gpu', 'nodes': 'n[1-3]'}, "
		 "{'name': 'spare', 'nodes': 'n[1-2]', 'preempt_mode': 'requeue'}]}",
		 sockets, NODE_CORES / sockets);
	snprintf(partitions, sizeof(partitions),
		 "{'cpu': {'totals': 'exact', 'share': {%s}}, 'debug': {'shares_with': 'cpu'}, "
		 "'spare': {'borrows': true}}",
		 share);
	ledger_close();
	ledger = partcap_ledger_create(fixture_open(cluster, partitions, 2411)->site);
	ck_assert_ptr_nonnull(ledger);
	return ledger;
}

void ledger_close(void)
{
	partcap_ledger_destroy(ledger);
	ledger = NULL;
}

const struct partition *partition_named(const char *name)
{
	return site_find(ledger->site, slice_of(name));
}

struct cores cores_from(uint32_t first, uint32_t count)
{
	struct cores cores = {{0}};

	for (uint32_t core = first; core < first + count; core++)
		cores_add(&cores, core);
	return cores;
}

struct node_alloc alloc_make(const char *partition, uint32_t first, uint32_t cores, uint64_t memory,
			     uint64_t gpu_bits)
{
	return (struct node_alloc){
		.standing = standing_of(ledger->site, partition_named(partition), gpu_bits, false),
		.amounts = {2ULL * cores, memory, (uint64_t)__builtin_popcountll(gpu_bits)},
		.gpus = gpu_bits,
		.cores = cores_from(first, cores)};
}
