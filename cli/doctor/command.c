/* SPDX-License-Identifier: GPL-2.0-or-later */
/* partcap doctor: which of the promises hold here? */
#include "doctor/doctor.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "live/setting.h"
#include "live/activity.h"
#include "common/print.h"
#include "usage/activity.h"

enum {
	JOBS,
};

static void print_finding(const json_t *finding)
{
	const json_t *mix = json_object_get(finding, "mix"), *jobs = json_object_get(mix, "jobs");
	const char *partition = member_text(finding, "partition");
	bool breaks = member_is_true(finding, "breaks");

	putchar('\n');
	print_part(breaks ? BAD : WARNING, "%s", breaks ? "FAILS" : "Advice");
	print_line(BOLD, " [%s]%s%s", member_text(finding, "code"), *partition ? " partition " : "",
		   partition);
	print_wrapped("  Nodes: ", member_text(finding, "nodes"));
	print_wrapped("  Cause: ", member_text(finding, "cause"));
	print_wrapped("  Fix:   ", member_text(finding, "fix"));
	for (size_t i = 0; i < json_array_size(jobs); i++)
		print_line(PLAIN, "  %s sbatch %s",
			   i ? "      " : "Jobs: ", json_string_value(json_array_get(jobs, i)));
	print_wrapped("  Then:  ", member_text(mix, "outcome"));
}

static void print_promise(const json_t *result, const char *key, const char *question)
{
	const json_t *promise = json_object_get(json_object_get(result, "promises"), key);
	const char *answer = member_text(promise, "answer");

	print_line(!strcmp(answer, "holds")   ? GOOD
		   : !strcmp(answer, "fails") ? BAD
					      : WARNING,
		   "%s", question);
	print_wrapped("  ", member_text(promise, "message"));
}

static void print(const json_t *result)
{
	size_t index;
	json_t *item;

	print_promise(result, "share", "Does the share hold?");
	print_promise(result, "jobs", "What happens to jobs?");
	print_promise(result, "busy", "Do both sides stay busy?");
	for (int breaks = 1; breaks >= 0; breaks--)
		json_array_foreach(json_object_get(result, "findings"), index, item)
			if (member_is_true(item, "breaks") == breaks)
				print_finding(item);
	print_notes("Notes", json_object_get(result, "notes"));
}

/* The Lua route judges by the saved snapshot, not by what slurmctld knows. */
static void compare_snapshot(const partcap_cluster *live, json_t *conditions)
{
	partcap_cluster *saved =
		partcap_cluster_load(cli_beside_slurm_conf(PARTCAP_SNAPSHOT_FILE), NULL);
	char *now = partcap_cluster_dump(live), *then = saved ? partcap_cluster_dump(saved) : NULL;

	json_object_set_new(conditions, "snapshot",
			    json_string(!now || !then	    ? "missing"
					: strcmp(now, then) ? "stale"
							    : "current"));
	free(now);
	free(then);
	partcap_cluster_destroy(saved);
}

static enum status run(const struct options *options)
{
	bool sees_nodes = options->own[JOBS] || !options->cluster;
	json_t *conditions = NULL, *result = NULL;
	struct setting setting;
	partcap_error error;

	if (options->argc)
		return cli_fail("%s: unexpected; see `partcap doctor --help`", options->argv[0]);
	if (!cli_open_setting(&setting, options, LIVE_ONLY))
		return STATUS_UNUSABLE;
	if (options->own[JOBS])
		conditions = cli_load_activity(options->own[JOBS], setting.cluster);
	else if (sees_nodes && !(conditions = live_read_conditions(&error)))
		cli_fail("%s", error.text);
	if (conditions && !options->own[JOBS])
		compare_snapshot(setting.cluster, conditions);
	activity_mark_nodes(conditions, &setting.usage);
	if (conditions || !sees_nodes)
		result = doctor_examine(&setting.usage, conditions);
	cli_close_setting(&setting);
	if (sees_nodes && !conditions)
		return STATUS_UNUSABLE;
	json_decref(conditions);
	return cli_present(options, result, print,
			   json_is_false(json_object_get(result, "holds")) ? STATUS_FINDING
									   : STATUS_WELL);
}

const struct command command_doctor = {
	"doctor",
	"check the policy against slurm.conf, and say what to change",
	"Usage: partcap doctor [--policy FILE] [--cluster SNAPSHOT] [--jobs FILE]\n"
	"                      [--json]\n"
	"\n"
	"Checks the policy against Slurm's configuration, and answers three questions:\n"
	"does the share hold, what happens to jobs, and do CPU jobs and GPU jobs both\n"
	"start when there is room for them. Each finding has a cause and a fix.\n"
	"\n"
	"  --jobs FILE  take the nodes' states from `partcap status --save-jobs FILE`\n"
	"\n"
	"Exit status: 0 nothing fails (there may be advice), 1 something fails,\n"
	"2 unreadable input.\n"
	"\n"
	"Examples:\n"
	"  partcap doctor\n"
	"  partcap doctor --policy new.json --cluster site.json\n",
	run,
	{"jobs="}};
