/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The ledger and its check, and the cores that are kept beside GPUs. */
#include <string.h>

#include "random.h"
#include "schedule.h"
#include "schedule/sockets.h"

struct holding {
	uint32_t node;
	uint64_t amounts[PARTCAP_RESOURCES], shared_gpus;
};

static struct node_alloc alloc_of(const char *partition, const struct holding *holding)
{
	struct node_alloc alloc = alloc_make(partition, 0, 0, 0, 0);

	memcpy(alloc.amounts, holding->amounts, sizeof(alloc.amounts));
	alloc.shared_gpus = holding->shared_gpus;
	return alloc;
}

static bool add(partcap_ledger *ledger, uint32_t job_id, const char *partition,
		const struct holding *holding)
{
	struct node_alloc alloc = alloc_of(partition, holding);

	alloc.job_id = job_id;
	return ledger_add(&ledger->nodes[holding->node], &alloc);
}

/* The resource that is short, or PARTCAP_RESOURCES. */
static partcap_resource short_of(const partcap_ledger *ledger, const char *partition,
				 struct holding holding)
{
	struct node_alloc alloc = alloc_of(partition, &holding);

	return ledger_excess(&ledger->nodes[holding.node], alloc.standing.share, &alloc);
}

#define HOLDING(...) ((struct holding){.amounts = {__VA_ARGS__}})
#define FITS PARTCAP_RESOURCES

START_TEST(a_share_counts_its_own_partitions_on_one_node)
{
	partcap_ledger *ledger = ledger_open(USUAL_SHARE, 2);
	struct holding elsewhere = {.node = 1, .amounts = {152, GB(608)}};

	ck_assert(add(ledger, 1, "cpu", &HOLDING(100, GB(8))));
	ck_assert(add(ledger, 2, "debug", &HOLDING(2, GB(500))));
	ck_assert(add(ledger, 3, "gpu", &HOLDING(40, GB(300), 4)));
	ck_assert_int_eq(short_of(ledger, "cpu", HOLDING(50, GB(100))), FITS);
	ck_assert_int_eq(short_of(ledger, "debug", HOLDING(52, 1)), PARTCAP_CPUS);
	ck_assert_int_eq(short_of(ledger, "cpu", HOLDING(2, GB(100) + 1)), PARTCAP_MEMORY);
	ck_assert_int_eq(short_of(ledger, "cpu", HOLDING(2, 1, 1)), PARTCAP_GPUS);
	ck_assert_int_eq(short_of(ledger, "cpu", HOLDING(2, UINT64_MAX)), PARTCAP_MEMORY);
	ck_assert_int_eq(short_of(ledger, "gpu", HOLDING(192, GB(1000), 4)), FITS);
	ck_assert_int_eq(short_of(ledger, "cpu", elsewhere), FITS);
	partcap_ledger_remove(ledger, 2, 1);
	ck_assert_int_eq(short_of(ledger, "cpu", HOLDING(52, GB(600))), PARTCAP_CPUS);
	partcap_ledger_remove(ledger, 2, 0);
	ck_assert_int_eq(short_of(ledger, "cpu", HOLDING(52, GB(600))), FITS);
}
END_TEST

START_TEST(unknown_nodes_and_partitions_have_no_share)
{
	partcap_ledger *ledger = ledger_open("'cpus': '50%', 'memory': '608G'", 2);
	const struct ledger_node *nodes = ledger->nodes;
	int side = alloc_make("debug", 0, 0, 0, 0).standing.share;

	ck_assert_uint_eq(ledger_limit(&nodes[1], side, PARTCAP_CPUS), 96);
	ck_assert_uint_eq(ledger_limit(&nodes[1], side, PARTCAP_MEMORY), GB(608));
	ck_assert_uint_eq(ledger_limit(&nodes[1], side, PARTCAP_GPUS), PARTCAP_UNCAPPED);
	ck_assert(!ledger_caps(&nodes[2], side, PARTCAP_CPUS));
	ck_assert_int_eq(alloc_make("gpu", 0, 0, 0, 0).standing.share, SIDE_REST);
	ck_assert_int_eq(alloc_make("none", 0, 0, 0, 0).standing.share, SIDE_REST);
	partcap_ledger_remove(ledger, 1, 3);
	ck_assert(add(ledger, 1, "none", &HOLDING(192)));
	ck_assert_int_eq(short_of(ledger, "cpu", HOLDING(96)), FITS);
}
END_TEST

START_TEST(a_gpu_counts_once_for_all_its_shards)
{
	partcap_ledger *ledger = ledger_open("'gpus': 2", 2);

	ck_assert(add(ledger, 1, "cpu", &HOLDING(2, 1, 1)));
	ck_assert(add(ledger, 2, "cpu", &(struct holding){.shared_gpus = 4}));
	ck_assert_int_eq(short_of(ledger, "cpu", (struct holding){.shared_gpus = 4}), FITS);
	ck_assert_int_eq(short_of(ledger, "cpu", (struct holding){.shared_gpus = 8}), PARTCAP_GPUS);
}
END_TEST

START_TEST(a_side_past_its_gpus_still_starts_jobs_without_one)
{
	partcap_ledger *ledger = ledger_open(USUAL_SHARE, 2);

	ck_assert(add(ledger, 1, "cpu", &HOLDING(2, 1, 1)));
	ck_assert_int_eq(short_of(ledger, "cpu", HOLDING(2, 1)), FITS);
	ck_assert_int_eq(short_of(ledger, "cpu", HOLDING(2, 1, 1)), PARTCAP_GPUS);
}
END_TEST

START_TEST(a_recount_that_differs_is_noticed)
{
	partcap_ledger *ledger = ledger_open(USUAL_SHARE, 2);
	const struct ledger_node *one = &ledger->nodes[0], *other = &ledger->nodes[1];
	struct holding holding = {.node = 1, .amounts = {2, 1 + (_i == 1)}};

	ck_assert(add(ledger, 1, "cpu", &HOLDING(2, 1)));
	ck_assert(!ledger_agrees(one, other) && !ledger_agrees(other, one));
	ck_assert(add(ledger, 1 + (_i == 2), _i == 3 ? "gpu" : "cpu", &holding));
	ck_assert(ledger_agrees(one, other) == !_i);
}
END_TEST

#define SLOTS 24

/* Jobs start where the ledger lets them, and end at random. A plain sum judges each answer. */
START_TEST(the_check_agrees_with_a_sum)
{
	static const char *const names[] = {"cpu", "debug", "gpu"};
	static const uint64_t share[] = {152, GB(608), 2};
	partcap_ledger *ledger = ledger_open("'cpus': 152, 'memory': '608G', 'gpus': 2", 2);
	struct holding running[SLOTS] = {{0}};
	bool in_share[SLOTS] = {false};
	int answers[2] = {0};

	random_start(_i);
	for (int turn = 0; turn < 3000; turn++) {
		uint32_t job = (uint32_t)pick(SLOTS);
		const char *name = names[pick(3)];
		struct holding next = {.node = (uint32_t)pick(2),
				       .amounts = {2 + 2 * pick(40), 1 + pick(GB(300)), !pick(3)}};
		bool capped = name != names[2], fits = true;

		partcap_ledger_remove(ledger, job, running[job].node);
		in_share[job] = false;
		for (int r = 0; capped && r < PARTCAP_RESOURCES; r++) {
			uint64_t sum = next.amounts[r];

			for (int i = 0; i < SLOTS; i++)
				if (in_share[i] && running[i].node == next.node)
					sum += running[i].amounts[r];
			fits &= sum <= share[r];
		}
		ck_assert((short_of(ledger, name, next) == FITS) == fits);
		answers[fits] += capped;
		if (!fits)
			continue;
		ck_assert(add(ledger, job, name, &next));
		running[job] = next;
		in_share[job] = capped;
	}
	ck_assert(answers[false] > 300 && answers[true] > 300);
}
END_TEST

/* The share leaves 20 cores. */
static const struct {
	uint32_t sockets, gpus[4], kept[4];
} layouts[] = {
	{2, {2, 2}, {10, 10}},
	{2, {3, 1}, {15, 5}},
	{2, {0, 4}, {0, 20}},
	{3, {1, 1, 1}, {6, 7, 7}},
	{4, {1, 1, 1, 1}, {5, 5, 5, 5}},
	{4, {2, 0, 2, 0}, {10, 0, 10, 0}},
	{2, {0, 0}, {0, 0}},
	{1, {4}, {0}},
};

START_TEST(cores_are_kept_in_proportion_to_the_gpus)
{
	uint32_t sockets = layouts[_i].sockets, each = NODE_CORES / sockets, room = 0;
	struct ledger_node *node = &ledger_open(USUAL_SHARE, sockets)->nodes[0];
	struct cores all = cores_from(0, NODE_CORES), none = {{0}};

	sockets_describe(node, &all, layouts[_i].gpus);
	for (uint32_t socket = 0; socket < sockets; socket++) {
		uint32_t first = socket * each, most = each - layouts[_i].kept[socket];
		struct node_alloc fitting = alloc_make("cpu", first, most, 1, 0),
				  whole = alloc_make("cpu", first, each, 1, 0),
				  of_gpus = alloc_make("gpu", first, each, 1, 1);

		ck_assert_uint_eq(node->kept[socket], layouts[_i].kept[socket]);
		ck_assert(sockets_allow(node, &fitting) && sockets_allow(node, &of_gpus));
		ck_assert(sockets_allow(node, &whole) == (most == each));
		room += sockets_room(node, &none, socket);
	}
	/* So a job of the whole share still runs. */
	ck_assert_uint_ge(room, 76);
}
END_TEST

START_TEST(only_cpu_jobs_use_up_the_room_of_a_socket)
{
	struct ledger_node *node = &ledger_open(USUAL_SHARE, 2)->nodes[0];
	struct cores all = cores_from(0, NODE_CORES);
	struct node_alloc running[] = {alloc_make("debug", 0, 30, 1, 0),
				       alloc_make("gpu", 30, 5, 1, 1)};
	struct node_alloc last = alloc_make("cpu", 35, 8, 1, 0),
			  one_more = alloc_make("cpu", 35, 9, 1, 0);

	sockets_describe(node, &all, (uint32_t[]){2, 2});
	ck_assert(ledger_add(node, &running[0]) && ledger_add(node, &running[1]));
	ck_assert(sockets_allow(node, &last) && !sockets_allow(node, &one_more));
}
END_TEST

START_TEST(specialised_cores_are_not_kept_for_gpus)
{
	struct ledger_node *node = &ledger_open(USUAL_SHARE, 2)->nodes[0];
	struct cores usable = cores_from(0, NODE_CORES - 4), none = {{0}};

	sockets_describe(node, &usable, (uint32_t[]){2, 2});
	ck_assert_uint_eq(sockets_room(node, &none, 0), 40);
	ck_assert_uint_eq(sockets_room(node, &none, 1), 36);
}
END_TEST

START_TEST(sets_of_cores_agree_with_a_loop)
{
	random_start(_i);
	for (int turn = 0; turn < 300; turn++) {
		uint32_t first = (uint32_t)pick(MAX_CORES), most = (uint32_t)pick(200), count = 0;
		uint32_t end = first + 1 + (uint32_t)pick(MAX_CORES - first);
		struct cores from = {{0}}, taken = {{0}}, expected = {{0}};

		for (uint32_t core = 0; core < MAX_CORES; core++) {
			if (!pick(4))
				continue;
			cores_add(&from, core);
			if (core >= first && core < end && count++ < most)
				cores_add(&expected, core);
		}
		ck_assert_uint_eq(cores_count(&from, first, end), count);
		ck_assert_uint_eq(cores_take(&taken, &from, first, end, most), min_of(count, most));
		ck_assert_mem_eq(&taken, &expected, sizeof(taken));
	}
}
END_TEST

TEST_SUITE(ledger)
{
	tcase_add_checked_fixture(tests, NULL, ledger_close);
	tcase_add_test(tests, a_share_counts_its_own_partitions_on_one_node);
	tcase_add_test(tests, unknown_nodes_and_partitions_have_no_share);
	tcase_add_test(tests, a_gpu_counts_once_for_all_its_shards);
	tcase_add_test(tests, a_side_past_its_gpus_still_starts_jobs_without_one);
	tcase_add_loop_test(tests, a_recount_that_differs_is_noticed, 0, 4);
	tcase_add_loop_test(tests, the_check_agrees_with_a_sum, 0, 3);
	tcase_add_loop_test(tests, cores_are_kept_in_proportion_to_the_gpus, 0, COUNT_OF(layouts));
	tcase_add_test(tests, only_cpu_jobs_use_up_the_room_of_a_socket);
	tcase_add_test(tests, specialised_cores_are_not_kept_for_gpus);
	tcase_add_loop_test(tests, sets_of_cores_agree_with_a_loop, 0, 2);
}
