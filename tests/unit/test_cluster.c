/* SPDX-License-Identifier: GPL-2.0-or-later */
#include <stdlib.h>

#include "support.h"
#include "syntax/hostlist.h"

static bool write_name(const char *name, void *writer)
{
	static char names[64][32];
	static size_t count;
	struct text copy = text_open(names[count++ % 64], 32);

	text_add(&copy, "%s", name);
	hostlist_write(writer, copy.buffer);
	return true;
}

static const struct {
	const char *list, *folded, *has, *lacks;
	uint64_t count;
} lists[] = {
	{"n1,n2,n3,n5", "n[1-3,5]", "n5", "n4", 4},
	{"n[08-11],login", "n[08-11],login", "n09", "n9", 5},
	{"n[9-10],m7", "n[9-10],m7", "n10", "n010", 3},
	{"r[1-2]n[1-2]", "r1n[1-2],r2n[1-2]", "r2n1", "r2n", 4},
	{"a[1-2]-ib", "a1-ib,a2-ib", "a2-ib", "a2", 2},
};

START_TEST(a_host_list_is_counted_matched_expanded_and_folded)
{
	char folded[256];
	struct text text = text_open(folded, sizeof(folded));
	struct hostlist_writer writer = {.text = &text};
	uint64_t count;

	ck_assert(hostlist_size(lists[_i].list, &count) && count == lists[_i].count);
	ck_assert(hostlist_has(lists[_i].list, lists[_i].has) &&
		  !hostlist_has(lists[_i].list, lists[_i].lacks));
	ck_assert(hostlist_each(lists[_i].list, write_name, &writer));
	hostlist_finish(&writer);
	ck_assert_str_eq(folded, lists[_i].folded);
}
END_TEST

START_TEST(a_malformed_or_endless_host_list_is_not_expanded)
{
	const char *const bad[] = {"n[1-", "n[2-1]", "n]", "n[]", "n[a]", "n[1-9999]x[1-9999]"};

	ck_assert(!hostlist_each(bad[_i], NULL, NULL));
}
END_TEST

START_TEST(a_snapshot_comes_back_as_it_was_written)
{
	char *first = partcap_cluster_dump(fixture_open("mixed", NULL, 2411)->cluster);
	char *second = partcap_cluster_dump(fixture_open(first, "{}", 2411)->cluster);

	assert_has(first, "\"def_mem_per_gpu\": 12000");
	ck_assert_str_eq(first, second);
	free(first);
	free(second);
}
END_TEST

#define SITE(cluster, partition)                                                                   \
	"{'version': 1, 'cluster': {'slurm_release': 2411, 'def_mem_per_cpu': 100" cluster "},"    \
	" 'nodes': [{'names': 'n1', 'sockets': 2, 'cores': 48, 'threads': 2, 'cpus': 192, "        \
	"'memory_mb': 1031530}],"                                                                  \
	" 'partitions': [{'name': 'cpu', 'nodes': 'n1'" partition "}]}"
#define CAPPED ", 'max_cpus_per_node': 150"

static const struct {
	const char *cluster, *logged;
} findings[] = {
	{SITE("", CAPPED), ""},
	{SITE("", ""), "set PartitionName=cpu MaxCPUsPerNode=150 [cpu-cap-missing]"},
	{SITE("", ", 'max_cpus_per_node': 160"), "MaxCPUsPerNode=150 [cpu-cap-too-high]"},
	{SITE("", ", 'max_cpus_per_node': 151"), "MaxCPUsPerNode=150 [cpu-cap-splits-core]"},
	{SITE("", CAPPED ", 'oversubscribe': 'force'"), "[oversubscribed]"},
	{SITE("", CAPPED ", 'suspends': true"), "[suspension]"},
	{SITE(", 'unit': 'socket'", CAPPED), "[allocation-unit]"},
	{SITE(", 'unit': 'core', 'memory_untracked': true", CAPPED), "[memory-not-consumable]"},
};

static void note(partcap_level level, const char *line, void *text)
{
	ck_assert_int_eq(level, PARTCAP_LOG_ERROR);
	assert_has(line, "partition cpu: totals do not hold: ");
	text_add(text, "%s", line);
}

START_TEST(a_setting_that_defeats_the_ratio_is_logged_with_its_fix)
{
	const partcap_site *site =
		fixture_open(findings[_i].cluster,
			     "{'cpu': {'share': {'cpus': 151, 'memory': '604G'}}}", 2411)
			->site;
	char logged[2048];
	struct text text = text_open(logged, sizeof(logged));

	partcap_site_log(site, note, &text);
	assert_has(logged, findings[_i].logged);
	ck_assert_uint_eq(partcap_site_audit(site, NULL, NULL), _i > 0);
}
END_TEST

TEST_SUITE(cluster)
{
	tcase_add_loop_test(tests, a_host_list_is_counted_matched_expanded_and_folded, 0,
			    COUNT_OF(lists));
	tcase_add_loop_test(tests, a_malformed_or_endless_host_list_is_not_expanded, 0, 6);
	tcase_add_test(tests, a_snapshot_comes_back_as_it_was_written);
	tcase_add_loop_test(tests, a_setting_that_defeats_the_ratio_is_logged_with_its_fix, 0,
			    COUNT_OF(findings));
}
