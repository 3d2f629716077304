/* SPDX-License-Identifier: GPL-2.0-or-later */
#include <jansson.h>
#include <stdio.h>

#include "base/text.h"
#include "support.h"

static partcap_footprint footprint_in(const struct fixture *fixture, const char *partition,
				      const partcap_request *request)
{
	partcap_placement placement;

	ck_assert(partcap_place(fixture->site, partition, 0, request, &placement));
	return placement.footprint;
}

/* Returns whether the footprint is exact. */
static bool check_observed(json_t *observed)
{
	static const char *const keys[] = {"cpus", "mem_mb", "gpus"};
	const char *site, *version, *partition;
	json_t *words, *nodes, *item;
	char options[256];
	struct text text = text_open(options, sizeof(options));
	const struct fixture *fixture;
	partcap_footprint footprint;
	size_t i;

	ck_assert(!json_unpack(observed, "{s:s, s:s, s:s, s:o, s:o}", "site", &site, "slurm",
			       &version, "partition", &partition, "args", &words, "nodes", &nodes));
	json_array_foreach(words, i, item)
		text_join(&text, " ", "%s", json_string_value(item));
	fixture = fixture_open(site, NULL,
			       version[1] == '2'   ? 2205
			       : version[1] == '4' ? 2411
						   : 2605);
	ck_assert_msg(fixture_request(options), "sbatch refuses %s", options);
	footprint = footprint_in(fixture, partition, fixture_request(options));
	json_array_foreach(nodes, i, item) {
		for (int r = 0; r < PARTCAP_RESOURCES; r++) {
			uint64_t held = json_integer_value(json_object_get(item, keys[r]));

			ck_assert_msg(footprint.least[r] <= held && held <= footprint.most[r],
				      "%s on %s, %s: %s is %" PRIu64 ", not %" PRIu64
				      " to %" PRIu64,
				      options, site, version, keys[r], held, footprint.least[r],
				      footprint.most[r]);
		}
	}
	return !memcmp(footprint.least, footprint.most, sizeof(footprint.most));
}

START_TEST(the_footprint_contains_every_allocation_that_was_observed)
{
	FILE *file = fopen("tests/cases/observed.jsonl", "r");
	int ran = 0, exact = 0;
	char line[2048];

	ck_assert_ptr_nonnull(file);
	while (fgets(line, sizeof(line), file)) {
		json_t *observed = json_loads(line, 0, NULL);

		if (!strcmp(json_string_value(json_object_get(observed, "outcome")), "ran")) {
			exact += check_observed(observed);
			ran++;
		}
		json_decref(observed);
	}
	fclose(file);
	/* A range that is merely wide would contain them too. */
	ck_assert_int_gt(ran, 1400);
	ck_assert_int_gt(exact, ran / 2);
}
END_TEST

static const struct {
	const char *site, *options;
	uint64_t cpus[2], memory[2], gpus[2];
} ranges[] = {
	{"split", "-c3", {4, 4}, {GB(16), GB(16)}, {0, 0}},
	{"crcpu", "-c3", {4, 4}, {GB(12), GB(12)}, {0, 0}},
	{"nosmt", "-c3", {3, 3}, {GB(12), GB(12)}, {0, 0}},
	{"split", "--mem=700G", {176, 176}, {GB(700), GB(700)}, {0, 0}},
	{"split", "-n200", {2, 152}, {GB(8), GB(608)}, {0, 0}},
	{"split", "-N2 -n9 -c3", {4, 24}, {GB(16), GB(96)}, {0, 0}},
	{"split", "-c4 --hint=nomultithread", {8, 8}, {GB(16), GB(16)}, {0, 0}},
	{"onetask", "-N1 -n40", {80, 80}, {GB(320), GB(320)}, {0, 0}},
	{"nomax", "--mem=0", {2, 2}, {1031530, 1031530}, {0, 0}},
	{"nomax", "-N1 -n3 --gpus-per-task=h100:1", {4, 4}, {GB(16), GB(16)}, {3, 3}},
	{"mixed", "--gres=gpu:2", {8, 8}, {24000, 24000}, {2, 2}},
};

START_TEST(a_footprint_is_no_wider_than_the_placement_is_open)
{
	const struct fixture *fixture = fixture_open(ranges[_i].site, NULL, _i % 2 ? 2205 : 2411);
	partcap_footprint footprint =
		footprint_in(fixture, "cpu", fixture_request(ranges[_i].options));
	const uint64_t *wanted[] = {ranges[_i].cpus, ranges[_i].memory, ranges[_i].gpus};

	for (int r = 0; r < PARTCAP_RESOURCES; r++) {
		ck_assert_uint_eq(footprint.least[r], wanted[r][0]);
		ck_assert_uint_eq(footprint.most[r], wanted[r][1]);
	}
}
END_TEST

static const struct {
	const char *tres;
	uint64_t gpus;
} spellings[] = {
	{"gres:gpu:2", 2},
	{"gres/gpu=2", 2},
	{"gres/gpu", 1},
	{"gres/gpu:0", 0},
	{"gres/gpu:1,gres/gpu:1", 1},
	{"gres/gpu:3,gres/gpu:0", 3},
	{"gres/gpu:nvidia_a100-sxm4-80gb:2", 2},
	{"gres/gpu:1g.20gb", 1},
	{"gres/gpu:h200_nvl_4g.71gb=2", 2},
	{"gres/gpu:a:1,gres/gpu:b:3", 4},
	{"gres/gpumem:9,license/gpus:9,gres/nic:2", 0},
	{"gres/shard:3", 1},
	{"xgresgpu:1k", 1024},
};

/* GRES lists as real sites have them. */
START_TEST(gpus_are_counted_in_every_spelling)
{
	partcap_request request = {.tres_per_node = spellings[_i].tres,
				   .memory = {PARTCAP_MEMORY_PER_NODE, GB(25)},
				   .memory_per_tres = _i % 2 ? "gpu:100" : "gres/gpu:100"};
	partcap_footprint footprint =
		footprint_in(fixture_open("nomax", NULL, 2411), "cpu", &request);

	ck_assert_uint_eq(footprint.most[PARTCAP_GPUS], spellings[_i].gpus);
	ck_assert_uint_eq(footprint.most[PARTCAP_MEMORY], GB(25));
}
END_TEST

TEST_SUITE(footprint)
{
	tcase_add_test(tests, the_footprint_contains_every_allocation_that_was_observed);
	tcase_add_loop_test(tests, a_footprint_is_no_wider_than_the_placement_is_open, 0,
			    COUNT_OF(ranges));
	tcase_add_loop_test(tests, gpus_are_counted_in_every_spelling, 0, COUNT_OF(spellings));
}
