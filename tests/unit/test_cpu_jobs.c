/* SPDX-License-Identifier: GPL-2.0-or-later */
/* "gpu_nodes" at submission and update: no job is changed, and one that can never start is refused.
 */
#include <stdio.h>

#include "random.h"
#include "site/cluster.h"
#include "support.h"

#define NODE(name, more)                                                                           \
	"{'names': '" name                                                                         \
	"', 'sockets': 2, 'cores': 8, 'threads': 2, 'cpus': 32, 'memory_mb': 65536" more "}"
#define KEEP "'keep_per_gpu': {'cpus': 4, 'memory': '10G'}"
#define POLICY(more, keys) "{'version': 1, " more "'gpu_nodes': {" KEEP keys "}}"
#define PLAIN POLICY("", "")

/* The shares: 16 CPUs and 24G of g[1-2], 24 and 44G of `roomy`, none of `dense`, all of `plain`. */
/* clang-format off */
static const char cluster[] = "{'version': 1, 'cluster': {'name': 'c', 'slurm_release': 2411, 'def_mem_per_cpu': 100, 'checks_accounts': true, 'checks_qos': true}, 'nodes': ["
	NODE("g[1-2]", ", 'gres': 'gpu:4,shard:16'") ","
	NODE("roomy", ", 'gres': 'gpu:2'") ","
	NODE("dense", ", 'gres': 'gpu:8'") ","
	NODE("plain", "") "], 'partitions': ["
	"{'name': 'main', 'default': true, 'nodes': 'g[1-2]'},"
	"{'name': 'twin', 'nodes': 'g[1-2]', 'max_cpus_per_node': 32},"
	"{'name': 'dense', 'nodes': 'dense'},"
	"{'name': 'mixed', 'nodes': 'g[1-2],roomy,dense'},"
	"{'name': 'all', 'nodes': 'g[1-2],roomy,dense,plain'}]}";
/* clang-format on */

static struct fixture *open_site(const char *policy)
{
	struct fixture *fixture = fixture_open(cluster, policy, 2411);

	fixture->cluster->settings.wrapper = PARTCAP_WRAPPER_WORKS;
	return fixture;
}

#define TWIN_RATIO POLICY("'partitions': {'twin': {'share': {'cpus': 32, 'memory': '32G'}}}, ", "")
#define SMALL_ON_ROOMY                                                                             \
	POLICY("'partitions': {'mixed': {'totals': 'exact', 'share': {'cpus': 30}, 'overrides': "  \
	       "[{'nodes': 'roomy', 'share': {'cpus': 8}}]}}, ",                                   \
	       "")
#define PER_GPU POLICY("'partitions': {'main': {'per_gpu': {'cpus': 4}}}, ", "")

static const struct {
	const char *policy, *options, *code, *says;
} requests[] = {
	{PLAIN, "-c16 --mem=24G", "ok", ""},
	{PLAIN, "-n32", "ok", ""},
	{PLAIN, "--mem=0", "ok", ""},
	{PLAIN, "--gres=gpu:1 -c32 --mem=60G", "ok", ""},
	{PLAIN, "--gres=shard:1 -c32", "ok", ""},
	{PLAIN, "--gres=gpu:1 --exclusive=user", "ok", ""},
	{PLAIN, "-c18", "cpus-over-share",
	 "The job would hold 18 CPUs of a node, which is more than jobs without a GPU may hold of "
	 "one "
	 "node (16 CPUs, 24G).\nSuch a node has 32 CPUs, and keeps 16 CPUs for its 4 GPUs.\n"
	 "Ask for --cpus-per-task=16 or less."},
	{PLAIN, "--mem=30G", "memory-over-share",
	 "Ask for --mem=24G or less, or spread the job: --nodes=2 --mem=15G."},
	{PLAIN, "-n34", "cpus-over-share",
	 "on 2 nodes the share of jobs without a GPU has room for 32"},
	{PLAIN, "--gpus-per-task=0 -n1 -c18", "cpus-over-share", "jobs without a GPU"},
	{PLAIN, "--exclusive", "exclusive-over-share",
	 "Leave out --exclusive.\nAsk for --cpus-per-task=16 or less."},
	{PLAIN, "--exclusive=user", "exclusive-over-share", "Leave out --exclusive=user."},
	{PLAIN, "--exclusive=mcs -c2", "exclusive-over-share",
	 "would keep GPU jobs off a node like g1"},
	{PLAIN, "-p all --exclusive=topo", "ok", ""},
	{PLAIN, "-p all --exclusive", "ok", ""},
	{PLAIN, "-p all -c32 -w g1", "cpus-over-share", "--cpus-per-task=16 or less"},
	{PLAIN, "-p mixed -c24", "ok", ""},
	{PLAIN, "-p mixed -c26", "cpus-over-share", "a node like roomy (24 CPUs, 44G)"},
	{PLAIN, "-p mixed -w dense -c2", "cpus-over-share", "Leave out --nodelist."},
	{PLAIN, "-p dense -c2", "cpus-over-share", "partition main takes the job"},
	{PLAIN, "-p main,mixed -c24", "ok", ""},
	{PLAIN, "-p main,twin -c24", "cpus-over-share",
	 "(16 CPUs, 24G).\nSuch a node has 32 CPUs, and keeps 16 CPUs for its 4 GPUs.\nAsk"},
	{POLICY("", ", 'ready': '10%'"), "-c32", "ok", ""},
	{POLICY("", ", 'ready': '10%'"), "--exclusive=user", "ok", ""},
	{POLICY("", ", 'mode': 'off'"), "-c32", "ok", ""},
	{POLICY("", ", 'message': 'Use the CPU cluster.'"), "-c32", "cpus-over-share",
	 "\nUse the CPU cluster. ["},
	{POLICY("", ", 'borrowing_qos': ['scavenger']"), "-c32 --qos=scavenger", "ok", ""},
	{POLICY("'partitions': {'twin': {'borrows': true}}, ", ""), "-p twin -c32", "ok", ""},
	{POLICY("'exemptions': [{'qos': 'big', 'reason': 'a deadline'}], ", ""), "-c32 --qos=big",
	 "exempt", "a deadline"},
	/* A partition's own rules hold on top, and no rewrite or advice goes past the share. */
	{TWIN_RATIO, "-p twin --mem=12G", "cpus-raised", "12 CPUs"},
	{TWIN_RATIO, "-p twin --mem=20G", "no-layout-fits", "--mem=16G or less"},
	{TWIN_RATIO, "-p twin --gres=gpu:1 --mem=20G", "cpus-raised", "20 CPUs"},
	{SMALL_ON_ROOMY, "-p mixed -c16", "ok", ""},
	{SMALL_ON_ROOMY, "-p mixed -c20", "cpus-over-share", "--cpus-per-task=16 or less"},
	{PER_GPU, "-c16", "ok", ""},
	{PER_GPU, "-c16 --gres=gpu:1", "cpus-over-allowance", "allows its GPUs 4 CPUs"},
	{POLICY("'partitions': {'main': {'require_gpu': true}}, ", ""), "-c2", "gpu-required",
	 "takes the job"},
};

START_TEST(a_request_gets_its_verdict)
{
	const partcap_verdict *verdict;

	open_site(requests[_i].policy);
	verdict = fixture_decide(requests[_i].options);
	ck_assert_msg(!strcmp(verdict->code, requests[_i].code), "%s: %s", requests[_i].options,
		      verdict->message);
	assert_has(verdict->message, requests[_i].says);
	ck_assert_ptr_nonnull(verdict->partition);
}
END_TEST

START_TEST(each_rule_is_judged_in_its_own_mode)
{
	struct fixture *fixture = open_site(
		POLICY("'partitions': {'main': {'per_gpu': {'cpus': 4}}}, ", ", 'mode': 'warn'"));
	const partcap_verdict *verdicts = fixture_decide("-c18");
	char told[PARTCAP_REPORT_SIZE];

	ck_assert_uint_eq(fixture->decision.count, 2);
	ck_assert(verdicts[0].mode == PARTCAP_MODE_ENFORCE &&
		  verdicts[0].outcome == PARTCAP_ACCEPT);
	ck_assert(verdicts[1].mode == PARTCAP_MODE_WARN && verdicts[1].outcome == PARTCAP_REJECT);
	ck_assert_int_eq(partcap_decision_status(&fixture->decision), 0);
	partcap_report_user(&fixture->decision, told, sizeof(told));
	assert_has(told, "will be refused");
}
END_TEST

static const struct {
	const char *policy, *options, *code;
	partcap_outcome outcome;
} unchecked[] = {
	{PLAIN, "-c2", "cannot-judge", PARTCAP_REJECT},
	{POLICY("", ", 'ready': '10%'"), "-c2", "cannot-judge", PARTCAP_REJECT},
	{POLICY("", ", 'on_error': 'accept'"), "-c2", "cannot-judge", PARTCAP_ACCEPT},
	{POLICY("", ", 'mode': 'dry-run'"), "-c2", "cannot-judge", PARTCAP_ACCEPT},
	{POLICY("", ", 'mode': 'off'"), "-c2", "ok", PARTCAP_ACCEPT},
	{PLAIN, "--gres=gpu:1", "ok", PARTCAP_ACCEPT},
};

START_TEST(without_the_wrapper_or_a_site_only_cpu_jobs_cannot_be_judged)
{
	struct fixture *fixture = open_site(unchecked[_i].policy);
	const partcap_verdict *verdict = fixture->decision.verdicts;

	fixture->cluster->settings.wrapper = PARTCAP_WRAPPER_ABSENT;
	fixture_decide(unchecked[_i].options);
	ck_assert(verdict->outcome == unchecked[_i].outcome &&
		  !strcmp(verdict->code, unchecked[_i].code));
	partcap_decide_blind(fixture->policy, "main", fixture_request(unchecked[_i].options),
			     "no snapshot", &fixture->decision);
	ck_assert(verdict->outcome == unchecked[_i].outcome &&
		  !strcmp(verdict->code, unchecked[_i].code));
}
END_TEST

#define JOB(name, cpus, ...)                                                                       \
	{                                                                                          \
		.partition = name, .min_nodes = 1, .cpus_per_task = cpus, .cpus_per_node = cpus,   \
		.min_cpus = cpus, __VA_ARGS__                                                      \
	}
#define MEMORY(gb) .memory = {PARTCAP_MEMORY_PER_NODE, GB(gb)}

static const struct {
	partcap_request job, change;
	const char *code;
} updates[] = {
	{JOB("main", 2, ), {MEMORY(24)}, "ok"},
	{JOB("main", 2, ), {MEMORY(25)}, "memory-over-share"},
	{JOB("main", 2, .flags = PARTCAP_PARTLY_SEEN), {MEMORY(24)}, "ok"},
	{JOB("main", 2, .flags = PARTCAP_PARTLY_SEEN), {MEMORY(25)}, "memory-over-share"},
	{JOB("main", 2, ), {MEMORY(60), .tres_per_node = "gres/gpu:1"}, "ok"},
	{JOB("main", 16, .tres_per_node = "gres/gpu:1"), {.tres_per_node = "gres/scratch:1"}, "ok"},
	{JOB("main", 20, .tres_per_node = "gres/gpu:1"),
	 {.tres_per_node = "gres/scratch:1"},
	 "cpus-over-share"},
	{JOB("all", 20, ), {.partition = "main"}, "cpus-over-share"},
	{JOB("all", 20, ), {.partition = "main,mixed"}, "ok"},
	{JOB("all", 32, ), {.exclude = "plain"}, "cpus-over-share"},
	{JOB("main", 20, .qos = "scavenger"), {.qos = "normal"}, "cpus-over-share"},
	{JOB("main", 2, ), {.flags = PARTCAP_EXCLUSIVE_USER}, "exclusive-over-share"},
	/* A job from before the policy still takes other updates. */
	{JOB("main", 20, ), {.name = "other"}, "ok"},
};

START_TEST(an_update_leaves_no_job_that_can_never_start)
{
	struct fixture *fixture = open_site(POLICY("", ", 'borrowing_qos': ['scavenger']"));
	const partcap_verdict *verdict = fixture->decision.verdicts;

	partcap_decide_update(fixture->site, &updates[_i].job, &updates[_i].change,
			      &fixture->decision);
	ck_assert_msg(!strcmp(verdict->code, updates[_i].code), "%s: %s", verdict->code,
		      verdict->message);
	ck_assert_uint_eq(verdict->edit_count, 0);
}
END_TEST

/* For jobs of one task a node, plain arithmetic gives the answer. */
START_TEST(a_cpu_job_is_refused_exactly_where_too_few_nodes_have_the_share_for_it)
{
	static const uint64_t shares[][2] = {{16, 24}, {16, 24}, {24, 44}, {0, 0}};

	random_start(_i);
	open_site(PLAIN);
	for (int i = 0; i < 500; i++) {
		uint64_t nodes = 1 + pick(3), cpus = 1 + pick(32), memory = 1 + pick(64),
			 fitting = 0;
		char options[128];

		for (size_t n = 0; n < COUNT_OF(shares); n++)
			fitting += cpus <= shares[n][0] && memory <= shares[n][1];
		snprintf(options, sizeof(options),
			 "-p mixed -N%" PRIu64 " -c%" PRIu64 " --mem=%" PRIu64 "G", nodes, cpus,
			 memory);
		ck_assert_msg(fixture_decide(options)->outcome ==
				      (fitting >= nodes ? PARTCAP_ACCEPT : PARTCAP_REJECT),
			      "%s", options);
	}
}
END_TEST

static bool asks_for_gpus(const char *options)
{
	return strstr(options, "--gpus") || strstr(options, "--gres") ||
	       strstr(options, "--ntasks-per-gpu");
}

START_TEST(no_job_is_rewritten_no_gpu_job_is_refused_and_a_suggestion_passes)
{
	bool lends = _i;
	struct fixture *fixture = open_site(lends ? POLICY("", ", 'ready': '10%'") : PLAIN);
	const partcap_verdict *verdict = fixture->decision.verdicts;
	int refused = 0, offers = 0;
	char options[256];

	random_start(_i);
	for (int i = 0; i < 2000; i++) {
		random_options(options, sizeof(options));
		if (strstr(options, "-p ") || !fixture_request(options))
			continue;
		fixture_decide(options);
		ck_assert_msg(verdict->outcome != PARTCAP_REWRITE && !verdict->edit_count, "%s",
			      options);
		if (verdict->outcome == PARTCAP_ACCEPT)
			continue;
		ck_assert_msg(
			!lends && (!asks_for_gpus(options) || strstr(options, "--ntasks-per-gpu")),
			"%s", options);
		refused++;
		offers += fixture_check_suggestions(options, verdict->message) > 0;
	}
	ck_assert(lends || (refused > 100 && offers > refused * 9 / 10));
}
END_TEST

TEST_SUITE(cpu_jobs)
{
	tcase_add_loop_test(tests, a_request_gets_its_verdict, 0, COUNT_OF(requests));
	tcase_add_test(tests, each_rule_is_judged_in_its_own_mode);
	tcase_add_loop_test(tests, without_the_wrapper_or_a_site_only_cpu_jobs_cannot_be_judged, 0,
			    COUNT_OF(unchecked));
	tcase_add_loop_test(tests, an_update_leaves_no_job_that_can_never_start, 0,
			    COUNT_OF(updates));
	tcase_add_test(tests,
		       a_cpu_job_is_refused_exactly_where_too_few_nodes_have_the_share_for_it);
	tcase_add_loop_test(
		tests, no_job_is_rewritten_no_gpu_job_is_refused_and_a_suggestion_passes, 0, 2);
}
