/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a history says that a site lost, and what its GPUs need. */
#include "history/loss.h"
#include "history/sizing.h"
#include "support.h"

#define HOUR 3600
#define AT(hours) (1800000000 + (uint32_t)((hours)*HOUR))

static const bool everywhere[] = {true, true, true, true}, only_m1[] = {false, false, true, false};
static struct history history;

/* a1 and a2 have 4 GPUs of one type, m1 has 2 of each of two, and s1 has MIG slices. */
static void open_history(void)
{
	static const char snapshot[] =
		"{'version':1,'cluster':{'name':'lab','slurm_release':2411},'partitions':[],'nodes'"
		":["
		"{'names':'a[1-2]','sockets':1,'cores':32,'threads':1,'cpus':32,'memory_mb':131072,"
		"'gres':'gpu:a100:4,shard:40'},"
		"{'names':'m1','sockets':1,'cores':32,'threads':1,'cpus':32,'memory_mb':131072,"
		"'gres':'gpu:a100:2,gpu:t4:2'},"
		"{'names':'s1','sockets':1,'cores':32,'threads':1,'cpus':32,'memory_mb':131072,"
		"'gres':'gpu:1g.10gb:7'}]}";

	history_clear(&history);
	history.cluster = fixture_open(snapshot, "{}", 2411)->cluster;
}

static struct history_job job_of(uint64_t cpus, uint64_t gigabytes, uint64_t gpus)
{
	return (struct history_job){
		.total = {cpus, GB(gigabytes), gpus}, .gpus_asked = gpus, .may_use = everywhere};
}

static void ran(struct history_job job, const char *nodes, double from, double until)
{
	job.start = AT(from);
	job.end = AT(until);
	job.seconds = job.end - job.start;
	ck_assert(history_add(&history, &job, nodes));
}

static void waited(struct history_job job, int count, double from, double until)
{
	job.wait_start = AT(from);
	job.wait_end = AT(until);
	while (count--)
		ck_assert(history_add(&history, &job, ""));
}

static struct loss measured(void)
{
	struct loss loss;

	ck_assert(loss_measure(&history, &loss));
	free(loss.by_day);
	loss.by_day = NULL;
	return loss;
}

#define assert_lost(to_cpu_jobs, to_gpu_jobs)                                                      \
	do {                                                                                       \
		ck_assert_double_eq_tol(measured().idle.by[OBSTACLE_CPU_JOBS] / HOUR, to_cpu_jobs, \
					1e-6);                                                     \
		ck_assert_double_eq_tol(measured().idle.by[OBSTACLE_GPU_JOBS] / HOUR, to_gpu_jobs, \
					1e-6);                                                     \
	} while (0)

START_TEST(a_gpu_is_lost_only_while_a_job_waits_for_it)
{
	open_history();
	ran(job_of(30, 8, 0), "a1", 0, 10);
	assert_lost(0, 0);
	waited(job_of(4, 8, 1), 1, 2, 5);
	assert_lost(3, 0);
	ck_assert_double_eq_tol(measured().all / HOUR, 190, 1e-6);
	/* Nine more jobs find only the node's three other GPUs. */
	waited(job_of(4, 8, 1), 9, 4, 5);
	assert_lost(6, 0);
}

START_TEST(a_job_counts_once_though_several_nodes_are_full)
{
	open_history();
	ran(job_of(2, 128, 0), "a1", 0, 1);
	ran(job_of(32, 1, 0), "a2", 0, 1);
	waited(job_of(4, 8, 2), 1, 0, 1);
	assert_lost(2, 0);
}

START_TEST(gpus_count_only_as_far_as_the_node_has_cpus_for_their_jobs)
{
	open_history();
	ran(job_of(32, 8, 0), "a1", 0, 1);
	waited(job_of(12, 8, 1), 4, 0, 1);
	assert_lost(2, 0);
}

START_TEST(cpu_jobs_are_blamed_only_where_their_end_would_do)
{
	open_history();
	ran(job_of(28, 8, 1), "a1", 0, 2);
	ran(job_of(4, 8, 0), "a1", 0, 2);
	waited(job_of(4, 8, 1), 1, 0, 1);
	waited(job_of(8, 8, 1), 1, 1, 2);
	assert_lost(1, 1);
}

START_TEST(a_wait_for_busy_gpus_is_no_loss)
{
	open_history();
	ran(job_of(4, 8, 3), "a1", 0, 1);
	ran(job_of(28, 8, 0), "a1", 0, 1);
	waited(job_of(4, 8, 2), 1, 0, 1);
	assert_lost(0, 0);
}

START_TEST(jobs_that_had_room_waited_for_something_else)
{
	open_history();
	ran(job_of(32, 8, 0), "a1", 0, 1);
	ran(job_of(1, 8, 0), "a2", 0, 1);
	waited(job_of(4, 8, 1), 4, 0, 1);
	assert_lost(0, 0);
	waited(job_of(4, 8, 1), 1, 0, 1);
	assert_lost(1, 0);
	ck_assert_double_eq(measured().idle.surely_by[OBSTACLE_CPU_JOBS], 0);
}

START_TEST(a_job_uses_only_its_type_and_its_nodes)
{
	struct history_job t4 = job_of(1, 1, 1), picky = job_of(1, 1, 1);

	open_history();
	t4.type_asked = t4.type_held = slice_of("t4");
	picky.may_use = only_m1;
	ran(job_of(32, 8, 0), "a1", 0, 2);
	ran(job_of(31, 8, 0), "m1", 0, 2);
	ran(t4, "m1", 0, 2);
	waited(t4, 5, 0, 1);
	assert_lost(1, 0);
	waited(picky, 5, 1, 2);
	assert_lost(4, 0);
	ck_assert_double_eq(measured().idle.surely_by[OBSTACLE_CPU_JOBS], 4 * HOUR);
}

START_TEST(a_job_of_several_nodes_needs_them_all)
{
	struct history_job wide = job_of(16, 16, 8);

	open_history();
	wide.nodes = 2;
	ran(job_of(60, 8, 0), "a[1-2]", 0, 2);
	ran(job_of(1, 1, 1), "a2", 1, 2);
	waited(wide, 1, 0, 2);
	assert_lost(8, 0);
}

START_TEST(the_gpus_of_an_exclusive_cpu_job_are_free_and_shards_are_fractions)
{
	struct history_job exclusive = job_of(32, 8, 4), shards = job_of(1, 1, 0);

	open_history();
	exclusive.gpus_asked = 0;
	shards.gpus_asked = 5;
	shards.unit = GPU_SHARD;
	ran(exclusive, "a1", 0, 1);
	waited(shards, 3, 0, 1);
	assert_lost(1.5, 0);
}

START_TEST(what_a_job_could_preempt_was_not_in_its_way)
{
	struct history_job filler = job_of(32, 8, 0), owner = job_of(4, 8, 1);

	open_history();
	filler.is_preemptible = owner.preempts = true;
	ran(filler, "a1", 0, 3);
	waited(owner, 1, 0, 2);
	waited(job_of(4, 8, 1), 1, 2, 3);
	assert_lost(1, 0);
}

START_TEST(the_time_before_an_export_begins_is_left_out)
{
	open_history();
	ran(job_of(32, 8, 0), "a1", 0, 102);
	waited(job_of(4, 8, 1), 1, 0, 102);
	for (int i = 0; i < 100; i++)
		ran(job_of(1, 1, 0), "elsewhere", 99 + i, 100 + i);
	assert_lost(2, 0);
}

START_TEST(a_long_history_is_sampled_without_bias)
{
	struct history_job cpu_job = job_of(32, 8, 0);
	struct loss loss;

	open_history();
	for (int i = 0; i < 20000; i++) {
		ran(cpu_job, "a1", i * .25, i * .25 + .125);
		waited(job_of(4, 8, 1), 1, i * .25, i * .25 + .25);
	}
	loss = measured();
	ck_assert_uint_gt(loss.step, 1);
	ck_assert_double_eq_tol(loss.idle.by[OBSTACLE_CPU_JOBS] / HOUR, 2500, 25);
}

static struct gpu_use use_of(const char *type)
{
	struct gpu_use use;

	ck_assert(sizing_measure(&history, slice_of(type), &use));
	return use;
}

static uint64_t keep_of(const char *type, partcap_resource resource)
{
	struct gpu_use use = use_of(type);

	return sizing_keep(&use, resource);
}

START_TEST(the_keep_goes_by_gpu_hours_and_not_by_jobs)
{
	open_history();
	ran(job_of(24, 80, 4), "a1", 0, 20);
	ran(job_of(32, 128, 0), "a2", 0, 500);
	for (int i = 0; i < 20; i++)
		ran(job_of(1, 2, 1), "a2", i, i + 1);
	ck_assert_uint_eq(use_of("").jobs, 21);
	ck_assert_double_eq(use_of("").of[PARTCAP_CPUS].at[0], 1);
	ck_assert_double_eq(use_of("").of[PARTCAP_CPUS].at[1], 6);
	ck_assert_uint_eq(keep_of("", PARTCAP_CPUS), 6);
	ck_assert_uint_eq(keep_of("a100", PARTCAP_MEMORY), GB(20));
	ck_assert_uint_eq(keep_of("t4", PARTCAP_CPUS), 0);
}

START_TEST(a_few_large_jobs_raise_the_keep_to_the_mean)
{
	open_history();
	ran(job_of(2, 8, 1), "a1", 0, 8);
	ran(job_of(30, 8, 1), "a2", 0, 2);
	ck_assert_uint_eq(keep_of("", PARTCAP_CPUS), 8);
	ck_assert(!sizing_is_past_even_part(&history, &history.jobs[0]));
	ck_assert(sizing_is_past_even_part(&history, &history.jobs[1]));
}

START_TEST(slices_and_shards_are_parts_of_a_card)
{
	struct history_job shards = job_of(3, 1, 0);

	open_history();
	ran(job_of(2, 8, 1), "s1", 0, 1);
	ck_assert_uint_eq(keep_of("1g.10gb", PARTCAP_CPUS), 2);
	ck_assert_uint_eq(keep_of("", PARTCAP_CPUS), 14);
	shards.gpus_asked = 5;
	shards.unit = GPU_SHARD;
	ran(shards, "a1", 0, 1);
	ck_assert_uint_eq(keep_of("a100", PARTCAP_CPUS), 6);
}

static void close_history(void)
{
	history_clear(&history);
}

TEST_SUITE(history)
{
	tcase_add_checked_fixture(tests, NULL, close_history);
	tcase_add_test(tests, a_gpu_is_lost_only_while_a_job_waits_for_it);
	tcase_add_test(tests, a_job_counts_once_though_several_nodes_are_full);
	tcase_add_test(tests, gpus_count_only_as_far_as_the_node_has_cpus_for_their_jobs);
	tcase_add_test(tests, cpu_jobs_are_blamed_only_where_their_end_would_do);
	tcase_add_test(tests, a_wait_for_busy_gpus_is_no_loss);
	tcase_add_test(tests, jobs_that_had_room_waited_for_something_else);
	tcase_add_test(tests, a_job_uses_only_its_type_and_its_nodes);
	tcase_add_test(tests, a_job_of_several_nodes_needs_them_all);
	tcase_add_test(tests, the_gpus_of_an_exclusive_cpu_job_are_free_and_shards_are_fractions);
	tcase_add_test(tests, what_a_job_could_preempt_was_not_in_its_way);
	tcase_add_test(tests, the_time_before_an_export_begins_is_left_out);
	tcase_add_test(tests, a_long_history_is_sampled_without_bias);
	tcase_add_test(tests, the_keep_goes_by_gpu_hours_and_not_by_jobs);
	tcase_add_test(tests, a_few_large_jobs_raise_the_keep_to_the_mean);
	tcase_add_test(tests, slices_and_shards_are_parts_of_a_card);
}
