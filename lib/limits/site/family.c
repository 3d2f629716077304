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
	       a->share[PARTCAP_CPUS] == b->share[PARTCAP_CPUS] &&
	       a->share[PARTCAP_MEMORY] == b->share[PARTCAP_MEMORY] &&
	       !memcmp(a->priced, b->priced, sizeof(a->priced)) &&
	       !memcmp(a->rationed, b->rationed, sizeof(a->rationed));
}

static bool same_gpus(const struct group *a, const struct group *b)
{
	return shape_same_gpus(a->shape, b->shape) &&
	       a->shape->first.sockets == b->shape->first.sockets &&
	       a->share[PARTCAP_GPUS] == b->share[PARTCAP_GPUS] &&
	       !memcmp(a->fallback.of, b->fallback.of, sizeof(a->fallback.of)) &&
	       !memcmp(a->allowance, b->allowance, a->shape->stock_count * sizeof(*a->allowance));
}

static void link_for(struct queue *queue, bool gpu_jobs)
{
	struct group *groups = queue->groups;
	uint32_t heads[MAX_SHARED], tails[MAX_SHARED], last_head = 0;
	size_t count = 0;

	for (uint32_t i = 0; i < queue->group_count; i++) {
		const partcap_node *node = &groups[i].shape->first;
		struct family *family;
		size_t at = 0;

		groups[i].family[gpu_jobs] = (struct family){.node_count = groups[i].node_count,
							     .cpus = node->cpus,
							     .memory = node->memory};
		while (at < count && !(same_limits(&groups[heads[at]], &groups[i]) &&
				       (!gpu_jobs || same_gpus(&groups[heads[at]], &groups[i]))))
			at++;
		if (at == count) {
			groups[last_head].family[gpu_jobs].next_head = i;
			last_head = i;
			if (count < MAX_SHARED) {
				heads[count] = tails[count] = i;
				count++;
			}
			continue;
		}
		groups[tails[at]].family[gpu_jobs].next_member = i;
		tails[at] = i;
		family = &groups[heads[at]].family[gpu_jobs];
		family->node_count += groups[i].node_count;
		family->cpus = min_of(family->cpus, node->cpus);
		family->memory = min_of(family->memory, node->memory);
	}
}

void families_link(struct queue *queue)
{
	link_for(queue, false);
	link_for(queue, true);
}
