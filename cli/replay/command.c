/* SPDX-License-Identifier: GPL-2.0-or-later */
/* partcap replay: what the policy would have done to past jobs. */
#include <stdlib.h>
#include <string.h>

#include "live/setting.h"
#include "replay/replay.h"
#include "replay/lines.h"
#include "replay/summary.h"

enum {
	COMPARE,
	HTML,
	SINCE,
	UNTIL,
};

static bool take_line(char *line, void *context, partcap_error *error)
{
	return sacct_feed(context, line, error);
}

static bool read_sacct(const struct options *options, struct sacct_reader *reader,
		       partcap_error *error)
{
	const char *since = options->own[SINCE], *until = options->own[UNTIL],
		   *format = SACCT_FORMAT;
	/* No name or command holds the unit separator, and epoch seconds have no summer time. */
	const char *const argv[] = {"sacct",
				    "-aXDP",
				    "--local",
				    "--noconvert",
				    "--delimiter=\x1f",
				    "-S",
				    since ? since : "now-30days",
				    "-E",
				    until ? until : "now",
				    "-o",
				    format,
				    NULL};

	setenv("SLURM_TIME_FORMAT", "%s", 1);
	sacct_begin(reader, "sacct");
	return lines_of_program(argv, take_line, reader, error) && sacct_end(reader, error);
}

static json_t *replay_all(const struct options *options, struct replay *replay)
{
	struct sacct_reader reader = {
		.site = replay->usages[0]->site, .take = replay_add, .context = replay};
	partcap_error error = {.text = "out of memory"};
	bool ok = replay_prepare(replay) && (options->argc || read_sacct(options, &reader, &error));
	json_t *result;

	for (int i = 0; ok && i < options->argc; i++) {
		sacct_begin(&reader,
			    strcmp(options->argv[i], "-") ? options->argv[i] : "standard input");
		ok = lines_of_file(options->argv[i], take_line, &reader, &error) &&
		     sacct_end(&reader, &error);
	}
	if (ok && !reader.counts[LINE_JOB] && reader.faults)
		ok = error_set(&error, "no row can be read: %s",
			       json_string_value(json_array_get(reader.faults, 0)));
	if (ok && !reader.counts[LINE_JOB] && reader.counts[LINE_STEP])
		ok = error_set(&error,
			       "there are only rows for job steps, which do not show what their "
			       "jobs hold; run: %s",
			       SACCT_COMMAND);
	if (ok && !reader.counts[LINE_JOB] && reader.counts[LINE_OTHER_CLUSTER])
		ok = error_set(&error, "all jobs are of other clusters than %s",
			       word_safe(slice_of(reader.site->cluster->settings.name)).text);
	result = ok ? replay_json(replay, &reader) : NULL;
	if (!result)
		cli_fail("%s", ok ? "out of memory" : error.text);
	sacct_clear(&reader);
	replay_clear(replay);
	return result;
}

static enum status present(const struct options *options, json_t *result)
{
	const json_t *lines = json_object_get(result, "lines");
	uint64_t unreadable = member_count(lines, "unreadable");
	bool finds = member_count(json_object_get(result, "total"), "reject") ||
		     json_array_size(json_object_get(result, "exceeded"));
	enum status status = finds ? STATUS_FINDING : STATUS_WELL;

	json_object_set_new(result, "policy", document_text(cli_policy_file(options)));
	if (options->own[COMPARE])
		json_object_set_new(json_object_get(result, "compared"), "policy",
				    document_text(options->own[COMPARE]));
	if (options->own[HTML] && !cli_save(options->own[HTML], replay_write_page, result))
		status = STATUS_UNUSABLE;
	if (unreadable)
		status = cli_fail(
			"%s could not be read; the first is %s", word_count(unreadable, "row").text,
			json_string_value(json_array_get(json_object_get(lines, "faults"), 0)));
	return cli_present(options, result, replay_print, status);
}

static enum status run(const struct options *options)
{
	struct setting first, second = {0};
	struct replay replay = {.usages = {&first.usage, &second.usage},
				.policy_count = options->own[COMPARE] ? 2 : 1};
	json_t *result = NULL;

	if (options->argc && (options->own[SINCE] || options->own[UNTIL]))
		return cli_fail(
			"--since and --until are passed to sacct, so they do not go with a file");
	if (!cli_open_setting(&first, options, LIVE_OR_SAVED))
		return STATUS_UNUSABLE;
	cli_assume_wrapper(&first);
	if (!options->own[COMPARE] || cli_open_beside(&second, options->own[COMPARE], &first))
		result = replay_all(options, &replay);
	cli_close_setting(&second);
	cli_close_setting(&first);
	return result ? present(options, result) : STATUS_UNUSABLE;
}

const struct command command_replay = {
	"replay",
	"show what the policy would have done to past jobs",
	"Usage: partcap replay [--policy FILE] [--cluster SNAPSHOT] [--json]\n"
	"                      [--compare POLICY] [--html FILE]\n"
	"                      [--since TIME] [--until TIME] [SACCT-FILE... | -]\n"
	"\n"
	"Judges past jobs as if the policy had been enforced. It also counts how often\n"
	"they exceeded a share, and for how long idle GPUs lacked the CPUs or memory to\n"
	"be used. Without a file it runs sacct.\n"
	"\n"
	"  --compare POLICY  judge the jobs by a second policy too\n"
	"  --html FILE       also write a web page with charts\n"
	"  --since, --until  the period, as sacct takes it; by default the last 30 days\n"
	"\n"
	"Exit status: 0 all is well, 1 a job is rejected or a share was exceeded,\n"
	"2 unreadable input, even if only one row.\n"
	"\n"
	"Examples:\n"
	"  partcap replay --since 2026-01-01 --html replay.html\n"
	"  sacct -aXDP -S now-7days \\\n"
	"    -o " SACCT_FORMAT " > jobs.txt\n"
	"  partcap replay --policy a.json --compare b.json jobs.txt\n",
	run,
	{"compare=", "html=", "since=", "until="}};
