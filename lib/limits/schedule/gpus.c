/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "schedule/gpus.h"

static double not_negative(double value)
{
	return value > 0 ? value : 0;
}

static bool is_of(const struct node_gpus *kind, enum gpu_unit unit, struct slice type)
{
	return kind->unit == unit && (!type.length || slice_equal(kind->type, type));
}

static double free_of_kind(const struct ledger_node *node, const struct node_alloc *with,
			   size_t kind)
{
	const struct node_gpus *gpus = &node->shape->kinds[kind];

	if (gpus->unit != GPU_WHOLE)
		return 0;
	return not_negative((double)gpus->count - node->by_owners.gpus[kind] -
			    (with ? with->gpus_by_kind[kind] : 0));
}

/* Where the type is open, each kind gives in proportion to what it has free. */
static void spread(struct node_alloc *alloc, const struct ledger_node *node, struct slice type,
		   double gpus)
{
	const struct shape *shape = node->shape;
	double weights[MAX_GPU_KINDS], total = 0;

	for (size_t i = 0; i < shape->kind_count; i++) {
		weights[i] = is_of(&shape->kinds[i], GPU_WHOLE, type)
				     ? free_of_kind(node, alloc, i) + GPUS_EPSILON / 1000
				     : 0;
		total += weights[i];
	}
	for (size_t i = 0; total > 0 && i < shape->kind_count; i++)
		alloc->gpus_by_kind[i] += (float)(gpus * weights[i] / total);
}

bool alloc_add_gpus(struct node_alloc *alloc, const struct ledger_node *node, enum gpu_unit unit,
		    struct slice type, uint64_t count)
{
	const struct shape *shape = node->shape;
	uint64_t parts = shape_gpu_count(shape, unit, type);

	if (!parts)
		return false;
	/* Shards can have a type that no GPU has. Then they lie on all of the node's GPUs. */
	if (!shape_gpu_count(shape, GPU_WHOLE, type)) {
		type = slice_of(NULL);
		parts = shape_gpu_count(shape, unit, type);
	}
	spread(alloc, node, type,
	       (double)count * (double)shape_gpu_count(shape, GPU_WHOLE, type) / (double)parts);
	return true;
}

/* Which part of the free GPUs is ready, from 0 to 1. */
static double ready_part(const struct ledger_node *node, const struct node_alloc *with)
{
	const struct amounts has = shape_has(node->shape);
	double part = 1;

	if (node->by_owners.closes_gpus || (with && alloc_closes_gpus(with)))
		return 0;
	for (partcap_resource r = 0; node->keep && r < PARTCAP_GPUS; r++) {
		double left = (double)minus(
			has.of[r], plus(node->by_owners.of[r], with ? with->amounts[r] : 0));
		double kept = 0;

		for (size_t i = 0; i < node->shape->kind_count; i++)
			kept += free_of_kind(node, with, i) * node->keep->of_kind[i][r];
		if (left < kept * part)
			part = left / kept;
	}
	return part;
}

static struct gpu_count split(double free, double part)
{
	return (struct gpu_count){free, free * part, free - free * part};
}

struct gpu_count gpus_count(const struct ledger_node *node, const struct node_alloc *with)
{
	double free = 0;

	for (size_t i = 0; i < node->shape->kind_count; i++)
		free += free_of_kind(node, with, i);
	return split(free, free > 0 ? ready_part(node, with) : 0);
}

struct gpu_count gpus_count_kind(const struct ledger_node *node, const struct node_alloc *with,
				 size_t kind)
{
	return split(free_of_kind(node, with, kind), ready_part(node, with));
}

bool node_has_room(const struct ledger_node *node, const struct node_alloc *alloc,
		   bool by_preempting)
{
	const struct node_use *use = by_preempting ? &node->by_owners : &node->by_all;
	const struct amounts has = shape_has(node->shape);

	for (partcap_resource r = 0; r < PARTCAP_GPUS; r++)
		if (plus(use->of[r], alloc->amounts[r]) > has.of[r])
			return false;
	for (size_t i = 0; i < node->shape->kind_count; i++)
		if (alloc->gpus_by_kind[i] > 0 &&
		    use->gpus[i] + alloc->gpus_by_kind[i] >
			    (double)node->shape->kinds[i].count + GPUS_EPSILON)
			return false;
	return true;
}
