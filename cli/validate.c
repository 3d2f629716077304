/* SPDX-License-Identifier: GPL-2.0-or-later */
/* partcap validate: reads a policy as slurmctld would. */
#include <stdio.h>

#include "live/setting.h"
#include "site/audit.h"

static enum status report_error(const struct options *options, const partcap_error *error)
{
	enum status status = error->unreadable ? STATUS_UNUSABLE : STATUS_FINDING;

	if (!options->json || error->unreadable) {
		cli_fail("%s", error->text);
		return status;
	}
	return cli_print_json(json_pack("{s:b, s:{s:o, s:o, s:i, s:i}}", "valid", false, "error",
					"message", document_text(error->text), "path",
					document_text(error->path), "line", error->line, "column",
					error->column),
			      status);
}

static enum status report_policy(const struct options *options, const char *file,
				 const partcap_policy *policy)
{
	json_t *partitions = options->json ? json_object() : NULL;
	char line[PARTCAP_REPORT_SIZE];

	if (!options->json)
		printf("%s is valid.\n", file);
	for (size_t i = 0; i < partcap_policy_partition_count(policy); i++) {
		const char *name = partcap_policy_partition_name(policy, i);

		partcap_policy_describe(policy, i, line, sizeof(line));
		if (options->json)
			json_object_set_new(partitions, name, document_text(line));
		else
			printf("  %s: %s\n", name, line);
	}
	if (!options->json)
		return STATUS_WELL;
	return cli_print_json(json_pack("{s:b, s:o}", "valid", true, "partitions", partitions),
			      STATUS_WELL);
}

/* Some faults only show on real nodes. */
static enum status report_on_cluster(const struct options *options, const char *file,
				     const partcap_policy *policy)
{
	partcap_error error;
	partcap_cluster *cluster = cli_load_cluster(options, LIVE_ONLY);
	partcap_site *site = cluster ? partcap_site_create(policy, cluster, &error) : NULL;
	enum status status = STATUS_UNUSABLE;

	if (site && audit_is_sound(site, &error))
		status = report_policy(options, file, policy);
	else if (cluster)
		status = report_error(options, &error);
	partcap_site_destroy(site);
	partcap_cluster_destroy(cluster);
	return status;
}

static enum status run(const struct options *options)
{
	const char *file = options->argc ? options->argv[0] : cli_policy_file(options);
	partcap_policy *policy;
	partcap_error error;
	enum status status;

	if (options->argc > (options->policy ? 0 : 1))
		return cli_fail("validate takes one policy; see `partcap validate --help`");
	policy = partcap_policy_load(file, &error);
	if (!policy)
		status = report_error(options, &error);
	else
		status = (options->cluster ? report_on_cluster : report_policy)(options, file,
										policy);
	partcap_policy_destroy(policy);
	return status;
}

const struct command command_validate = {
	"validate",
	"check a policy and show how it reads",
	"Usage: partcap validate [--json] [--cluster SNAPSHOT] [FILE | --policy FILE]\n\n"
	"Reads a policy as slurmctld would; by default partcap.json beside slurm.conf.\n"
	"With --cluster, two overrides that set one value for one node are an error too.\n\n"
	"Exit status: 0 valid, 1 not valid, 2 not readable.\n\n"
	"Example, to replace a live policy safely:\n"
	"  partcap validate new.json && mv new.json /etc/slurm/partcap.json\n",
	run,
	{NULL}};
