/* SPDX-License-Identifier: GPL-2.0-or-later */
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "support.h"

static char folder[32], file[64], copy[96], logged[8192];
static struct text log_text;

static void note(partcap_level level, const char *line, void *context)
{
	(void)context;
	text_add(&log_text, "%s%s\n", level == PARTCAP_LOG_ERROR ? "error: " : "", line);
}

static void write_policy(const char *text)
{
	FILE *stream = fopen(file, "w");

	ck_assert(stream && fputs(quoted(text), stream) >= 0 && !fclose(stream));
}

static void make_folder(void)
{
	snprintf(folder, sizeof(folder), "/tmp/partcap-XXXXXX");
	ck_assert_ptr_nonnull(mkdtemp(folder));
	snprintf(file, sizeof(file), "%s/partcap.json", folder);
	snprintf(copy, sizeof(copy), "%s/partcap.last-good.json", folder);
}

static void remove_folder(void)
{
	unlink(file);
	unlink(copy);
	ck_assert_int_eq(rmdir(folder), 0);
}

/* The first partition of a new policy, or "" where there is none. */
static const char *poll_at(partcap_watch *watch, uint64_t now_ms)
{
	static char name[16];
	partcap_policy *policy;

	log_text = text_open(logged, sizeof(logged));
	policy = partcap_watch_poll(watch, now_ms);
	snprintf(name, sizeof(name), "%s", policy ? partcap_policy_partition_name(policy, 0) : "");
	partcap_policy_destroy(policy);
	return name;
}

START_TEST(a_fault_is_logged_once_a_minute_and_the_last_good_policy_stays)
{
	partcap_watch *watch = partcap_watch_create(file, folder, note, NULL);

	ck_assert_str_eq(poll_at(watch, 0), "");
	assert_has(logged, "there never was a good policy");
	write_policy("{'version': 1, 'partitions': {'a': {}}}");
	ck_assert_str_eq(poll_at(watch, 1000), "a");
	/* Of the same size, and perhaps within one tick of the file system's clock. */
	write_policy("{'version': 1, 'partitions': {'b': {}}}");
	ck_assert_str_eq(poll_at(watch, 1200), "b");
	ck_assert_str_eq(poll_at(watch, 9000), "");
	write_policy("{'version': 1, 'part");
	for (uint64_t second = 10; second < 200; second++) {
		ck_assert_str_eq(poll_at(watch, second * 1000), "");
		ck_assert_int_eq(strstr(logged, "error: bad policy") != NULL, second % 60 == 10);
	}
	partcap_watch_destroy(watch);

	watch = partcap_watch_create(file, folder, note, NULL);
	ck_assert_str_eq(poll_at(watch, 0), "b");
	assert_has(logged, "judged by the last good policy");
	partcap_watch_destroy(watch);
}
END_TEST

START_TEST(the_copy_is_no_more_readable_than_the_policy_or_the_umask)
{
	static const struct {
		mode_t policy, umask, copy;
	} cases[] = {{0644, 022, 0644}, {0640, 022, 0640}, {0444, 022, 0644}, {0644, 077, 0600}};
	partcap_watch *watch = partcap_watch_create(file, folder, note, NULL);
	struct stat status;
	mode_t before;

	write_policy("{'version': 1, 'partitions': {'a': {}}}");
	ck_assert(!chmod(file, cases[_i].policy));
	before = umask(cases[_i].umask);
	ck_assert_str_eq(poll_at(watch, 0), "a");
	umask(before);
	ck_assert(!stat(copy, &status));
	ck_assert_uint_eq(status.st_mode & 0777, cases[_i].copy);

	ck_assert(!chmod(file, 0600));
	write_policy("{'version': 1, 'partitions': {'b': {}}}");
	ck_assert_str_eq(poll_at(watch, 1000), "b");
	ck_assert(!stat(copy, &status));
	ck_assert_uint_eq(status.st_mode & 0777, 0600);
	partcap_watch_destroy(watch);
}
END_TEST

TEST_SUITE(watch)
{
	tcase_add_checked_fixture(tests, make_folder, remove_folder);
	tcase_add_test(tests, a_fault_is_logged_once_a_minute_and_the_last_good_policy_stays);
	tcase_add_loop_test(tests, the_copy_is_no_more_readable_than_the_policy_or_the_umask, 0, 4);
}
