/* SPDX-License-Identifier: GPL-2.0-or-later */
/* partcap status: is the split holding now? */
#include "status/status.h"

#include <time.h>

#include "live/setting.h"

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

/* A file that kept its old figures would go on saying that all is well. */
static void export_failure(const struct options *options, const struct setting *setting)
{
	json_t *result = json_pack("{s:I, s:b, s:o*}", "time", (json_int_t)time(NULL), "complete",
				   false, "policy_uses_last_good",
				   *setting->policy_fault.text ? json_true() : NULL);

	export_metrics(result, options->argc ? options->argv[0] : NULL);
	json_decref(result);
}

static json_t *examine(const json_t *activity, struct setting *setting)
{
	json_t *result = activity_status(activity, &setting->usage);
	const char *fault = setting->policy_fault.text;

	json_object_set_new(result, "policy_uses_last_good", json_boolean(*fault));
	if (*fault)
		json_array_append_new(json_object_get(result, "flags"),
				      json_pack("{s:s, s:o}", "code", "policy-broken", "message",
						json_of_format("%s. slurmctld goes by the last "
							       "good policy, and so does this.",
							       fault)));
	return result;
}

static enum status run(const struct options *options)
{
	const char *copy = options->own[SAVE_JOBS];
	enum status status = STATUS_UNUSABLE;
	json_t *activity = NULL;
	struct setting setting;

	if (options->argc > (options->own[PROMETHEUS] ? 1 : 0))
		return cli_fail("%s: unexpected; see `partcap status --help`",
				options->argv[options->argc - 1]);
	if (options->json && options->own[PROMETHEUS])
		return cli_fail("give --json or --prometheus, not both");
	if (cli_open_in_force(&setting, options))
		activity = cli_load_activity(options->own[JOBS], setting.cluster);
	if (activity && (!copy || cli_save(copy, write_jobs, activity)))
		status = present(options, examine(activity, &setting));
	else if (options->own[PROMETHEUS])
		export_failure(options, &setting);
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
	"Shows how full each share is on each node. It flags exceeded shares, idle GPUs\n"
	"that lack the CPUs or memory to be used, GPUs that are idle while GPU jobs wait,\n"
	"queued jobs that the policy would not accept, and nodes whose AllocTRES\n"
	"disagrees with their jobs.\n"
	"\n"
	"  --all             show every node, partition and flag\n"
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
