/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "schedule/sockets.h"

static uint32_t cores_on(const struct ledger_node *node, const struct cores *set, uint32_t socket)
{
	uint32_t each = node->shape->first.cores;

	return cores_count(set, socket * each, (socket + 1) * each);
}

static bool leaves_kept_cores(const struct node_side *side)
{
	return side && side->exact && side->for_cpu_jobs;
}

static bool keeps_for_all_cpu_jobs(const struct ledger_node *node)
{
	return leaves_kept_cores(ledger_find_side(node, SIDE_CPU_JOBS)) &&
	       ledger_caps(node, SIDE_CPU_JOBS, PARTCAP_CPUS);
}

/* The cores that the shares of CPU jobs leave. */
static uint64_t cores_left(const struct ledger_node *node)
{
	uint64_t left = cores_count(&node->usable, 0, MAX_CORES);
	bool shared_out = false;

	/* The CPU jobs of all partitions are in this one. */
	if (keeps_for_all_cpu_jobs(node))
		return minus(left, ledger_limit(node, SIDE_CPU_JOBS, PARTCAP_CPUS) /
					   node->shape->first.threads);
	for (size_t i = 0; i < node->side_count; i++) {
		if (!leaves_kept_cores(&node->sides[i]) || node->sides[i].side == SIDE_CPU_JOBS)
			continue;
		left = minus(left, ledger_limit(node, node->sides[i].side, PARTCAP_CPUS) /
					   node->shape->first.threads);
		shared_out = true;
	}
	return shared_out ? left : 0;
}

void sockets_describe(struct ledger_node *node, const struct cores *usable,
		      const uint32_t *gpu_weights)
{
	uint32_t sockets = node->shape->first.sockets;
	uint64_t weight = 0, left;

	node->usable = *usable;
	node->knows_cores = true;
	left = cores_left(node);
	for (uint32_t socket = 0; socket < sockets; socket++)
		weight += gpu_weights[socket];
	node->keeps_cores = left && weight && sockets > 1;
	/* Each socket takes its part of what the ones before have left, so that no core is lost. */
	for (uint32_t socket = 0; node->keeps_cores && socket < sockets; socket++) {
		uint64_t part = div_down(left * gpu_weights[socket], weight);

		node->kept[socket] = (uint16_t)min_of(part, cores_on(node, usable, socket));
		left -= part;
		weight -= gpu_weights[socket];
	}
}

static bool is_cpu_job(const struct ledger_node *node, const struct node_alloc *alloc)
{
	if (keeps_for_all_cpu_jobs(node))
		return alloc->standing.cpu_job;
	return !alloc->amounts[PARTCAP_GPUS] && !alloc->shared_gpus &&
	       leaves_kept_cores(ledger_find_side(node, alloc->standing.share));
}

struct cores sockets_cpu_job_cores(const struct ledger_node *node, bool less_released)
{
	struct cores held = {{0}};

	for (size_t i = 0; i < node->alloc_count; i++)
		if (is_cpu_job(node, &node->allocs[i]) &&
		    !(less_released && node->allocs[i].release))
			cores_add_all(&held, &node->allocs[i].cores);
	return held;
}

uint32_t sockets_room(const struct ledger_node *node, const struct cores *held, uint32_t socket)
{
	return (uint32_t)minus(cores_on(node, &node->usable, socket),
			       node->kept[socket] + cores_on(node, held, socket));
}

bool sockets_allow(const struct ledger_node *node, const struct node_alloc *alloc)
{
	struct cores held, added = alloc->cores;

	if (!node->keeps_cores || !is_cpu_job(node, alloc))
		return true;
	held = sockets_cpu_job_cores(node, false);
	cores_remove_all(&added, &held);
	for (uint32_t socket = 0; socket < node->shape->first.sockets; socket++)
		if (cores_on(node, &added, socket) > sockets_room(node, &held, socket))
			return false;
	return true;
}
