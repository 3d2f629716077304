/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What jobs hold of each node, partition by partition, and what that leaves for its GPUs. */
#ifndef PARTCAP_LEDGER_H
#define PARTCAP_LEDGER_H

#include "message/fact.h"
#include "site/site.h"

/* One partition on one node. */
struct seat {
	const struct queue *queue;
	const struct group *group;
	uint32_t node;
	uint64_t used[PARTCAP_RESOURCES];
	uint64_t tokens[PARTCAP_RESOURCES]; /* what its jobs are charged, where it has tokens */
};

struct account {
	struct seat *seats;
	size_t seat_count;
	uint64_t has[PARTCAP_RESOURCES], used[PARTCAP_RESOURCES];
	uint64_t gpu_needs[PARTCAP_RESOURCES]; /* what a free GPU must find to be of use */
};

struct ledger {
	const partcap_site *site;
	struct account *nodes;
	struct seat *seats;
	size_t node_count, seat_count;
};

bool ledger_open(struct ledger *ledger, const partcap_site *site);
void ledger_close(struct ledger *ledger);

/* NULL where the node is not in that partition. */
struct seat *ledger_seat(const struct ledger *ledger, uint32_t node, const struct queue *queue);
/* `queue` may be NULL, or not have the node: the amounts then count for the node alone. */
void ledger_add(struct ledger *ledger, uint32_t node, const struct queue *queue,
		const uint64_t *amounts);
void ledger_remove(struct ledger *ledger, uint32_t node, const struct queue *queue,
		   const uint64_t *amounts);
/* The nodes of a group, as a host list. */
json_t *ledger_group_nodes(const struct ledger *ledger, const struct group *group);

static inline bool seat_caps(const struct seat *seat, partcap_resource resource)
{
	return queue_mode(seat->queue) != PARTCAP_MODE_OFF && seat->group->priced[resource];
}

static inline bool seat_is_over(const struct seat *seat, partcap_resource resource)
{
	return seat_caps(seat, resource) && seat->used[resource] > seat->group->share[resource];
}

/* Free GPUs for which too few CPUs or too little memory are left. */
uint64_t account_stranded(const struct account *account);
/* The largest DefCpuPerGPU or DefMemPerGPU among the node's partitions. */
uint64_t account_gpu_default(const struct account *account, partcap_resource resource);

#endif
