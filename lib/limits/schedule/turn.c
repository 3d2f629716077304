/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "schedule/turn.h"

struct choosing {
	struct turn *const *turns;
	size_t count;
	turn_meet_fn *meet;
};

static bool has_waited_longer(const struct turn *one, const struct turn *other)
{
	if (one->cycles_aside != other->cycles_aside)
		return one->cycles_aside > other->cycles_aside;
	return one->last_cycle < other->last_cycle;
}

static struct turn *next_in_line(const struct choosing *choosing)
{
	struct turn *first = NULL;

	for (size_t i = 0; i < choosing->count; i++) {
		struct turn *turn = choosing->turns[i];

		if (turn->state == TURN_OPEN && (!first || has_waited_longer(turn, first)))
			first = turn;
	}
	return first;
}

static bool meets_joined(const struct choosing *choosing, const struct turn *turn)
{
	for (size_t i = 0; i < choosing->count; i++)
		if (choosing->turns[i]->state == TURN_JOINED &&
		    choosing->meet(turn, choosing->turns[i]))
			return true;
	return false;
}

/* Queues of one side that have common nodes must be planned together, to keep their order. */
static void join_side(const struct choosing *choosing, struct turn *first)
{
	first->state = TURN_JOINED;
	for (bool has_grown = true; has_grown;) {
		has_grown = false;
		for (size_t i = 0; i < choosing->count; i++) {
			struct turn *turn = choosing->turns[i];

			if (turn->state != TURN_OPEN || turn->side != first->side ||
			    !meets_joined(choosing, turn))
				continue;
			turn->state = TURN_JOINED;
			has_grown = true;
		}
	}
}

static bool joined_have_competitor(const struct choosing *choosing)
{
	for (size_t i = 0; i < choosing->count; i++) {
		const struct turn *turn = choosing->turns[i];

		if (turn->state == TURN_DECIDED && turn->has_narrow_jobs && !turn->is_aside &&
		    meets_joined(choosing, turn))
			return true;
	}
	return false;
}

bool turn_choose(struct turn *const *turns, size_t count, turn_meet_fn *meet, uint64_t cycle)
{
	const struct choosing choosing = {turns, count, meet};
	bool sets_aside = false;

	for (size_t i = 0; i < count; i++) {
		turns[i]->state = turns[i]->has_narrow_jobs ? TURN_OPEN : TURN_DECIDED;
		turns[i]->is_aside = false;
	}
	for (struct turn *first; (first = next_in_line(&choosing));) {
		bool is_aside;

		join_side(&choosing, first);
		is_aside = joined_have_competitor(&choosing);
		sets_aside |= is_aside;
		for (size_t i = 0; i < count; i++) {
			if (turns[i]->state != TURN_JOINED)
				continue;
			turns[i]->state = TURN_DECIDED;
			turns[i]->is_aside = is_aside;
		}
	}
	for (size_t i = 0; i < count; i++) {
		turns[i]->cycles_aside = turns[i]->is_aside ? turns[i]->cycles_aside + 1 : 0;
		if (!turns[i]->is_aside)
			turns[i]->last_cycle = cycle;
	}
	return sets_aside;
}
