/* SPDX-License-Identifier: GPL-2.0-or-later */
/* partcap status: is the split holding now? */
#include "status/status.h"

#include "live/setting.h"
#include "usage/activity.h"

enum {
	ALL,
	PROMETHEUS,
	JOBS,
	SAVE_JOBS,
};

static void write_jobs(const json_t *activity, FILE *out)
{
	json_dumpf(activity, out, JSON_INDENT(1));
}

static enum status export_metrics(const json_t *result, const char *file)
{
	if (file)
		return cli_save(file, status_write_metrics, result) ? STATUS_WELL : STATUS_UNUSABLE;
	status_write_metrics(result, stdout);
	return STATUS_WELL;
}

static enum status present(const struct options *options, json_t *result)
{
	enum status status =
		json_array_size(json_object_get(result, "flags")) ? STATUS_FINDING : STATUS_WELL;

	if (options->json || !result)
		return cli_print_json(result, status);
	if (options->own[PROMETHEUS])
		status = export_metrics(result, options->argc ? options->argv[0] : NULL);
	else
		status_print(result, options->own[ALL]);
	json_decref(result);
	return status;
}

static enum status run(const struct options *options)
{
	const char *copy = options->own[SAVE_JOBS];
	enum status status = STATUS_UNUSABLE;
	struct setting setting;
	json_t *activity;

	if (options->argc > (options->own[PROMETHEUS] ? 1 : 0))
		return cli_fail("%s: unexpected; see `partcap status --help`",
				options->argv[options->argc - 1]);
	if (options->json && options->own[PROMETHEUS])
		return cli_fail("give --json or --prometheus, not both");
	if (!cli_open_setting(&setting, options, LIVE_ONLY))
		return STATUS_UNUSABLE;
	activity = cli_load_activity(options->own[JOBS], setting.cluster);
	if (activity && (!copy || cli_save(copy, write_jobs, activity)))
		status = present(options, activity_status(activity, &setting.usage));
	json_decref(activity);
	cli_close_setting(&setting);
	return status;
}

const struct command command_status = {
	"status",
	"show how full each share is, and which GPUs cannot be used",
	"Usage: partcap status [--policy FILE] [--cluster SNAPSHOT] [--jobs FILE]\n"
	"                      [--save-jobs FILE] [--all] [--json | --prometheus [FILE]]\n"
	"\n"
	"Shows what each partition's jobs hold of each node. It flags exceeded shares,\n"
	"idle GPUs that lack the CPUs or memory to be used, GPUs that are idle while GPU\n"
	"jobs wait, queued jobs that the policy would not accept, and nodes whose\n"
	"AllocTRES disagrees with their jobs.\n"
	"\n"
	"  --all             show every node and flag, however many there are\n"
	"  --prometheus      print metrics, or replace FILE with them\n"
	"  --save-jobs FILE  also save the jobs and the nodes' states, for --jobs\n"
	"  --jobs FILE       read those from FILE instead of asking slurmctld\n"
	"\n"
	"Exit status: 0 nothing is flagged (always, with --prometheus), 1 something is,\n"
	"2 unreadable input.\n"
	"\n"
	"Examples:\n"
	"  partcap status\n"
	"  partcap status --prometheus /var/lib/prometheus/node-exporter/partcap.prom\n",
	run,
	{"all", "prometheus", "jobs=", "save-jobs="}};
