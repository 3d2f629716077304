/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "schedule/opening.h"

static bool has_ended(int64_t end, int64_t time, struct look *look)
{
	if (end <= time && end > look->last_end)
		look->last_end = end;
	if (end > time && end < look->next_end)
		look->next_end = end;
	return end <= time;
}

/* What the job could have of the node at `time`. False if that is less than it needs. */
static bool room_at(const struct demand *demand, const struct ledger_node *node, int64_t time,
		    struct amounts *room, struct look *look)
{
	struct amounts in_share[COUNT_OF(demand->shares)] = {{{0}}};
	bool fits = true;

	*room = shape_has(node->shape);
	for (size_t i = 0; i < node->alloc_count; i++) {
		const struct node_alloc *alloc = &node->allocs[i];

		if (has_ended(alloc->ends, time, look))
			continue;
		/* cons_tres gives a suspended job's cores to others, but it stays in its share. */
		for (int r = 0; !alloc->is_suspended && r < PARTCAP_RESOURCES; r++)
			room->of[r] = minus(room->of[r], alloc->amounts[r]);
		fits &= alloc->is_suspended || !demand->takes_whole_nodes;
		for (size_t s = 0; s < COUNT_OF(in_share); s++)
			for (int r = 0;
			     r < PARTCAP_RESOURCES && alloc_counts_in(alloc, demand->shares[s]);
			     r++)
				in_share[s].of[r] = plus(in_share[s].of[r], alloc->amounts[r]);
	}
	for (partcap_resource r = 0; r < PARTCAP_RESOURCES; r++) {
		for (size_t s = 0; s < COUNT_OF(in_share); s++)
			if (demand->shares[s] != SIDE_REST &&
			    ledger_caps(node, demand->shares[s], r))
				room->of[r] = min_of(room->of[r],
						     minus(ledger_limit(node, demand->shares[s], r),
							   in_share[s].of[r]));
		fits &= room->of[r] >= demand->each.of[r];
	}
	return fits;
}

struct look opening_look(const struct demand *demand, int64_t time)
{
	struct look look = {true, 0, OPENING_NEVER};
	struct amounts total = {{0}}, largest = {{0}};
	uint32_t count = 0;

	for (size_t i = 0; i < demand->node_count; i++) {
		struct offered_node *offered = &demand->nodes[i];
		struct amounts room;

		offered->has_room = room_at(demand, offered->node, time, &room, &look);
		if (demand->width && !has_ended(offered->crosses_from, time, &look) &&
		    offered->has_room)
			offered->has_room = !width_crosses(demand->width, offered->node, time, 0);
		look.may_fit &= offered->has_room || !offered->is_required;
		count += offered->has_room;
		for (int r = 0; offered->has_room && r < PARTCAP_RESOURCES; r++) {
			total.of[r] = plus(total.of[r], room.of[r]);
			largest.of[r] = max_of(largest.of[r], room.of[r]);
		}
	}
	for (int r = 0; r < PARTCAP_RESOURCES; r++)
		total.of[r] = min_of(total.of[r], times(largest.of[r], demand->max_nodes));
	look.may_fit &= count && count >= demand->min_nodes &&
			total.of[PARTCAP_CPUS] >= demand->cpus &&
			total.of[PARTCAP_GPUS] >= demand->gpus;
	return look;
}

/* Room only grows as jobs end, so this halves the time, and moves each bound to a job's end. */
int64_t opening_find(const struct demand *demand, int64_t from, int64_t until)
{
	struct look first = opening_look(demand, from), last;
	int64_t low = first.next_end, high;

	if (first.may_fit)
		return from;
	if (low > until || low == OPENING_NEVER)
		return OPENING_NEVER;
	last = opening_look(demand, until);
	if (!last.may_fit)
		return OPENING_NEVER;
	for (high = last.last_end; low < high;) {
		struct look middle = opening_look(demand, low + (high - low) / 2);

		if (middle.may_fit)
			high = middle.last_end;
		else
			low = middle.next_end;
	}
	return high;
}
