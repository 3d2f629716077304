/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a job is charged, on tests/cases/sites/tokens. */
#include "support.h"
#include "syntax/token_list.h"

#define WITH_GPUS(method)                                                                          \
	"{'cpu': {'totals': '" method "', 'share': {'cpus': 152, 'memory': '608G', 'gpus': 2}}}"

static const struct {
	const char *options, *code;
	uint64_t cpus, memory, gpus;
} charges[] = {
	{"-n1 --mem=190G", "charged", 2, GB(190), 0},
	{"-c3", "charged", 4, GB(16), 0},
	{"-n64 --mem-per-cpu=1G", "nodes-pinned", 64, GB(64), 0},
	{"-N2 --ntasks-per-node=4 --gres=gpu:2 --mem=9G", "charged", 4, GB(9), 2},
	{"-n1 --gpus=1 --cpus-per-gpu=4 --mem=9G", "cpus-raised", 4, GB(9), 1},
	{"-n1 --mem=9G --gres=partcap_cpu_mem:1", "charged", 2, GB(9), 0},
	{"-n1 --mem=9G -p cpu,gpu", "partitions-dropped", 2, GB(9), 0},
	{"-p gpu --gres=partcap_cpu_mem:9", "tokens-removed", 0, 0, 0},
};

START_TEST(a_job_is_charged_its_footprint)
{
	const partcap_verdict *verdict;

	fixture_open("tokens", WITH_GPUS("gres"), 2411);
	verdict = fixture_decide(charges[_i].options);
	ck_assert_str_eq(verdict->code, charges[_i].code);
	ck_assert_uint_eq(token_amount(verdict->request.tres_per_node, "partcap_cpu_cpu"),
			  charges[_i].cpus);
	ck_assert_uint_eq(token_amount(verdict->request.tres_per_node, "partcap_cpu_mem"),
			  charges[_i].memory);
	ck_assert_uint_eq(token_amount(verdict->request.tres_per_node, "partcap_cpu_gpu"),
			  charges[_i].gpus);
	ck_assert(!verdict->request.cpus_per_tres || !*verdict->request.cpus_per_tres);
}
END_TEST

START_TEST(a_suggestion_can_be_given_its_tokens)
{
	const partcap_verdict *verdict;

	fixture_open("gpudef", "{'gpu': {'totals': 'gres', 'share': {'cpus': 16, 'gpus': 2}}}",
		     2411);
	/* The 16 CPUs of two GPUs cannot be spelled for three tasks. */
	ck_assert_int_eq(fixture_decide("-p gpu -N1 -n3 --gres=gpu:2")->outcome, PARTCAP_REJECT);
	verdict = fixture_decide("-p gpu -n3 --gres=gpu:3");
	assert_has(verdict->message, "--ntasks=2 --gres=gpu:2");
}
END_TEST

START_TEST(a_node_is_not_asked_for_more_tasks_than_the_job_has)
{
	const partcap_verdict *verdict;

	fixture_open("tokens", WITH_GPUS("gres"), 2511);
	verdict = fixture_decide("-n4 --ntasks-per-node=24 --mem-per-cpu=6G");
	ck_assert_uint_eq(verdict->request.tasks_per_node, 4);
	ck_assert_str_eq(verdict->code, "charged");
}
END_TEST

START_TEST(hres_tokens_go_after_the_jobs_own_licenses)
{
	fixture_open("tokens", WITH_GPUS("hres"), 2605);
	ck_assert_str_eq(
		fixture_decide("-n1 --mem=1G -L ansys:2,partcap_cpu_cpu:1")->request.licenses,
		"ansys:2,partcap_cpu_cpu:2,partcap_cpu_mem:1024");
	ck_assert_uint_eq(token_amount("partcap_cpu_cpu:2;partcap_cpu_mem:7", "partcap_cpu_cpu"),
			  2);
}
END_TEST

START_TEST(a_semicolon_separates_licenses_but_no_gres)
{
	struct fixture *fixture = fixture_open("tokens", WITH_GPUS("gres"), 2411);
	const partcap_verdict *verdict = fixture->decision.verdicts;
	partcap_request request = {.tres_per_node = "gres/nic:1;gpu:4",
				   .licenses = "ansys;partcap_cpu_cpu:1;matlab"};

	partcap_decide(fixture->site, &request, &fixture->decision);
	assert_has(verdict->request.tres_per_node, "gres/nic:1;gpu:4,");
	ck_assert_str_eq(verdict->request.licenses, "ansys,matlab");
}
END_TEST

START_TEST(tasks_per_gpu_is_respelled_for_good)
{
	struct fixture *fixture = fixture_open("tokens",
					       "{'cpu': {'totals': 'gres', 'share': {'cpus': 152}, "
					       "'per_gpu': {'cpus': 40, 'default': {'cpus': 8}}}}",
					       2411);
	const partcap_verdict *verdict = fixture_decide("-N1 --gpus=1 --ntasks-per-gpu=1");
	static partcap_decision again;

	ck_assert_uint_eq(verdict->request.tasks_per_gpu, 0);
	partcap_decide(fixture->site, &verdict->request, &again);
	ck_assert_int_eq(again.verdicts->outcome, PARTCAP_ACCEPT);
}
END_TEST

START_TEST(masking_is_undone_exactly)
{
	const char *given = "gres/gpu:0,gres/partcap_cpu_mem:10";
	char masked[100], restored[100];
	struct text text = text_open(masked, sizeof(masked));

	tokens_mask(&text, given, true);
	ck_assert_str_eq(masked, "gres/gpu:0,gres/partcap_cpu_mem:10:0");
	text = text_open(restored, sizeof(restored));
	tokens_mask(&text, masked, false);
	ck_assert_str_eq(restored, given);
}
END_TEST

TEST_SUITE(tokens)
{
	tcase_add_loop_test(tests, a_job_is_charged_its_footprint, 0, COUNT_OF(charges));
	tcase_add_test(tests, a_suggestion_can_be_given_its_tokens);
	tcase_add_test(tests, a_node_is_not_asked_for_more_tasks_than_the_job_has);
	tcase_add_test(tests, hres_tokens_go_after_the_jobs_own_licenses);
	tcase_add_test(tests, a_semicolon_separates_licenses_but_no_gres);
	tcase_add_test(tests, tasks_per_gpu_is_respelled_for_good);
	tcase_add_test(tests, masking_is_undone_exactly);
}
