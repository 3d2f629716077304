/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A ledger of split nodes, for the tests of lib/limits/schedule. */
#ifndef PARTCAP_TEST_SCHEDULE_H
#define PARTCAP_TEST_SCHEDULE_H

#include "schedule/ledger.h"
#include "support.h"

/* Nodes 0 and 1 are in cpu, debug (one share with cpu), gpu and spare; node 2 in gpu alone. */
#define NODE_CORES 96
#define NODE_GPUS 4
#define NODE_MEMORY GB(1000)
#define USUAL_SHARE "'cpus': 152, 'memory': '608G', 'gpus': 0"

/* The nodes have two threads a core. The next call, or the end of the test, closes the ledger. */
partcap_ledger *ledger_open(const char *share, uint32_t sockets);
void ledger_close(void);
const struct partition *partition_named(const char *name);
/* A hold of the cores from `first` on. */
struct node_alloc alloc_make(const char *partition, uint32_t first, uint32_t cores, uint64_t memory,
			     uint64_t gpu_bits);
struct cores cores_from(uint32_t first, uint32_t count);

#endif
