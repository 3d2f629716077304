/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "schedule/ledger.h"

#include <string.h>

bool partition_has_share(const struct partition *partition)
{
	return partition && partition->rules && partition->rules->has[RULE_SHARE] &&
	       partition->rules->rule_modes[RULE_SHARE] != PARTCAP_MODE_OFF;
}

bool partition_is_held(const struct partition *partition)
{
	return partition && rules_are_exact(partition->rules) &&
	       partition->rules->rule_modes[RULE_SHARE] == PARTCAP_MODE_ENFORCE;
}

int ledger_side(const partcap_ledger *ledger, const struct partition *partition)
{
	const struct partition_policy *owner =
		partition && partition->rules ? partition->rules->share_owner : NULL;

	/* A partition whose own mode is off still counts in a share that it shares. */
	if (!owner || !owner->has[RULE_SHARE] || owner->rule_modes[RULE_SHARE] == PARTCAP_MODE_OFF)
		return SIDE_REST;
	return (int)(owner - ledger->site->policy->partitions);
}

const struct node_side *ledger_find_side(const struct ledger_node *node, int side)
{
	for (size_t i = 0; i < node->side_count; i++)
		if (node->sides[i].side == side)
			return &node->sides[i];
	return NULL;
}

static bool add_side(struct ledger_node *node, int side, const struct partition *partition,
		     const struct node_group *group)
{
	const struct partition_policy *owner = partition->rules->share_owner;
	struct node_side *added = (struct node_side *)ledger_find_side(node, side);

	if (!added) {
		added = array_grow(node->sides, node->side_count, sizeof(*added));
		if (!added)
			return false;
		node->sides = added;
		added += node->side_count++;
		*added = (struct node_side){side, group, false,
					    !owner->require_gpu && !owner->has[RULE_PER_GPU]};
	}
	added->exact |= partition_is_held(partition) && !owner->borrows;
	node->is_split |= added->exact;
	return true;
}

partcap_ledger *partcap_ledger_create(const partcap_site *site)
{
	const partcap_cluster *cluster = site->cluster;
	partcap_ledger *ledger = malloc(sizeof(*ledger));
	bool ok;

	if (!ledger)
		return NULL;
	*ledger =
		(partcap_ledger){site, calloc(cluster->node_count + 1, sizeof(*ledger->nodes)), 0};
	ok = ledger->nodes != NULL;
	for (size_t i = 0; ok && i < cluster->node_count; i++)
		ledger->nodes[i].shape = &cluster->shapes[cluster->nodes[i].shape];
	for (size_t p = 0; p < site->partition_count; p++) {
		const struct partition *partition = &site->partitions[p];
		const struct cluster_partition *listed = &cluster->partitions[p];

		for (size_t i = 0; ok && partition_has_share(partition) && i < listed->node_count;
		     i++)
			ok = add_side(&ledger->nodes[listed->nodes[i]],
				      ledger_side(ledger, partition), partition,
				      partition_group(partition, listed->nodes[i]));
	}
	ledger->node_count = ledger->nodes ? cluster->node_count : 0;
	if (ok)
		return ledger;
	partcap_ledger_destroy(ledger);
	return NULL;
}

void partcap_ledger_destroy(partcap_ledger *ledger)
{
	if (!ledger)
		return;
	for (size_t i = 0; i < ledger->node_count; i++) {
		free(ledger->nodes[i].sides);
		free(ledger->nodes[i].holds);
	}
	free(ledger->nodes);
	free(ledger);
}

bool ledger_add(struct ledger_node *node, const struct hold *hold)
{
	struct hold *holds = array_grow(node->holds, node->hold_count, sizeof(*holds));

	if (!holds)
		return false;
	node->holds = holds;
	holds[node->hold_count++] = *hold;
	return true;
}

void partcap_ledger_remove(partcap_ledger *ledger, uint32_t job_id, uint32_t number)
{
	struct ledger_node *node = number < ledger->node_count ? &ledger->nodes[number] : NULL;

	for (size_t i = 0; node && i < node->hold_count;) {
		if (node->holds[i].job_id == job_id)
			node->holds[i] = node->holds[--node->hold_count];
		else
			i++;
	}
}

struct amounts ledger_sum(const struct ledger_node *node, int side, const struct hold *with)
{
	struct amounts sum = {{0}};
	uint64_t shared = 0;

	for (size_t i = 0; i < node->hold_count + (with != NULL); i++) {
		const struct hold *hold = i < node->hold_count ? &node->holds[i] : with;

		if (hold->side != side)
			continue;
		for (int r = 0; r < PARTCAP_RESOURCES; r++)
			sum.of[r] = plus(sum.of[r], hold->amounts[r]);
		shared |= hold->shared_gpus;
	}
	sum.of[PARTCAP_GPUS] = plus(sum.of[PARTCAP_GPUS], (uint64_t)__builtin_popcountll(shared));
	return sum;
}

partcap_resource ledger_excess(const struct ledger_node *node, const struct hold *hold)
{
	const struct node_side *side = ledger_find_side(node, hold->side);
	struct amounts sum = ledger_sum(node, hold->side, hold);

	/* A side that is past its share of one resource can still start jobs that need none of it.
	 */
	for (partcap_resource r = 0; side && r < PARTCAP_RESOURCES; r++)
		if (side->group->capped[r] && sum.of[r] > side->group->share[r] &&
		    (hold->amounts[r] || (r == PARTCAP_GPUS && hold->shared_gpus)))
			return r;
	return PARTCAP_RESOURCES;
}

static bool has_hold(const struct ledger_node *node, const struct hold *hold)
{
	for (const struct hold *own = node->holds; own < node->holds + node->hold_count; own++)
		if (own->job_id == hold->job_id)
			return own->side == hold->side && own->shared_gpus == hold->shared_gpus &&
			       !memcmp(own->amounts, hold->amounts, sizeof(own->amounts));
	return false;
}

bool ledger_agrees(const struct ledger_node *one, const struct ledger_node *other)
{
	for (size_t i = 0; i < one->hold_count; i++)
		if (!other->hold_count || !has_hold(other, &one->holds[i]))
			return false;
	return one->hold_count == other->hold_count;
}

static struct hold hold_of(const partcap_ledger *ledger, const char *name,
			   const partcap_holding *holding)
{
	const struct partition *partition = site_find(ledger->site, slice_of(name));
	struct hold hold = {.side = ledger_side(ledger, partition),
			    .borrows = partition && partition_borrows(partition),
			    .shared_gpus = holding->shared_gpus};

	memcpy(hold.amounts, holding->amounts, sizeof(hold.amounts));
	return hold;
}

bool partcap_ledger_add(partcap_ledger *ledger, uint32_t job_id, const char *partition,
			const partcap_holding *holding)
{
	struct hold hold = hold_of(ledger, partition, holding);

	hold.job_id = job_id;
	return holding->node < ledger->node_count &&
	       ledger_add(&ledger->nodes[holding->node], &hold);
}

bool partcap_ledger_fits(const partcap_ledger *ledger, const char *partition,
			 const partcap_holding *holding, partcap_resource *over)
{
	struct hold hold = hold_of(ledger, partition, holding);
	partcap_resource excess = holding->node < ledger->node_count
					  ? ledger_excess(&ledger->nodes[holding->node], &hold)
					  : PARTCAP_RESOURCES;

	if (over)
		*over = excess;
	return excess == PARTCAP_RESOURCES;
}

bool partcap_share_of(const partcap_site *site, const char *name, uint32_t node,
		      uint64_t share[PARTCAP_RESOURCES])
{
	const struct partition *partition = site_find(site, slice_of(name));

	if (!partition_has_share(partition) || node >= site->cluster->node_count ||
	    partition->group_of[node] == NO_GROUP)
		return false;
	memcpy(share, partition_group(partition, node)->share, PARTCAP_RESOURCES * sizeof(*share));
	return true;
}
