/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The policy keys and the verdicts of exact totals. */
#include "random.h"
#include "site/site.h"
#include "support.h"

#define CPU "'cpu': {'totals': 'exact', 'share': {'cpus': 152, 'memory': '608G', 'gpus': 2}}"
#define CLUSTER(defaults)                                                                          \
	"{'version': 1, 'cluster': {'slurm_release': 2411, 'unit': 'core'" defaults "}, "          \
	"'nodes': [{'names': 'n[1-2]', 'sockets': 2, 'cores': 48, 'threads': 2, 'cpus': 192, "     \
	"'memory_mb': 1031530, 'gres': 'gpu:4'}], 'partitions': ["                                 \
	"{'name': 'cpu', 'nodes': 'n[1-2]', 'default': true}, {'name': 'gpu', 'nodes': "           \
	"'n[1-2]'}, "                                                                              \
	"{'name': 'debug', 'nodes': 'n1'}]}"
#define USUAL CLUSTER(", 'def_mem_per_cpu': 2048")

static const struct {
	const char *options, *code, *text;
} cases[] = {
	{"-c2 --mem=608G", "ok", ""},
	{"-n300", "ok", ""},
	{"--mem=0", "ok", ""},
	{"--gpus=4", "ok", ""},
	{"-N2 -n4 -mplane=2", "ok", ""},
	{"-N3", "ok", ""},
	{"-p cpu,gpu --mem=700G", "ok", ""},
	{"-p gpu,cpu --mem=700G", "ok", ""},
	{"--mem=700G", "memory-over-share", "(608G, 152 CPUs).\nAsk for --mem=608G or less"},
	{"-p debug --mem=700G", "memory-over-share", "partition debug may hold"},
	{"-p debug,cpu --mem=700G", "memory-over-share", "partition cpu may hold"},
	{"-c153", "cpus-over-share", "154 CPUs"},
	{"--mincpus=170", "cpus-over-share", "170 CPUs"},
	{"-c90 --threads-per-core=1", "cpus-over-share", "180 CPUs"},
	{"-n305", "cpus-over-share",
	 "305 tasks, but on 2 nodes the share of partition cpu has room for 304"},
	{"-n38 --mem-per-cpu=32G", "memory-over-share", "has room for 36"},
	{"--gres=gpu:3", "gpus-over-share", "3 GPUs"},
	{"--gpus=5", "gpus-over-share", "has room for 4"},
	{"--exclusive", "gpus-over-share", "A whole node"},
};

START_TEST(only_what_can_never_fit_is_refused)
{
	const partcap_verdict *verdict;

	fixture_open(USUAL, "{" CPU ", 'debug': {'shares_with': 'cpu'}}", 2411);
	verdict = fixture_decide(cases[_i].options);
	ck_assert_msg(!strcmp(verdict->code, cases[_i].code), "%s: %s", cases[_i].options,
		      verdict->message);
	assert_has(verdict->message, cases[_i].text);
	ck_assert_uint_eq(verdict->edit_count, 0);
}
END_TEST

START_TEST(no_request_is_rewritten_for_the_share)
{
	int outcomes[3] = {0};
	char options[256];

	fixture_open(USUAL, "{" CPU "}", _i ? 2205 : 2605);
	random_start(_i);
	for (int i = 0; i < 2000; i++) {
		random_options(options, sizeof(options));
		if (fixture_request(options))
			outcomes[fixture_decide(options)->outcome]++;
	}
	ck_assert(outcomes[PARTCAP_ACCEPT] > 1000 && outcomes[PARTCAP_REJECT] > 100);
	ck_assert_int_eq(outcomes[PARTCAP_REWRITE], 0);
}
END_TEST

START_TEST(missing_memory_gets_a_default_and_nothing_else)
{
	const partcap_verdict *verdict;

	fixture_open(CLUSTER(""), "{" CPU "}", 2411);
	verdict = fixture_decide("-N1-2 -n8");
	ck_assert_str_eq(verdict->code, "memory-defaulted");
	ck_assert_uint_eq(verdict->edit_count, 1);
	ck_assert(verdict->edits->field == PARTCAP_FIELD_MEMORY_PER_CPU &&
		  verdict->edits->number == 4096);
}
END_TEST

START_TEST(without_the_wrapper_a_job_cannot_be_judged)
{
	struct fixture *fixture = fixture_open(
		USUAL, "{" CPU ", 'debug': {'shares_with': 'cpu', 'on_error': 'accept'}}", 2411);

	fixture->cluster->settings.wrapper = _i ? PARTCAP_WRAPPER_ABSENT : PARTCAP_WRAPPER_FORWARDS;
	ck_assert_str_eq(fixture_decide("-c2")->code, "cannot-judge");
	ck_assert_int_ne(partcap_decision_status(&fixture->decision), 0);
	ck_assert_str_eq(fixture_decide("-p debug")->code, "cannot-judge");
	ck_assert_int_eq(partcap_decision_status(&fixture->decision), 0);
	ck_assert_str_eq(fixture_decide("-p gpu")->code, "ok");
	ck_assert_uint_eq(partcap_site_audit(fixture->site, NULL, NULL), 2);
}
END_TEST

START_TEST(a_borrower_inherits_no_share_and_gets_no_gpu)
{
	fixture_open(USUAL,
		     "{'version': 1, 'defaults': {'share': {'cpus': 8}}, 'partitions': {'cpu': "
		     "{'borrows': true}}}",
		     2411);
	ck_assert_str_eq(fixture_decide("-c192 --mem=1000G")->code, "ok");
	ck_assert_str_eq(fixture_decide("--gres=gpu:1")->code, "gpus-over-share");
}
END_TEST

static const char *const bad_sharing[][2] = {
	{"{'cpu': {'share': {'cpus': 8}}, 'a': {'shares_with': 'cpu'}}",
	 "needs \"totals\": \"exact\""},
	{"{" CPU ", 'a': {'shares_with': 'cpu'}, 'b': {'shares_with': 'a'}}",
	 "b.shares_with: a itself"},
	{"{'a': {'shares_with': 'b'}, 'b': {'shares_with': 'a'}}", "\"exact\""},
	{"{'a': {'shares_with': 'a', 'totals': 'exact'}}", "a itself shares with a"},
	{"{" CPU ", 'a': {'shares_with': 'CPU'}}", "is not under"},
	{"{" CPU ", 'a': {'shares_with': 'cpu', 'totals': 'gres'}}", "must be \"exact\""},
	{"{" CPU ", 'a': {'shares_with': 'cpu', 'share': {'cpus': 4}}}", "a.share: contradicts"},
	{"{" CPU ", 'a': {'shares_with': 'cpu', 'borrows': true}}", "a.borrows: contradicts"},
	{"{" CPU "}, 'defaults': {'borrows': true}", "cannot be a default"},
};

START_TEST(sharing_that_cannot_hold_is_an_error)
{
	char policy[512];
	struct text text = text_open(policy, sizeof(policy));
	partcap_error error;

	text_add(&text, "{'version': 1, 'partitions': %s}", bad_sharing[_i][0]);
	ck_assert_ptr_null(partcap_policy_parse(quoted(policy), text.length, "policy", &error));
	assert_has(error.text, bad_sharing[_i][1]);
}
END_TEST

TEST_SUITE(exact)
{
	tcase_add_loop_test(tests, only_what_can_never_fit_is_refused, 0, COUNT_OF(cases));
	tcase_add_loop_test(tests, no_request_is_rewritten_for_the_share, 0, 2);
	tcase_add_test(tests, missing_memory_gets_a_default_and_nothing_else);
	tcase_add_loop_test(tests, without_the_wrapper_a_job_cannot_be_judged, 0, 2);
	tcase_add_test(tests, a_borrower_inherits_no_share_and_gets_no_gpu);
	tcase_add_loop_test(tests, sharing_that_cannot_hold_is_an_error, 0, COUNT_OF(bad_sharing));
}
