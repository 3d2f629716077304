/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "support.h"

#define NODE_192 "'sockets': 2, 'cores': 48, 'threads': 2, 'gres': 'gpu:h100:4(S:0,1)'"
#define CLUSTER(node, partition)                                                                   \
	"{'version': 1, 'cluster': {'slurm_release': 2411, 'unit': 'core', 'def_mem_per_cpu': "    \
	"4096},"                                                                                   \
	" 'nodes': [{'names': 'n[1-12]', " NODE_192 ", " node "}],"                                \
	" 'partitions': [{'name': 'cpu', 'nodes': 'n[1-12]', 'default': true, " partition "}]}"
#define TWELVE CLUSTER("'cpus': 192, 'memory_mb': 1031530", "'max_cpus_per_node': 152")
#define SPLIT "{'cpu': {'share': {'cpus': 152, 'memory': '608G'}}}"

/* `expected` is in the AdminComment of a rewrite, or else in the message. */
static const struct {
	const char *site, *policy, *options, *code, *expected;
} cases[] = {
	{"split", NULL, "-n200", "ok", ""},
	{"split", NULL, "--mem=8G", "ok", ""},
	{"split", NULL, "-N1 -n32 --mem=128G", "ok", ""},
	{"split", NULL, "-n4 --mem-per-cpu=9G", "ok", ""},
	{"split", NULL, "--threads-per-core=1", "ok", ""},
	{"split", NULL, "--exclusive=user", "exclusive-over-share", "Leave out --exclusive=user."},
	{"split", NULL, "-p gpu --exclusive=user", "ok", ""},
	{"split", NULL, "-p gpu --mem=900G", "ok", ""},
	{"nomax", NULL, "--gres=gpu:2 --cpus-per-gpu=8 --mem=64G", "ok", ""},
	{"split", NULL, "--mem=100G", "cpus-raised", "cpus_per_task=25 pn_min_cpus=25 min_cpus=25"},
	{"nomax", NULL, "-n4 --mem=100G", "cpus-raised", "max_nodes=1 cpus_per_task=7"},
	{"nomax", NULL, "-n32 --mem=64G", "nodes-pinned", "min_nodes=1 max_nodes=1"},
	{"nomax", NULL, "--mincpus=80", "nodes-pinned", "max_nodes=1 min_cpus=80"},
	{"nomax", NULL, "-n100 --mem-per-cpu=8G", "cpus-raised",
	 "partcap: cpus-raised cpus_per_task=2 pn_min_cpus=2 min_cpus=200 min_mem_per_cpu=4096"},
	{"nomax", NULL, "--mem-per-cpu=8G", "cpus-raised",
	 "cpus_per_task=4 pn_min_cpus=4 min_cpus=4 min_mem_per_cpu=4096"},
	{"nomax", NULL, "--mem-per-cpu=304G", "cpus-raised", "cpus_per_task=152"},
	{"nomax", NULL, "-c4 --hint=nomultithread", "whole-cores",
	 "threads_per_core=0 SLURM_THREADS_PER_CORE=2 SLURM_HINT=multithread min_mem_per_cpu=2048"},
	{"nomax", NULL, "-n8 -c3 --ntasks-per-core=1", "whole-cores", "cpus_per_task=4"},
	{"nomax", NULL, "-O -N1 -n100 --mem=400G", "cpus-raised", "cpus_per_task=99"},
	{"nomax", NULL, "-N1 --mem=4097", "ok", ""},
	/* Slurm's raise replaces this --mincpus, which is above the share. */
	{"smt4", NULL, "--mincpus=132 --mem-per-cpu=6000M", "cpus-raised", "pn_min_cpus=8"},
	{TWELVE, SPLIT, "-N10 -n91 --mem=100G", "cpus-raised",
	 "ntasks_per_node=10 cpus_per_task=3"},
	{TWELVE, SPLIT, "-n200 --mem=450G", "cpus-raised",
	 "min_nodes=3 max_nodes=3 ntasks_per_node=67 cpus_per_task=2"},
	{"smt4", NULL, "-s -c4 --mem=1G", "sharing-cleared", "shared=0"},
	/* Slurm gives each of these CPUs a core. */
	{"onetask", NULL, "-N1 --cpus-per-gpu=40 --gpus=2 --threads-per-core=2 --mem=1G",
	 "no-layout-fits", ""},
	{"twoofeight", NULL, "--gres=gpu:1", "cpus-raised", "cpus_per_task=17"},
	{"twoofeight", NULL, "-n2 --gpus=4", "cpus-raised", "tres_per_node=gres/gpu:2 min_nodes=2"},
	{"twoofeight", NULL, "--gpus=4", "gpus-over-share", "spread the job: --nodes=2 --gpus=4"},
	/* Its two nodes have eight GPUs. */
	{"split", NULL, "-N2 -n30 --ntasks-per-gpu=2 --mem=276001", "no-layout-fits",
	 "--mem=276001M --gpus=8 or less"},
	{"gpudef", NULL, "-p gpu --gres=gpu:1", "cpus-raised", "cpus_per_task=11"},
	{"gpudef", NULL, "--gres=shard:1", "gpus-over-share", "(0 GPUs, 152 CPUs, 608G)"},
	{"gpudef", NULL, "-p gpu,cpu -c2", "partitions-dropped", "partition=cpu"},
	{"nomax", NULL, "--mem=0", "memory-over-share", "--mem=0 comes to 1007.35G"},
	{"nomax", NULL, "--exclusive", "cpus-over-share",
	 "A whole node (--exclusive) has 192 CPUs"},
	{"nomax", NULL, "-c90 --hint=nomultithread", "cpus-over-share",
	 "180 CPUs of a node with the idle threads"},
	{"nomax", NULL, "-N1 -n100 --mem=500G", "no-layout-fits",
	 "Ask for --nodes=1 --ntasks=100 --mem=400G or less"},
	{"nomax", "{'cpu': {'action': 'reject', 'share': {'cpus': 152, 'memory': '608G'}}}",
	 "--mem=100G", "rewrite-needed", "Ask for --cpus-per-task=25 --mem=100G instead."},
	{"split", "{'cpu': {}}", "--mem=700G", "memory-over-share", "(608G, 152 CPUs)"},
	{"nomax", "{'cpu': {'share': {'gpus': 0}}}", "--mincpus=170 --mem=900G", "ok", ""},
	/* With no MaxCPUsPerNode totals cannot hold, but no single job exceeds the share. */
	{"nomax", "{'gpu': {'share': {'cpus': 40}}}", "-p gpu -n60", "nodes-pinned",
	 "ntasks_per_node=30"},
	/* A node with specialised cores and memory. */
	{CLUSTER("'cpus': 184, 'memory_mb': 1011050",
		 "'max_cpus_per_node': 152, 'max_mem_per_cpu': 4096"),
	 "{'cpu': {}}", "--mem=700G", "memory-over-share",
	 "--mem=700G is more than partition cpu may hold of one node (608G, 152 CPUs)."},
	/* A job that stock Slurm accepts and never starts. */
	{CLUSTER("'cpus': 192, 'memory_mb': 1031530",
		 "'max_cpus_per_node': 32, 'max_mem_per_cpu': 10240"),
	 "{'cpu': {}}", "-N1 --gres=gpu:2 -c4 --mem=800G", "memory-over-share", "(320G, 32 CPUs)"},
	/* No default memory anywhere. */
	{"smt4", NULL, "-n1", "memory-defaulted", "min_mem_per_cpu=1600"},
	/* As workflow tools ask. */
	{"nomax", NULL, "--nodes=1 --mem=8193", "cpus-raised",
	 "partcap: cpus-raised cpus_per_task=3 pn_min_cpus=3 min_cpus=3"},
	/* Every spelling of a GPU count. */
	{"twoofeight", NULL, "-N1 --gpus=2", "cpus-raised", "cpus_per_task=33"},
	{"twoofeight", NULL, "-N1 --gpus-per-node=2", "cpus-raised", "cpus_per_task=33"},
	{"twoofeight", NULL, "-N1 --gres=gpu:2", "cpus-raised", "cpus_per_task=33"},
	{"twoofeight", NULL, "-N1 --gpus=3", "gpus-over-share", "3 GPUs"},
	{"twoofeight", NULL, "-N1 --gpus-per-node=3", "gpus-over-share", "3 GPUs"},
	{"twoofeight", NULL, "-N1 --gres=gpu:3", "gpus-over-share", "3 GPUs"},
	{"gpudef", NULL, "-n1 --gpus-per-task=0", "ok", ""},
	{"gpudef", NULL, "-p gpu -n1 --gpus-per-task=0", "gpu-required", "--gres=gpu:1"},
};

START_TEST(a_request_gets_its_verdict)
{
	const partcap_verdict *verdict;
	char note[PARTCAP_REPORT_SIZE];

	fixture_open(cases[_i].site, cases[_i].policy, 2411);
	verdict = fixture_decide(cases[_i].options);
	partcap_report_note(verdict, note, sizeof(note));
	ck_assert_msg(!strcmp(verdict->code, cases[_i].code), "%s: %s", cases[_i].options,
		      verdict->message);
	assert_has(*note ? note : verdict->message, cases[_i].expected);
}
END_TEST

/* srun dies where cpus_per_task and tres_per_task disagree. */
START_TEST(tres_per_task_follows_cpus_per_task_in_the_releases_spelling)
{
	const char *const given[] = {"cpu:2,gres/gpu:1", "gres/gpu=1,cpu=2", "gres:gpu:1"};
	const char *const wanted[] = {"cpu:9,gres/gpu:1", "gres/gpu=1,cpu=9", "gres:gpu:1"};
	struct fixture *fixture = fixture_open("nomax", NULL, 2411);
	partcap_request request = *fixture_request("-n1 -c2 --mem=40G");

	request.tres_per_task = given[_i];
	partcap_decide(fixture->site, &request, &fixture->decision);
	ck_assert_uint_eq(fixture->decision.verdicts->request.cpus_per_task, 9);
	ck_assert_str_eq(fixture->decision.verdicts->request.tres_per_task, wanted[_i]);
}
END_TEST

START_TEST(a_batch_jobs_environment_follows_where_srun_would_die_of_a_stale_one)
{
	const uint32_t releases[] = {2302, 2311, 2405, 2411};
	const char *const wanted[] = {NULL, "SLURM_TRES_PER_TASK=cpu:9",
				      "SLURM_TRES_PER_TASK=cpu=9", NULL};
	char note[PARTCAP_REPORT_SIZE], *variable;

	fixture_open("nomax", NULL, releases[_i]);
	partcap_report_note(fixture_decide("-n1 -c2 --mem=40G"), note, sizeof(note));
	variable = strstr(note, "SLURM_");
	ck_assert_pstr_eq(variable ? strsep(&variable, " ") : NULL, wanted[_i]);
}
END_TEST

START_TEST(the_cpus_that_24_05_adds_beside_the_tasks_are_counted)
{
	fixture_open("split", NULL, _i ? 2405 : 2411);
	ck_assert_uint_eq(fixture_decide("-c4 --mem-per-cpu=9G")->request.min_cpus, _i ? 12 : 4);
}
END_TEST

START_TEST(an_amount_for_another_gres_is_refused_since_it_cannot_be_counted)
{
	struct fixture *fixture = fixture_open("nomax", NULL, 2411);
	partcap_request request = {.tres_per_node = "gres/gpu:1,gres/nic:1",
				   .memory_per_tres = "gres/nic:\n9000"};

	partcap_decide(fixture->site, &request, &fixture->decision);
	ck_assert_str_eq(fixture->decision.verdicts->code, "request-unsupported");
	assert_has(fixture->decision.verdicts->message, "\"gres/nic:?9000\"");
}
END_TEST

START_TEST(each_partition_of_a_list_is_judged_in_its_own_mode)
{
	struct fixture *fixture = fixture_open("gpudef",
					       "{'cpu': {'share': {'memory': '608G'}}, 'gpu': "
					       "{'mode': 'dry-run', 'require_gpu': true}}",
					       2411);
	const partcap_verdict *verdicts = fixture_decide("-p cpu,gpu -n32 --mem=64G");
	char told[PARTCAP_REPORT_SIZE];

	ck_assert_uint_eq(fixture->decision.count, 2);
	ck_assert(verdicts[0].mode == PARTCAP_MODE_ENFORCE &&
		  verdicts[1].mode == PARTCAP_MODE_DRY_RUN);
	ck_assert_str_eq(verdicts[0].request.partition, "cpu,gpu");
	ck_assert_str_eq(verdicts[1].code, "partitions-dropped");
	partcap_report_user(&fixture->decision, told, sizeof(told));
	ck_assert_ptr_null(strstr(told, "GPU"));
}
END_TEST

START_TEST(a_job_that_cannot_be_judged_is_refused_only_where_that_is_enforced)
{
	const char *const lists[] = {"a", "x,a", NULL, "b", "c", "x"};
	struct fixture *fixture = fixture_open(
		"split", "{'a': {}, 'b': {'on_error': 'accept'}, 'c': {'mode': 'warn'}}", 2411);
	const partcap_verdict *verdict = fixture->decision.verdicts;

	partcap_decide_blind(fixture->policy, lists[_i], fixture_request(""), "the cause",
			     &fixture->decision);
	ck_assert_int_eq(verdict->outcome, _i < 3 ? PARTCAP_REJECT : PARTCAP_ACCEPT);
	ck_assert_int_eq(strstr(verdict->message, "the cause") != NULL, _i < 5);
}
END_TEST

static const struct {
	partcap_request change;
	uint32_t flags;
	partcap_outcome outcome;
} updates_that_cannot_be_judged[] = {
	{{.name = "another"}, 0, PARTCAP_ACCEPT},
	{{.account = "physics"}, 0, PARTCAP_ACCEPT},
	{{.licenses = "ansys"}, 0, PARTCAP_ACCEPT},
	{{.partition = "gpu"}, 0, PARTCAP_ACCEPT},
	{{.max_nodes = 1}, PARTCAP_STARTED, PARTCAP_ACCEPT},
	{{.max_nodes = 1}, 0, PARTCAP_REJECT},
	{{.exclude = ""}, 0, PARTCAP_REJECT},
	{{.constraint = ""}, 0, PARTCAP_REJECT},
	{{.reservation = ""}, PARTCAP_STARTED, PARTCAP_REJECT},
	{{.partition = "old"}, 0, PARTCAP_REJECT},
};

START_TEST(an_update_that_cannot_be_judged_passes_only_if_no_rule_could_object)
{
	struct fixture *fixture = fixture_open(
		CLUSTER("'cpus': 192, 'memory_mb': 1031530",
			"'max_cpus_per_node': 152}, {'name': 'gpu', 'nodes': 'n1'}, "
			"{'name': 'old', 'nodes': 'n1', 'closed': true, 'alternate': 'cpu'"),
		"{'version': 1, 'partitions': {'cpu': {}}, "
		"'exemptions': [{'reservations': 'talk', 'reason': 'a talk'}]}",
		2411);
	const partcap_request job = {.flags = updates_that_cannot_be_judged[_i].flags},
			      *change = &updates_that_cannot_be_judged[_i].change;

	partcap_decide_update_blind(fixture->policy, fixture->site,
				    change->partition ? change->partition : "cpu", &job, change,
				    "the cause", &fixture->decision);
	ck_assert_int_eq(fixture->decision.verdicts->outcome,
			 updates_that_cannot_be_judged[_i].outcome);
}
END_TEST

TEST_SUITE(verdict)
{
	tcase_add_loop_test(tests, a_request_gets_its_verdict, 0, COUNT_OF(cases));
	tcase_add_loop_test(tests, tres_per_task_follows_cpus_per_task_in_the_releases_spelling, 0,
			    3);
	tcase_add_loop_test(
		tests, a_batch_jobs_environment_follows_where_srun_would_die_of_a_stale_one, 0, 4);
	tcase_add_loop_test(tests, the_cpus_that_24_05_adds_beside_the_tasks_are_counted, 0, 2);
	tcase_add_test(tests, an_amount_for_another_gres_is_refused_since_it_cannot_be_counted);
	tcase_add_loop_test(tests,
			    an_update_that_cannot_be_judged_passes_only_if_no_rule_could_object, 0,
			    COUNT_OF(updates_that_cannot_be_judged));
	tcase_add_test(tests, each_partition_of_a_list_is_judged_in_its_own_mode);
	tcase_add_loop_test(
		tests, a_job_that_cannot_be_judged_is_refused_only_where_that_is_enforced, 0, 6);
}
