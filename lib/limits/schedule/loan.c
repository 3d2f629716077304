/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "schedule/loan.h"

/* `supply->count` if there is none. */
static size_t find_type(const struct gpu_supply *supply, struct slice type)
{
	size_t at = 0;

	while (at < supply->count && !slice_equal(supply->types[at].type, type))
		at++;
	return at;
}

void supply_open(struct gpu_supply *supply, const partcap_policy *policy)
{
	supply->ready_part =
		policy->gpu_nodes ? (double)policy->gpu_nodes->ready / WHOLE_PERCENT : 0;
	supply->count = 0;
}

void supply_add_node(struct gpu_supply *supply, const struct ledger_node *node, bool is_up)
{
	const struct shape *shape = node->shape;

	for (size_t i = 0; i < shape->kind_count; i++) {
		const struct node_gpus *kind = &shape->kinds[i];
		size_t at = find_type(supply, kind->type);
		struct type_supply *type;

		if (kind->unit != GPU_WHOLE || !kind->count || at == MAX_SUPPLY_TYPES)
			continue;
		type = &supply->types[at];
		if (at == supply->count)
			supply->types[supply->count++] = (struct type_supply){.type = kind->type};
		type->all += (double)kind->count;
		type->ready += is_up ? gpus_count_kind(node, NULL, i).ready : 0;
		for (enum gpu_unit unit = GPU_WHOLE; unit <= GPU_MPS; unit++)
			type->units[unit] += (double)shape_gpu_count(shape, unit, slice_of(NULL)) *
					     (double)kind->count / (double)shape->gpus;
	}
}

void supply_add_wanted(struct gpu_supply *supply, enum gpu_unit unit, struct slice type,
		       uint64_t count)
{
	for (struct type_supply *of = supply->types; of < supply->types + supply->count; of++)
		if (of->units[unit] > 0 && (!type.length || slice_equal(of->type, type)))
			of->wanted += (double)count * of->all / of->units[unit];
}

double supply_floor(const struct gpu_supply *supply, const struct type_supply *type)
{
	double part = supply->ready_part * type->all;

	return part > LEAST_FLOOR ? part : LEAST_FLOOR;
}

static double ready_lost(const struct ledger_node *node, const struct node_alloc *alloc,
			 size_t kind)
{
	return gpus_count_kind(node, NULL, kind).ready - gpus_count_kind(node, alloc, kind).ready;
}

bool loan_is_harmless(const struct ledger_node *node, const struct node_alloc *alloc)
{
	return node_has_room(node, alloc, true) && gpus_count(node, alloc).stranded < GPUS_EPSILON;
}

enum loan loan_judge(const struct gpu_supply *supply, const struct ledger_node *node,
		     const struct node_alloc *alloc)
{
	enum loan loan = LOAN_GRANTED;

	if (loan_is_harmless(node, alloc))
		return LOAN_GRANTED;
	if (!node_has_room(node, alloc, true))
		return LOAN_NO_ROOM;
	for (size_t i = 0; i < node->shape->kind_count; i++) {
		const struct node_gpus *kind = &node->shape->kinds[i];
		size_t at = find_type(supply, kind->type);
		double spare;

		if (kind->unit != GPU_WHOLE || !kind->count)
			continue;
		if (at == supply->count)
			return LOAN_BELOW_FLOOR;
		spare = supply->types[at].ready - ready_lost(node, alloc, i) -
			supply_floor(supply, &supply->types[at]) + GPUS_EPSILON;
		if (spare < 0)
			return LOAN_BELOW_FLOOR;
		if (spare < supply->types[at].wanted)
			loan = LOAN_WANTED;
	}
	return loan;
}

void supply_take(struct gpu_supply *supply, const struct ledger_node *node,
		 const struct node_alloc *alloc)
{
	for (size_t i = 0; i < node->shape->kind_count; i++) {
		size_t at = find_type(supply, node->shape->kinds[i].type);

		if (at < supply->count)
			supply->types[at].ready -= ready_lost(node, alloc, i);
	}
}
