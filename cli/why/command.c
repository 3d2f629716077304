/* SPDX-License-Identifier: GPL-2.0-or-later */
/* partcap why: what a job waits for. */
#include <stdio.h>
#include <string.h>

#include "base/arith.h"
#include "live/setting.h"
#include "common/print.h"
#include "why/why.h"

#define FEW_HOLDERS 15

enum {
	JOBS,
};

static void print_nodes(const json_t *nodes)
{
	static const char *const texts[][2] = {
		{"over-share", "the whole share is too small"},
		{"out-of-service", "down or drained"},
		{"node-full", "the node is too full"},
		{"share-full", "the share is too full"},
		{"cores-kept", "the free cores are kept on the GPUs' sockets"},
		{"cores-restricted", "the free cores are kept for GPU jobs"},
		{"socket-cap-full", "MaxCPUsPerSocket is reached"},
		{"socket-full", "the idle GPUs' sockets are too full"},
		{"cap-counts-other-jobs", "other jobs count against MaxCPUsPerNode"},
		{"socket-cap-counts-other-jobs", "other jobs count against MaxCPUsPerSocket"},
		{"has-room", "there is room"}};
	const char *state = member_text(nodes, "state");
	json_t *resource;
	size_t index;

	print_part(PLAIN, "  %s: ", word_at(nodes, "nodes").text);
	for (size_t i = 0; i < COUNT_OF(texts); i++)
		if (!strcmp(state, texts[i][0]))
			print_part(strcmp(state, "has-room") ? WARNING : PLAIN, "%s", texts[i][1]);
	json_array_foreach(json_object_get(nodes, "lacking"), index, resource) {
		char first = *json_string_value(resource);

		printf("%s%s", index ? " and " : "; it lacks ",
		       first == 'c'   ? "CPUs"
		       : first == 'm' ? "memory"
				      : "GPUs");
	}
	putchar('\n');
}

static void print_partition(const json_t *partition)
{
	static const struct column columns[] = {{"job", "job"},
						{"user", "user"},
						{"partition", "partition"},
						{"nodes", "nodes"},
						{"CPUs", "cpus"},
						{"memory MB", "memory_mb"},
						{"GPUs", "gpus"},
						{"preemptible", "preemptible"},
						{"name", "name"},
						{NULL, NULL}};
	static const struct column ahead_columns[] = {{"job", "job"},
						      {"user", "user"},
						      {"partition", "partition"},
						      {"planned on", "planned_nodes"},
						      {"name", "name"},
						      {NULL, NULL}};
	const json_t *holders = json_object_get(partition, "holders");
	uint64_t nodes = member_count(partition, "needs_nodes"),
		 cpus = member_count(partition, "needs_cpus");
	char ids[600];
	struct text preemptible = text_open(ids, sizeof(ids));
	size_t index;
	json_t *item;

	putchar('\n');
	print_part(BOLD, "In partition %s it needs %s with at least %s",
		   member_text(partition, "partition"), word_count(nodes, "node").text,
		   word_amounts_at(partition, "needs_each").text);
	if (cpus > nodes * member_count(json_object_get(partition, "needs_each"), "cpus"))
		print_part(BOLD, ", and %s in all", word_count(cpus, "CPU").text);
	putchar('\n');
	json_array_foreach(json_object_get(partition, "nodes"), index, item)
		print_nodes(item);
	if (json_array_size(json_object_get(partition, "ahead")))
		puts("\n  It waits behind:");
	print_table(ahead_columns, json_object_get(partition, "ahead"), FEW_HOLDERS);
	if (!json_array_size(holders))
		return;
	puts("\n  Held by:");
	print_table(columns, holders, FEW_HOLDERS);
	json_array_foreach(holders, index, item)
		if (*member_text(item, "preemptible") && preemptible.length < sizeof(ids) - 40)
			text_join(&preemptible, ", ", "%s%s", word_at(item, "job").text,
				  preemptible.length < sizeof(ids) - 60 ? "" : " ...");
	if (preemptible.length)
		print_wrapped("  Could be preempted: ", ids);
}

static void print(const json_t *result)
{
	bool pending = !strcmp(member_text(result, "state"), "PENDING");
	json_t *partition;
	size_t index;

	print_line(PLAIN, "Job %s of %s (\"%s\") is %s%s%s.", word_at(result, "job").text,
		   word_at(result, "user").text, word_at(result, "name").text,
		   word_at(result, "state").text, pending ? "; Slurm's reason: " : "",
		   pending ? word_at(result, "reason").text : "");
	if (pending && *member_text(result, "system_comment"))
		print_wrapped("SystemComment: ", member_text(result, "system_comment"));
	print_wrapped("", member_text(result, "message"));
	json_array_foreach(json_object_get(result, "partitions"), index, partition)
		print_partition(partition);
	print_notes("Notes", json_object_get(result, "notes"));
}

static enum status run(const struct options *options)
{
	enum status status = STATUS_UNUSABLE;
	struct setting setting;
	const json_t *job;
	json_t *activity;

	if (options->argc != 1)
		return cli_fail("why takes one job id; see `partcap why --help`");
	if (!cli_open_setting(&setting, options, LIVE_ONLY))
		return STATUS_UNUSABLE;
	activity = cli_load_activity(options->own[JOBS], setting.cluster);
	job = activity_find_job(activity, options->argv[0]);
	if (job)
		status = cli_present(options,
				     activity_why(activity, &setting.usage, job, options->argv[0]),
				     print, STATUS_WELL);
	else if (activity)
		cli_fail("Slurm shows no job %s; it may have ended%s", options->argv[0],
			 member_is_true(activity, "jobs_hidden") ? ", or PrivateData hides it"
								 : "");
	json_decref(activity);
	cli_close_setting(&setting);
	return status;
}

const struct command command_why = {
	"why",
	"say what a job waits for",
	"Usage: partcap why [--policy FILE] [--cluster SNAPSHOT] [--jobs FILE] [--json]\n"
	"                   JOBID\n"
	"\n"
	"Says why a pending job does not start: a full share, a full node or socket, a\n"
	"limit, or a job ahead of it in the queue. It lists the jobs that are in its way.\n"
	"Where it cannot tell, it says so.\n"
	"\n"
	"  --jobs FILE  read the jobs from `partcap status --save-jobs FILE`\n"
	"\n"
	"Exit status: 0 answered, 2 no such job or unreadable input.\n"
	"\n"
	"Examples:\n"
	"  partcap why 4711\n"
	"  partcap why 4712_3\n",
	run,
	{"jobs="}};
