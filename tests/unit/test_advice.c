/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Advice can be followed, and no default, list of partitions or update loses a job. */
#include "random.h"
#include "site/cluster.h"
#include "support.h"

#define PARTITION(name, more) "{'name': '" name "', 'nodes': 'n[1-2]'" more "}"

/* clang-format off */
static const char cluster[] = "{'version': 1, 'cluster': {'slurm_release': 2411, 'def_mem_per_cpu': 1000, 'preempt_type': 'partition_prio'},"
	"'nodes': [{'names': 'n[1-2]', 'sockets': 2, 'cores': 16, 'threads': 2, 'cpus': 64, 'memory_mb': 262144, 'gres': 'gpu:4'}], 'partitions': ["
	PARTITION("cpu", ", 'default': true, 'max_cpus_per_node': 32, 'priority_tier': 2, 'preempt_mode': 'requeue'") ","
	PARTITION("lab", ", 'priority_tier': 2") ","
	PARTITION("gpu", ", 'priority_tier': 2") ","
	PARTITION("whole", ", 'priority_tier': 2, 'oversubscribe': 'exclusive'") ","
	PARTITION("low", ", 'priority_tier': 1, 'preempt_mode': 'requeue'") ","
	PARTITION("spare", ", 'priority_tier': 1, 'preempt_mode': 'requeue'") "]}";
/* clang-format on */

#define SHARE "'share': {'cpus': 32, 'memory': '128G', 'gpus': 0}"
#define POLICY(totals)                                                                             \
	"{'cpu': {'totals': '" totals "', " SHARE                                                  \
	"}, 'lab': {'require_gpu': true}, 'spare': {'borrows': true},"                             \
	"'whole': {'per_gpu': {'cpus': 8}},"                                                       \
	"'gpu': {'require_gpu': true, 'per_gpu': {'cpus': 8, 'default': {'cpus': 8}}}}"

static const struct {
	const char *policy, *options, *code, *says;
} requests[] = {
	{POLICY("ratio"), "-p gpu -N2 -n2 --gpus-per-task=4 --exclusive", "cpus-over-allowance",
	 "With --exclusive the job would hold 64 CPUs"},
	{POLICY("ratio"), "-p gpu -N2 -n2 --gpus-per-task=4 --exclusive", "cpus-over-allowance",
	 "Leave out --exclusive.\nAsk for --partition=gpu --nodes=2 --ntasks=2 --cpus-per-task=32 "
	 "--gpus-per-task=4 or less."},
	{POLICY("ratio"), "-p gpu --gres=gpu:1 --reboot", "cpus-over-allowance",
	 "Leave out --reboot."},
	{POLICY("ratio"), "-p whole --gres=gpu:1", "cpus-over-allowance",
	 "With the partition's OverSubscribe=EXCLUSIVE"},
	{POLICY("ratio"), "--gres=gpu:4 --exclusive", "gpus-over-share",
	 "Ask for --partition=lab --gres=gpu:4 --exclusive instead"},
	{POLICY("exact"), "-N2 -n11 -c15 --mem=1G", "cpus-over-share",
	 "--nodes=2 --ntasks=11 --ntasks-per-node=6 --cpus-per-task=5"},
	{POLICY("ratio"), "--mincpus=40", "cpus-over-share", "Leave out --mincpus."},
	{POLICY("ratio"), "--exclusive=mcs", "exclusive-over-share", "Leave out --exclusive=mcs."},
	{POLICY("exact"), "--exclusive=topo", "exclusive-over-share",
	 "Leave out --exclusive=topo."},
	{POLICY("gres"), "--exclusive=user", "exclusive-over-share", "Leave out --exclusive=user."},
	{POLICY("ratio"), "-p gpu -c2", "gpu-required",
	 "takes the job.\nOr stay in partition gpu with --partition=gpu --cpus-per-task=2 "
	 "--gres=gpu:1 instead."},
	{"{'cpu': {" SHARE "}, 'lab': {" SHARE "}, 'gpu': {" SHARE "}, 'whole': {" SHARE
	 "}, 'low': {" SHARE "}, 'spare': {" SHARE "}}",
	 "-p cpu --gres=gpu:1", "gpus-over-share",
	 "\nLeave out the GPUs, if the job can do without them. ["},
	/* A default for each GPU does not depend on the tasks, until they need all of it. */
	{POLICY("ratio"), "-p gpu --gres=gpu:4 --ntasks-per-node=4", "cpus-defaulted",
	 "8 CPUs a task"},
	{POLICY("ratio"), "-p gpu -N1 -n4 --gpus-per-task=1", "cpus-defaulted", "8 CPUs a task"},
	{POLICY("ratio"), "-p gpu -N1 --gpus=2 --ntasks-per-gpu=1", "cpus-defaulted",
	 "8 CPUs a task"},
	{POLICY("ratio"), "-p gpu -N2 -n2 --gpus-per-task=1", "cpus-defaulted", "8 CPUs a task"},
	{POLICY("ratio"), "-p gpu -N2 -n3 --gres=gpu:1", "cpus-defaulted", "4 CPUs a task"},
	{POLICY("ratio"), "-p gpu --gres=gpu:2", "cpus-defaulted", "8 CPUs a GPU"},
	{POLICY("ratio"), "-p gpu -N1 -n8 --gres=gpu:1", "ok", ""},
	{POLICY("ratio"), "-p gpu --gres=gpu:4 --ntasks-per-node=4 -c1", "ok", ""},
	/* The job stays where nothing preempts it. */
	{POLICY("ratio"), "-p spare,cpu --mem=20G", "cpus-raised", "now holds 6 CPUs"},
	{POLICY("ratio"), "-p cpu,low --mem=20G", "cpus-raised", "now holds 6 CPUs"},
	{POLICY("gres"), "-p low,cpu --mem=20G", "partitions-dropped", "goes to cpu only"},
	{POLICY("ratio"), "-p cpu,low --mem=200G", "partitions-dropped", "goes to low only"},
};

static struct fixture *open_site(const char *policy)
{
	struct fixture *fixture = fixture_open(cluster, policy, 2411);

	fixture->cluster->settings.wrapper = PARTCAP_WRAPPER_WORKS;
	return fixture;
}

START_TEST(a_request_gets_its_verdict)
{
	const partcap_verdict *verdict;
	const char *first;

	open_site(requests[_i].policy);
	verdict = fixture_decide(requests[_i].options);
	ck_assert_msg(!strcmp(verdict->code, requests[_i].code), "%s: %s", requests[_i].options,
		      verdict->message);
	assert_has(verdict->message, requests[_i].says);
	first = strstr(verdict->message, "Ask for");
	ck_assert(!first || !strstr(first + 1, "Ask for"));
}
END_TEST

START_TEST(a_partition_that_is_closed_to_the_job_is_not_offered)
{
	struct fixture *fixture = open_site(POLICY("ratio"));
	const partcap_verdict *verdict = fixture_decide("--gres=gpu:1");
	partcap_request request = *fixture_request("--gres=gpu:1");

	ck_assert(verdict->offers_partition);
	assert_has(verdict->message, "partition lab takes the job");
	request.limits = &(partcap_limits){.partition = "lab", .barred = true};
	request.limit_count = 1;
	partcap_decide(fixture->site, &request, &fixture->decision);
	assert_has(verdict->message, "partition gpu takes the job");
	ck_assert(!fixture_decide("--mem=200G")->offers_partition);
}
END_TEST

/* clang-format off */
static const char uneven_cluster[] = "{'version': 1, 'cluster': {'slurm_release': 2411, 'def_mem_per_cpu': 1000}, 'nodes': ["
	"{'names': 'one', 'sockets': 1, 'cores': 32, 'threads': 2, 'cpus': 64, 'memory_mb': 524288, 'gres': 'gpu:2'},"
	"{'names': 'two', 'sockets': 2, 'cores': 16, 'threads': 2, 'cpus': 64, 'memory_mb': 131072, 'gres': 'gpu:2'},"
	"{'names': 'kept', 'sockets': 4, 'cores': 8, 'threads': 2, 'cpus': 64, 'memory_mb': 524288, 'gres': 'gpu:8(S:0-3)', 'restricted_cores_per_gpu': 1}"
	"], 'partitions': [{'name': 'cpu', 'nodes': 'one,two', 'default': true, 'max_cpus_per_node': 32},"
	"{'name': 'kept', 'nodes': 'kept', 'max_cpus_per_node': 56}]}";
/* clang-format on */

/* A request that is rewritten, and one like it for which Slurm would then find no node. */
static const char *const near_misses[][2] = {
	{"--mem=100G --sockets-per-node=1", "--mem=100G --sockets-per-node=2"},
	{"-p kept --gres=gpu:1 --mem=200G", "-p kept --gres=gpu:1 --mem=208G"},
};

START_TEST(no_rewrite_leaves_a_job_without_a_node)
{
	fixture_open(uneven_cluster,
		     "{'cpu': {'share': {'cpus': 32, 'memory': '50%'}},"
		     " 'kept': {'share': {'cpus': 56, 'memory': '224G', 'gpus': 7}}}",
		     2411);
	ck_assert_int_eq(fixture_decide(near_misses[_i][0])->outcome, PARTCAP_REWRITE);
	ck_assert_int_eq(fixture_decide(near_misses[_i][1])->outcome, PARTCAP_REJECT);
}
END_TEST

#define ALLOWANCE(more) "{'cpu': {'per_gpu': {'cpus': 8" more "}}}"
#define DRAWN 1500

START_TEST(no_job_is_refused_for_its_default)
{
	static char options[DRAWN][256];
	bool passes[DRAWN];
	int defaulted = 0;

	random_start(0);
	open_site(ALLOWANCE(""));
	for (int i = 0; i < DRAWN; i++) {
		random_options(options[i], sizeof(options[i]));
		passes[i] = !strstr(options[i], "-p ") && fixture_request(options[i]) &&
			    fixture_decide(options[i])->outcome != PARTCAP_REJECT;
	}
	open_site(ALLOWANCE(", 'default': {'cpus': 8}"));
	for (int i = 0; i < DRAWN; i++) {
		const partcap_verdict *verdict = passes[i] ? fixture_decide(options[i]) : NULL;

		ck_assert_msg(!verdict || verdict->outcome != PARTCAP_REJECT, "%s: %s", options[i],
			      verdict->message);
		defaulted += verdict && !strcmp(verdict->code, "cpus-defaulted");
	}
	ck_assert_int_gt(defaulted, 20);
}
END_TEST

#define RAISED                                                                                     \
	{                                                                                          \
		.partition = "cpu", .min_nodes = 1, .cpus_per_task = 5, .cpus_per_node = 5,        \
		.min_cpus = 5, .memory = {PARTCAP_MEMORY_PER_NODE, GB(20)},                        \
		.note = "partcap: cpus-raised cpus_per_task=5 pn_min_cpus=5 min_cpus=5"            \
	}
#define PLAIN                                                                                      \
	{                                                                                          \
		.partition = "cpu", .min_nodes = 1, .tasks = 4, .cpus_per_node = 1, .min_cpus = 4  \
	}

static const struct {
	partcap_request job, change;
	const char *code, *says;
} updates[] = {
	{RAISED, {.tasks = 2}, "update-never-starts", "It passes with NumCPUs=10 added."},
	{RAISED, {.tasks = 2, .min_cpus = 10}, "ok", ""},
	{RAISED, {.tasks = 14, .min_cpus = 70}, "update-never-starts", "Submit a new job instead."},
	{RAISED, {.memory = {PARTCAP_MEMORY_PER_NODE, GB(10)}}, "ok", ""},
	{RAISED, {.name = "other"}, "ok", ""},
	{PLAIN, {.tasks = 64}, "ok", ""},
	{PLAIN, {.tasks = 65}, "update-never-starts", "more tasks than partition cpu has room for"},
};

START_TEST(an_accepted_update_leaves_a_job_that_can_start)
{
	struct fixture *fixture = open_site(POLICY("ratio"));
	const partcap_verdict *verdict = fixture->decision.verdicts;

	partcap_decide_update(fixture->site, &updates[_i].job, &updates[_i].change,
			      &fixture->decision);
	ck_assert_msg(!strcmp(verdict->code, updates[_i].code), "%s: %s", verdict->code,
		      verdict->message);
	assert_has(verdict->message, updates[_i].says);
}
END_TEST

TEST_SUITE(advice)
{
	tcase_add_loop_test(tests, a_request_gets_its_verdict, 0, COUNT_OF(requests));
	tcase_add_test(tests, no_job_is_refused_for_its_default);
	tcase_add_loop_test(tests, no_rewrite_leaves_a_job_without_a_node, 0,
			    COUNT_OF(near_misses));
	tcase_add_test(tests, a_partition_that_is_closed_to_the_job_is_not_offered);
	tcase_add_loop_test(tests, an_accepted_update_leaves_a_job_that_can_start, 0,
			    COUNT_OF(updates));
}
