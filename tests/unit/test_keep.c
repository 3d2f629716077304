/* SPDX-License-Identifier: GPL-2.0-or-later */
/* "gpu_nodes": how the policy reads, and what it comes to on each node. */
#include "random.h"
#include "site/keep.h"
#include "support.h"

#define GPU_NODES(keys) "{'version': 1, 'gpu_nodes': {" keys "}}"
#define KEEP "'keep_per_gpu': {'cpus': 7, 'memory': '7G'}"
#define OVERRIDES(list) GPU_NODES(KEEP ", 'overrides': [" list "]")
#define NODE(name, more)                                                                           \
	"{'names': '" name                                                                         \
	"', 'sockets': 2, 'cores': 16, 'threads': 2, 'cpus': 64, 'memory_mb': 102400" more "}"
#define ALL PARTCAP_UNCAPPED

enum {
	PLAIN,
	A100,
	OLD,
	MIXED,
	MIG,
	SHARDS,
	UNLISTED
};

/* clang-format off */
static const char cluster[] = "{'version': 1, 'cluster': {'name': 'c', 'slurm_release': 2411}, 'nodes': ["
	NODE("plain", "") ","
	NODE("a100", ", 'gres': 'gpu:a100:4'") ","
	NODE("old", ", 'gres': 'gpu:a100:4', 'features': 'ib,old'") ","
	NODE("mixed", ", 'gres': 'gpu:a100:1,gpu:h100:2'") ","
	NODE("mig", ", 'gres': 'gpu:1g.10gb:4,gpu:3g.40gb:1'") ","
	NODE("shards", ", 'gres': 'gpu:2,shard:16'") ","
	NODE("unlisted", ", 'gres': 'gpu:8'") "], 'partitions': ["
	"{'name': 'all', 'default': true, 'nodes': 'plain,a100,old,mixed,mig,shards'},"
	"{'name': 'few', 'nodes': 'a100,old'}]}";
/* clang-format on */

static const struct {
	const char *policy;
	size_t node;
	uint64_t cpus, memory;
} shares[] = {
	{GPU_NODES(KEEP), A100, 36, GB(72)},
	{GPU_NODES(KEEP), MIXED, 42, GB(79)}, /* 43 CPUs would split a core */
	{GPU_NODES(KEEP), MIG, 56, GB(93)},
	{GPU_NODES(KEEP), SHARDS, 50, GB(86)},
	{GPU_NODES(KEEP), UNLISTED, 8, GB(44)},
	{GPU_NODES("'keep_per_gpu': {'cpus': 20}"), A100, 0, ALL},
	{GPU_NODES("'keep_per_gpu': {'memory': '256M'}"), A100, ALL, GB(99)},
	{GPU_NODES("'keep_per_gpu': {'memory': '30G'}"), A100, ALL, 0},
	{OVERRIDES("{'nodes': 'old', 'keep_per_gpu': {'cpus': 2}}"), OLD, 56, GB(72)},
	{OVERRIDES("{'nodes': 'old', 'keep_per_gpu': {'cpus': 2}}"), A100, 36, GB(72)},
	{OVERRIDES("{'feature': 'old', 'keep_per_gpu': {'memory': '1G'}}"), OLD, 36, GB(96)},
	{OVERRIDES("{'nodes': 'mig', 'keep_per_gpu': {'cpus': 14}}"), MIG, 50, GB(93)},
	{OVERRIDES("{'gpu_type': '1g.10gb', 'keep_per_gpu': {'cpus': 4}}"), MIG, 44, GB(93)},
	{OVERRIDES("{'gpu_type': 'h100', 'keep_per_gpu': {'cpus': 24}}"), MIXED, 8, GB(79)},
	{OVERRIDES("{'gpu_type': 'h100', 'keep_per_gpu': {'cpus': 10}},"
		   "{'gpu_type': 'a100', 'keep_per_gpu': {'cpus': 2}}"),
	 MIXED, 42, GB(79)},
	{OVERRIDES("{'feature': 'old', 'keep_per_gpu': {'cpus': 3}},"
		   "{'gpu_type': 'a100', 'keep_per_gpu': {'cpus': 2}}"),
	 OLD, 52, GB(72)},
	{GPU_NODES("'overrides': [{'gpu_type': 'h100', 'keep_per_gpu': {'cpus': 8}}]"), A100, ALL,
	 ALL},
};

START_TEST(the_share_is_the_node_less_each_keep)
{
	const partcap_site *site = fixture_open(cluster, shares[_i].policy, 2411)->site;
	const struct node_group *group = site_keep(site, shares[_i].node)->group;

	ck_assert_uint_eq(group->share[PARTCAP_CPUS], shares[_i].cpus);
	ck_assert_uint_eq(group->share[PARTCAP_MEMORY], shares[_i].memory);
	ck_assert_uint_eq(group->share[PARTCAP_GPUS], 0);
	ck_assert_int_eq(group->capped[PARTCAP_CPUS], shares[_i].cpus != ALL);
	ck_assert_int_eq(group->capped[PARTCAP_MEMORY], shares[_i].memory != ALL);
	ck_assert(group->capped[PARTCAP_GPUS]);
	for (size_t i = 0; i < site->partition_count; i++) {
		const struct partition *second = site->partitions[i].for_cpu_jobs;

		if (site->partitions[i].group_of[shares[_i].node] != NO_GROUP)
			ck_assert_mem_eq(partition_group(second, shares[_i].node)->share,
					 group->share, sizeof(group->share));
	}
}
END_TEST

/* The share leaves each GPU its keep, and one more core or MB would not. */
START_TEST(no_larger_share_would_leave_every_keep)
{
	random_start(0);
	for (int round = 0; round < 500; round++) {
		uint64_t threads = 1U << pick(3), cores = 1 + pick(64), memory = 1 + pick(GB(500));
		uint64_t a100 = pick(3), h100 = 1 + pick(3), slices = pick(8);
		uint64_t cpus_each = 1 + pick(16), for_h100 = 1 + pick(16),
			 mb_each = 1000 + pick(GB(80));
		/* In sevenths, so that a MIG slice needs no rounding. */
		uint64_t cpus_kept = (7 * a100 + slices) * cpus_each + 7 * h100 * for_h100;
		uint64_t mb_kept = (7 * (a100 + h100) + slices) * mb_each, cpus, mb;
		char snapshot[512], policy[256];
		partcap_gpu_nodes nodes;

		snprintf(snapshot, sizeof(snapshot),
			 "{'version': 1, 'cluster': {'slurm_release': 2411}, 'partitions': [], "
			 "'nodes': [{'names': 'n', 'sockets': 1, "
			 "'cores': %" PRIu64 ", 'threads': %" PRIu64 ", 'cpus': %" PRIu64
			 ", 'memory_mb': %" PRIu64 ", 'gres': 'gpu:a100:%" PRIu64
			 ",gpu:h100:%" PRIu64 ",gpu:1g.5gb:%" PRIu64 "'}]}",
			 cores, threads, cores * threads, memory, a100, h100, slices);
		snprintf(policy, sizeof(policy),
			 "{'version': 1, 'gpu_nodes': {'keep_per_gpu': {'cpus': %" PRIu64
			 ", 'memory': %" PRIu64
			 "}, 'overrides': [{'gpu_type': 'h100', 'keep_per_gpu': {'cpus': %" PRIu64
			 "}}]}}",
			 cpus_each, mb_each, for_h100);
		ck_assert(partcap_site_gpu_nodes(fixture_open(snapshot, policy, 2411)->site, 0,
						 &nodes));
		cpus = nodes.share[PARTCAP_CPUS];
		mb = nodes.share[PARTCAP_MEMORY];
		ck_assert_uint_eq(cpus % threads, 0);
		ck_assert(!cpus || 7 * cpus + cpus_kept <= 7 * cores * threads);
		ck_assert_uint_gt(7 * (cpus + threads) + cpus_kept, 7 * cores * threads);
		ck_assert(!mb || 7 * mb + mb_kept <= 7 * memory);
		ck_assert_uint_gt(7 * (mb + 1) + mb_kept, 7 * memory);
	}
}
END_TEST

START_TEST(each_type_on_a_node_has_its_own_keep)
{
	const struct keep *keep = site_keep(
		fixture_open(cluster,
			     OVERRIDES("{'gpu_type': 'h100', 'keep_per_gpu': {'cpus': 22}}"), 2411)
			->site,
		MIXED);

	ck_assert_double_eq(keep->of_kind[0][PARTCAP_CPUS], 7);
	ck_assert_double_eq(keep->of_kind[1][PARTCAP_CPUS], 22);
	ck_assert_double_eq(keep->per_gpu[PARTCAP_CPUS], 17);
	ck_assert_uint_eq(keep->total[PARTCAP_CPUS], 51);
}
END_TEST

START_TEST(a_node_without_gpus_is_not_limited)
{
	const partcap_site *site = fixture_open(cluster, GPU_NODES(KEEP), 2411)->site;

	ck_assert_ptr_null(site_keep(site, PLAIN));
	ck_assert(!group_is_limited(partition_group(site->partitions->for_cpu_jobs, PLAIN)));
	ck_assert_ptr_null(site->partitions->rules);
}
END_TEST

static const struct {
	const char *outer, *own;
	partcap_mode mode;
} modes[] = {
	{"", "", PARTCAP_MODE_ENFORCE},
	{"'mode': 'off',", "", PARTCAP_MODE_OFF},
	{"'mode': 'dry-run',", "", PARTCAP_MODE_DRY_RUN},
	{"'defaults': {'mode': 'warn'},", "", PARTCAP_MODE_WARN},
	{"'defaults': {'modes': {'share': 'warn'}},", "", PARTCAP_MODE_WARN},
	{"'defaults': {'modes': {'per_gpu': 'off'}},", "", PARTCAP_MODE_ENFORCE},
	{"'mode': 'dry-run',", "'mode': 'enforce',", PARTCAP_MODE_ENFORCE},
	{"", "'mode': 'off',", PARTCAP_MODE_OFF},
};

START_TEST(the_nearest_mode_holds)
{
	bool is_on = modes[_i].mode != PARTCAP_MODE_OFF;
	const struct fixture *fixture;
	const struct partition *second;
	char text[256];

	snprintf(text, sizeof(text), "{'version': 1, %s 'gpu_nodes': {%s" KEEP "}}",
		 modes[_i].outer, modes[_i].own);
	fixture = fixture_open(cluster, text, 2411);
	second = fixture->site->partitions->for_cpu_jobs;
	ck_assert_int_eq(policy_gpu_nodes_mode(fixture->policy), modes[_i].mode);
	ck_assert_int_eq(policy_has_exact(fixture->policy), is_on);
	ck_assert_int_eq(site_keep(fixture->site, A100) != NULL, is_on);
	for (partcap_mode mode = PARTCAP_MODE_DRY_RUN; mode < MODES; mode++)
		ck_assert_int_eq(second->at[mode] != NULL, mode <= modes[_i].mode);
}
END_TEST

START_TEST(it_inherits_conduct_but_no_rule_of_partitions)
{
	const partcap_policy *policy =
		fixture_open(cluster,
			     "{'version': 1, 'on_error': 'accept', 'message': 'outer', 'defaults': "
			     "{'help_url': 'url', 'require_gpu': true, 'share': {'cpus': 2}}, "
			     "'gpu_nodes': {'message': 'own', " KEEP "}}",
			     2411)
			->policy;
	const struct partition_policy *rules = policy_gpu_nodes_rules(policy);

	ck_assert(rules->accepts_on_error && !rules->require_gpu);
	ck_assert(!terms_have_share(&rules->terms));
	ck_assert_str_eq(rules->message, "own");
	ck_assert_str_eq(rules->help_url, "url");
	ck_assert(policy->gpu_nodes->steers && !policy->gpu_nodes->lends);
}
END_TEST

START_TEST(lending_and_steering_read_as_written)
{
	const partcap_policy *policy =
		fixture_open(cluster,
			     GPU_NODES(KEEP ", 'ready': '12.5 %', 'steer': false, "
					    "'borrowing_qos': ['spare', 'Low']"),
			     2411)
			->policy;

	ck_assert(policy->gpu_nodes->lends && !policy->gpu_nodes->steers);
	ck_assert_uint_eq(policy->gpu_nodes->ready, 1250);
	ck_assert(policy_qos_borrows(policy, "low") && policy_qos_borrows(policy, "low,spare"));
	ck_assert(!policy_qos_borrows(policy, "low,normal") && !policy_qos_borrows(policy, NULL));
}
END_TEST

static const struct {
	const char *text, *error;
} faults[] = {
	{"{'version': 1, 'gpu_node': {}}", "did you mean \"gpu_nodes\"?"},
	{"{'version': 1, 'gpu_nodes': true}", "gpu_nodes: expected an object"},
	{GPU_NODES(""), "gpu_nodes.keep_per_gpu: missing"},
	{GPU_NODES("'overrides': []"), "gpu_nodes.keep_per_gpu: missing"},
	{GPU_NODES("'keep_per_gpu': {}"), "gpu_nodes.keep_per_gpu: needs \"cpus\""},
	{GPU_NODES("'keep_per_gpu': 8"), "gpu_nodes.keep_per_gpu: expected an object"},
	{GPU_NODES("'keep_per_gpu': {'cpus': 0}"), "gpu_nodes.keep_per_gpu.cpus: expected"},
	{GPU_NODES("'keep_per_gpu': {'gpus': 1}"), "gpu_nodes.keep_per_gpu.gpus: unknown key"},
	{GPU_NODES("'keep_per_gpu': {'cpus': 11, 'memory': 40}"),
	 "memory: a plain number is MB; write \"40G\""},
	{GPU_NODES("'keep_per_gpu': {'memory': '512'}"), "a plain number is MB"},
	{GPU_NODES(KEEP ", 'ready': 10"), "gpu_nodes.ready: expected a percentage"},
	{GPU_NODES(KEEP ", 'ready': '10'"), "gpu_nodes.ready: expected a percentage"},
	{GPU_NODES(KEEP ", 'ready': '101%'"), "gpu_nodes.ready: expected a percentage"},
	{GPU_NODES(KEEP ", 'steer': 'no'"), "gpu_nodes.steer: expected true or false"},
	{GPU_NODES(KEEP ", 'totals': 'ratio'"), "gpu_nodes.totals: unknown key"},
	{GPU_NODES(KEEP ", 'borrowing_qos': 'a,b'"), "gpu_nodes.borrowing_qos: expected one name"},
	{OVERRIDES("{'nodes': 'n1'}"), "gpu_nodes.overrides[0]: needs \"keep_per_gpu\""},
	{OVERRIDES("{" KEEP "}"), "gpu_nodes.overrides[0]: needs \"nodes\""},
	{OVERRIDES("{'nodes': 'n1', 'share': {}}"), "gpu_nodes.overrides[0].share: unknown key"},
	{OVERRIDES("{'nodes': 'n[1-3]', " KEEP "}, {'nodes': 'n3', " KEEP "}"),
	 "overlaps gpu_nodes.overrides[0]: both set keep_per_gpu.cpus"},
};

START_TEST(a_fault_is_named_with_its_place)
{
	const char *text = quoted(faults[_i].text);
	partcap_error error;

	ck_assert_ptr_null(partcap_policy_parse(text, strlen(text), "p.json", &error));
	assert_has(error.text, faults[_i].error);
}
END_TEST

TEST_SUITE(keep)
{
	tcase_add_loop_test(tests, the_share_is_the_node_less_each_keep, 0, COUNT_OF(shares));
	tcase_add_test(tests, no_larger_share_would_leave_every_keep);
	tcase_add_test(tests, each_type_on_a_node_has_its_own_keep);
	tcase_add_test(tests, a_node_without_gpus_is_not_limited);
	tcase_add_loop_test(tests, the_nearest_mode_holds, 0, COUNT_OF(modes));
	tcase_add_test(tests, it_inherits_conduct_but_no_rule_of_partitions);
	tcase_add_test(tests, lending_and_steering_read_as_written);
	tcase_add_loop_test(tests, a_fault_is_named_with_its_place, 0, COUNT_OF(faults));
}
