/* SPDX-License-Identifier: GPL-2.0-or-later */
/* partcap test: the admin's own requests, with the verdicts that they expect. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "explain/job.h"
#include "common/print.h"
#include "sbatch/sbatch.h"

#define TESTS_VERSION 1
#define TESTS_SIZE_LIMIT ((size_t)16 << 20)
#define MAX_WORDS 256

struct suite {
	const struct setting *setting;
	char folder[PATH_MAX]; /* of the file, ending in a slash */
	json_t *results;
	size_t failed;
};

static json_t *judge(const struct suite *suite, const struct json_cursor *request)
{
	char *copy = strdup(json_string_value(request->value)), *rest = copy;
	const char *words[MAX_WORDS];
	bool unclosed = false;
	json_t *verdict = NULL;
	partcap_error error;
	int count = 0;

	while (copy && !unclosed && count < MAX_WORDS &&
	       (words[count] = sbatch_next_word(&rest, &unclosed)))
		count++;
	error_set(&error, "%s", unclosed ? "a quote is not closed" : "too long");
	if (copy && !unclosed && count < MAX_WORDS)
		verdict = job_explain(suite->setting, count, words, suite->folder, &error);
	if (!verdict)
		cursor_fail(request, "%s", error.text);
	free(copy);
	return verdict;
}

/* Describes the members of `expected` that `found` has otherwise. */
static void compare(json_t *expected, const json_t *found, const char *key, json_t *differences)
{
	const json_t *wanted = json_object_get(expected, key), *got = json_object_get(found, key);
	bool same = json_is_integer(got) && member_count(found, key)
			    ? member_count(expected, key) == member_count(found, key)
			    : json_equal(wanted, got);

	if (wanted && !same)
		json_array_append_new(differences,
				      json_of_format("%s: expected %s, found %s", key,
						     word_at(expected, key).text,
						     got ? word_at(found, key).text : "none"));
}

static bool run_one(struct suite *suite, const struct json_cursor *test)
{
	static const char *const keys[] = {"name", "request", "verdict", "code", "edits", NULL};
	static const char *const verdicts[] = {"accept", "rewrite", "reject", NULL};
	struct json_cursor request = cursor_member(test, "request"),
			   name = cursor_member(test, "name");
	struct json_cursor verdict = cursor_member(test, "verdict"),
			   code = cursor_member(test, "code");
	struct json_cursor edits = cursor_member(test, "edits");
	json_t *found, *differences, *value;
	const char *text, *field;
	int outcome;

	if (!cursor_object(test, keys) || !cursor_string(&name, &text) ||
	    !cursor_string(&code, &text) || !cursor_choice(&verdict, verdicts, &outcome) ||
	    !cursor_object(&edits, NULL))
		return false;
	if (!json_is_string(request.value))
		return cursor_expected(&request, "sbatch's options, in quotes");
	if (!verdict.value)
		return cursor_expected(&verdict, "accept, rewrite or reject");
	found = judge(suite, &request);
	if (!found)
		return false;
	differences = json_array();
	compare(test->value, found, "verdict", differences);
	compare(test->value, found, "code", differences);
	json_object_foreach(edits.value, field, value)
		compare(edits.value, json_object_get(found, "edits"), field, differences);
	suite->failed += json_array_size(differences) > 0;
	json_array_append_new(suite->results,
			      json_pack("{s:O, s:O, s:b, s:o, s:O, s:O, s:O, s:O, s:O}", "name",
					name.value ? name.value : request.value, "request",
					request.value, "passed", !json_array_size(differences),
					"differences", differences, "verdict",
					json_object_get(found, "verdict"), "code",
					json_object_get(found, "code"), "message",
					json_object_get(found, "message"), "footprint",
					json_object_get(found, "footprint"), "notes",
					json_object_get(found, "notes")));
	json_decref(found);
	return true;
}

static bool run_all(struct suite *suite, const struct json_cursor *root)
{
	static const char *const keys[] = {"version", "tests", NULL};
	struct json_cursor tests = cursor_member(root, "tests");

	if (!document_version(root, TESTS_VERSION) || !cursor_object(root, keys))
		return false;
	if (!json_array_size(tests.value))
		return cursor_expected(&tests, "a list of one test or more");
	for (size_t i = 0; i < json_array_size(tests.value); i++) {
		struct json_cursor test = cursor_item(&tests, i);

		if (!run_one(suite, &test))
			return false;
	}
	return true;
}

static bool run_file(struct suite *suite, const char *file, partcap_error *error)
{
	const char *slash = strrchr(file, '/');
	struct json_cursor root = {0};
	bool done = document_load(file, TESTS_SIZE_LIMIT, error, &root);

	snprintf(suite->folder, sizeof(suite->folder), "%.*s", slash ? (int)(slash - file) + 1 : 0,
		 file);
	if (done) {
		done = run_all(suite, &root);
		json_decref(root.value);
	}
	return done;
}

static void print(const json_t *result)
{
	size_t index, line;
	json_t *test, *difference;

	json_array_foreach(json_object_get(result, "tests"), index, test) {
		bool passed = member_is_true(test, "passed");

		print_part(passed ? GOOD : BAD, "%s", passed ? "ok    " : "FAILED");
		print_line(PLAIN, "  %s", member_text(test, "name"));
		json_array_foreach(json_object_get(test, "differences"), line, difference)
			print_wrapped("        ", json_string_value(difference));
		json_array_foreach(json_object_get(test, "notes"), line, difference)
			print_wrapped("        Note: ", json_string_value(difference));
		if (!passed)
			print_wrapped("        > ", member_text(test, "message"));
	}
	printf("%s passed, %s failed.\n", word_at(result, "passed").text,
	       word_at(result, "failed").text);
}

static enum status run(const struct options *options)
{
	struct setting setting;
	struct suite suite = {.setting = &setting};
	partcap_error error;
	bool done = true;

	if (!options->argc)
		return cli_fail("test needs a file of tests; see `partcap test --help`");
	if (!cli_open_setting(&setting, options, LIVE_OR_SAVED))
		return STATUS_UNUSABLE;
	cli_assume_wrapper(&setting);
	suite.results = json_array();
	for (int i = 0; done && i < options->argc; i++)
		done = run_file(&suite, options->argv[i], &error);
	cli_close_setting(&setting);
	if (!done) {
		json_decref(suite.results);
		return cli_fail("%s", error.text);
	}
	return cli_present(options,
			   json_pack("{s:o, s:o, s:o}", "passed",
				     json_of_count(json_array_size(suite.results) - suite.failed),
				     "failed", json_of_count(suite.failed), "tests", suite.results),
			   print, suite.failed ? STATUS_FINDING : STATUS_WELL);
}

const struct command command_test = {
	"test",
	"check a policy against your own expected verdicts",
	"Usage: partcap test [--policy FILE] [--cluster SNAPSHOT] [--json] FILE...\n"
	"\n"
	"Judges each request in FILE, and compares the verdict with the one that you\n"
	"expect; the code and the edits too, if you give them. A request may end in the\n"
	"name of a script, relative to FILE's folder.\n"
	"\n"
	"Exit status: 0 all pass, 1 some fail, 2 unreadable input.\n"
	"\n"
	"Example:\n"
	"  {\"version\": 1, \"tests\": [\n"
	"    {\"request\": \"-p cpu --mem=700G\", \"verdict\": \"reject\"},\n"
	"    {\"name\": \"much memory takes more CPUs\", \"request\": \"-p cpu --mem=100G\",\n"
	"     \"verdict\": \"rewrite\", \"code\": \"cpus-raised\",\n"
	"     \"edits\": {\"cpus_per_task\": 25}}\n"
	"  ]}\n"
	"\n"
	"  partcap test --policy partcap.json --cluster site.json tests.json\n",
	run,
	{NULL}};
