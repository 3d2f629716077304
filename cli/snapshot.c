/* SPDX-License-Identifier: GPL-2.0-or-later */
/* partcap snapshot: the cluster as JSON, for the Lua route and for use offline. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "live/setting.h"
#include "live/live.h"
#include "site/snapshot.h"

/* Under root's umask the file may be closed to slurmctld, and the Lua route then refuses jobs. */
static void warn_if_private(const char *file)
{
	struct stat status;

	if (!strcmp(basename(file), PARTCAP_SNAPSHOT_FILE) && !stat(file, &status) &&
	    !status.st_uid && !(status.st_mode & S_IROTH))
		cli_fail("not everybody can read %s; make sure that SlurmUser can: chmod a+r %s",
			 file, file);
}

/* Leaves a file that is up to date alone, so that slurmctld does not read it again. */
static enum status save(const char *file, char *text)
{
	size_t length = strlen(text), old_length = 0;
	char *old = file_read(file, SNAPSHOT_SIZE_LIMIT, &old_length, NULL);
	partcap_error error;
	bool saved;

	text[length++] = '\n';
	saved = (old && old_length == length && !memcmp(old, text, length)) ||
		file_replace(file, text, length, &error);
	free(old);
	if (saved)
		warn_if_private(file);
	return saved ? STATUS_WELL : cli_fail("%s", error.text);
}

static enum status run(const struct options *options)
{
	enum status status = STATUS_WELL;
	partcap_cluster *cluster;
	partcap_error error;
	char *text;

	if (options->argc > 1)
		return cli_fail("snapshot takes one file; see `partcap snapshot --help`");
	cluster = options->cluster ? partcap_cluster_load(options->cluster, &error)
				   : live_read_cluster(&error);
	if (!cluster)
		return cli_fail("%s", error.text);
	text = partcap_cluster_dump(cluster);
	if (!text)
		status = cli_fail(
			"cannot write the cluster as JSON: a name is not UTF-8, or memory ran out");
	else if (options->argc)
		status = save(options->argv[0], text);
	else
		puts(text);
	free(text);
	partcap_cluster_destroy(cluster);
	return status;
}

const struct command command_snapshot = {
	"snapshot",
	"print the cluster's nodes and partitions as JSON",
	"Usage: partcap snapshot [FILE]\n"
	"\n"
	"Asks slurmctld for its nodes, partitions and settings, and prints them as JSON.\n"
	"Given FILE, it replaces that file instead. A reader never sees half a file, and\n"
	"after a failure the old file stays.\n"
	"\n"
	"Examples:\n"
	"  partcap snapshot /etc/slurm/partcap.cluster.json    for job_submit.lua\n"
	"  partcap snapshot > site.json                        for --cluster site.json\n",
	run,
	{NULL}};
