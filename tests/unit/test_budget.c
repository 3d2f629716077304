/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The work of one decision, on 10,000 nodes of 20 shapes. The linker routes each step past us. */
#include <stdio.h>

#include "footprint/budget.h"
#include "footprint/node_footprint.h"
#include "random.h"
#include "support.h"

#define SITE "../twenty-shapes"
#define GROUPS UINT64_C(20)
/* A search stops between two layouts, and the verdict then checks the job a few more times. */
#define MOST_STEPS (budget_for(GROUPS).limit + 30 * GROUPS)

static uint64_t steps;

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names. */
__typeof__(footprint_compute) __real_footprint_compute, __wrap_footprint_compute;
__typeof__(footprint_next) __real_footprint_next, __wrap_footprint_next;

void __wrap_footprint_compute(const struct resolved_request *resolved,
			      const struct node_group *group, struct node_footprint *footprint)
{
	steps++;
	__real_footprint_compute(resolved, group, footprint);
}

bool __wrap_footprint_next(const struct resolved_request *resolved,
			   struct node_footprint *footprint)
{
	bool computed = __real_footprint_next(resolved, footprint);

	steps += computed;
	return computed;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

START_TEST(no_request_takes_more_steps_than_the_budget)
{
	static const uint32_t releases[] = {2205, 2411, 2605};
	uint64_t most = 0;
	char options[256];

	fixture_open(SITE, NULL, releases[_i]);
	random_start(_i);
	for (int i = 0; i < 1000; i++) {
		random_options(options, sizeof(options));
		if (!fixture_request(options))
			continue;
		steps = 0;
		fixture_decide(options);
		ck_assert_msg(steps <= MOST_STEPS, "%s takes %" PRIu64 " steps", options, steps);
		most = max_of(most, steps);
	}
	ck_assert_uint_gt(most, MOST_STEPS / 2);
}
END_TEST

START_TEST(a_search_that_runs_out_offers_the_best_so_far)
{
	const partcap_verdict *verdict;
	char offer[256];

	fixture_open(SITE, NULL, 2411);
	steps = 0;
	verdict = fixture_decide("-n33 -c2 --mem=616463");
	ck_assert(steps > MOST_STEPS / 2 && steps <= MOST_STEPS);
	ck_assert_str_eq(verdict->code, "memory-over-share");
	assert_has(verdict->message, "Ask for ");
	ck_assert_int_eq(sscanf(strstr(verdict->message, "Ask for "), "Ask for %250[^G]", offer),
			 1);
	assert_has(offer, "--ntasks=33 --cpus-per-task=2 --mem=");
	offer[strlen(offer) + 1] = '\0';
	offer[strlen(offer)] = 'G';
	ck_assert_int_ne(fixture_decide(offer)->outcome, PARTCAP_REJECT);
}
END_TEST

TEST_SUITE(budget)
{
	tcase_add_loop_test(tests, no_request_takes_more_steps_than_the_budget, 0, 3);
	tcase_add_test(tests, a_search_that_runs_out_offers_the_best_so_far);
}
