/* SPDX-License-Identifier: GPL-2.0-or-later */
/* partcap init: a first policy. */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/size.h"
#include "live/setting.h"
#include "init/proposal.h"
#include "live/activity.h"
#include "replay/past.h"

enum {
	KEEP_CPUS,
	KEEP_MEMORY,
	CPU_PARTITIONS,
	TOTALS,
	SINCE,
	UNTIL,
};

static void print(const json_t *result)
{
	fputs(member_text(result, "text"), stdout);
}

/* Only partcap's hook in job_submit.lua needs a snapshot beside slurm.conf. */
static bool uses_lua(const json_t *conditions)
{
	const char *plugins = member_text(conditions, "submit_plugins");

	return strstr(plugins, "lua") && !strstr(plugins, "partcap") &&
	       !access(cli_beside_slurm_conf(PARTCAP_SNAPSHOT_FILE), F_OK);
}

static const char *why_no_wrapper(const partcap_settings *settings, bool lua)
{
	if (settings->defaults.unit == PARTCAP_UNIT_NODE || settings->uses_cons_res)
		return "it is a wrapper around select/cons_tres, and slurm.conf has another "
		       "SelectType";
	if (settings->wrapper == PARTCAP_WRAPPER_FORWARDS)
		return "the one that is installed was built for another version of Slurm";
	if (lua && settings->wrapper == PARTCAP_WRAPPER_ABSENT)
		return "slurmctld runs partcap from job_submit.lua, which does not load it";
	return NULL;
}

/* The caller releases what this returns, once it is done with `grounds`. */
static json_t *open_grounds(struct grounds *grounds, const struct options *options,
			    partcap_cluster *cluster)
{
	json_t *conditions = options->cluster ? NULL : live_read_conditions(NULL);

	grounds->cluster = cluster;
	grounds->conditions = conditions;
	grounds->uses_lua = uses_lua(conditions);
	grounds->no_wrapper = why_no_wrapper(&cluster->settings, grounds->uses_lua);
	/* The line JobSubmitPlugins=partcap loads it, so advice for a site without it is beside the
	 * point. */
	if (!grounds->no_wrapper && cluster->settings.wrapper != PARTCAP_WRAPPER_CHECKS)
		cluster->settings.wrapper = PARTCAP_WRAPPER_WORKS;
	return conditions;
}

static enum status print_needs(const struct options *options)
{
	struct grounds grounds = {0};
	json_t *conditions, *result;
	struct setting setting;
	partcap_error error;

	for (int i = 0; i <= UNTIL; i++)
		if (options->own[i] || options->argc)
			return cli_fail("with --policy, init takes the shares and the method from "
					"that file");
	if (!cli_open_setting(&setting, options, LIVE_ONLY))
		return STATUS_UNUSABLE;
	conditions = open_grounds(&grounds, options, setting.cluster);
	result = proposal_for(&setting.usage, &grounds, &error);
	json_decref(conditions);
	cli_close_setting(&setting);
	return result ? cli_present(options, result, print, STATUS_WELL)
		      : cli_fail("%s", error.text);
}

static bool read_wishes(const struct options *options, struct wishes *wishes, partcap_error *error)
{
	const char *cpus = options->own[KEEP_CPUS], *memory = options->own[KEEP_MEMORY];
	const char *totals = options->own[TOTALS];

	*wishes = (struct wishes){.cpu_partitions = options->own[CPU_PARTITIONS],
				  .has_totals = totals != NULL};
	while (totals && strcmp(totals, totals_names[wishes->totals]) != 0)
		if (!totals_names[++wishes->totals])
			return error_set(error, "--totals %s: expected ratio, exact, gres or hres",
					 totals);
	if (cpus &&
	    (!count_parse(cpus, &wishes->keep[PARTCAP_CPUS]) || !wishes->keep[PARTCAP_CPUS]))
		return error_set(error, "--keep-cpus %s: expected a count above 0", cpus);
	if (memory &&
	    (!size_parse(memory, &wishes->keep[PARTCAP_MEMORY]) || !wishes->keep[PARTCAP_MEMORY]))
		return error_set(error, "--keep-memory %s: expected a size such as 100G", memory);
	return true;
}

static const char *why_unusable(const struct past *past)
{
	if (past->sees_only_own_jobs)
		return "PrivateData hides other users' jobs; run init as root or SlurmUser";
	for (size_t i = 0; i < past->history.job_count; i++)
		if (past->history.jobs[i].gpus_asked && past->history.jobs[i].seconds)
			return NULL;
	return "sacct shows no job that ran with a GPU; AccountingStorageTRES must list gres/gpu";
}

/* A history that the admin named must be readable; else init does without. `note` gets the cause.
 */
static bool read_history(const struct options *options, struct past *past, struct grounds *grounds,
			 struct text *note, partcap_error *error)
{
	const struct past_source source = {options->argc, options->argv, options->own[SINCE],
					   options->own[UNTIL]};
	bool is_named = source.file_count || source.since || source.until;
	const char *cause = "give sacct's output as a file, as for `partcap replay`";

	if (!is_named && (grounds->wishes.has_totals || grounds->wishes.cpu_partitions))
		return true;
	if (is_named || !options->cluster) {
		bool ok = past_read(past, grounds->cluster, &source, error);

		if (!ok && is_named)
			return false;
		cause = ok ? why_unusable(past) : error->text;
	}
	if (cause)
		text_add(note,
			 "There is no history to go by (%s). --keep-cpus and --keep-memory set the "
			 "keep.",
			 cause);
	else if (past->reader.faults)
		text_add(note, "WARNING: %s of the history could not be read; the first is %s.",
			 word_count(past->reader.counts[LINE_UNREADABLE], "row").text,
			 json_string_value(json_array_get(past->reader.faults, 0)));
	grounds->history = cause ? NULL : &past->history;
	grounds->history_note = note->length ? note->buffer : NULL;
	return true;
}

static enum status run(const struct options *options)
{
	json_t *conditions, *result = NULL;
	struct grounds grounds = {0};
	partcap_cluster *cluster;
	struct past past = {0};
	partcap_error error;
	char buffer[1000];
	struct text note = text_open(buffer, sizeof(buffer));

	if (options->policy)
		return print_needs(options);
	if (options->argc && strstr(options->argv[0], PARTCAP_POLICY_FILE))
		return cli_fail("init prints the policy; save it with `partcap init > FILE`");
	if (!read_wishes(options, &grounds.wishes, &error))
		return cli_fail("%s", error.text);
	cluster = cli_load_cluster(options, LIVE_ONLY);
	if (!cluster)
		return STATUS_UNUSABLE;
	conditions = open_grounds(&grounds, options, cluster);
	if (read_history(options, &past, &grounds, &note, &error))
		result = proposal_make(&grounds, &error);
	past_clear(&past);
	json_decref(conditions);
	partcap_cluster_destroy(cluster);
	return result ? cli_present(options, result, print, STATUS_WELL)
		      : cli_fail("%s", error.text);
}

const struct command command_init = {
	"init",
	"propose a policy for this cluster",
	"Usage: partcap init [--cluster SNAPSHOT] [--json] [--keep-cpus COUNT]\n"
	"                    [--keep-memory SIZE] [--totals METHOD]\n"
	"                    [--cpu-partitions NAME,...]\n"
	"                    [--since TIME] [--until TIME] [SACCT-FILE... | -]\n"
	"       partcap init [--cluster SNAPSHOT] [--json] --policy FILE\n"
	"\n"
	"Prints a gpu_nodes policy in mode dry-run, sized by what past GPU jobs held.\n"
	"Its comments give the reasons, and the slurm.conf lines that it needs. Without\n"
	"a file it runs sacct. It changes nothing.\n"
	"\n"
	"  --since, --until  the period, as sacct takes it; by default the last 30 days\n"
	"  --keep-cpus       CPUs to keep free for each GPU\n"
	"  --keep-memory     memory to keep free for each GPU\n"
	"  --totals          propose shares by partition, kept by ratio, exact, gres or\n"
	"                    hres\n"
	"  --cpu-partitions  propose shares for these partitions for CPU jobs\n"
	"  --policy          print only the lines that this policy needs\n"
	"\n"
	"Examples:\n"
	"  partcap init > partcap.json\n"
	"  partcap init --cluster site.json jobs.txt > partcap.json\n"
	"  partcap init --cpu-partitions batch --keep-cpus 8 --keep-memory 100G\n",
	run,
	{"keep-cpus=", "keep-memory=", "cpu-partitions=", "totals=", "since=", "until="}};
