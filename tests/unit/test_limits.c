/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The limits on a request. tests/cli/test_limits.py has those on files. */
#include "support.h"
#include "syntax/tres.h"

START_TEST(a_list_of_gres_is_read_up_to_its_limit)
{
	struct fixture *fixture = fixture_open("split", NULL, 2411);
	const partcap_verdict *verdict = fixture->decision.verdicts;
	static char list[TRES_LIMIT + 2];
	partcap_request request = {0};
	const char **fields[] = {&request.tres_per_job,	   &request.tres_per_node,
				 &request.tres_per_socket, &request.tres_per_task,
				 &request.cpus_per_tres,   &request.memory_per_tres};

	*fields[_i] = memset(list, 'x', TRES_LIMIT);
	list[TRES_LIMIT] = '\0';
	partcap_decide(fixture->site, &request, &fixture->decision);
	ck_assert_str_eq(verdict->code, "ok");
	list[TRES_LIMIT] = 'x';
	partcap_decide(fixture->site, &request, &fixture->decision);
	assert_has(verdict->message, "at most 4096 bytes. [request-unsupported]");
}
END_TEST

TEST_SUITE(limits)
{
	tcase_add_loop_test(tests, a_list_of_gres_is_read_up_to_its_limit, 0, 6);
}
