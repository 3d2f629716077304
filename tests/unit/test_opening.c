/* SPDX-License-Identifier: GPL-2.0-or-later */
/* When the sums first have room for a job. */
#include "random.h"
#include "schedule.h"
#include "schedule/opening.h"

#define NOW 1000
#define END 1200
#define SPLIT_NODES 2

static struct offered_node offered[SPLIT_NODES];
static partcap_ledger *ledger;

static void open_nodes(void)
{
	ledger = ledger_open(USUAL_SHARE, 2);
	for (int i = 0; i < SPLIT_NODES; i++)
		offered[i] = (struct offered_node){.node = &ledger->nodes[i], .index = i};
}

static void run(int node, const char *partition, uint32_t cores, uint64_t gpu_bits, int64_t ends)
{
	struct node_alloc alloc = alloc_make(partition, 0, cores, 1, gpu_bits);

	alloc.ends = ends;
	ck_assert(ledger_add(&ledger->nodes[node], &alloc));
}

static struct demand demand(const char *partition, uint32_t nodes, uint64_t cpus, uint64_t gpus)
{
	return (struct demand){
		.shares = {alloc_make(partition, 0, 0, 0, 0).standing.share, SIDE_REST},
		.each = {{cpus, 1, gpus}},
		.min_nodes = nodes,
		.max_nodes = nodes,
		.nodes = offered,
		.node_count = SPLIT_NODES};
}

static int64_t opening(struct demand wanted)
{
	return opening_find(&wanted, NOW, END);
}

START_TEST(a_job_waits_for_its_share_and_for_the_node)
{
	struct demand spread = demand("cpu", 1, 1, 0), whole = demand("gpu", 1, 1, 1);

	run(0, "cpu", 70, 0, NOW + 10);
	run(1, "cpu", 70, 0, NOW + 20);
	run(0, "gpu", 24, 1, NOW + 30);
	ck_assert_int_eq(opening(demand("cpu", 1, 12, 0)), NOW);
	ck_assert_int_eq(opening(demand("cpu", 1, 14, 0)), NOW + 10);
	ck_assert_int_eq(opening(demand("cpu", 1, 152, 0)), NOW + 20);
	ck_assert_int_eq(opening(demand("cpu", 2, 152, 0)), NOW + 30);
	ck_assert_int_eq(opening(demand("cpu", 1, 154, 0)), OPENING_NEVER);
	ck_assert_int_eq(opening(demand("gpu", 1, 52, 4)), NOW);
	spread.max_nodes = 2;
	spread.cpus = 156;
	ck_assert_int_eq(opening(spread), NOW + 10);
	whole.takes_whole_nodes = true;
	ck_assert_int_eq(opening(whole), NOW + 20);
	offered[0].is_required = true;
	ck_assert_int_eq(opening(whole), NOW + 30);
	ck_assert_int_eq(opening_find(&whole, NOW, NOW + 29), OPENING_NEVER);
}
END_TEST

START_TEST(a_job_stays_on_its_side_until_it_may_cross)
{
	struct demand wanted = demand("gpu", 1, 12, 1);
	const struct width width = {.standing = alloc_make("gpu", 0, 0, 0, 1).standing,
				    .need = wanted.each};

	run(0, "gpu", 15, 1, NOW + 30);
	run(1, "gpu", 15, 1, NOW + 40);
	ck_assert_int_eq(opening(wanted), NOW);
	wanted.width = &width;
	offered[0].crosses_from = offered[1].crosses_from = END;
	ck_assert_int_eq(opening(wanted), NOW + 30);
	offered[1].crosses_from = NOW + 25;
	ck_assert_int_eq(opening(wanted), NOW + 25);
}
END_TEST

START_TEST(a_suspended_job_counts_only_in_its_share)
{
	for (int node = 0; node < SPLIT_NODES; node++) {
		run(node, "cpu", 76, 0, END);
		ledger->nodes[node].allocs[0].is_suspended = true;
	}
	ck_assert_int_eq(opening(demand("gpu", 1, 192, 1)), NOW);
	ck_assert_int_eq(opening(demand("cpu", 1, 2, 0)), END);
}
END_TEST

START_TEST(the_search_finds_what_a_look_at_each_second_finds)
{
	random_start(_i);
	for (int i = 0; i < 12; i++)
		run(i % SPLIT_NODES, pick(3) ? "cpu" : "gpu", 1 + (uint32_t)pick(20), pick(2),
		    NOW - 10 + (int64_t)pick(END - NOW + 20));
	for (int i = 0; i < 50; i++) {
		struct demand wanted =
			demand(pick(2) ? "cpu" : "gpu", 1 + (uint32_t)pick(2), 1 + pick(160), 0);
		int64_t first = NOW;

		while (first <= END && !opening_look(&wanted, first).may_fit)
			first++;
		ck_assert_int_eq(opening(wanted), first <= END ? first : OPENING_NEVER);
	}
}
END_TEST

TEST_SUITE(opening)
{
	tcase_add_checked_fixture(tests, open_nodes, ledger_close);
	tcase_add_test(tests, a_job_waits_for_its_share_and_for_the_node);
	tcase_add_test(tests, a_job_stays_on_its_side_until_it_may_cross);
	tcase_add_test(tests, a_suspended_job_counts_only_in_its_share);
	tcase_add_loop_test(tests, the_search_finds_what_a_look_at_each_second_finds, 0, 10);
}
