/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "schedule/width.h"

#include <string.h>

/* In seconds: no longer than backfill itself rounds a plan by default. */
#define LAYOUT_MAY_WAIT 60

static bool has_exact_side(const struct ledger_node *node, int side)
{
	const struct node_side *found = ledger_find_side(node, side);

	return found && found->exact;
}

/* Where a job's side has no share of the node, the job takes from the rest of it. */
static int side_on(const struct ledger_node *node, const struct standing *standing)
{
	return standing->side == SIDE_BORROWERS || has_exact_side(node, standing->side)
		       ? standing->side
		       : SIDE_REST;
}

/* A partition's share with no GPU lies within the share of all CPU jobs, so it is no side. */
static bool is_other_side(const struct width *width, const struct ledger_node *node,
			  const struct node_side *share)
{
	if (!share->exact || share->side == width->standing.side)
		return false;
	return share->side == SIDE_CPU_JOBS || share->share.of[PARTCAP_GPUS] ||
	       (width->standing.side != SIDE_CPU_JOBS && !has_exact_side(node, SIDE_CPU_JOBS));
}

struct holding_at {
	struct amounts amounts;
	int64_t first_end; /* 0 if no job is left */
};

/* What the jobs of a side hold that still run at `time`. */
static struct holding_at held_at(const struct ledger_node *node, int side, int64_t time)
{
	struct holding_at held = {{{0}}, 0};

	for (size_t i = 0; i < node->alloc_count; i++) {
		const struct node_alloc *alloc = &node->allocs[i];

		if (alloc->ends <= time || side_on(node, &alloc->standing) != side)
			continue;
		if (!held.first_end || alloc->ends < held.first_end)
			held.first_end = alloc->ends;
		for (int r = 0; r < PARTCAP_RESOURCES; r++)
			held.amounts.of[r] = plus(held.amounts.of[r], alloc->amounts[r]);
	}
	return held;
}

/*
 * What the job's side can count on: the node, less the other shares. A resource that a share does
 * not cap belongs to no side, so there only what is free now can be counted on.
 */
static struct amounts size_of_side(const struct width *width, const struct ledger_node *node,
				   uint64_t reserved_cpus)
{
	int own = side_on(node, &width->standing);
	struct amounts size = shape_has(node->shape);

	size.of[PARTCAP_CPUS] = minus(size.of[PARTCAP_CPUS], reserved_cpus);
	for (size_t i = 0; i < node->side_count; i++) {
		int other = node->sides[i].side;

		if (!is_other_side(width, node, &node->sides[i]))
			continue;
		for (partcap_resource r = 0; r < PARTCAP_RESOURCES; r++)
			size.of[r] =
				minus(size.of[r], ledger_caps(node, other, r)
							  ? ledger_limit(node, other, r)
							  : held_at(node, other, 0).amounts.of[r]);
	}
	for (partcap_resource r = 0; own != SIDE_REST && r < PARTCAP_RESOURCES; r++) {
		if (ledger_caps(node, own, r))
			size.of[r] = min_of(size.of[r], ledger_limit(node, own, r));
		else if (r == PARTCAP_GPUS)
			size.of[r] = 0;
		else
			size.of[r] = minus(size.of[r], held_at(node, SIDE_REST, 0).amounts.of[r]);
	}
	return size;
}

static bool fits_beside(const struct amounts *held, const struct amounts *need,
			const struct amounts *size)
{
	for (int r = 0; r < PARTCAP_RESOURCES; r++)
		if (need->of[r] && plus(held->of[r], need->of[r]) > size->of[r])
			return false;
	return true;
}

/* CPU jobs leave each GPU only its own part of the rest on the GPU's socket. */
static bool exceeds_kept_cores(const struct width *width, const struct ledger_node *node,
			       const struct amounts *size)
{
	return width->is_bound && node->keeps_cores && width->standing.side == SIDE_REST &&
	       times(width->need.of[PARTCAP_CPUS], node->shape->gpus) >
		       times(size->of[PARTCAP_CPUS], width->need.of[PARTCAP_GPUS]);
}

/* With so many free CPUs the job finds its layout, on whichever sockets other jobs leave them. */
static uint64_t cpus_for_layout(const struct width *width, const struct ledger_node *node,
				uint64_t cpus)
{
	uint64_t threads = node->shape->first.threads, all = node->shape->first.sockets;
	uint64_t others = minus(min_of(width->sockets, all), 1);
	/* _allocate_sc() passes over a socket that has only this many. */
	uint64_t too_few = minus(round_up(width->socket_cpus, threads), threads);
	/* The most that can be free while one socket too few has enough. */
	uint64_t worst = plus(times(others, node->shape->first.cores * threads),
			      times(all - others, too_few));

	return max_of(plus(worst, threads), plus(cpus, times(minus(all, 1), too_few)));
}

bool width_crosses(const struct width *width, const struct ledger_node *node, int64_t start,
		   uint64_t reserved_cpus)
{
	int own = side_on(node, &width->standing);
	struct amounts size, most = shape_has(node->shape), need;
	struct holding_at held;

	if (own == SIDE_BORROWERS)
		return false;
	if (width->is_wide || !node->is_split)
		return width->is_wide;
	/* A CPU job in a partition whose share has GPUs counts in two shares. */
	if (width->standing.cpu_job && own != SIDE_CPU_JOBS && has_exact_side(node, SIDE_CPU_JOBS))
		return true;
	size = size_of_side(width, node, reserved_cpus);
	for (partcap_resource r = 0; r < PARTCAP_RESOURCES; r++) {
		most.of[r] = min_of(most.of[r], ledger_limit(node, own, r));
		need.of[r] = min_of(most.of[r], width->need.of[r]);
	}
	held = held_at(node, own, start);
	while (held.first_end && !fits_beside(&held.amounts, &need, &most)) {
		start = held.first_end;
		held = held_at(node, own, start);
	}
	if (!fits_beside(&held.amounts, &need, &size) || exceeds_kept_cores(width, node, &size))
		return true;
	if (!width->sockets)
		return false;
	held = held_at(node, own,
		       (int64_t)min_of(plus((uint64_t)start, LAYOUT_MAY_WAIT), INT64_MAX));
	need.of[PARTCAP_CPUS] = cpus_for_layout(width, node, need.of[PARTCAP_CPUS]);
	return !fits_beside(&held.amounts, &need, &size);
}

bool width_exceeds_side(const struct width *width, const struct ledger_node *node)
{
	struct ledger_node idle = *node;

	idle.alloc_count = 0;
	return width_crosses(width, &idle, 0, 0);
}

bool width_fits_node(const struct width *width, const struct ledger_node *node)
{
	struct amounts has = shape_has(node->shape);

	for (int r = 0; r < PARTCAP_RESOURCES; r++)
		if (width->need.of[r] != NEED_ALL && width->need.of[r] > has.of[r])
			return false;
	return true;
}

bool width_nodes_are_alike(const struct ledger_node *one, const struct ledger_node *other)
{
	if (one->shape != other->shape || one->side_count != other->side_count)
		return false;
	for (size_t i = 0; i < one->side_count; i++) {
		const struct node_side *left = &one->sides[i], *right = &other->sides[i];

		if (left->side != right->side || left->exact != right->exact ||
		    memcmp(&left->share, &right->share, sizeof(left->share)) != 0)
			return false;
	}
	return true;
}

unsigned width_endings(const struct width *width, const struct ledger_node *node, int64_t from,
		       int64_t until)
{
	int own = side_on(node, &width->standing);
	unsigned endings = 0;

	for (size_t i = 0; i < node->alloc_count; i++) {
		const struct node_alloc *alloc = &node->allocs[i];
		int side = side_on(node, &alloc->standing);

		if (alloc->ends >= from && alloc->ends <= until && side != SIDE_BORROWERS)
			endings |= side == own ? ENDS_OWN_SIDE : ENDS_OTHER_SIDE;
	}
	return endings;
}
