/* SPDX-License-Identifier: GPL-2.0-or-later */
/* How long the plans of another turn keep a job off a node. */
#include "schedule/plans.h"
#include "support.h"

#define CANCELLED 9

static struct plans plans;

static void close_plans(void)
{
	plans_clear(&plans);
}

/* The lower a job's id, the higher its rank. */
static void add(uint32_t job_id, int node, int64_t start, int64_t end, bool is_kept)
{
	int *nodes = malloc(sizeof(*nodes));

	ck_assert_ptr_nonnull(nodes);
	*nodes = node;
	ck_assert(plans_add(
		&plans, &(struct plan){{.job_id = job_id}, job_id, is_kept, start, end, nodes, 1}));
}

static bool waits(uint32_t job_id)
{
	return job_id != CANCELLED;
}

static int64_t delayed(uint32_t job_id, int node, int64_t start, int64_t length)
{
	int64_t starts[] = {start, start};

	plans_delay(&plans, &(struct rank){.job_id = job_id}, length, starts);
	return starts[node];
}

START_TEST(a_job_goes_into_the_first_gap_that_is_long_enough)
{
	add(1, 0, 400, 500, true);
	add(2, 0, 100, 200, true);
	add(3, 0, 200, 300, true);
	add(4, 1, 0, 900, false);
	add(CANCELLED, 1, 0, 900, true);
	plans_settle(&plans, waits);
	ck_assert_int_eq(delayed(10, 0, 0, 100), 0);
	ck_assert_int_eq(delayed(10, 0, 1, 100), 300);
	ck_assert_int_eq(delayed(10, 0, 0, 101), 500);
	ck_assert_int_eq(delayed(3, 0, 0, 101), 200);
	ck_assert_int_eq(delayed(10, 1, 0, 101), 0);
}
END_TEST

START_TEST(any_answer_may_be_the_first_plan_of_its_node)
{
	int64_t firsts[] = {INT64_MAX, INT64_MAX}, ahead[] = {INT64_MAX, INT64_MAX};

	add(1, 0, 400, 500, true);
	add(3, 0, 100, 200, false);
	plans_find_firsts(&plans, NULL, firsts);
	plans_find_firsts(&plans, &(struct rank){.job_id = 2}, ahead);
	ck_assert(firsts[0] == 100 && firsts[1] == INT64_MAX && ahead[0] == 400);
}
END_TEST

TEST_SUITE(plans)
{
	tcase_add_checked_fixture(tests, NULL, close_plans);
	tcase_add_test(tests, a_job_goes_into_the_first_gap_that_is_long_enough);
	tcase_add_test(tests, any_answer_may_be_the_first_plan_of_its_node);
}
