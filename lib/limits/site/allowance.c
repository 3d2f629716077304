/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "site/allowance.h"

#include <string.h>

#include "base/arith.h"
#include "base/size.h"

uint64_t slices_of(struct slice type)
{
	const char *end = type.start + type.length;

	for (const char *at = type.start; at + 3 < end; at++) {
		const char *cursor = at + 3;
		uint64_t gigabytes;

		if (*at >= '1' && *at <= '7' && !strncmp(at + 1, "g.", 2) &&
		    (at == type.start || at[-1] < '0' || at[-1] > '9') &&
		    digits_parse(&cursor, end, &gigabytes) && end - cursor >= 2 &&
		    !strncmp(cursor, "gb", 2))
			return (uint64_t)(*at - '0');
	}
	return MIG_SLICES;
}

uint64_t shape_kept(const struct shape *shape, uint64_t per_card)
{
	uint64_t slices = 0;

	for (size_t i = 0; i < shape->kind_count; i++)
		if (shape->kinds[i].unit == GPU_WHOLE)
			slices = plus(slices, times(shape->kinds[i].count,
						    slices_of(shape->kinds[i].type)));
	return div_up(times(slices, per_card), MIG_SLICES);
}

/* UINT64_MAX where the terms set no limit for that type. */
static uint64_t allowance_of_type(const struct terms *terms, const struct shape *shape,
				  struct slice type, partcap_resource resource)
{
	uint64_t parts = times(terms->allowance.of[resource],
			       ALLOWANCE_PARTS / MIG_SLICES * slices_of(type));

	for (size_t i = 0; i < terms->type_count; i++)
		if (slice_is(type, terms->types[i].type) && terms->types[i].amounts.of[resource])
			parts = times(terms->types[i].amounts.of[resource], ALLOWANCE_PARTS);
	/* No job holds less than a core, so a smaller allowance would only bar the GPU. */
	if (parts && resource == PARTCAP_CPUS)
		parts = max_of(parts, shape->first.threads * ALLOWANCE_PARTS);
	return or_else(parts, UINT64_MAX);
}

static uint64_t total_parts(const struct node_group *group, partcap_resource resource)
{
	const struct shape *shape = group->shape;
	uint64_t parts = 0;

	for (size_t i = 0; i < shape->kind_count; i++)
		if (shape->kinds[i].unit == GPU_WHOLE)
			parts = plus(parts,
				     times(shape->kinds[i].count, group->allowance[i][resource]));
	return parts;
}

uint64_t group_allowance_total(const struct node_group *group, partcap_resource resource)
{
	return total_parts(group, resource) / ALLOWANCE_PARTS;
}

void group_set_allowance(struct node_group *group, const struct terms *terms)
{
	const struct shape *shape = group->shape;

	group->gpu_default = terms->gpu_default;
	for (partcap_resource r = 0; r < PARTCAP_GPUS; r++) {
		uint64_t smallest = UINT64_MAX;

		for (size_t i = 0; i < shape->kind_count; i++) {
			if (shape->kinds[i].unit != GPU_WHOLE)
				continue;
			group->allowance[i][r] =
				allowance_of_type(terms, shape, shape->kinds[i].type, r);
			smallest = min_of(smallest, group->allowance[i][r]);
		}
		group->has_allowance[r] = smallest != UINT64_MAX;
		/* A node's shards, or its MPS, are spread evenly over its GPUs. */
		for (size_t i = 0; i < shape->kind_count; i++)
			if (shape->kinds[i].unit != GPU_WHOLE)
				group->allowance[i][r] =
					div_up(times(smallest, shape->gpus),
					       shape_gpu_count(shape, shape->kinds[i].unit,
							       slice_of(NULL)));
	}
}

uint64_t group_allowance(const struct node_group *group, partcap_resource resource,
			 const struct gpu_ask *ask)
{
	const struct shape *shape = group->shape;
	uint64_t smallest = UINT64_MAX;

	for (size_t i = 0; i < shape->kind_count; i++)
		if (shape->kinds[i].unit == ask->unit &&
		    (!ask->type.length || slice_equal(ask->type, shape->kinds[i].type)))
			smallest = min_of(smallest, group->allowance[i][resource]);
	return smallest;
}
