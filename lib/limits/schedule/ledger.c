/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "schedule/ledger.h"

#include <string.h>

const struct node_side *ledger_find_side(const struct ledger_node *node, int side)
{
	for (size_t i = 0; i < node->side_count; i++)
		if (node->sides[i].side == side)
			return &node->sides[i];
	return NULL;
}

uint64_t ledger_limit(const struct ledger_node *node, int side, partcap_resource resource)
{
	const struct node_side *found = ledger_find_side(node, side);

	return found ? found->share.of[resource] : PARTCAP_UNCAPPED;
}

bool ledger_caps(const struct ledger_node *node, int side, partcap_resource resource)
{
	return ledger_limit(node, side, resource) < shape_has(node->shape).of[resource];
}

static bool add_side(partcap_ledger *ledger, size_t number, int side, const uint64_t *share,
		     bool exact)
{
	struct ledger_node *node = &ledger->nodes[number];
	struct node_side *added = (struct node_side *)ledger_find_side(node, side);

	if (!added) {
		added = array_grow(node->sides, node->side_count, sizeof(*added));
		if (!added)
			return false;
		node->sides = added;
		added += node->side_count++;
		*added = (struct node_side){
			.side = side, .for_cpu_jobs = side_get(ledger->site, side).for_cpu_jobs};
		memcpy(added->share.of, share, sizeof(added->share.of));
	}
	added->exact |= exact;
	node->is_split |= exact;
	return true;
}

static bool add_partition(partcap_ledger *ledger, const struct partition *partition,
			  const struct cluster_partition *listed)
{
	int side = standing_of(ledger->site, partition, false, false).share;

	for (size_t i = 0; partition_has_share(partition) && i < listed->node_count; i++)
		if (!add_side(ledger, listed->nodes[i], side,
			      partition_group(partition, listed->nodes[i])->share,
			      partition_share_is_enforced(partition) &&
				      !partition->rules->share_owner->borrows))
			return false;
	return true;
}

static bool add_keep(partcap_ledger *ledger, size_t number)
{
	const struct keep *keep = site_keep(ledger->site, number);

	ledger->nodes[number].keep = keep;
	return !keep ||
	       add_side(ledger, number, SIDE_CPU_JOBS, keep->group->share,
			side_get(ledger->site, SIDE_CPU_JOBS).mode == PARTCAP_MODE_ENFORCE);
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
	for (size_t i = 0; ok && i < cluster->node_count; i++) {
		ledger->nodes[i].shape = &cluster->shapes[cluster->nodes[i].shape];
		ok = add_keep(ledger, i);
	}
	for (size_t p = 0; ok && p < site->partition_count; p++)
		ok = add_partition(ledger, &site->partitions[p], &cluster->partitions[p]);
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

static void use_add(struct node_use *use, const struct hold *hold, size_t kind_count)
{
	for (partcap_resource r = 0; r < PARTCAP_GPUS; r++)
		use->of[r] = plus(use->of[r], hold->amounts[r]);
	for (size_t i = 0; !hold->standing.cpu_job && i < kind_count; i++)
		use->gpus[i] += hold->gpus_by_kind[i];
	use->closes_gpus |= hold_closes_gpus(hold);
}

static void count_hold(struct ledger_node *node, const struct hold *hold)
{
	for (int r = 0; hold->standing.cpu_job && r < PARTCAP_RESOURCES; r++)
		node->by_cpu_jobs.of[r] = plus(node->by_cpu_jobs.of[r], hold->amounts[r]);
	use_add(&node->by_all, hold, node->shape->kind_count);
	if (!hold->standing.borrows)
		use_add(&node->by_owners, hold, node->shape->kind_count);
}

bool ledger_add(struct ledger_node *node, const struct hold *hold)
{
	struct hold *holds = array_grow(node->holds, node->hold_count, sizeof(*holds));

	if (!holds)
		return false;
	node->holds = holds;
	holds[node->hold_count++] = *hold;
	count_hold(node, hold);
	return true;
}

void partcap_ledger_remove(partcap_ledger *ledger, uint32_t job_id, uint32_t number)
{
	struct ledger_node *node = number < ledger->node_count ? &ledger->nodes[number] : NULL;

	if (!node)
		return;
	node->by_all = node->by_owners = (struct node_use){0};
	node->by_cpu_jobs = (struct amounts){{0}};
	for (size_t i = 0; i < node->hold_count;) {
		if (node->holds[i].job_id == job_id)
			node->holds[i] = node->holds[--node->hold_count];
		else
			count_hold(node, &node->holds[i++]);
	}
}

struct amounts ledger_sum(const struct ledger_node *node, int side, const struct hold *with)
{
	/* Every start asks this of every node, so the CPU jobs' sum is kept up to date. */
	bool is_summed = side == SIDE_CPU_JOBS && node->hold_count;
	struct amounts sum = is_summed ? node->by_cpu_jobs : (struct amounts){{0}};
	uint64_t shared = 0;

	for (size_t i = is_summed ? node->hold_count : 0; i < node->hold_count + (with != NULL);
	     i++) {
		const struct hold *hold = i < node->hold_count ? &node->holds[i] : with;

		if (!hold_counts_in(hold, side))
			continue;
		for (int r = 0; r < PARTCAP_RESOURCES; r++)
			sum.of[r] = plus(sum.of[r], hold->amounts[r]);
		shared |= hold->shared_gpus;
	}
	sum.of[PARTCAP_GPUS] = plus(sum.of[PARTCAP_GPUS], (uint64_t)__builtin_popcountll(shared));
	return sum;
}

partcap_resource ledger_excess(const struct ledger_node *node, int side, const struct hold *hold)
{
	struct amounts sum;

	if (!ledger_find_side(node, side))
		return PARTCAP_RESOURCES;
	if (hold->is_exclusive && ledger_caps(node, side, PARTCAP_CPUS))
		return PARTCAP_CPUS;
	if (hold->is_exclusive && ledger_caps(node, side, PARTCAP_GPUS))
		return PARTCAP_GPUS;
	sum = ledger_sum(node, side, hold);
	/* A side that is past its share of one resource still starts jobs that need none of it. */
	for (partcap_resource r = 0; r < PARTCAP_RESOURCES; r++)
		if (sum.of[r] > ledger_limit(node, side, r) && ledger_caps(node, side, r) &&
		    (hold->amounts[r] || (r == PARTCAP_GPUS && hold->shared_gpus)))
			return r;
	return PARTCAP_RESOURCES;
}

static bool has_hold(const struct ledger_node *node, const struct hold *hold)
{
	for (const struct hold *own = node->holds; own < node->holds + node->hold_count; own++)
		if (own->job_id == hold->job_id)
			return own->standing.share == hold->standing.share &&
			       own->shared_gpus == hold->shared_gpus &&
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
