/* SPDX-License-Identifier: GPL-2.0-or-later */
/* partcap init: a first policy. */
#include <stdio.h>
#include <string.h>

#include "base/size.h"
#include "live/setting.h"
#include "init/proposal.h"
#include "live/activity.h"

enum {
	KEEP_CPUS,
	KEEP_MEMORY,
	CPU_PARTITIONS,
	TOTALS,
};

static void print(const json_t *result)
{
	fputs(member_text(result, "text"), stdout);
}

static enum status print_needs(const struct options *options)
{
	json_t *conditions, *result;
	struct setting setting;
	partcap_error error;

	for (int i = 0; i <= TOTALS; i++)
		if (options->own[i])
			return cli_fail("with --policy, init takes the shares and the method from "
					"that file");
	if (!cli_open_setting(&setting, options, LIVE_ONLY))
		return STATUS_UNUSABLE;
	conditions = options->cluster ? NULL : live_read_conditions(&error);
	result = proposal_for(&setting.usage, conditions, &error);
	json_decref(conditions);
	cli_close_setting(&setting);
	return result ? cli_present(options, result, print, STATUS_WELL)
		      : cli_fail("%s", error.text);
}

static enum status run(const struct options *options)
{
	const char *cpus = options->own[KEEP_CPUS], *memory = options->own[KEEP_MEMORY];
	struct wishes wishes = {.cpu_partitions = options->own[CPU_PARTITIONS],
				.has_totals = options->own[TOTALS] != NULL};
	json_t *conditions, *result;
	partcap_cluster *cluster;
	partcap_error error;

	if (options->argc)
		return cli_fail("init prints the policy; save it with `partcap init > FILE`");
	if (options->policy)
		return print_needs(options);
	while (options->own[TOTALS] &&
	       strcmp(options->own[TOTALS], totals_names[wishes.totals]) != 0)
		if (!totals_names[++wishes.totals])
			return cli_fail("--totals %s: expected ratio, exact, gres or hres",
					options->own[TOTALS]);
	if (cpus && (!count_parse(cpus, &wishes.keep[PARTCAP_CPUS]) || !wishes.keep[PARTCAP_CPUS]))
		return cli_fail("--keep-cpus %s: expected a count above 0", cpus);
	if (memory &&
	    (!size_parse(memory, &wishes.keep[PARTCAP_MEMORY]) || !wishes.keep[PARTCAP_MEMORY]))
		return cli_fail("--keep-memory %s: expected a size such as 100G", memory);
	cluster = cli_load_cluster(options, LIVE_ONLY);
	if (!cluster)
		return STATUS_UNUSABLE;
	conditions = options->cluster ? NULL : live_read_conditions(&error);
	result = proposal_make(cluster, conditions, &wishes, &error);
	json_decref(conditions);
	partcap_cluster_destroy(cluster);
	if (result)
		return cli_present(options, result, print, STATUS_WELL);
	return cli_fail("%s", error.text);
}

const struct command command_init = {
	"init",
	"propose a policy for this cluster",
	"Usage: partcap init [--cluster SNAPSHOT] [--json] [--cpu-partitions NAME,...]\n"
	"                    [--keep-cpus COUNT] [--keep-memory SIZE] [--totals METHOD]\n"
	"       partcap init [--cluster SNAPSHOT] [--json] --policy FILE\n"
	"\n"
	"Prints a policy in mode dry-run. Its comments give the reasons for each share,\n"
	"and the slurm.conf lines that it needs. It changes nothing.\n"
	"\n"
	"  --cpu-partitions  the partitions for CPU jobs; by default init goes by the\n"
	"                    partitions' names and settings\n"
	"  --keep-cpus       CPUs to keep free for each GPU\n"
	"  --keep-memory     memory to keep free for each GPU\n"
	"  --totals          ratio, exact, gres or hres. The default is ratio, but exact\n"
	"                    where several partitions for CPU jobs have the same nodes\n"
	"  --policy          print only the lines that this policy needs\n"
	"\n"
	"Examples:\n"
	"  partcap init > partcap.json\n"
	"  partcap init --totals exact > partcap.json\n"
	"  partcap init --cpu-partitions batch --keep-cpus 8 --keep-memory 100G\n",
	run,
	{"keep-cpus=", "keep-memory=", "cpu-partitions=", "totals="}};
