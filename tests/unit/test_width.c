/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which jobs take from another side of a node. */
#include <stdio.h>

#include "schedule.h"
#include "schedule/width.h"

#define NOW 1000
#define LATER 2000
#define NODES                                                                                      \
	"{'version': 1, 'cluster': {'slurm_release': 2411}, 'nodes': [{'names': 'n1', "            \
	"'sockets': 1, 'cores': 32, 'threads': 1, 'cpus': 32, 'memory_mb': 32768, "                \
	"'gres': 'gpu:4'}], 'partitions': [{'name': 'all', 'nodes': 'n1'}, "                       \
	"{'name': 'small', 'nodes': 'n1'}, {'name': 'owner', 'nodes': 'n1'}]}"
#define KEEP "{'version': 1, 'gpu_nodes': {'keep_per_gpu': {'cpus': 3}}"

static struct width job(const char *partition, uint64_t cpus, uint64_t memory, uint64_t gpus)
{
	return (struct width){.standing = alloc_make(partition, 0, 0, 0, gpus).standing,
			      .need = {{cpus, memory, gpus}}};
}

static bool crosses(struct width width, const struct ledger_node *node, int64_t start)
{
	return width_crosses(&width, node, start, 0);
}

static void run(struct ledger_node *node, const char *partition, uint32_t cores, uint64_t memory,
		uint64_t gpu_bits, int64_t ends)
{
	struct node_alloc alloc = alloc_make(partition, 0, cores, memory, gpu_bits);

	alloc.ends = ends;
	ck_assert(ledger_add(node, &alloc));
}

START_TEST(a_job_is_wide_past_what_the_share_leaves)
{
	struct ledger_node *nodes = ledger_open(USUAL_SHARE, 2)->nodes;
	struct width whole = job("gpu", 2, 1, 1);

	ck_assert(!crosses(job("cpu", 152, GB(608), 0), nodes, NOW));
	ck_assert(!crosses(job("gpu", 40, GB(392), 4), nodes, NOW));
	ck_assert(crosses(job("gpu", 42, 1, 4), nodes, NOW));
	ck_assert(crosses(job("gpu", 2, GB(393), 4), nodes, NOW));
	/* This node is not split. */
	ck_assert(!crosses(job("gpu", 192, 1, 4), &nodes[2], NOW));
	ck_assert(!crosses(job("spare", 192, 1, 0), nodes, NOW));
	whole.is_wide = true;
	ck_assert(crosses(whole, nodes, NOW));
}
END_TEST

START_TEST(all_memory_is_wide_unless_a_share_caps_it)
{
	struct ledger_node *node = ledger_open(USUAL_SHARE, 2)->nodes;

	ck_assert(!crosses(job("cpu", 2, NEED_ALL, 0), node, NOW));
	ck_assert(crosses(job("gpu", 2, NEED_ALL, 1), node, NOW));
}
END_TEST

START_TEST(the_jobs_of_its_side_count_while_they_run)
{
	struct ledger_node *node = ledger_open(USUAL_SHARE, 2)->nodes;
	struct width small = job("gpu", 12, 1, 1);

	run(node, "gpu", 15, 1, 1, LATER);
	run(node, "spare", 50, 1, 0, LATER);
	ck_assert(!crosses(job("gpu", 10, 1, 1), node, NOW));
	ck_assert(crosses(small, node, NOW) && !width_exceeds_side(&small, node));
	ck_assert(!crosses(small, node, LATER));
	/* It must wait for that job's GPU, and then has its CPUs too. */
	ck_assert(!crosses(job("gpu", 40, 1, 4), node, NOW));
}
END_TEST

static bool layout_crosses(const struct ledger_node *node, uint64_t cpus, uint64_t sockets,
			   uint64_t cores)
{
	struct width width = job("cpu", cpus, 1, 0);

	width.sockets = sockets;
	width.socket_cpus = 2 * cores;
	return crosses(width, node, NOW);
}

/* GPU jobs may hold any 20 cores of the two sockets of 48. */
START_TEST(a_layout_is_wide_only_where_the_other_side_could_prevent_it)
{
	struct ledger_node *node = ledger_open(USUAL_SHARE, 2)->nodes;

	ck_assert(!layout_crosses(node, 2, 1, 38) && layout_crosses(node, 2, 1, 39));
	ck_assert(!layout_crosses(node, 2, 2, 28) && layout_crosses(node, 2, 2, 29));
	/* They could leave one socket 29 cores, and the other 47. */
	ck_assert(!layout_crosses(node, 94, 1, 30) && layout_crosses(node, 96, 1, 30));
	run(node, "cpu", 20, 1, 0, LATER);
	/* This one delays it by no more than a minute. */
	run(node, "cpu", 20, 1, 0, NOW + 60);
	ck_assert(!layout_crosses(node, 2, 1, 28) && layout_crosses(node, 2, 1, 29));
}
END_TEST

START_TEST(a_reservation_makes_the_rest_smaller)
{
	struct ledger_node *node = ledger_open(USUAL_SHARE, 2)->nodes;
	struct width gpu = job("gpu", 32, 1, 1), cpu = job("cpu", 152, 1, 0);

	ck_assert(!width_crosses(&gpu, node, NOW, 8) && width_crosses(&gpu, node, NOW, 10));
	ck_assert(!width_crosses(&cpu, node, NOW, 40) && width_crosses(&cpu, node, NOW, 42));
}
END_TEST

START_TEST(what_no_share_caps_is_wide_once_it_is_scarce)
{
	struct ledger_node *node = ledger_open("'cpus': 152", 2)->nodes;

	ck_assert(crosses(job("cpu", 2, 1, 1), node, NOW));
	ck_assert(!crosses(job("gpu", 2, GB(900), 1), node, NOW));
	run(node, "cpu", 1, GB(200), 0, LATER);
	ck_assert(crosses(job("gpu", 2, GB(900), 1), node, LATER));
	run(node, "gpu", 1, GB(700), 1, LATER);
	ck_assert(crosses(job("cpu", 2, GB(400), 0), node, LATER));
	ck_assert(!crosses(job("cpu", 2, GB(300), 0), node, LATER));
}
END_TEST

START_TEST(the_ends_of_jobs_are_told_apart_by_side)
{
	struct ledger_node *node = ledger_open(USUAL_SHARE, 2)->nodes;
	const struct width gpu = job("gpu", 2, 1, 1);

	run(node, "gpu", 1, 1, 1, NOW);
	run(node, "cpu", 1, 1, 0, LATER);
	run(node, "spare", 1, 1, 0, LATER + 1);
	ck_assert_uint_eq(width_endings(&gpu, node, NOW, NOW), ENDS_OWN_SIDE);
	ck_assert_uint_eq(width_endings(&gpu, node, NOW + 1, LATER), ENDS_OTHER_SIDE);
	ck_assert_uint_eq(width_endings(&gpu, node, LATER + 1, LATER + 1), 0);
}
END_TEST

START_TEST(nodes_are_alike_by_shape_and_shares)
{
	struct ledger_node *nodes = ledger_open(USUAL_SHARE, 2)->nodes;
	const struct width large = job("gpu", 2, NEED_ALL, 5), small = job("gpu", 2, NEED_ALL, 4);

	ck_assert(width_nodes_are_alike(&nodes[0], &nodes[1]));
	ck_assert(!width_nodes_are_alike(&nodes[0], &nodes[2]));
	ck_assert(width_fits_node(&small, nodes) && !width_fits_node(&large, nodes));
}
END_TEST

/* The node has 32 CPUs, of which jobs without a GPU may hold 20. */
static const struct {
	const char *partitions, *partition;
	uint64_t cpus, gpus;
	bool crosses;
} on_gpu_nodes[] = {
	{"", "all", 20, 0, false},
	{"", "all", 12, 1, false},
	{"", "all", 13, 1, true},
	/* A share with no GPU lies within theirs, and takes nothing more from the GPUs. */
	{"'small': {'totals': 'exact', 'share': {'cpus': 8, 'gpus': 0}}", "all", 12, 1, false},
	{"'small': {'totals': 'exact', 'share': {'cpus': 8, 'gpus': 0}}", "all", 20, 0, false},
	{"'small': {'totals': 'exact', 'share': {'cpus': 8, 'gpus': 0}}", "small", 8, 0, false},
	/* One with GPUs is a third side. */
	{"'owner': {'totals': 'exact', 'share': {'cpus': 6, 'gpus': 2}}", "all", 6, 2, false},
	{"'owner': {'totals': 'exact', 'share': {'cpus': 6, 'gpus': 2}}", "all", 7, 2, true},
	{"'owner': {'totals': 'exact', 'share': {'cpus': 6, 'gpus': 2}}", "all", 1, 3, true},
	{"'owner': {'totals': 'exact', 'share': {'cpus': 6, 'gpus': 2}}", "owner", 6, 2, false},
	{"'owner': {'totals': 'exact', 'share': {'cpus': 6, 'gpus': 2}}", "owner", 1, 0, true},
};

START_TEST(under_gpu_nodes_the_side_follows_the_job)
{
	struct width width = {.need = {{on_gpu_nodes[_i].cpus, 1, on_gpu_nodes[_i].gpus}}};
	const partcap_site *site;
	partcap_ledger *ledger;
	char policy[256];

	snprintf(policy, sizeof(policy), KEEP ", 'partitions': {%s}}", on_gpu_nodes[_i].partitions);
	site = fixture_open(NODES, policy, 2411)->site;
	ledger = partcap_ledger_create(site);
	ck_assert_ptr_nonnull(ledger);
	width.standing = standing_of(site, site_find(site, slice_of(on_gpu_nodes[_i].partition)),
				     on_gpu_nodes[_i].gpus, false);
	ck_assert_int_eq(crosses(width, ledger->nodes, NOW), on_gpu_nodes[_i].crosses);
	partcap_ledger_destroy(ledger);
}
END_TEST

TEST_SUITE(width)
{
	tcase_add_checked_fixture(tests, NULL, ledger_close);
	tcase_add_test(tests, a_job_is_wide_past_what_the_share_leaves);
	tcase_add_test(tests, all_memory_is_wide_unless_a_share_caps_it);
	tcase_add_test(tests, the_jobs_of_its_side_count_while_they_run);
	tcase_add_test(tests, a_layout_is_wide_only_where_the_other_side_could_prevent_it);
	tcase_add_test(tests, a_reservation_makes_the_rest_smaller);
	tcase_add_test(tests, what_no_share_caps_is_wide_once_it_is_scarce);
	tcase_add_test(tests, the_ends_of_jobs_are_told_apart_by_side);
	tcase_add_test(tests, nodes_are_alike_by_shape_and_shares);
	tcase_add_loop_test(tests, under_gpu_nodes_the_side_follows_the_job, 0,
			    COUNT_OF(on_gpu_nodes));
}
