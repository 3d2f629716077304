/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Runs every suite. CK_RUN_SUITE=name picks one. */
#include <stdlib.h>

#include "support.h"

static SRunner *runner;

void suite_register(const char *name, void (*add)(TCase *))
{
	Suite *suite = suite_create(name);
	TCase *tests = tcase_create(name);

	tcase_set_timeout(tests, 300);
	tcase_add_checked_fixture(tests, NULL, fixture_close);
	add(tests);
	suite_add_tcase(suite, tests);
	if (!runner)
		runner = srunner_create(NULL);
	srunner_add_suite(runner, suite);
}

int main(void)
{
	int failed;

	srunner_run_all(runner, CK_ENV);
	failed = srunner_ntests_failed(runner);
	srunner_free(runner);
	return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
