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
		free(ledger->nodes[i].allocs);
	}
	free(ledger->nodes);
	free(ledger);
}

static void use_add(struct node_use *use, const struct node_alloc *alloc, size_t kind_count)
{
	for (partcap_resource r = 0; r < PARTCAP_GPUS; r++)
		use->of[r] = plus(use->of[r], alloc->amounts[r]);
	for (size_t i = 0; !alloc->standing.cpu_job && i < kind_count; i++)
		use->gpus[i] += alloc->gpus_by_kind[i];
	use->closes_gpus |= alloc_closes_gpus(alloc);
}

static void count_alloc(struct ledger_node *node, const struct node_alloc *alloc)
{
	for (int r = 0; alloc->standing.cpu_job && r < PARTCAP_RESOURCES; r++)
		node->by_cpu_jobs.of[r] = plus(node->by_cpu_jobs.of[r], alloc->amounts[r]);
	use_add(&node->by_all, alloc, node->shape->kind_count);
	if (!alloc->standing.borrows)
		use_add(&node->by_owners, alloc, node->shape->kind_count);
}

bool ledger_add(struct ledger_node *node, const struct node_alloc *alloc)
{
	struct node_alloc *allocs = array_grow(node->allocs, node->alloc_count, sizeof(*allocs));

	if (!allocs)
		return false;
	node->allocs = allocs;
	allocs[node->alloc_count++] = *alloc;
	count_alloc(node, alloc);
	return true;
}

void partcap_ledger_remove(partcap_ledger *ledger, uint32_t job_id, uint32_t number)
{
	struct ledger_node *node = number < ledger->node_count ? &ledger->nodes[number] : NULL;

	if (!node)
		return;
	node->by_all = node->by_owners = (struct node_use){0};
	node->by_cpu_jobs = (struct amounts){{0}};
	for (size_t i = 0; i < node->alloc_count;) {
		if (node->allocs[i].job_id == job_id)
			node->allocs[i] = node->allocs[--node->alloc_count];
		else
			count_alloc(node, &node->allocs[i++]);
	}
}

struct amounts ledger_sum(const struct ledger_node *node, int side, const struct node_alloc *with)
{
	/* Every start asks this of every node, so the CPU jobs' sum is kept up to date. */
	bool is_summed = side == SIDE_CPU_JOBS && node->alloc_count;
	struct amounts sum = is_summed ? node->by_cpu_jobs : (struct amounts){{0}};
	uint64_t shared = 0;

	for (size_t i = is_summed ? node->alloc_count : 0; i < node->alloc_count + (with != NULL);
	     i++) {
		const struct node_alloc *alloc = i < node->alloc_count ? &node->allocs[i] : with;

		if (!alloc_counts_in(alloc, side))
			continue;
		for (int r = 0; r < PARTCAP_RESOURCES; r++)
			sum.of[r] = plus(sum.of[r], alloc->amounts[r]);
		shared |= alloc->shared_gpus;
	}
	sum.of[PARTCAP_GPUS] = plus(sum.of[PARTCAP_GPUS], (uint64_t)__builtin_popcountll(shared));
	return sum;
}

partcap_resource ledger_excess(const struct ledger_node *node, int side,
			       const struct node_alloc *alloc)
{
	struct amounts sum;

	if (!ledger_find_side(node, side))
		return PARTCAP_RESOURCES;
	if (alloc->is_exclusive && ledger_caps(node, side, PARTCAP_CPUS))
		return PARTCAP_CPUS;
	if (alloc->is_exclusive && ledger_caps(node, side, PARTCAP_GPUS))
		return PARTCAP_GPUS;
	sum = ledger_sum(node, side, alloc);
	/* A side that is past its share of one resource still starts jobs that need none of it. */
	for (partcap_resource r = 0; r < PARTCAP_RESOURCES; r++)
		if (sum.of[r] > ledger_limit(node, side, r) && ledger_caps(node, side, r) &&
		    (alloc->amounts[r] || (r == PARTCAP_GPUS && alloc->shared_gpus)))
			return r;
	return PARTCAP_RESOURCES;
}

static bool has_alloc(const struct ledger_node *node, const struct node_alloc *alloc)
{
	for (const struct node_alloc *own = node->allocs; own < node->allocs + node->alloc_count;
	     own++)
		if (own->job_id == alloc->job_id)
			return own->standing.share == alloc->standing.share &&
			       own->shared_gpus == alloc->shared_gpus &&
			       !memcmp(own->amounts, alloc->amounts, sizeof(own->amounts));
	return false;
}

bool ledger_agrees(const struct ledger_node *one, const struct ledger_node *other)
{
	for (size_t i = 0; i < one->alloc_count; i++)
		if (!other->alloc_count || !has_alloc(other, &one->allocs[i]))
			return false;
	return one->alloc_count == other->alloc_count;
}
