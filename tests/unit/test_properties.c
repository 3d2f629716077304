/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What holds for every request. SEED in the environment picks other ones. */
#include <stdlib.h>

#include "base/text.h"
#include "random.h"
#include "support.h"

static const char *const sites[] = {"split",  "nomax",	    "nosmt", "onetask", "crcpu", "gpudef",
				    "gpumax", "twoofeight", "smt4",  "mixed",	"tokens"};
static const uint32_t releases[] = {2205, 2411, 2605};

static struct fixture *start(int index)
{
	random_start(index);
	return fixture_open(sites[index / 3], NULL, releases[index % 3]);
}

/* Larger tasks can spread a job, so its memory and GPUs compare as totals. */
static uint64_t fewest_nodes(const partcap_request *request, const partcap_placement *placement)
{
	return max_of(or_else(request->min_nodes, 1),
		      div_up(request->min_cpus, placement->footprint.most[PARTCAP_CPUS]));
}

static void check_rewrite(struct fixture *fixture, const char *options,
			  const partcap_request *given)
{
	const partcap_verdict *verdict = fixture->decision.verdicts;
	static partcap_decision again;
	partcap_placement before, after;

	partcap_decide(fixture->site, &verdict->request, &again);
	ck_assert_msg(again.verdicts->outcome == PARTCAP_ACCEPT, "%s is judged again: %s", options,
		      again.verdicts->message);
	ck_assert_msg(verdict->edit_count &&
			      (!given->tasks || verdict->request.tasks == given->tasks),
		      "%s", options);
	if (given->memory.kind == PARTCAP_MEMORY_PER_NODE)
		ck_assert_uint_eq(verdict->request.memory.mb, given->memory.mb);
	for (size_t i = 0;
	     !strchr(options, ',') &&
	     partcap_place(fixture->site, verdict->partition, i, given, &before) &&
	     partcap_place(fixture->site, verdict->partition, i, &verdict->request, &after);
	     i++) {
		for (int r = 0; after.lands && r < PARTCAP_RESOURCES; r++)
			ck_assert_msg(after.footprint.most[r] <= after.share[r],
				      "%s exceeds a share", options);
		for (int r = PARTCAP_MEMORY; after.lands && before.lands && r < PARTCAP_RESOURCES;
		     r++)
			ck_assert_msg(
				after.footprint.most[r] * fewest_nodes(&verdict->request, &after) >=
						before.footprint.least[r] *
							or_else(given->min_nodes, 1) ||
					strstr(verdict->message, "names no memory"),
				"%s gets less", options);
	}
}

START_TEST(a_rewrite_is_final_and_gives_no_less_and_a_suggestion_passes)
{
	struct fixture *fixture = start(_i);
	int outcomes[3] = {0}, suggestions = 0;
	char options[256];

	for (int i = 0; i < 1500; i++) {
		const partcap_request *request;

		random_options(options, sizeof(options));
		request = fixture_request(options);
		if (!request)
			continue;
		partcap_decide(fixture->site, request, &fixture->decision);
		outcomes[fixture->decision.verdicts->outcome]++;
		if (fixture->decision.verdicts->outcome == PARTCAP_REWRITE)
			check_rewrite(fixture, options, request);
		else if (fixture->decision.verdicts->outcome == PARTCAP_REJECT)
			suggestions += fixture_check_suggestions(
				options, fixture->decision.verdicts->message);
	}
	ck_assert(outcomes[PARTCAP_ACCEPT] > 30 && outcomes[PARTCAP_REWRITE] > 100);
	ck_assert_int_gt(suggestions, outcomes[PARTCAP_REJECT] * 9 / 10);
}
END_TEST

static uint32_t extreme(uint32_t largest)
{
	const uint32_t values[] = {0, 0, 0, 0, 0, 1, 2, 3, 255, 32768, largest - 1, largest};

	return values[pick(COUNT_OF(values))];
}

static partcap_request extreme_request(void)
{
	static const char *const tres[] = {NULL,
					   NULL,
					   NULL,
					   NULL,
					   "",
					   "gres/gpu:2",
					   "gres/gpu:18446744073709551615",
					   "gres/gpu:4294967296",
					   "gres/mps:9999p",
					   "gres",
					   ",:=",
					   "cpu=99999999999"};
	const uint64_t memory[] = {0, 1, 4096, (uint64_t)1 << 32, INT64_MAX};

	return (partcap_request){.client = pick(4),
				 .flags = pick(4) ? 0 : pick(1 << 11),
				 .min_nodes = extreme(UINT32_MAX - 2),
				 .max_nodes = extreme(UINT32_MAX - 2),
				 .tasks = extreme(UINT32_MAX - 2),
				 .tasks_per_node = extreme(UINT16_MAX),
				 .tasks_per_core = extreme(UINT16_MAX),
				 .tasks_per_gpu = pick(4) ? 0 : extreme(UINT16_MAX),
				 .cpus_per_task = extreme(UINT16_MAX),
				 .cpus_per_node = extreme(UINT16_MAX),
				 .min_cpus = extreme(UINT32_MAX - 2),
				 .max_cpus = extreme(UINT32_MAX - 2),
				 .threads_per_core = extreme(UINT16_MAX),
				 .segment = extreme(UINT16_MAX),
				 .memory = {pick(3), memory[pick(COUNT_OF(memory))]},
				 .tres_per_job = tres[pick(COUNT_OF(tres))],
				 .tres_per_node = tres[pick(COUNT_OF(tres))],
				 .tres_per_task = tres[pick(COUNT_OF(tres))],
				 .cpus_per_tres = tres[pick(6)],
				 .memory_per_tres = tres[pick(7)],
				 .nodes = pick(8) ? NULL : "n[1-999999999999]"};
}

static void check_within_share(const struct fixture *fixture, const partcap_request *request)
{
	partcap_placement placement;

	for (size_t s = 0; partcap_place(fixture->site, "cpu", s, request, &placement); s++)
		for (int r = 0; placement.lands && r < PARTCAP_RESOURCES; r++)
			ck_assert_uint_le(placement.footprint.most[r], placement.share[r]);
}

START_TEST(no_update_that_slurm_can_send_slips_past_a_share)
{
	const partcap_request job = {.min_nodes = 1,
				     .max_nodes = 1,
				     .tasks = 1,
				     .cpus_per_task = 2,
				     .cpus_per_node = 2,
				     .min_cpus = 2,
				     .partition = "cpu",
				     .memory = {PARTCAP_MEMORY_PER_NODE, 1024}};
	struct fixture *fixture = start(_i);
	const partcap_verdict *verdict = fixture->decision.verdicts;
	int outcomes[3] = {0};

	for (int i = 0; i < 1000; i++) {
		partcap_request all = extreme_request(), after = job;
		partcap_request one = {.memory = all.memory, .tres_per_node = all.tres_per_node};

		/* Whatever the fields, the verdict is whole and rewrites nothing. */
		partcap_decide_update(fixture->site, &job, &all, &fixture->decision);
		ck_assert(verdict->outcome == PARTCAP_ACCEPT
				  ? !strcmp(verdict->code, "ok")
				  : verdict->outcome == PARTCAP_REJECT &&
					    strstr(verdict->message, verdict->code));
		/* For these fields it is plain what job the update leaves. */
		partcap_decide_update(fixture->site, &job, &one, &fixture->decision);
		outcomes[verdict->outcome]++;
		after.memory = one.memory.kind ? one.memory : job.memory;
		after.tres_per_node = one.tres_per_node;
		if (verdict->outcome == PARTCAP_ACCEPT)
			check_within_share(fixture, &after);
	}
	ck_assert(outcomes[PARTCAP_ACCEPT] > 50 && outcomes[PARTCAP_REJECT] > 50);
}
END_TEST

START_TEST(no_number_that_slurm_can_send_slips_past_a_share)
{
	struct fixture *fixture = start(_i);
	const partcap_verdict *verdict = fixture->decision.verdicts;
	int passed = 0;

	for (int i = 0; i < 4000; i++) {
		partcap_request request = extreme_request();

		partcap_decide(fixture->site, &request, &fixture->decision);
		if (verdict->outcome == PARTCAP_REJECT)
			continue;
		passed++;
		check_within_share(fixture, &verdict->request);
	}
	ck_assert_int_gt(passed, 5);
}
END_TEST

TEST_SUITE(properties)
{
	int count = COUNT_OF(sites) * COUNT_OF(releases);

	tcase_add_loop_test(tests, a_rewrite_is_final_and_gives_no_less_and_a_suggestion_passes, 0,
			    count);

	tcase_add_loop_test(tests, no_update_that_slurm_can_send_slips_past_a_share, 0, count);
	tcase_add_loop_test(tests, no_number_that_slurm_can_send_slips_past_a_share, 0, count);
}
