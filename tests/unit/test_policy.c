/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "policy/policy.h"
#include "support.h"

#define WITH_SHARE(share) "{'version': 1, 'partitions': {'cpu': {'share': {" share "}}}}"

static const char *const spellings[] = {
	WITH_SHARE("'cpus': 152, 'memory': '608G'"),
	WITH_SHARE("'cpus': '152', 'memory': '608g'"),
	WITH_SHARE("'cpus': 152.0, 'memory': '608GB'"),
	WITH_SHARE("'cpus': ' 152 ', 'memory': '608 GiB'"),
	WITH_SHARE("'cpus': 152, 'memory': 622592"),
	WITH_SHARE("'cpus': 152, 'memory': '622592'"),
	WITH_SHARE("'cpus': 152, 'memory': '0.59375T'"),
	WITH_SHARE("'cpus': 152, 'memory': '637534208K'"),
	"\xef\xbb\xbf" WITH_SHARE("'cpus': 152,\r\n'memory': '608G'") "\r\n",
	"# it isn't\n" WITH_SHARE("'cpus': 152, // of 192, }\n /* a\n, ] */ 'memory': '608G'"),
	WITH_SHARE("'comment': 'see http://x/#y, }', 'cpus': 152, 'memory': '608G'"),
};

START_TEST(a_share_reads_as_meant_however_it_is_spelled)
{
	const struct partition_policy *rules =
		fixture_open("split", spellings[_i], 2411)->policy->partitions;

	ck_assert_uint_eq(rules->terms.share[PARTCAP_CPUS].value, 152);
	ck_assert_uint_eq(rules->terms.share[PARTCAP_MEMORY].value, GB(608));
	ck_assert_int_eq(rules->terms.share[PARTCAP_GPUS].kind, LIMIT_UNSET);
}
END_TEST

static const struct {
	const char *text, *error;
} faults[] = {
	{"", "the file is empty"},
	{"// nothing", "the file is empty"},
	{"[]", "expected an object"},
	{"{'partitions': {}}", "version: missing"},
	{"{'version': 1}", "partitions: missing"},
	{"{'version': 2, 'novelty': 1}", "version: version 2 is newer than partcap"},
	{"{'version': 1,\n'partitions': {},\n}", "line 2, column 17: trailing comma"},
	{"{'version': 1, 'version': 1}", "line 1, column 24: duplicate object key"},
	{"{'version': 1, /* open", "column 16: this comment is never closed"},
	{"{\u201cversion\u201d: 1}", "column 2: JSON needs plain double quotes"},
	{"{'version': 1, 'mode': 'dryrun'}",
	 "mode: unknown value \"dryrun\"; did you mean \"dry-run\"?"},
	{"{'version': 1, 'partition': {}}", "did you mean \"partitions\"?"},
	{"{'version': 1, 'partitions': []}", "partitions: expected an object"},
	{"{'version': 1, 'partitions': {'a,b': {}}}", "partitions.a,b: not a partition name"},
	{"{'version': 1, 'partitions': {'a': {'require_gpu': 'yes'}}}",
	 "partitions.a.require_gpu: expected true or false"},
	{"{'version': 1, 'partitions': {'a': {'require_gpu': true, 'share': {'gpus': 0}}}}",
	 "partitions.a.require_gpu contradicts partitions.a.share.gpus"},
	{"{'version': 1, 'decision_log': 'log', 'partitions': {}}",
	 "decision_log: expected an absolute path"},
	{WITH_SHARE("'mem': '1G'"),
	 "partitions.cpu.share.mem: unknown key \"mem\"; did you mean \"memory\"?"},
	{WITH_SHARE("'CPUs': 4"), "did you mean \"cpus\"?"},
	{WITH_SHARE("'cpus': 0"), "share.cpus: expected a whole number from 1 to 65533, found 0"},
	{WITH_SHARE("'cpus': 1.5"), "found 1.5"},
	{WITH_SHARE("'cpus': null"), "found null"},
	{WITH_SHARE("'gpus': -1"), "share.gpus: expected a whole number from 0"},
	{WITH_SHARE("'memory': 608G"), "a value with a unit goes in quotes"},
	{WITH_SHARE("'memory': '608X'"), "share.memory: expected a size"},
	{WITH_SHARE("'memory': '622.592'"), "share.memory: expected a size"},
	{WITH_SHARE("'memory': '0G'"), "from 1M to 1024T"},
	{WITH_SHARE("'memory': '99999999999999999999999G'"), "from 1M to 1024T"},
	{WITH_SHARE("'cpus': 152, 'memory': 100"), "a plain number is MB"},
	{WITH_SHARE("'a\\nb': 1"), "unknown key \"a?b\""},
};

START_TEST(a_fault_is_named_with_its_place)
{
	const char *text = quoted(faults[_i].text);
	partcap_error error;

	ck_assert_ptr_null(partcap_policy_parse(text, strlen(text), "p.json", &error));
	assert_has(error.text, "p.json: ");
	assert_has(error.text, faults[_i].error);
}
END_TEST

START_TEST(a_uid_reads_alike_however_it_is_spelled)
{
	const struct ids *users = &fixture_open("split",
						"{'version': 1, 'partitions': {}, 'exemptions': "
						"[{'users': [7, '8', 9.0], 'reason': 'r'}]}",
						2411)
					   ->policy->exemptions->users;

	ck_assert_uint_eq(users->count, 3);
	ck_assert_mem_eq(users->values, ((uint32_t[]){7, 8, 9}), 3 * sizeof(uint32_t));
}
END_TEST

START_TEST(utf16_is_named_as_the_cause)
{
	partcap_error error;

	ck_assert_ptr_null(partcap_policy_parse("\xff\xfe{\0}\0", 6, "p.json", &error));
	assert_has(error.text, "UTF-16");
}
END_TEST

TEST_SUITE(policy)
{
	tcase_add_loop_test(tests, a_share_reads_as_meant_however_it_is_spelled, 0,
			    COUNT_OF(spellings));
	tcase_add_loop_test(tests, a_fault_is_named_with_its_place, 0, COUNT_OF(faults));
	tcase_add_test(tests, a_uid_reads_alike_however_it_is_spelled);
	tcase_add_test(tests, utf16_is_named_as_the_cause);
}
