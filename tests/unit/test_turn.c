/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Whose turn a cycle is, and the order of Slurm's queue. */
#include "random.h"
#include "schedule/order.h"
#include "schedule/turn.h"
#include "support.h"

#define QUEUES 12

struct made_queue {
	struct turn turn;
	uint64_t nodes; /* a bit for each */
};

static struct made_queue made[QUEUES];

static bool meet(const struct turn *one, const struct turn *other)
{
	return ((const struct made_queue *)one)->nodes & ((const struct made_queue *)other)->nodes;
}

/* A bit for each of the first `count` queues that the cycle sets aside. */
static unsigned choose(size_t count, uint64_t cycle)
{
	struct turn *turns[QUEUES] = {0};
	unsigned aside = 0;
	bool sets_aside;

	for (size_t i = 0; i < count; i++)
		turns[i] = &made[i].turn;
	sets_aside = turn_choose(turns, count, meet, cycle);
	for (size_t i = 0; i < count; i++)
		aside |= (unsigned)made[i].turn.is_aside << i;
	ck_assert_int_eq(sets_aside, aside != 0);
	return aside;
}

static struct made_queue queue(int side, uint64_t nodes)
{
	return (struct made_queue){{.side = side, .has_narrow_jobs = true}, nodes};
}

START_TEST(two_sides_alternate_and_other_nodes_are_in_every_cycle)
{
	made[0] = queue(0, 1);
	made[1] = queue(1, 1);
	made[2] = queue(1, 2);
	for (uint64_t cycle = 1; cycle < 5; cycle++)
		ck_assert_uint_eq(choose(3, cycle), cycle % 2 ? 2 : 1);
	made[1].turn.has_narrow_jobs = false;
	ck_assert_uint_eq(choose(3, 5), 0);
}
END_TEST

START_TEST(a_side_that_keeps_getting_new_queues_does_not_keep_the_turn)
{
	made[0] = queue(0, 1);
	made[1] = queue(1, 1);
	for (uint64_t cycle = 1; cycle < 5; cycle++) {
		made[2] = queue(0, 1);
		ck_assert_uint_eq(choose(3, cycle), cycle % 2 ? 2 : 5);
	}
}
END_TEST

START_TEST(competitors_never_share_a_cycle_and_none_waits_for_ever)
{
	random_start(_i);
	for (size_t i = 0; i < QUEUES; i++) {
		made[i] = queue((int)pick(4), 1U << pick(8));
		made[i].nodes |= 1U << pick(8);
	}
	for (uint64_t cycle = 1; cycle < 100; cycle++) {
		made[pick(QUEUES)].turn.has_narrow_jobs ^= true;
		choose(QUEUES, cycle);
		for (const struct made_queue *one = made; one < made + QUEUES; one++) {
			ck_assert_uint_lt(one->turn.cycles_aside, QUEUES);
			ck_assert(one->turn.has_narrow_jobs || !one->turn.is_aside);
			for (const struct made_queue *other = made; other < one; other++) {
				if (!one->turn.has_narrow_jobs || !other->turn.has_narrow_jobs ||
				    !meet(&one->turn, &other->turn))
					continue;
				if (one->turn.side == other->turn.side)
					ck_assert_int_eq(one->turn.is_aside, other->turn.is_aside);
				else
					ck_assert(one->turn.is_aside || other->turn.is_aside);
			}
		}
	}
}
END_TEST

/* From the first in Slurm's queue to the last. */
static const struct rank ranks[] = {
	{9, 1, 1, 9, true},  {9, 2, 1, 9, false}, {9, 1, 2, 9, false},
	{8, 1, 1, 9, false}, {9, 1, 1, 8, false}, {9, 1, 1, 9, false},
};

START_TEST(jobs_rank_as_in_slurms_queue)
{
	for (int i = 0; i < (int)COUNT_OF(ranks); i++)
		ck_assert_int_eq(rank_is_above(&ranks[_i], &ranks[i]), _i < i);
}
END_TEST

START_TEST(an_option_is_found_by_its_whole_name)
{
	const char *list = "bf_max_job_user_part=3,BF_WINDOW=60,bf_licenses,bf_resolution=x";

	ck_assert_uint_eq(scheduler_option(list, "bf_window", 1), 60);
	ck_assert_uint_eq(scheduler_option(list, "bf_max_job_user", 1), 1);
	ck_assert_uint_eq(scheduler_option(list, "bf_resolution", 1), 1);
	ck_assert_uint_eq(scheduler_option(list, "bf_licenses", 1), 1);
	ck_assert(scheduler_has_option(list, "bf_licenses"));
	ck_assert(!scheduler_has_option(list, "licenses") && !scheduler_has_option(NULL, "x"));
}
END_TEST

TEST_SUITE(turn)
{
	tcase_add_test(tests, two_sides_alternate_and_other_nodes_are_in_every_cycle);
	tcase_add_test(tests, a_side_that_keeps_getting_new_queues_does_not_keep_the_turn);
	tcase_add_loop_test(tests, competitors_never_share_a_cycle_and_none_waits_for_ever, 0, 20);
	tcase_add_loop_test(tests, jobs_rank_as_in_slurms_queue, 0, COUNT_OF(ranks));
	tcase_add_test(tests, an_option_is_found_by_its_whole_name);
}
