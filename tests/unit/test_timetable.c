/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which jobs a plan holds back. */
#include "random.h"
#include "schedule.h"
#include "schedule/timetable.h"

#define HOUR ((int64_t)3600)
#define NOW (1000 * HOUR)

static partcap_ledger *ledger;
static struct timetable timetable;

static void open_timetable(void)
{
	ledger = ledger_open(USUAL_SHARE, 2);
	timetable_reset(&timetable, NULL);
}

static void close_timetable(void)
{
	timetable_reset(&timetable, NULL);
	ledger_close();
}

/* A job of two hours. The lower its id, the higher its rank. */
static struct planned_job job(uint32_t id, const char *partition, uint64_t cpus, uint64_t gpus)
{
	return (struct planned_job){.id = id,
				    .partition = partition_named(partition),
				    .rank = {.job_id = id},
				    .need = {{cpus, GB(cpus), gpus}},
				    .length = 2 * HOUR};
}

static bool plan(struct planned_job waiting, uint32_t node, int64_t start)
{
	uint32_t *nodes = malloc(sizeof(*nodes));

	ck_assert_ptr_nonnull(nodes);
	*nodes = node;
	if (timetable_add(&timetable, ledger, &waiting, nodes, 1, start))
		return true;
	free(nodes);
	return false;
}

static bool note_node(uint32_t node, void *bits)
{
	*(unsigned *)bits |= 1U << node;
	return true;
}

/* A bit for each node on which it may not start. */
static unsigned barred(struct planned_job waiting, int64_t start)
{
	unsigned bits = 0;

	timetable_bar(&timetable, ledger, &waiting, start, true, note_node, &bits);
	return bits;
}

static bool is_one_sided(struct planned_job waiting, uint32_t node, int64_t start)
{
	return timetable_is_one_sided(ledger, &waiting, &node, 1, start);
}

START_TEST(a_plan_holds_back_only_its_own_side)
{
	ck_assert(plan(job(1, "cpu", 152, 0), 0, NOW + HOUR));
	ck_assert(plan(job(2, "gpu", 40, 4), 1, NOW + HOUR));
	ck_assert_uint_eq(barred(job(3, "cpu", 2, 0), NOW), 1);
	ck_assert_uint_eq(barred(job(3, "debug", 2, 0), NOW), 1);
	ck_assert_uint_eq(barred(job(3, "gpu", 40, 1), NOW), 2);
	ck_assert_uint_eq(barred(job(3, "spare", 100, 0), NOW), 0);
}
END_TEST

START_TEST(a_job_past_its_side_waits_for_the_plans_of_both)
{
	struct planned_job whole = job(3, "gpu", 2, 1);
	struct hold running = hold_make("gpu", 0, 15, 1, 1);

	ck_assert(plan(job(1, "cpu", 152, 0), 0, NOW + HOUR));
	whole.needs_whole_nodes = true;
	ck_assert_uint_eq(barred(whole, NOW), 1);
	ck_assert_uint_eq(barred(job(3, "gpu", 42, 1), NOW), 1);
	/* A running job counts only if it is still there when the plan begins. */
	running.ends = NOW + HOUR;
	ck_assert(ledger_add(&ledger->nodes[0], &running));
	ck_assert_uint_eq(barred(job(3, "gpu", 12, 1), NOW), 0);
	ledger->nodes[0].holds[0].ends++;
	ck_assert_uint_eq(barred(job(3, "gpu", 12, 1), NOW), 1);
	ck_assert_uint_eq(barred(job(3, "gpu", 10, 1), NOW), 0);
}
END_TEST

START_TEST(what_needs_more_than_a_side_is_left_to_backfill)
{
	struct hold greedy = hold_make("gpu", 0, 50, 1, 1);

	ck_assert(is_one_sided(job(1, "cpu", 152, 0), 0, NOW));
	ck_assert(is_one_sided(job(1, "gpu", 40, 4), 0, NOW));
	ck_assert(!is_one_sided(job(1, "gpu", 42, 4), 0, NOW));
	/* This node is not split. */
	ck_assert(!is_one_sided(job(1, "gpu", 2, 1), 2, NOW));
	greedy.ends = NOW + HOUR;
	ck_assert(ledger_add(&ledger->nodes[0], &greedy));
	ck_assert(!is_one_sided(job(1, "gpu", 10, 1), 0, NOW));
	ck_assert(is_one_sided(job(1, "gpu", 10, 1), 0, NOW + HOUR));
}
END_TEST

START_TEST(a_job_may_end_before_a_plan_or_start_after_it)
{
	struct planned_job later = job(2, "cpu", 2, 0);
	unsigned bits = 0;
	struct delay delay;

	ck_assert(plan(job(1, "cpu", 152, 0), 0, NOW + 2 * HOUR + 30));
	ck_assert_uint_eq(barred(later, NOW - 1), 0);
	/* The plan's start is rounded down to bf_resolution, and its end up. */
	delay = timetable_bar(&timetable, ledger, &later, NOW, true, note_node, &bits);
	ck_assert(bits == 1 && delay.job_id == 1 && delay.until == NOW + 4 * HOUR + 60);
	ck_assert_uint_eq(barred(later, NOW + 4 * HOUR + 29), 1);
	ck_assert_uint_eq(barred(later, NOW + 4 * HOUR + 30), 0);
	timetable_remove(&timetable, 0);
	ck_assert_uint_eq(barred(later, NOW), 0);
}
END_TEST

/* From the first in Slurm's queue to the last. */
static const struct rank ranks[] = {
	{9, 1, 1, 9, true},  {9, 2, 1, 9, false}, {9, 1, 2, 9, false},
	{8, 1, 1, 9, false}, {9, 1, 1, 8, false}, {9, 1, 1, 9, false},
};

START_TEST(a_plan_holds_back_only_jobs_of_lower_rank)
{
	struct planned_job planned = job(1, "cpu", 152, 0), other = job(2, "cpu", 2, 0);

	planned.rank = ranks[_i];
	ck_assert(plan(planned, 0, NOW + HOUR));
	ck_assert_uint_eq(barred(planned, NOW), 0);
	for (int i = 0; i < (int)COUNT_OF(ranks); i++) {
		other.rank = ranks[i];
		ck_assert_uint_eq(barred(other, NOW), i > _i);
	}
}
END_TEST

START_TEST(the_timetable_is_bounded_and_follows_backfills_settings)
{
	timetable_reset(&timetable, "bf_window=60,BF_JOB_PART_COUNT_RESERVE=1,bf_resolution=x");
	ck_assert_int_eq(timetable.resolution, 60);
	ck_assert(plan(job(1, "cpu", 2, 0), 0, NOW + HOUR));
	ck_assert(timetable_keeps_last(&timetable, NOW) &&
		  !timetable_keeps_last(&timetable, NOW - 1));
	ck_assert(plan(job(2, "gpu", 2, 1), 0, NOW) && timetable_keeps_last(&timetable, NOW));
	ck_assert(plan(job(3, "cpu", 2, 0), 1, NOW) && !timetable_keeps_last(&timetable, NOW));
	while (timetable.count < MAX_PLANS)
		ck_assert(plan(job(4, "cpu", 2, 0), 0, NOW));
	ck_assert(!plan(job(5, "cpu", 2, 0), 0, NOW));
}
END_TEST

/* Jobs are planned one by one, each at the first time that the timetable gives. */
START_TEST(plans_of_one_side_never_overlap_and_ignore_the_other)
{
	int64_t ends[2][2] = {{NOW, NOW}, {NOW, NOW}};

	random_start(_i);
	for (uint32_t id = 1; id <= 200; id++) {
		uint32_t side = (uint32_t)pick(2);
		struct planned_job next = side ? job(id, "gpu", 1 + pick(40), 1 + pick(4))
					       : job(id, "cpu", 1 + pick(152), 0);
		uint32_t expected = ends[side][1] < ends[side][0];
		int64_t start = NOW;
		unsigned bits;

		next.length = 60 * (1 + (int64_t)pick(300));
		for (;;) {
			struct delay delay;

			bits = 0;
			delay = timetable_bar(&timetable, ledger, &next, start, false, note_node,
					      &bits);
			if (bits != 3)
				break;
			ck_assert_int_gt(delay.until, start);
			start = delay.until;
		}
		ck_assert_int_eq(start, ends[side][expected]);
		ck_assert_uint_eq(bits & 1, expected);
		ck_assert(plan(next, expected, start));
		ends[side][expected] += next.length;
	}
}
END_TEST

TEST_SUITE(timetable)
{
	tcase_add_checked_fixture(tests, open_timetable, close_timetable);
	tcase_add_test(tests, a_plan_holds_back_only_its_own_side);
	tcase_add_test(tests, a_job_past_its_side_waits_for_the_plans_of_both);
	tcase_add_test(tests, what_needs_more_than_a_side_is_left_to_backfill);
	tcase_add_test(tests, a_job_may_end_before_a_plan_or_start_after_it);
	tcase_add_loop_test(tests, a_plan_holds_back_only_jobs_of_lower_rank, 0, COUNT_OF(ranks));
	tcase_add_test(tests, the_timetable_is_bounded_and_follows_backfills_settings);
	tcase_add_loop_test(tests, plans_of_one_side_never_overlap_and_ignore_the_other, 0, 3);
}
