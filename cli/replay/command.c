/* SPDX-License-Identifier: GPL-2.0-or-later */
/* partcap replay: what past jobs lost, and what a policy would have done to them. */
#include <stdlib.h>
#include <unistd.h>

#include "live/setting.h"
#include "replay/replay.h"
#include "replay/summary.h"

enum {
	COMPARE,
	HTML,
	SINCE,
	UNTIL,
};

static json_t *replay_all(const struct options *options, const partcap_cluster *cluster,
			  struct replay *replay)
{
	const struct past_source source = {options->argc, options->argv, options->own[SINCE],
					   options->own[UNTIL]};
	partcap_error error = {.text = "out of memory"};
	bool ok = replay_prepare(replay) && past_read(&replay->past, cluster, &source, &error);
	json_t *result = ok ? replay_json(replay) : NULL;

	if (!result)
		cli_fail("%s", ok ? "out of memory" : error.text);
	replay_clear(replay);
	return result;
}

static json_t *replay_without_policy(const struct options *options)
{
	partcap_cluster *cluster = cli_load_cluster(options, LIVE_OR_SAVED);
	struct replay replay = {0};
	json_t *result = cluster ? replay_all(options, cluster, &replay) : NULL;

	partcap_cluster_destroy(cluster);
	return result;
}

static json_t *replay_with_policy(const struct options *options)
{
	struct setting first, second = {0};
	const char *other = options->own[COMPARE];
	json_t *result = NULL;

	if (!cli_open_setting(&first, options, LIVE_OR_SAVED))
		return NULL;
	cli_assume_wrapper(&first);
	if (!other || cli_open_beside(&second, other, &first)) {
		struct replay replay = {.sites = {first.site, second.site},
					.policy_count = other ? 2 : 1};

		result = replay_all(options, first.cluster, &replay);
	}
	cli_close_setting(&second);
	cli_close_setting(&first);
	json_object_set_new(result, "policy", document_text(cli_policy_file(options)));
	if (other)
		json_object_set_new(json_object_get(result, "compared"), "policy",
				    document_text(other));
	return result;
}

/* A policy that somebody named must be there; the one beside slurm.conf need not. */
static bool wants_policy(const struct options *options)
{
	return options->policy || options->own[COMPARE] ||
	       slice_of(getenv("PARTCAP_POLICY")).length || !access(cli_policy_file(options), F_OK);
}

static enum status present(const struct options *options, json_t *result)
{
	const json_t *lines = json_object_get(result, "lines");
	uint64_t unreadable = member_count(lines, "unreadable");
	bool finds = member_count(json_object_get(result, "total"), "reject") ||
		     json_array_size(json_object_get(result, "exceeded"));
	enum status status = finds ? STATUS_FINDING : STATUS_WELL;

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
	json_t *result = wants_policy(options) ? replay_with_policy(options)
					       : replay_without_policy(options);

	return result ? present(options, result) : STATUS_UNUSABLE;
}

const struct command command_replay = {
	"replay",
	"show the GPU time that past jobs lost, and what a policy would cost",
	"Usage: partcap replay [--policy FILE] [--cluster SNAPSHOT] [--json]\n"
	"                      [--compare POLICY] [--html FILE]\n"
	"                      [--since TIME] [--until TIME] [SACCT-FILE... | -]\n"
	"\n"
	"Counts the GPU-hours in which a GPU was free and a job waited for it, but other\n"
	"jobs held the CPUs or memory. That needs no policy. With one, it also says what\n"
	"enforcing it would have cost CPU jobs. Without a file it runs sacct.\n"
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
