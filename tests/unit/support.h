/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the unit tests share. They run from the project's root. */
#ifndef PARTCAP_TEST_SUPPORT_H
#define PARTCAP_TEST_SUPPORT_H

#include <check.h>

#include "base/arith.h"
#include "partcap.h"

#define GB(count) ((uint64_t)(count)*1024)

/* TEST_SUITE(name) { tcase_add_test(tests, ...); } registers a file's tests. */
#define TEST_SUITE(name)                                                                           \
	static void add_##name(TCase *tests);                                                      \
	__attribute__((constructor)) static void register_##name(void)                             \
	{                                                                                          \
		suite_register(#name, add_##name);                                                 \
	}                                                                                          \
	static void add_##name(TCase *tests)

void suite_register(const char *name, void (*add)(TCase *));

#define assert_has(text, part) ck_assert_msg(strstr(text, part), "\"%s\" lacks \"%s\"", text, part)

/* JSON in these tests is written with ' for ". The result is static. */
const char *quoted(const char *json);

struct fixture {
	partcap_policy *policy;
	partcap_cluster *cluster;
	partcap_site *site;
	partcap_sbatch *sbatch;
	uint32_t release;
	partcap_decision decision;
};

/*
 * `cluster` is a folder of tests/cases/sites or a snapshot's text. `partitions` is the text of
 * that key of a policy, a whole policy, or NULL for the folder's own. One is open at a time, and
 * the next call or the end of the test closes it.
 */
struct fixture *fixture_open(const char *cluster, const char *partitions, uint32_t release);
void fixture_close(void);
/* What sbatch sends for these options, or NULL if it refuses them. Valid until the next call. */
const partcap_request *fixture_request(const char *options);
/* The same with a batch script, which may be NULL. */
const partcap_request *fixture_job(const char *options, const char *script);
const partcap_verdict *fixture_decide(const char *options);
/* Asserts that each request that a refusal of `options` offers passes. Returns how many there are.
 */
int fixture_check_suggestions(const char *options, const char *message);

#endif
