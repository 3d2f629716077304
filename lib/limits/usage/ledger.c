/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "usage/ledger.h"

#include <stdlib.h>

#include "base/arith.h"
#include "site/allowance.h"

static bool is_for_cpu_jobs(const struct seat *seat)
{
	return queue_mode(seat->queue) != PARTCAP_MODE_OFF && !seat->queue->requires_gpu &&
	       !(seat->group->priced[PARTCAP_GPUS] && seat->group->share[PARTCAP_GPUS]);
}

uint64_t account_gpu_default(const struct account *account, partcap_resource resource)
{
	uint64_t most = 0;

	for (size_t i = 0; i < account->seat_count; i++) {
		const partcap_defaults *defaults = &account->seats[i].queue->defaults;

		most = max_of(most, resource ? defaults->memory_per_gpu : defaults->cpus_per_gpu);
	}
	return most;
}

/* The least allowance; or a GPU's part of what CPU partitions' shares keep; or Slurm's default. */
static uint64_t gpu_need(const struct account *account, partcap_resource resource)
{
	const struct gpu_ask any_gpu = {GPU_WHOLE, slice_of(NULL), {0}};
	uint64_t allowance = UINT64_MAX, shared = 0;

	for (const struct seat *seat = account->seats; seat < account->seats + account->seat_count;
	     seat++) {
		if (queue_mode(seat->queue) != PARTCAP_MODE_OFF && seat->group->rationed[resource])
			allowance =
				min_of(allowance, group_allowance(seat->group, resource, &any_gpu));
		if (is_for_cpu_jobs(seat) && seat_caps(seat, resource))
			shared = plus(shared, seat->group->share[resource]);
	}
	if (allowance != UINT64_MAX)
		return max_of(allowance / ALLOWANCE_PARTS, 1);
	shared = shared ? minus(account->has[resource], shared) : 0;
	return or_else(div_down(shared, account->has[PARTCAP_GPUS]),
		       or_else(account_gpu_default(account, resource), 1));
}

static void seat_partitions(struct ledger *ledger)
{
	const partcap_site *site = ledger->site;

	for (size_t p = 0; p < site->queue_count; p++) {
		const struct partition *partition = &site->cluster->partitions[p];

		for (size_t i = 0; i < partition->node_count; i++) {
			uint32_t node = partition->nodes[i];
			struct account *account = &ledger->nodes[node];

			if (account->seats)
				account->seats[account->seat_count] =
					(struct seat){.queue = &site->queues[p],
						      .group = queue_group(&site->queues[p], node),
						      .node = node};
			account->seat_count++;
		}
	}
}

bool ledger_open(struct ledger *ledger, const partcap_site *site)
{
	const partcap_cluster *cluster = site->cluster;
	struct seat *next;

	*ledger = (struct ledger){.site = site, .node_count = cluster->node_count};
	for (size_t p = 0; p < cluster->partition_count; p++)
		ledger->seat_count += cluster->partitions[p].node_count;
	ledger->nodes = calloc(ledger->node_count + 1, sizeof(*ledger->nodes));
	next = ledger->seats = calloc(ledger->seat_count + 1, sizeof(*ledger->seats));
	if (!ledger->nodes || !ledger->seats) {
		ledger_close(ledger);
		return false;
	}
	/* Once to count each node's seats, and once to fill them. */
	seat_partitions(ledger);
	for (size_t i = 0; i < ledger->node_count; i++) {
		const struct shape *shape = &cluster->shapes[cluster->nodes[i].shape];
		size_t count = ledger->nodes[i].seat_count;

		ledger->nodes[i] = (struct account){.seats = next};
		for (int r = 0; r < PARTCAP_RESOURCES; r++)
			ledger->nodes[i].has[r] = shape_has(shape).of[r];
		next += count;
	}
	seat_partitions(ledger);
	for (struct account *node = ledger->nodes; node < ledger->nodes + ledger->node_count;
	     node++) {
		node->gpu_needs[PARTCAP_CPUS] = gpu_need(node, PARTCAP_CPUS);
		node->gpu_needs[PARTCAP_MEMORY] = gpu_need(node, PARTCAP_MEMORY);
		node->gpu_needs[PARTCAP_GPUS] = 1;
	}
	return true;
}

void ledger_close(struct ledger *ledger)
{
	free(ledger->nodes);
	free(ledger->seats);
	*ledger = (struct ledger){0};
}

struct seat *ledger_seat(const struct ledger *ledger, uint32_t node, const struct queue *queue)
{
	const struct account *account = &ledger->nodes[node];

	for (size_t i = 0; i < account->seat_count; i++)
		if (account->seats[i].queue == queue)
			return &account->seats[i];
	return NULL;
}

static void book(struct ledger *ledger, uint32_t node, const struct queue *queue,
		 const uint64_t *amounts, uint64_t (*change)(uint64_t, uint64_t))
{
	struct seat *seat = ledger_seat(ledger, node, queue);
	uint64_t *used = ledger->nodes[node].used;

	for (int r = 0; r < PARTCAP_RESOURCES; r++) {
		used[r] = change(used[r], amounts[r]);
		if (seat)
			seat->used[r] = change(seat->used[r], amounts[r]);
	}
}

void ledger_add(struct ledger *ledger, uint32_t node, const struct queue *queue,
		const uint64_t *amounts)
{
	book(ledger, node, queue, amounts, plus);
}

void ledger_remove(struct ledger *ledger, uint32_t node, const struct queue *queue,
		   const uint64_t *amounts)
{
	book(ledger, node, queue, amounts, minus);
}

json_t *ledger_group_nodes(const struct ledger *ledger, const struct group *group)
{
	uint32_t *numbers = calloc((size_t)group->node_count + 1, sizeof(*numbers));
	size_t count = 0;
	json_t *names;

	if (!numbers)
		return NULL;
	for (size_t i = 0; i < ledger->seat_count && count < group->node_count; i++)
		if (ledger->seats[i].group == group)
			numbers[count++] = ledger->seats[i].node;
	names = fact_nodes(ledger->site->cluster, numbers, count);
	free(numbers);
	return names;
}

uint64_t account_stranded(const struct account *account)
{
	uint64_t idle = minus(account->has[PARTCAP_GPUS], account->used[PARTCAP_GPUS]);
	uint64_t usable = idle;

	for (int r = 0; idle && r < PARTCAP_GPUS; r++)
		if (account->used[r])
			usable = min_of(usable, div_down(minus(account->has[r], account->used[r]),
							 account->gpu_needs[r]));
	return idle - usable;
}
