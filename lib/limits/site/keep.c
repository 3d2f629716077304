/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "site/keep.h"

#include "base/arith.h"
#include "site/allowance.h"

/*
 * For one GPU of a type, in sevenths. An override by type speaks of the GPUs of that type alone,
 * and of a MIG slice as it is. Every other keep is a whole card's. Where overrides overlap, which
 * the audit reports, the larger keep holds.
 */
static uint64_t sevenths_kept(const struct node_group *group, const struct partition_policy *rules,
			      struct slice type, partcap_resource resource)
{
	uint64_t kept = 0;

	for (size_t i = 0; i < rules->override_count; i++) {
		const struct override *override = &rules->overrides[i];
		uint64_t amount = group->overrides >> i & 1 ? override->terms.keep.of[resource] : 0;

		if (override->selector != BY_GPU_TYPE)
			kept = max_of(kept, times(amount, slices_of(type)));
		else if (slice_is(type, override->value))
			kept = max_of(kept, times(amount, MIG_SLICES));
	}
	return or_else(kept, times(rules->terms.keep.of[resource], slices_of(type)));
}

struct keep keep_of_group(const struct node_group *group, const struct partition_policy *rules)
{
	const struct shape *shape = group->shape;
	struct keep keep = {.group = group};

	for (partcap_resource r = 0; shape->gpus && r < PARTCAP_GPUS; r++) {
		uint64_t total = 0;

		for (size_t i = 0; i < shape->kind_count; i++) {
			const struct node_gpus *kind = &shape->kinds[i];
			uint64_t one = kind->unit == GPU_WHOLE
					       ? sevenths_kept(group, rules, kind->type, r)
					       : 0;

			keep.of_kind[i][r] = (double)one / MIG_SLICES;
			total = plus(total, times(one, kind->count));
		}
		keep.total[r] = div_up(total, MIG_SLICES);
		keep.per_gpu[r] = (double)total / MIG_SLICES / (double)shape->gpus;
	}
	return keep;
}

const struct keep *site_keep(const partcap_site *site, size_t node)
{
	const struct keep *keep;

	if (policy_gpu_nodes_mode(site->policy) == PARTCAP_MODE_OFF)
		return NULL;
	keep = &site->keeps[site->all_nodes->group_of[node]];
	return keep->group->shape->gpus ? keep : NULL;
}

bool partcap_site_gpu_nodes(const partcap_site *site, size_t index, partcap_gpu_nodes *nodes)
{
	for (size_t i = 0; site->all_nodes && i < site->all_nodes->group_count; i++) {
		const struct keep *keep = &site->keeps[i];
		const struct node_group *group = keep->group;
		const struct node *first = &site->cluster->nodes[group->first_node];

		if (!group->shape->gpus)
			continue;
		if (index) {
			index--;
			continue;
		}
		*nodes = (partcap_gpu_nodes){
			.node = group->shape->first,
			.node_count = group->node_count,
			.kept = {keep->total[PARTCAP_CPUS], keep->total[PARTCAP_MEMORY],
				 group->shape->gpus},
			.share = {group->share[PARTCAP_CPUS], group->share[PARTCAP_MEMORY],
				  group->share[PARTCAP_GPUS]},
		};
		nodes->node.name = first->name;
		nodes->node.gres = first->gres;
		nodes->node.features = first->features;
		return true;
	}
	return false;
}
