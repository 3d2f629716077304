/* SPDX-License-Identifier: GPL-2.0-or-later */
/* partcap report: sums up the decision log. */
#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "common/calendar.h"
#include "base/size.h"
#include "common/cli.h"
#include "report/digest.h"
#include "replay/lines.h"
#include "replay/summary.h"
#include "policy/policy.h"

#define FEW_REQUESTS 5

enum {
	SINCE,
	UNTIL,
};

struct log_reading {
	struct digest digest;
	const char *file;
	uint64_t number;
	json_t *files;
};

static bool take_line(char *line, void *context, partcap_error *error)
{
	struct log_reading *reading = context;

	(void)error;
	digest_add(&reading->digest, line, reading->file, ++reading->number);
	return true;
}

static bool read_log(struct log_reading *reading, const char *file, partcap_error *error)
{
	reading->file = file;
	reading->number = 0;
	json_array_append_new(reading->files, document_text(file));
	return lines_of_file(file, take_line, reading, error);
}

/* The log itself, and what logrotate has made of it: LOG.1, LOG.2.gz, LOG-20260131. */
static bool read_rotated(struct log_reading *reading, const char *log, partcap_error *error)
{
	const char *name = strrchr(log, '/') + 1;
	size_t length = strlen(name);
	struct dirent **entries = NULL;
	char path[PATH_MAX];
	bool ok = true;
	int count;

	snprintf(path, sizeof(path), "%.*s", (int)(name - log), log);
	count = scandir(path, &entries, NULL, versionsort);
	for (int i = 0; i < count; i++) {
		const char *found = entries[i]->d_name;

		if (ok && !strncmp(found, name, length) &&
		    (!found[length] ||
		     (strchr(".-", found[length]) && strspn(found + length + 1, "0123456789")))) {
			snprintf(path, sizeof(path), "%.*s%s", (int)(name - log), log, found);
			ok = read_log(reading, path, error);
		}
		free(entries[i]);
	}
	free(entries);
	if (!json_array_size(reading->files) && access(log, F_OK) && errno == ENOENT)
		return error_set(error,
				 "%s does not exist. slurmctld makes it on the controller at the "
				 "first job, if its folder exists and SlurmUser can write there",
				 log);
	return ok && (json_array_size(reading->files) || read_log(reading, log, error));
}

static bool read_policys_log(const struct options *options, struct log_reading *reading,
			     partcap_error *error)
{
	const char *file = cli_policy_file(options);
	partcap_policy *policy = partcap_policy_load(file, error);
	bool ok =
		policy &&
		(policy->decision_log
			 ? read_rotated(reading, policy->decision_log, error)
			 : error_set(
				   error,
				   "%s sets no \"decision_log\"; set one, or name the log's files",
				   file));

	partcap_policy_destroy(policy);
	return ok;
}

/* A local date and time, or so many days or hours ago: 7d, 12h. */
static bool read_time(const char *text, uint64_t *seconds)
{
	const char *unit = text;

	if (!text)
		return true;
	if (digits_parse(&unit, text + strlen(text), seconds) && *seconds < 10000 &&
	    (!strcmp(unit, "d") || !strcmp(unit, "h"))) {
		*seconds = (uint64_t)time(NULL) - *seconds * (*unit == 'd' ? DAY_SECONDS : 3600);
		return true;
	}
	if (time_parse_local(slice_of(text), seconds))
		return true;
	cli_fail("%s: expected a time such as 2026-01-31, 2026-01-31T12:00, 7d or 12h", text);
	return false;
}

static void print_commonest(const json_t *requests)
{
	for (size_t i = 0; i < json_array_size(requests) && i < FEW_REQUESTS; i++) {
		const json_t *request = json_array_get(requests, i);

		putchar('\n');
		if (!i)
			print_line(BOLD, "The commonest requests that were rewritten or rejected");
		print_part(tint_of_verdict(member_text(request, "verdict")), "  %s x %s",
			   word_at(request, "jobs").text, member_text(request, "verdict"));
		print_line(PLAIN, " %s (such as \"%s\" of %s)", member_text(request, "request"),
			   word_at(request, "name").text, word_at(request, "user").text);
		print_wrapped("    ", member_text(request, "message"));
	}
}

static void print_starts(const json_t *starts)
{
	static const struct column columns[] = {{"partition", "partition"},
						{"share of", "share_of"},
						{"share", "share"},
						{"starts", "starts"},
						{"exempt", "exempt"},
						{"worst", "held"},
						{"on", "node"},
						{"job", "job"},
						{"mode", "mode"},
						{NULL, NULL}};
	json_t *rows = excess_rows(starts);

	if (json_array_size(rows)) {
		putchar('\n');
		print_line(BAD, "Starts that took a node past a share");
	}
	print_table(columns, rows, SIZE_MAX);
	if (json_array_size(rows))
		puts("  Under enforce, such a job waits or goes to another node, unless exempt.");
	json_decref(rows);
}

static bool has_finding(const json_t *result)
{
	const json_t *row;
	size_t index;

	json_array_foreach(json_object_get(result, "starts_past_share"), index, row)
		if (member_count(row, "starts") > member_count(row, "exempt"))
			return true;
	return member_count(json_object_get(result, "total"), "reject") > 0;
}

static void print(const json_t *result)
{
	const json_t *total = json_object_get(result, "total");
	json_t *modes = json_object_get(result, "modes"), *count;
	const char *mode;

	printf("Decisions: %s", word_at(total, "jobs").text);
	if (member_count(total, "jobs"))
		printf(", from %s to %s", word_time(member_count(result, "first")).text,
		       word_time(member_count(result, "last")).text);
	json_object_foreach(modes, mode, count)
		print_part(PLAIN, "; in mode %s: %s", mode, word_at(modes, mode).text);
	printf(".\n  %s.\n", word_outcomes(total).text);
	if (json_object_size(modes) > (json_object_get(modes, "enforce") ? 1U : 0U))
		puts("  In dry-run and warn these are what enforcing would have done.");
	summary_print(result);
	print_starts(json_object_get(result, "starts_past_share"));
	print_commonest(json_object_get(result, "commonest"));
	print_notes(word_count(member_count(result, "damaged"), "damaged line").text,
		    json_object_get(result, "faults"));
}

static enum status run(const struct options *options)
{
	struct log_reading reading = {.digest.user_name = cli_user_name};
	struct digest *digest = &reading.digest;
	partcap_error error;
	json_t *result;
	bool ok;

	if (!read_time(options->own[SINCE], &digest->since) ||
	    !read_time(options->own[UNTIL], &digest->until))
		return STATUS_UNUSABLE;
	reading.files = json_array();
	ok = options->argc || read_policys_log(options, &reading, &error);
	for (int i = 0; ok && i < options->argc; i++)
		ok = read_log(&reading, options->argv[i], &error);
	if (ok && digest->damaged && !digest->first && !digest->outside)
		ok = error_set(&error, "no line can be read: %s",
			       json_string_value(json_array_get(digest->faults, 0)));
	if (ok && digest->damaged)
		cli_fail("left out: %s", word_count(digest->damaged, "damaged line").text);
	result = ok ? digest_json(digest) : NULL;
	json_object_set_new(result, "files", reading.files);
	digest_clear(digest);
	if (!ok)
		return cli_fail("%s", error.text);
	return cli_present(options, result, print,
			   has_finding(result) ? STATUS_FINDING : STATUS_WELL);
}

const struct command command_report = {
	"report",
	"sum up the decision log",
	"Usage: partcap report [--policy FILE] [--json] [--since TIME] [--until TIME]\n"
	"                      [LOG... | -]\n"
	"\n"
	"Counts the verdicts in the decision log by partition, code and user, and shows\n"
	"the commonest requests that were rewritten or rejected. With the wrapper loaded,\n"
	"it also counts the jobs whose start exceeded a share. By default it reads the\n"
	"policy's \"decision_log\" and its rotated files, compressed or not.\n"
	"\n"
	"  --since, --until  the period: 2026-01-31, 2026-01-31T12:00, or 7d or 12h ago\n"
	"\n"
	"Exit status: 0 all is well, 1 a job was rejected, or exceeded a share without\n"
	"being exempt, 2 unreadable input.\n"
	"\n"
	"Examples:\n"
	"  partcap report --since 7d\n"
	"  partcap report --json /var/log/slurm/partcap.jsonl*\n",
	run,
	{"since=", "until="}};
