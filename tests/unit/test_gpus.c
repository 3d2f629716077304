/* SPDX-License-Identifier: GPL-2.0-or-later */
/* gpu_nodes in the ledger: where a job counts, ready and stranded GPUs, steering and loans. */
#include <stdio.h>

#include "random.h"
#include "schedule.h"
#include "schedule/loan.h"
#include "schedule/sockets.h"
#include "schedule/steer.h"

#define NODES(names, more)                                                                         \
	"{'names': '" names "', 'sockets': 2, 'cores': 16, 'threads': 1, 'cpus': 32, "             \
	"'memory_mb': 64000" more "}"
#define assert_near(value, expected) ck_assert_double_eq_tol(value, expected, 1e-3)
#define FITS PARTCAP_RESOURCES

/* Nodes 0 to 3 have four a100 each. */
enum {
	A100_NODES = 4,
	PLAIN = A100_NODES,
	MIXED,
	MIG,
	PARTS,
	ALL_NODES
};

/* clang-format off */
static const char cluster[] = "{'version': 1, 'cluster': {'slurm_release': 2411, 'unit': 'core', "
	"'preempt_type': 'partition_prio'}, 'nodes': ["
	NODES("a[1-4]", ", 'gres': 'gpu:a100:4'") ","
	NODES("plain", "") ","
	NODES("mixed", ", 'gres': 'gpu:t4:2,gpu:h100:2'") ","
	NODES("mig", ", 'gres': 'gpu:1g.10gb:4,gpu:3g.40gb:1'") ","
	NODES("parts", ", 'gres': 'gpu:v100:2,shard:8,mps:200'") "], 'partitions': ["
	"{'name': 'all', 'nodes': 'a[1-4],plain,mixed,mig,parts'}, {'name': 'cpu', 'nodes': 'a1'},"
	"{'name': 'class', 'nodes': 'a1'}, {'name': 'spare', 'nodes': 'a1', 'preempt_mode': 'requeue'}]}";
/* clang-format on */

static partcap_ledger *ledger;

static void close_ledger(void)
{
	partcap_ledger_destroy(ledger);
	ledger = NULL;
}

/* A GPU keeps 7 CPUs and 7000M, and an h100 9 CPUs. So an a100 node's share is 4 CPUs. */
static struct ledger_node *open_ledger(const char *mode, const char *ready)
{
	char policy[1024];

	snprintf(policy, sizeof(policy),
		 "{'version': 1, 'mode': '%s', 'gpu_nodes': {'ready': '%s', "
		 "'keep_per_gpu': {'cpus': 7, 'memory': 7000}, "
		 "'overrides': [{'gpu_type': 'h100', 'keep_per_gpu': {'cpus': 9}}]}, "
		 "'partitions': {'spare': {'borrows': true}, "
		 "'cpu': {'totals': 'exact', 'share': {'cpus': 2, 'gpus': 0}}, "
		 "'class': {'totals': 'exact', 'share': {'cpus': 8}}}}",
		 mode, ready);
	close_ledger();
	ledger = partcap_ledger_create(fixture_open(cluster, policy, 2411)->site);
	ck_assert_ptr_nonnull(ledger);
	return ledger->nodes;
}

static struct standing standing_in(const char *partition, bool asks_for_gpus, bool qos_borrows)
{
	return standing_of(ledger->site, site_find(ledger->site, slice_of(partition)),
			   asks_for_gpus, qos_borrows);
}

static struct node_alloc cpu_job(uint64_t cpus, uint64_t memory)
{
	return (struct node_alloc){.standing = standing_in("all", false, false),
				   .amounts = {cpus, memory}};
}

static struct node_alloc job_with(const struct ledger_node *node, enum gpu_unit unit,
				  const char *type, uint64_t count, uint64_t cpus)
{
	struct node_alloc alloc = {.standing = standing_in("all", true, false),
				   .amounts = {cpus, 1, unit == GPU_WHOLE ? count : 0}};

	ck_assert(alloc_add_gpus(&alloc, node, unit, slice_of(type), count));
	return alloc;
}

static struct node_alloc gpu_job(const struct ledger_node *node, uint64_t gpus, uint64_t cpus)
{
	return job_with(node, GPU_WHOLE, "", gpus, cpus);
}

static void run(struct ledger_node *node, struct node_alloc alloc)
{
	ck_assert(ledger_add(node, &alloc));
}

static void assert_count(struct gpu_count count, double free, double ready)
{
	assert_near(count.free, free);
	assert_near(count.ready, ready);
	assert_near(count.stranded, free - ready);
}

#define OWN_SHARE 1000

static const struct {
	const char *mode, *partition;
	bool asks_for_gpus, qos_borrows;
	bool cpu_job, borrows;
	int side;
} standings[] = {
	{"enforce", "all", false, false, true, false, SIDE_CPU_JOBS},
	{"enforce", "all", true, false, false, false, SIDE_REST},
	{"enforce", "all", false, true, false, true, SIDE_BORROWERS},
	{"enforce", "spare", false, false, false, true, SIDE_BORROWERS},
	{"enforce", "cpu", false, false, true, false, SIDE_CPU_JOBS},
	{"enforce", "class", false, false, true, false, OWN_SHARE},
	{"enforce", "class", true, false, false, false, OWN_SHARE},
	{"enforce", "unknown", false, false, true, false, SIDE_CPU_JOBS},
	{"dry-run", "all", false, false, true, false, SIDE_REST},
	{"dry-run", "all", false, true, false, true, SIDE_REST},
	{"off", "all", false, true, false, false, SIDE_REST},
};

START_TEST(a_job_counts_by_what_it_asked_for_and_whether_it_borrows)
{
	struct standing standing;

	open_ledger(standings[_i].mode, "10%");
	standing = standing_in(standings[_i].partition, standings[_i].asks_for_gpus,
			       standings[_i].qos_borrows);
	ck_assert(standing.cpu_job == standings[_i].cpu_job);
	ck_assert(standing.borrows == standings[_i].borrows);
	ck_assert_int_eq(standing.side,
			 standings[_i].side == OWN_SHARE ? standing.share : standings[_i].side);
	ck_assert(standings[_i].side != OWN_SHARE || standing.share >= 0);
}
END_TEST

START_TEST(a_job_can_count_in_two_shares)
{
	struct ledger_node *nodes = open_ledger("enforce", "10%");
	struct node_alloc of_class = {.standing = standing_in("class", false, false),
				      .amounts = {3}};
	struct node_alloc one = cpu_job(1, 1), two = cpu_job(2, 1), large = cpu_job(32, 64000);
	int own = of_class.standing.share;

	run(nodes, of_class);
	run(nodes, gpu_job(nodes, 1, 20));
	ck_assert_int_eq(ledger_excess(nodes, SIDE_CPU_JOBS, &one), FITS);
	ck_assert_int_eq(ledger_excess(nodes, SIDE_CPU_JOBS, &two), PARTCAP_CPUS);
	ck_assert_int_eq(ledger_excess(nodes, own, &of_class), FITS);
	ck_assert_int_eq(ledger_excess(nodes, SIDE_CPU_JOBS, &of_class), PARTCAP_CPUS);
	ck_assert_int_eq(ledger_excess(&nodes[PLAIN], SIDE_CPU_JOBS, &large), FITS);
}
END_TEST

START_TEST(an_exclusive_cpu_job_fits_no_share_and_strands_every_gpu)
{
	struct ledger_node *nodes = open_ledger("enforce", "10%");
	struct node_alloc alloc = cpu_job(1, 1);

	alloc.is_exclusive = true;
	ck_assert_int_ne(ledger_excess(nodes, SIDE_CPU_JOBS, &alloc), FITS);
	assert_count(gpus_count(nodes, &alloc), 4, 0);
	run(nodes, alloc);
	assert_count(gpus_count(nodes, NULL), 4, 0);
	partcap_ledger_remove(ledger, alloc.job_id, 0);
	assert_count(gpus_count(nodes, NULL), 4, 4);
}
END_TEST

START_TEST(the_cpu_jobs_of_all_partitions_leave_the_cores_beside_the_gpus)
{
	struct ledger_node *node = open_ledger("enforce", "10%");
	struct cores all = cores_from(0, 32);
	struct node_alloc alloc = cpu_job(2, 1);

	sockets_describe(node, &all, (uint32_t[]){2, 2});
	ck_assert(node->kept[0] == 14 && node->kept[1] == 14);
	alloc.cores = cores_from(0, 2);
	ck_assert(sockets_allow(node, &alloc));
	alloc.cores = cores_from(0, 3);
	ck_assert(!sockets_allow(node, &alloc));
}
END_TEST

START_TEST(the_scarcer_of_cpus_and_memory_says_how_many_gpus_are_ready)
{
	struct ledger_node *nodes = open_ledger("enforce", "10%");
	struct node_alloc borrower = {.standing = standing_in("spare", false, false),
				      .amounts = {9}};
	struct node_alloc memory = cpu_job(1, 60499);

	assert_count(gpus_count(&nodes[PLAIN], NULL), 0, 0);
	run(nodes, gpu_job(nodes, 1, 18));
	assert_count(gpus_count(nodes, NULL), 3, 2);
	assert_count(gpus_count(nodes, &memory), 3, 0.5);
	run(nodes, borrower);
	assert_count(gpus_count(nodes, NULL), 3, 2);
	borrower.amounts[PARTCAP_CPUS] = 6;
	ck_assert(node_has_room(nodes, &borrower, true) && !node_has_room(nodes, &borrower, false));
}
END_TEST

START_TEST(each_free_gpu_has_the_keep_of_its_own_type)
{
	struct ledger_node *nodes = open_ledger("enforce", "10%"), *mixed = &nodes[MIXED];
	struct node_alloc t4 = job_with(mixed, GPU_WHOLE, "t4", 2, 18),
			  h100 = job_with(mixed, GPU_WHOLE, "h100", 2, 18), slices = cpu_job(28, 1);

	assert_count(gpus_count(mixed, &t4), 2, 2 * 14 / 18.0);
	assert_count(gpus_count(mixed, &h100), 2, 2);
	run(mixed, h100);
	ck_assert(!node_has_room(mixed, &(struct node_alloc){.gpus_by_kind = {2, 2}}, false));
	ck_assert(!alloc_add_gpus(&t4, nodes, GPU_WHOLE, slice_of("t4"), 1));
	/* The five slices are one card, which keeps 7 CPUs. */
	assert_count(gpus_count(&nodes[MIG], &slices), 5, 5 * 4 / 7.0);
}
END_TEST

START_TEST(shards_and_mps_take_a_fraction_of_a_gpu)
{
	struct ledger_node *node = &open_ledger("enforce", "10%")[PARTS];

	run(node, job_with(node, GPU_SHARD, "", 1, 1));
	assert_count(gpus_count(node, NULL), 1.75, 1.75);
	run(node, job_with(node, GPU_MPS, "", 50, 24));
	assert_count(gpus_count(node, NULL), 1.25, 1);
}
END_TEST

static bool prefers(const struct ledger_node *one, const struct ledger_node *other, uint64_t gpus,
		    uint64_t cpus)
{
	struct node_alloc here = gpus ? gpu_job(one, gpus, cpus) : cpu_job(cpus, 1),
			  there = gpus ? gpu_job(other, gpus, cpus) : here;

	return steer_prefers(steer_score(one, &here), steer_score(other, &there));
}

START_TEST(steering_goes_by_stranded_gpus_and_then_by_free_ones)
{
	struct ledger_node *nodes = open_ledger("enforce", "10%");
	struct ledger_node *idle = nodes, *frugal = &nodes[1], *greedy = &nodes[2];

	run(frugal, gpu_job(frugal, 1, 1));
	run(greedy, gpu_job(greedy, 1, 25));
	/* Only beside the frugal job does a greedy one strand nothing. */
	ck_assert(prefers(frugal, idle, 1, 17) && !prefers(idle, frugal, 1, 17));
	/* A frugal job puts a stranded GPU to use. */
	ck_assert(prefers(greedy, frugal, 1, 1));
	ck_assert(prefers(frugal, idle, 1, 7) && prefers(frugal, idle, 0, 2));
	ck_assert(prefers(&nodes[PLAIN], frugal, 0, 2));
	ck_assert(!prefers(idle, &nodes[3], 1, 7) && !prefers(&nodes[3], idle, 1, 7));
}
END_TEST

static struct gpu_supply supply_with(size_t down)
{
	struct gpu_supply supply;

	supply_open(&supply, ledger->site->policy);
	for (size_t i = 0; i < ledger->node_count; i++)
		supply_add_node(&supply, &ledger->nodes[i], i != down);
	return supply;
}

START_TEST(a_loan_leaves_the_floor_and_what_waiting_jobs_ask_for)
{
	struct ledger_node *nodes = open_ledger("enforce", "10%");
	struct gpu_supply supply = supply_with(ALL_NODES);
	struct node_alloc whole = cpu_job(32, 1), small = cpu_job(5, 1), huge = cpu_job(33, 1);

	ck_assert_int_eq(loan_judge(&supply, nodes, &huge), LOAN_NO_ROOM);
	ck_assert_int_eq(loan_judge(&supply, nodes, &whole), LOAN_GRANTED);
	supply_add_wanted(&supply, GPU_WHOLE, slice_of("h100"), 100);
	supply_add_wanted(&supply, GPU_SHARD, slice_of(NULL), 100);
	supply_add_wanted(&supply, GPU_WHOLE, slice_of("a100"), 2);
	supply_add_wanted(&supply, GPU_WHOLE, slice_of(NULL), 2);
	ck_assert_int_eq(loan_judge(&supply, nodes, &whole), LOAN_GRANTED);
	supply_take(&supply, nodes, &whole);
	ck_assert_int_eq(loan_judge(&supply, &nodes[1], &small), LOAN_WANTED);

	supply = supply_with(3);
	supply_take(&supply, nodes, &whole);
	ck_assert_int_eq(loan_judge(&supply, &nodes[1], &small), LOAN_BELOW_FLOOR);
	/* There are fewer than eight of the other types. */
	ck_assert_int_eq(loan_judge(&supply, &nodes[MIXED], &small), LOAN_BELOW_FLOOR);
}
END_TEST

START_TEST(the_floor_is_a_part_of_all_gpus_of_a_type)
{
	struct ledger_node *nodes = open_ledger("enforce", "87.5%");
	struct gpu_supply supply = supply_with(ALL_NODES);
	struct node_alloc strands_two = cpu_job(18, 1), strands_more = cpu_job(19, 1);

	ck_assert_int_eq(loan_judge(&supply, nodes, &strands_two), LOAN_GRANTED);
	ck_assert_int_eq(loan_judge(&supply, nodes, &strands_more), LOAN_BELOW_FLOOR);
}
END_TEST

START_TEST(what_running_gpu_jobs_leave_is_lent_whatever_the_floor)
{
	struct ledger_node *nodes = open_ledger("enforce", "90%");
	struct node_alloc left = cpu_job(22, 1), more = cpu_job(23, 1);
	struct gpu_supply supply;

	run(nodes, gpu_job(nodes, 3, 3));
	supply = supply_with(ALL_NODES);
	ck_assert_int_eq(loan_judge(&supply, nodes, &left), LOAN_GRANTED);
	ck_assert_int_eq(loan_judge(&supply, nodes, &more), LOAN_BELOW_FLOOR);
}
END_TEST

/* The rule as the manual has it, from the allocations alone. */
static struct gpu_count plain_count(const struct ledger_node *node)
{
	double free = 4, cpus = 32, memory = 64000, ready;

	for (size_t i = 0; i < node->alloc_count; i++) {
		free -= (double)node->allocs[i].amounts[PARTCAP_GPUS];
		cpus -= (double)node->allocs[i].amounts[PARTCAP_CPUS];
		memory -= (double)node->allocs[i].amounts[PARTCAP_MEMORY];
	}
	ready = cpus / 7 < memory / 7000 ? cpus / 7 : memory / 7000;
	ready = ready < free ? ready : free;
	return (struct gpu_count){free, ready, free - ready};
}

#define SLOTS 7

/* Jobs start and end at random. Each loan is made, and then judged by plain sums. */
START_TEST(a_loan_is_granted_exactly_where_the_rule_allows_it)
{
	struct ledger_node *nodes = open_ledger("enforce", "10%");
	int seen[LOAN_WANTED + 1] = {0};

	random_start(_i);
	for (int turn = 0; turn < 4000; turn++) {
		uint32_t job_id = (uint32_t)pick(SLOTS), number = (uint32_t)pick(A100_NODES);
		struct ledger_node *node = &nodes[number];
		struct node_alloc alloc = pick(3) ? cpu_job(1 + pick(20), 1 + pick(50000))
						  : gpu_job(node, 1 + pick(3), 1 + pick(12));
		double spare = -LEAST_FLOOR, wanted = (double)pick(4);
		struct gpu_supply supply;
		enum loan loan;

		for (uint32_t i = 0; i < A100_NODES; i++)
			partcap_ledger_remove(ledger, job_id, i);
		if (!node_has_room(node, &alloc, false))
			continue;
		supply = supply_with(ALL_NODES);
		supply_add_wanted(&supply, GPU_WHOLE, slice_of(NULL), (uint64_t)wanted);
		loan = loan_judge(&supply, node, &alloc);
		alloc.job_id = job_id;
		run(node, alloc);
		assert_count(gpus_count(node, NULL), plain_count(node).free,
			     plain_count(node).ready);
		for (size_t i = 0; i < A100_NODES; i++)
			spare += plain_count(&nodes[i]).ready;
		if (!alloc.standing.cpu_job)
			continue;
		ck_assert((loan == LOAN_GRANTED) == (plain_count(node).stranded < GPUS_EPSILON ||
						     spare - wanted > -GPUS_EPSILON));
		seen[loan]++;
	}
	ck_assert(seen[LOAN_GRANTED] > 100 && seen[LOAN_BELOW_FLOOR] > 100 &&
		  seen[LOAN_WANTED] > 50);
}
END_TEST

TEST_SUITE(gpus)
{
	tcase_add_checked_fixture(tests, NULL, close_ledger);
	tcase_add_loop_test(tests, a_job_counts_by_what_it_asked_for_and_whether_it_borrows, 0,
			    COUNT_OF(standings));
	tcase_add_test(tests, a_job_can_count_in_two_shares);
	tcase_add_test(tests, an_exclusive_cpu_job_fits_no_share_and_strands_every_gpu);
	tcase_add_test(tests, the_cpu_jobs_of_all_partitions_leave_the_cores_beside_the_gpus);
	tcase_add_test(tests, the_scarcer_of_cpus_and_memory_says_how_many_gpus_are_ready);
	tcase_add_test(tests, each_free_gpu_has_the_keep_of_its_own_type);
	tcase_add_test(tests, shards_and_mps_take_a_fraction_of_a_gpu);
	tcase_add_test(tests, steering_goes_by_stranded_gpus_and_then_by_free_ones);
	tcase_add_test(tests, a_loan_leaves_the_floor_and_what_waiting_jobs_ask_for);
	tcase_add_test(tests, the_floor_is_a_part_of_all_gpus_of_a_type);
	tcase_add_test(tests, what_running_gpu_jobs_leave_is_lent_whatever_the_floor);
	tcase_add_loop_test(tests, a_loan_is_granted_exactly_where_the_rule_allows_it, 0, 3);
}
