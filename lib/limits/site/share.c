/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "site/share.h"

#include <string.h>

#include "base/arith.h"
#include "site/allowance.h"
#include "site/keep.h"

/* In whole cores, since Slurm hands out no less. */
static uint64_t all_but(const struct shape *shape, partcap_resource resource, uint64_t kept)
{
	uint64_t unit = resource == PARTCAP_CPUS ? shape->first.threads : 1;

	return minus(shape_has(shape).of[resource], kept) / unit * unit;
}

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
		return all_but(shape, resource, shape_kept(shape, limit->value));
	default:
		return PARTCAP_UNCAPPED;
	}
}

/* Where overrides overlap, which the audit reports, the smaller share holds. */
static void set_share(struct node_group *group, const struct partition *partition)
{
	const struct partition_policy *rules = partition->rules;
	uint64_t max_cpus = partition->share_owner->conf->max_cpus_per_node;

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
	if (partition_max_per_cpu(partition->share_owner))
		group->share[PARTCAP_MEMORY] =
			times(max_cpus, partition_max_per_cpu(partition->share_owner));
}

static void set_cpu_jobs_share(struct node_group *group, const struct partition_policy *rules)
{
	struct keep keep = keep_of_group(group, rules);

	for (partcap_resource r = 0; r < PARTCAP_GPUS; r++)
		if (keep.total[r])
			group->share[r] = all_but(group->shape, r, keep.total[r]);
	if (group->shape->gpus)
		group->share[PARTCAP_GPUS] = 0;
}

static void set_caps(struct node_group *group, const struct partition *partition)
{
	const partcap_node *node = &group->shape->first;
	const struct amounts has = shape_has(group->shape);

	group->cpu_cap =
		min_of(or_else(partition->conf->max_cpus_per_node, node->cpus), node->cpus);
	/* A cap that splits a core lets the whole core through. */
	group->share_cpus = min_of(round_up(group->cpu_cap, node->threads), node->cpus);
	group->share_cpus = max_of(min_of(group->share_cpus, group->share[PARTCAP_CPUS]), 1);
	group->sums = false;
	for (int r = 0; r < PARTCAP_RESOURCES; r++) {
		group->capped[r] = group->share[r] < has.of[r];
		/* A share of nothing needs no sum. */
		group->sums |=
			group->capped[r] && group->share[r] && partition->totals == TOTALS_RATIO;
	}
	group->memory_per_cpu = group->capped[PARTCAP_MEMORY]
					? group->share[PARTCAP_MEMORY] / group->share_cpus
					: UINT64_MAX;
	group->needs_count = group->sums && group->share_cpus < node->cpus;
}

static void set_limits(struct node_group *group, const struct partition *partition,
		       partcap_mode mode)
{
	const struct partition_policy *rules = partition->rules;
	struct terms terms;

	for (int r = 0; r < PARTCAP_RESOURCES; r++)
		group->share[r] = PARTCAP_UNCAPPED;
	group->has_allowance[PARTCAP_CPUS] = group->has_allowance[PARTCAP_MEMORY] = false;
	group->gpu_default = (struct gpu_amounts){0};
	if (rules && rules->is_gpu_nodes)
		set_cpu_jobs_share(group, rules);
	else if (rules && rules->rule_modes[RULE_SHARE] >= mode)
		set_share(group, partition);
	set_caps(group, partition);
	if (!rules || !rules->has[RULE_PER_GPU] || rules->rule_modes[RULE_PER_GPU] < mode)
		return;
	terms = rules->terms;
	for (size_t i = 0; i < rules->override_count; i++)
		if (group->overrides >> i & 1)
			terms_merge(&terms, &rules->overrides[i].terms);
	group_set_allowance(group, &terms);
}

bool group_cap_leaks(const struct node_group *group)
{
	return group->capped[PARTCAP_CPUS] && group->share[PARTCAP_CPUS] &&
	       round_up(group->cpu_cap, group->shape->first.threads) > group->share[PARTCAP_CPUS];
}

static bool is_stricter(const struct node_group *a, const struct node_group *b)
{
	if (a->memory_per_cpu != b->memory_per_cpu)
		return a->memory_per_cpu < b->memory_per_cpu;
	return a->share[PARTCAP_MEMORY] < b->share[PARTCAP_MEMORY];
}

/* The least memory a CPU comes first: its fault is the one that sizes a rewrite and explains it. */
static void order_groups(struct partition *partition)
{
	partition->first_checked = NO_GROUP;
	for (uint32_t left = (uint32_t)partition->group_count; left; left--) {
		uint32_t i = left - 1, *link = &partition->first_checked;

		while (*link != NO_GROUP &&
		       is_stricter(&partition->groups[*link], &partition->groups[i]))
			link = &partition->groups[*link].next;
		partition->groups[i].next = *link;
		*link = i;
	}
}

void shares_sum_up(struct partition *partition)
{
	const struct node_group *first = partition->groups;

	partition->first_memory = partition->most_memory = 0;
	partition->node_count = partition->largest_memory = partition->largest_cpu_cap =
		partition->largest_gpus = 0;
	partition->widest_core = 1;
	partition->memory_per_cpu = UINT64_MAX;
	partition->sums = partition->knows_gpu_jobs = false;
	partition->keeps_all_for_gpus = true;
	memset(partition->largest_share, 0, sizeof(partition->largest_share));
	for (size_t i = 0; i < partition->group_count; i++) {
		const struct node_group *group = &partition->groups[i];

		if (group->first_node <= first->first_node) {
			first = group;
			partition->first_memory = group->shape->first.memory;
		}
		if (group->share[PARTCAP_MEMORY] >
		    partition->groups[partition->most_memory].share[PARTCAP_MEMORY])
			partition->most_memory = i;
		partition->node_count += group->node_count;
		partition->largest_memory =
			max_of(partition->largest_memory, group->shape->first.memory);
		partition->largest_cpu_cap = max_of(partition->largest_cpu_cap, group->cpu_cap);
		partition->largest_gpus = max_of(partition->largest_gpus, group->shape->gpus);
		partition->widest_core =
			max_of(partition->widest_core, group->shape->first.threads);
		partition->memory_per_cpu =
			min_of(partition->memory_per_cpu, group->memory_per_cpu);
		partition->sums |= group->sums;

		for (int r = 0; r < PARTCAP_GPUS; r++)
			partition->knows_gpu_jobs |=
				group->has_allowance[r] || group->gpu_default.of[r];
		partition->keeps_all_for_gpus &=
			group->has_allowance[PARTCAP_CPUS] || group->has_allowance[PARTCAP_MEMORY];
		for (int r = 0; r < PARTCAP_RESOURCES; r++)
			partition->largest_share[r] =
				max_of(partition->largest_share[r],
				       group->capped[r] ? group->share[r] : PARTCAP_UNCAPPED);
	}
	order_groups(partition);
}

void shares_set(struct partition *partition, partcap_mode mode)
{
	for (size_t i = 0; i < partition->group_count; i++)
		set_limits(&partition->groups[i], partition, mode);
	shares_sum_up(partition);
}
