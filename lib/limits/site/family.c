/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "site/family.h"

#include <string.h>

#include "base/arith.h"

/* Bounds the search. Further groups are each a family of their own. */
#define MAX_SHARED 64

static bool same_limits(const struct group *a, const struct group *b)
{
	return a->shape->first.threads == b->shape->first.threads && a->cpu_cap == b->cpu_cap &&
	       a->currency == b->currency && a->sums == b->sums &&
	       a->needs_count == b->needs_count &&

	       !memcmp(a->priced, b->priced, sizeof(a->priced)) &&
	       !memcmp(a->rationed, b->rationed, sizeof(a->rationed));
}

static bool same_gpus(const struct group *a, const struct group *b)
{
	return shape_same_gpus(a->shape, b->shape) &&
	       a->shape->first.sockets == b->shape->first.sockets &&
	       a->shape->binds_gpus == b->shape->binds_gpus &&
	       a->share[PARTCAP_GPUS] == b->share[PARTCAP_GPUS] &&
	       !memcmp(a->fallback.of, b->fallback.of, sizeof(a->fallback.of)) &&
	       !memcmp(a->allowance, b->allowance, a->shape->stock_count * sizeof(*a->allowance));
}

/* What is safe under a share is safe under any larger one. */
static bool is_no_looser(const struct group *a, const struct group *b)
{
	return a->share[PARTCAP_CPUS] <= b->share[PARTCAP_CPUS] &&
	       a->share[PARTCAP_MEMORY] <= b->share[PARTCAP_MEMORY];
}

static bool are_kin(const struct group *a, const struct group *b, bool gpu_jobs)
{
	return same_limits(a, b) && (is_no_looser(a, b) || is_no_looser(b, a)) &&
	       (!gpu_jobs || same_gpus(a, b));
}

struct chain {
	uint32_t head, tail;
};

static void join(struct group *groups, struct chain *chain, uint32_t index, bool gpu_jobs)
{
	struct family *head = &groups[chain->head].family[gpu_jobs];
	struct family *member = &groups[index].family[gpu_jobs];

	head->node_count += member->node_count;
	head->cpus = min_of(head->cpus, member->cpus);
	head->memory = min_of(head->memory, member->memory);
	if (is_no_looser(&groups[chain->head], &groups[index])) {
		groups[chain->tail].family[gpu_jobs].next_member = index;
		chain->tail = index;
	} else {
		*member = *head;
		member->next_member = chain->head;
		chain->head = index;
	}
}

static void link_for(struct queue *queue, bool gpu_jobs)
{
	struct group *groups = queue->groups;
	struct chain chains[MAX_SHARED];
	uint32_t first = NO_GROUP, *link = &first;
	size_t count = 0;

	for (uint32_t i = 0; i < queue->group_count; i++) {
		const partcap_node *node = &groups[i].shape->first;
		size_t at = 0;

		groups[i].family[gpu_jobs] = (struct family){
			NO_GROUP, NO_GROUP, groups[i].node_count, node->cpus, node->memory};
		while (at < count && !are_kin(&groups[chains[at].head], &groups[i], gpu_jobs))
			at++;
		if (at < count) {
			join(groups, &chains[at], i, gpu_jobs);
		} else if (count < MAX_SHARED) {
			chains[count++] = (struct chain){i, i};
		} else {
			*link = i;
			link = &groups[i].family[gpu_jobs].next_head;
		}
	}
	/* The dearest memory first: its fault is the one that sizes a rewrite, and explains it. */
	while (count) {
		struct group *head = &groups[chains[--count].head];

		link = &first;
		while (*link != NO_GROUP && groups[*link].memory_per_cpu < head->memory_per_cpu)
			link = &groups[*link].family[gpu_jobs].next_head;
		head->family[gpu_jobs].next_head = *link;
		*link = chains[count].head;
	}
	queue->first_head[gpu_jobs] = first;
}

void families_link(struct queue *queue)
{
	link_for(queue, false);
	link_for(queue, true);
}
