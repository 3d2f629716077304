/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "site/share.h"

#include <string.h>

#include "base/arith.h"
#include "site/allowance.h"

static uint64_t share_by(const struct limit *limit, const struct shape *shape,
			 partcap_resource resource)
{
	uint64_t has = shape_has(shape).of[resource];
	uint64_t unit = resource == PARTCAP_CPUS ? shape->first.threads : 1;

	switch (limit->kind) {
	case LIMIT_ABSOLUTE:
		return limit->value;
	case LIMIT_PERCENT:
		return times(has, limit->value) / WHOLE_PERCENT / unit * unit;
	case LIMIT_KEEP:
		return minus(has, shape_kept(shape, limit->value)) / unit * unit;
	default:
		return PARTCAP_UNCAPPED;
	}
}

/* Where overrides overlap, which the audit reports, the smaller share holds. */
static void set_share(struct group *group, const struct queue *queue)
{
	const struct rules *rules = queue->rules;
	uint64_t max_cpus = queue->config->max_cpus_per_node;

	for (partcap_resource r = 0; r < PARTCAP_RESOURCES; r++) {
		bool overridden = false;

		for (size_t i = 0; i < rules->override_count; i++) {
			const struct limit *limit = &rules->overrides[i].terms.share[r];

			if (!(group->overrides >> i & 1) || !limit->kind)
				continue;
			group->share[r] = min_of(group->share[r], share_by(limit, group->shape, r));
			overridden = true;
		}
		if (!overridden)
			group->share[r] = share_by(&rules->terms.share[r], group->shape, r);
	}
	if (!rules->share_from_slurm || !max_cpus)
		return;
	group->share[PARTCAP_CPUS] = max_cpus;
	if (queue_max_per_cpu(queue))
		group->share[PARTCAP_MEMORY] = times(max_cpus, queue_max_per_cpu(queue));
}

static void set_prices(struct group *group, const struct queue *queue)
{
	const partcap_node *node = &group->shape->first;
	const struct amounts has = shape_has(group->shape);

	group->cpu_cap = min_of(or_else(queue->config->max_cpus_per_node, node->cpus), node->cpus);
	/* A cap that splits a core lets the whole core through. */
	group->currency = min_of(round_up(group->cpu_cap, node->threads), node->cpus);
	group->currency = max_of(min_of(group->currency, group->share[PARTCAP_CPUS]), 1);
	group->sums = false;
	for (int r = 0; r < PARTCAP_RESOURCES; r++) {
		group->priced[r] = group->share[r] < has.of[r];
		/* A share of nothing needs no sum. */
		group->sums |= group->priced[r] && group->share[r] && queue->totals == TOTALS_RATIO;
	}
	group->memory_per_cpu = group->priced[PARTCAP_MEMORY]
					? group->share[PARTCAP_MEMORY] / group->currency
					: UINT64_MAX;
	group->needs_count = group->sums && group->currency < node->cpus;
}

static void set_limits(struct group *group, const struct queue *queue, partcap_mode mode)
{
	const struct rules *rules = queue->rules;
	struct terms terms;

	for (int r = 0; r < PARTCAP_RESOURCES; r++)
		group->share[r] = PARTCAP_UNCAPPED;
	group->rationed[PARTCAP_CPUS] = group->rationed[PARTCAP_MEMORY] = false;
	group->fallback = (struct ration){0};
	if (rules && rules->rule_modes[RULE_SHARE] >= mode)
		set_share(group, queue);
	set_prices(group, queue);
	if (!rules || !rules->has[RULE_PER_GPU] || rules->rule_modes[RULE_PER_GPU] < mode)
		return;
	terms = rules->terms;
	for (size_t i = 0; i < rules->override_count; i++)
		if (group->overrides >> i & 1)
			terms_merge(&terms, &rules->overrides[i].terms);
	group_set_allowance(group, &terms);
}

bool group_cap_leaks(const struct group *group)
{
	return group->priced[PARTCAP_CPUS] && group->share[PARTCAP_CPUS] &&
	       round_up(group->cpu_cap, group->shape->first.threads) > group->share[PARTCAP_CPUS];
}

static bool is_stricter(const struct group *a, const struct group *b)
{
	if (a->memory_per_cpu != b->memory_per_cpu)
		return a->memory_per_cpu < b->memory_per_cpu;
	return a->share[PARTCAP_MEMORY] < b->share[PARTCAP_MEMORY];
}

/* The least memory a CPU comes first: its fault is the one that sizes a rewrite and explains it. */
static void order_groups(struct queue *queue)
{
	queue->first_checked = NO_GROUP;
	for (uint32_t i = (uint32_t)queue->group_count; i--;) {
		uint32_t *link = &queue->first_checked;

		while (*link != NO_GROUP && is_stricter(&queue->groups[*link], &queue->groups[i]))
			link = &queue->groups[*link].next;
		queue->groups[i].next = *link;
		*link = i;
	}
}

void shares_sum_up(struct queue *queue)
{
	const struct group *first = queue->groups;

	queue->first_memory = queue->roomiest = 0;
	queue->node_count = queue->largest_memory = queue->largest_cpu_cap = queue->largest_gpus =
		0;
	queue->widest_core = 1;
	queue->memory_per_cpu = UINT64_MAX;
	queue->sums = queue->knows_gpu_jobs = false;
	queue->keeps_all_for_gpus = true;
	memset(queue->largest_share, 0, sizeof(queue->largest_share));
	for (size_t i = 0; i < queue->group_count; i++) {
		const struct group *group = &queue->groups[i];

		if (group->first_node <= first->first_node) {
			first = group;
			queue->first_memory = group->shape->first.memory;
		}
		if (group->share[PARTCAP_MEMORY] >
		    queue->groups[queue->roomiest].share[PARTCAP_MEMORY])
			queue->roomiest = i;
		queue->node_count += group->node_count;
		queue->largest_memory = max_of(queue->largest_memory, group->shape->first.memory);
		queue->largest_cpu_cap = max_of(queue->largest_cpu_cap, group->cpu_cap);
		queue->largest_gpus = max_of(queue->largest_gpus, group->shape->gpus);
		queue->widest_core = max_of(queue->widest_core, group->shape->first.threads);
		queue->memory_per_cpu = min_of(queue->memory_per_cpu, group->memory_per_cpu);
		queue->sums |= group->sums;

		for (int r = 0; r < PARTCAP_GPUS; r++)
			queue->knows_gpu_jobs |= group->rationed[r] || group->fallback.of[r];
		queue->keeps_all_for_gpus &=
			group->rationed[PARTCAP_CPUS] || group->rationed[PARTCAP_MEMORY];
		for (int r = 0; r < PARTCAP_RESOURCES; r++)
			queue->largest_share[r] =
				max_of(queue->largest_share[r],
				       group->priced[r] ? group->share[r] : PARTCAP_UNCAPPED);
	}
	order_groups(queue);
}

void shares_set(struct queue *queue, partcap_mode mode)
{
	for (size_t i = 0; i < queue->group_count; i++)
		set_limits(&queue->groups[i], queue, mode);
	shares_sum_up(queue);
}
