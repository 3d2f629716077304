/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Shares that follow the hardware, allowances and exemptions, on tests/cases/sites/campus. */
#include <stdio.h>

#include "base/text.h"
#include "support.h"

#define CPU(rules) "{'cpu': {" rules "}}"
#define WHOLE(rest) "{'version': 1, " rest "}"

/* The shapes are big (120 CPUs, 1011050M, 4 GPUs), dense (48, 384000M, 8) and mig (64, 512000M,
 * 20/7 cards). */
static const struct {
	const char *policy;
	partcap_resource resource;
	uint64_t shares[3];
} shares[] = {
	/* Percentages count what is usable. */
	{CPU("'share': {'cpus': '79.2%'}"), PARTCAP_CPUS, {94, 38, 50}},
	{CPU("'share': {'memory': '50 %'}"), PARTCAP_MEMORY, {505525, 192000, 256000}},
	{CPU("'share': {'gpus': '50%'}"), PARTCAP_GPUS, {2, 4, 5}},
	{CPU("'share': {'keep_per_gpu': {'cpus': 7}}"), PARTCAP_CPUS, {92, 0, 44}},
	{CPU("'share': {'cpus': 8}, 'overrides': [{'nodes': 'dense', 'share': {'cpus': 4}},"
	     " {'gpu_type': '1g.10gb', 'share': {'cpus': 6}}, {'feature': 'ib', 'share': {'gpus': "
	     "0}}]"),
	 PARTCAP_CPUS,
	 {8, 4, 6}},
	{WHOLE("'defaults': {'share': {'cpus': 8, 'memory': '1G'}}, 'partitions': " CPU(
		 "'share': {'memory': '2G'}")),
	 PARTCAP_CPUS,
	 {8, 8, 8}},
};

START_TEST(a_share_follows_each_shape)
{
	const struct fixture *fixture = fixture_open("campus", shares[_i].policy, 2411);
	partcap_placement placement;

	for (size_t i = 0; i < 3; i++) {
		ck_assert(partcap_place(fixture->site, "cpu", i, fixture_request(""), &placement));
		ck_assert_uint_eq(placement.share[shares[_i].resource], shares[_i].shares[i]);
	}
}
END_TEST

static const struct {
	const char *file, *options, *code, *expected;
} cases[] = {
	/* What strands GPUs on one shape does no harm on another. */
	{NULL, "-p gpu --gres=gpu:1 -c12", "nodes-excluded", "exc_nodes=dense,mig"},
	{NULL, "-p gpu --gres=gpu:1 -c12 -x big1", "nodes-excluded", "exc_nodes=big1,dense,mig"},
	{NULL, "-p gpu --gres=gpu:1 -c12 -x dense,dense,mig", "ok", ""},
	{NULL, "-p gpu --gres=gpu:1 -c12 -x big1,big1,dense", "nodes-excluded",
	 "exc_nodes=big1,big1,dense,mig"},
	{NULL, "-p gpu --gres=gpu:1 -c12 -C hopper&ib", "ok", ""},
	{NULL, "-p gpu --gres=gpu:1 -c12 -C (hopper|turing)&ib", "ok", ""},
	{NULL, "-p gpu --gres=gpu:1 -c12 -C hopper --prefer=turing", "nodes-excluded", ""},
	{NULL, "-p gpu --gres=gpu:1 -c12 -N2 -C hopper*1", "nodes-excluded", ""},
	{NULL, "-p gpu --gres=gpu:1 -c12 -C turing", "cpus-over-allowance", "or for more GPUs"},
	{NULL, "-p gpu --gres=gpu:1 -c12 -w big1", "ok", ""},
	{NULL, "-p gpu --gres=gpu:t4:1 -c12", "cpus-over-allowance",
	 "12 CPUs of a node like dense"},
	{NULL, "-p gpu --gpus=h100:2 --mem=300G", "nodes-pinned", "max_nodes=1"},
	{NULL, "-p gpu -c2", "gpu-required", "--gres=gpu:1"},
	/* A slice earns less than a card. */
	{NULL, "-p gpu --gres=gpu:3g.40gb:1 -c6 --mem=48G", "ok", ""},
	{NULL, "-p gpu --gres=gpu:3g.40gb:1 -c8", "cpus-over-allowance", "allows its GPUs 6 CPUs"},
	{NULL, "-p gpu --gres=gpu:1g.10gb:7 --mem=113G", "memory-over-allowance",
	 "allows its GPUs 112G"},
	/* Two shards a GPU here. */
	{NULL, "-p gpu --gres=shard:1 -c2 --mem=20G", "ok", ""},
	{NULL, "-p gpu --gres=shard:1 -c3", "cpus-over-allowance", "--gres=shard:2"},
	{NULL, "--mem=200G", "nodes-excluded", "exc_nodes=dense,mig"},
	{NULL, "--mem=300G -w big2", "memory-over-share", "a node like big1 (246.83G"},
	/* The largest share that is too small, unless the job must use a node with less. */
	{NULL, "--mem=300G", "memory-over-share", "a node like big1 (246.83G"},
	{NULL, "--mem=100G -N4", "memory-over-share", "a node like dense (55G"},
	{"gpu-allowances", "-p gpu --gres=gpu:h100:2", "memory-defaulted",
	 "mem_per_tres=gres/gpu:32768 cpus_per_tres=gres/gpu:4"},
	{"gpu-allowances", "-p gpu --gres=gpu:h100:2 -c8 --mem=1G", "ok", ""},
	{"mixed-nodes", "--mem=300G", "memory-over-share",
	 "\nSee https://hpc.example.org/partitions [memory"},
	{"mixed-nodes", "--mem=250G", "nodes-excluded", "exc_nodes=dense,mig"},
	{"overlay", "-p scavenge --gres=gpu:1", "cpus-raised", "cpus_per_task=17"},
	{"overlay", "-p scavenge --gres=gpu:3", "gpus-over-share", "(2 GPUs, 48 CPUs)"},
	{"exemptions", "--mem=900G --reservation=maintenance", "exempt", "burn-in"},
	{"exemptions", "--mem=900G --reservation=maintenance,other", "memory-over-share",
	 "belongs in partition bigmem"},
	{"exemptions", "--mem=900G -A weather", "memory-over-share", ""},
	{"split", "--gpus=1", "gpus-over-share", ""},
};

static struct fixture *open_shipped(const char *name)
{
	char path[64];
	struct fixture *fixture = fixture_open("campus", NULL, 2411);
	partcap_error error;

	if (!name)
		return fixture;
	snprintf(path, sizeof(path), "policies/%s.json", name);
	partcap_site_destroy(fixture->site);
	partcap_policy_destroy(fixture->policy);
	fixture->policy = partcap_policy_load(path, &error);
	ck_assert_msg(fixture->policy, "%s", error.text);
	fixture->site = partcap_site_create(fixture->policy, fixture->cluster, &error);
	return fixture;
}

START_TEST(a_request_gets_its_verdict_and_a_rewrite_is_final)
{
	struct fixture *fixture = open_shipped(cases[_i].file);
	const partcap_verdict *verdict = fixture->decision.verdicts;
	partcap_request request = *fixture_request(cases[_i].options);
	static partcap_decision again;
	char note[PARTCAP_REPORT_SIZE];

	request.user = 1000;
	/* To a batch job, 24.11 gives only 8 of the 16 CPUs of a node with specialised cores. */
	request.client = PARTCAP_CLIENT_NO_SHELL;
	partcap_decide(fixture->site, &request, &fixture->decision);
	partcap_report_note(verdict, note, sizeof(note));
	ck_assert_msg(!strcmp(verdict->code, cases[_i].code), "%s: %s", cases[_i].options,
		      verdict->message);
	assert_has(*note ? note : verdict->message, cases[_i].expected);
	partcap_decide(fixture->site, &verdict->request, &again);
	ck_assert_int_ne(again.verdicts->outcome, PARTCAP_REWRITE);
}
END_TEST

START_TEST(a_rewrite_is_explained_by_the_shape_that_sized_it)
{
	fixture_open("campus", NULL, 2411);
	assert_has(fixture_decide("-N1 --mem=41G")->message,
		   "gives 3.43G a CPU, so --mem=41G now holds 12 CPUs");
}
END_TEST

START_TEST(a_rule_on_trial_is_only_logged_while_the_rest_is_enforced)
{
	struct fixture *fixture = open_shipped("exemptions");
	const partcap_verdict *verdicts = fixture->decision.verdicts;
	partcap_request request = *fixture_request("-p gpu --gres=gpu:1 -c40");

	request.user = 1000;
	partcap_decide(fixture->site, &request, &fixture->decision);
	ck_assert_int_eq(partcap_decision_status(&fixture->decision), 0);
	ck_assert_int_eq(verdicts[1].mode, PARTCAP_MODE_DRY_RUN);
	ck_assert_str_eq(verdicts[1].code, "cpus-over-allowance");
	request.tres_per_node = NULL;
	partcap_decide(fixture->site, &request, &fixture->decision);
	ck_assert_int_ne(partcap_decision_status(&fixture->decision), 0);
}
END_TEST

START_TEST(an_exemption_holds_through_the_day_of_its_expiry)
{
	struct fixture *fixture =
		fixture_open("nomax",
			     WHOLE("'partitions': " CPU(
				     "'share': {'cpus': 8}") ", 'exemptions':"
							     " [{'groups': 77, 'reason': 'r', "
							     "'expires': '2027-01-31'}]"),
			     2411);
	partcap_request request = {
		.cpus_per_task = 10, .group = 77, .has_group = true, .time = 1801439999 + _i};

	partcap_decide(fixture->site, &request, &fixture->decision);
	ck_assert_str_eq(fixture->decision.verdicts->code, _i ? "cpus-over-share" : "exempt");
}
END_TEST

#define EXEMPT(list) WHOLE("'partitions': {'cpu': {}}, 'exemptions': [" list "]")

static const struct {
	const char *policy, *error;
} contradictions[] = {
	{WHOLE("'partitions': " CPU("'share': {'cpus': 8, 'keep_per_gpu': {'cpus': 2}}")),
	 "partitions.cpu.share.cpus: contradicts partitions.cpu.share.keep_per_gpu.cpus"},
	{WHOLE("'partitions': " CPU("'share': {'cpus': '120%'}")), "up to 100"},
	{WHOLE("'defaults': {'share': {'gpus': 0}}, 'partitions': " CPU("'per_gpu': {'cpus': 2}")),
	 "partitions.cpu.per_gpu contradicts defaults.share.gpus"},
	{WHOLE("'partitions': " CPU("'per_gpu': {'cpus': 2, 'default': {'cpus': 4}}")),
	 "per_gpu.default.cpus: contradicts partitions.cpu.per_gpu.cpus"},
	{WHOLE("'partitions': " CPU("'overrides': [{'nodes': 'n[1-4]', 'share': {'cpus': 2}}, "
				    "{'nodes': 'n[4-5]', 'share': {'cpus': 4}}]")),
	 "partitions.cpu.overrides[1]: overlaps partitions.cpu.overrides[0]: both set share.cpus"},
	{EXEMPT("{'users': 'a', 'reason': 'r'}, {'users': ['b', 'a'], 'reason': 's'}"),
	 "exemptions[1]: overlaps exemptions[0]"},
	{EXEMPT("{'users': 'a', 'qos': 'q', 'reason': 'r'}"),
	 "exemptions[0].qos: contradicts exemptions[0].users"},
	{EXEMPT("{'users': 'a'}"), "exemptions[0].reason: missing"},
	{EXEMPT("{'users': 'a', 'reason': 'r', 'expires': '2027-02-30'}"), "expected a date"},
	{EXEMPT("{'users': 'a', 'reason': 'r', 'partitions': 'cpus'}"), "\"cpus\" is not under"},
};

START_TEST(a_contradiction_names_both_places)
{
	const char *text = quoted(contradictions[_i].policy);
	partcap_error error;

	ck_assert_ptr_null(partcap_policy_parse(text, strlen(text), "p.json", &error));
	assert_has(error.text, contradictions[_i].error);
}
END_TEST

static void note(partcap_level level, const char *line, void *text)
{
	(void)level;
	text_add(text, "%s\n", line);
}

static const struct {
	const char *policy, *logged;
} findings[] = {
	{CPU("'overrides': [{'feature': 'ib', 'share': {'cpus': 20}}, {'gpu_type': 'h100', "
	     "'share': {'cpus': 30}}]"),
	 "overrides[1] overlaps partitions.cpu.overrides[0]: both set share.cpus for node big1"},
	{CPU("'share': {'cpus': '25%'}"),
	 "MaxCPUsPerNode=16 is above the share of 12 CPUs on nodes like dense"},
	{"{'cpu': {'share': {'cpus': 16}}, 'gpu': {'per_gpu': {'cpus': 5}}}",
	 "nodes like dense have 48 CPUs, but their GPUs are allowed 40 CPUs and other partitions "
	 "may hold 16 CPUs"},
};

START_TEST(what_cannot_hold_on_a_shape_is_said)
{
	char logged[4096];
	struct text text = text_open(logged, sizeof(logged));

	ck_assert_uint_eq(partcap_site_audit(fixture_open("campus", NULL, 2411)->site, NULL, NULL),
			  0);
	partcap_site_log(fixture_open("campus", findings[_i].policy, 2411)->site, note, &text);
	assert_has(logged, findings[_i].logged);
}
END_TEST

START_TEST(partitions_on_the_same_nodes_keep_their_own_shares)
{
	struct fixture *fixture = fixture_open(
		"campus",
		_i ? "{'cpu': {'share': {'cpus': 16}}, 'gpu': {'share': {'cpus': 8}}}"
		   : "{'cpu': {'share': {'cpus': 16}}, 'gpu': {'share': {'cpus': 8}, 'overrides': "
		     "[{'nodes': 'big2', 'share': {'cpus': 4}}]}}",
		2411);
	partcap_request request = {0};
	partcap_placement placement;

	ck_assert(partcap_place(fixture->site, "cpu", 1, &request, &placement));
	ck_assert_uint_eq(placement.share[PARTCAP_CPUS], 16);
	ck_assert(partcap_place(fixture->site, "gpu", 1, &request, &placement));
	ck_assert_str_eq(placement.node.name, _i ? "dense" : "big2");
	ck_assert_uint_eq(placement.share[PARTCAP_CPUS], _i ? 8 : 4);
}
END_TEST

START_TEST(gpus_by_the_socket_allow_nothing_where_a_node_may_get_none)
{
	const partcap_verdict *verdict;

	fixture_open("campus", NULL, _i ? 2411 : 2205);
	verdict = fixture_decide("-p gpu -N2 --gpus-per-socket=1 --sockets-per-node=2 --mem=8G");
	ck_assert_int_eq(verdict->outcome == PARTCAP_REJECT, !_i);
	ck_assert_int_eq(strstr(verdict->message, "--gres=gpu:1") != NULL, !_i);
}
END_TEST

START_TEST(no_rewrite_sets_more_than_a_field_holds)
{
	struct fixture *fixture = fixture_open("campus", NULL, 2411);
	const partcap_request request = {.partition = "gpu",
					 .tasks = UINT32_MAX - 2,
					 .tasks_per_node = 65533,
					 .threads_per_core = 1,
					 .memory = {PARTCAP_MEMORY_PER_CPU, 27},
					 .tres_per_job = "gres/gpu:1",
					 .tres_per_node = "gres/gpu:1",
					 .tres_per_task = "gres/gpu:1",
					 .cpus_per_tres = "gres/gpu:1"};

	partcap_decide(fixture->site, &request, &fixture->decision);
	ck_assert_uint_lt(fixture->decision.verdicts->request.cpus_per_node, UINT16_MAX - 1);
}
END_TEST

TEST_SUITE(campus)
{
	tcase_add_test(tests, no_rewrite_sets_more_than_a_field_holds);
	tcase_add_loop_test(tests, gpus_by_the_socket_allow_nothing_where_a_node_may_get_none, 0,
			    2);
	tcase_add_loop_test(tests, partitions_on_the_same_nodes_keep_their_own_shares, 0, 2);
	tcase_add_loop_test(tests, a_share_follows_each_shape, 0, COUNT_OF(shares));
	tcase_add_loop_test(tests, a_request_gets_its_verdict_and_a_rewrite_is_final, 0,
			    COUNT_OF(cases));
	tcase_add_test(tests, a_rewrite_is_explained_by_the_shape_that_sized_it);
	tcase_add_test(tests, a_rule_on_trial_is_only_logged_while_the_rest_is_enforced);
	tcase_add_loop_test(tests, an_exemption_holds_through_the_day_of_its_expiry, 0, 2);
	tcase_add_loop_test(tests, a_contradiction_names_both_places, 0, COUNT_OF(contradictions));
	tcase_add_loop_test(tests, what_cannot_hold_on_a_shape_is_said, 0, COUNT_OF(findings));
}
