/* SPDX-License-Identifier: GPL-2.0-or-later */
/* partcap validate: reads a policy as slurmctld would. */
#include <stdio.h>
#include <string.h>

#include "base/arith.h"
#include "live/setting.h"
#include "policy/policy.h"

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

/* Findings that say that the policy does not suit the cluster. The others are left to doctor. */
static const char *const reviewed_codes[] = {
	"allocation-unit",     "borrower-not-preempted", "keep-exceeds-node",
	"keep-leaves-nothing", "memory-not-consumable",	 "no-gpus",
	"override-unused",     "overrides-overlap",	 "partition-unknown",
	"totals-unsupported",
};

static bool is_reviewed(const partcap_finding *finding)
{
	for (size_t i = 0; i < COUNT_OF(reviewed_codes); i++)
		if (!strcmp(finding->code, reviewed_codes[i]))
			return true;
	return false;
}

/* A partition's policy is often written before slurm.conf is changed to suit it. */
static bool invalidates(const partcap_finding *finding)
{
	return finding->breaks &&
	       (!*finding->partition || !strcmp(finding->code, "overrides-overlap") ||
		!strcmp(finding->code, "totals-unsupported"));
}

struct review {
	partcap_error error; /* the first finding that makes the policy invalid */
	json_t *notes;
};

static void review_finding(const partcap_finding *finding, void *context)
{
	struct review *review = context;
	char line[PARTCAP_REPORT_SIZE];
	struct text text = text_open(line, sizeof(line));

	if (!is_reviewed(finding))
		return;
	if (invalidates(finding)) {
		if (!*review->error.text)
			error_set(&review->error, "%s; %s", finding->cause, finding->fix);
		return;
	}
	if (*finding->partition)
		text_add(&text, "partition %s: ", word_safe(slice_of(finding->partition)).text);
	text_add(&text, "%s; %s [%s]", finding->cause, finding->fix, finding->code);
	json_array_append_new(review->notes, document_text(line));
}

static void print_gpu_nodes(const partcap_gpu_nodes *nodes)
{
	const char *lead = "CPU jobs may hold ";

	printf("    %s like %s, with %s: ", word_count(nodes->node_count, "node").text,
	       word_safe(slice_of(nodes->node.name)).text,
	       word_count(nodes->kept[PARTCAP_GPUS], "GPU").text);
	for (partcap_resource r = 0; r < PARTCAP_GPUS; r++) {
		if (nodes->share[r] == PARTCAP_UNCAPPED)
			continue;
		printf("%s%s", lead, word_amount(r, nodes->share[r]).text);
		lead = " and ";
	}
	puts(nodes->kept[PARTCAP_CPUS] || nodes->kept[PARTCAP_MEMORY] ? ""
								      : "only the GPUs are kept");
}

/* `site` is NULL without --cluster. */
static enum status print_policy(const char *file, const partcap_policy *policy,
				const partcap_site *site, json_t *notes)
{
	char line[PARTCAP_REPORT_SIZE];
	partcap_gpu_nodes nodes;
	json_t *note;
	size_t i;

	printf("%s is valid.\n", file);
	if (partcap_policy_describe_gpu_nodes(policy, line, sizeof(line)))
		printf("  gpu_nodes: %s\n", line);
	for (i = 0; site && partcap_site_gpu_nodes(site, i, &nodes); i++)
		print_gpu_nodes(&nodes);
	for (i = 0; i < partcap_policy_partition_count(policy); i++) {
		partcap_policy_describe(policy, i, line, sizeof(line));
		printf("  %s: %s\n", partcap_policy_partition_name(policy, i), line);
	}
	json_array_foreach(notes, i, note)
		printf("Note: %s\n", json_string_value(note));
	if (!site && policy->gpu_nodes)
		puts("Whether it suits the nodes is not checked: run `partcap doctor`, or give "
		     "--cluster.");
	return STATUS_WELL;
}

static json_t *shares_json(const partcap_site *site)
{
	json_t *list = json_array();
	partcap_gpu_nodes nodes;

	for (size_t i = 0; site && partcap_site_gpu_nodes(site, i, &nodes); i++) {
		json_t *share = json_object();

		for (partcap_resource r = 0; r < PARTCAP_RESOURCES; r++)
			if (nodes.share[r] != PARTCAP_UNCAPPED)
				json_object_set_new(share, resource_keys[r],
						    json_of_count(nodes.share[r]));
		json_array_append_new(
			list, json_pack("{s:o, s:o, s:o}", "like", document_text(nodes.node.name),
					"nodes", json_of_count(nodes.node_count), "share", share));
	}
	return list;
}

static enum status print_policy_json(const partcap_policy *policy, const partcap_site *site,
				     json_t *notes)
{
	json_t *partitions = json_object(), *gpu_nodes = NULL;
	char line[PARTCAP_REPORT_SIZE];

	if (partcap_policy_describe_gpu_nodes(policy, line, sizeof(line)))
		gpu_nodes = json_pack("{s:o, s:o}", "rules", document_text(line), "shares",
				      shares_json(site));
	for (size_t i = 0; i < partcap_policy_partition_count(policy); i++) {
		partcap_policy_describe(policy, i, line, sizeof(line));
		json_object_set_new(partitions, partcap_policy_partition_name(policy, i),
				    document_text(line));
	}
	return cli_print_json(json_pack("{s:b, s:o*, s:o, s:O}", "valid", true, "gpu_nodes",
					gpu_nodes, "partitions", partitions, "notes", notes),
			      STATUS_WELL);
}

static enum status report_policy(const struct options *options, const char *file,
				 const partcap_policy *policy, const partcap_site *site)
{
	struct review review = {.notes = json_array()};
	enum status status;

	if (site)
		partcap_site_audit(site, review_finding, &review);
	if (*review.error.text)
		status = report_error(options, &review.error);
	else if (options->json)
		status = print_policy_json(policy, site, review.notes);
	else
		status = print_policy(file, policy, site, review.notes);
	json_decref(review.notes);
	return status;
}

/* Some faults only show on real nodes. */
static enum status report_on_cluster(const struct options *options, const char *file,
				     const partcap_policy *policy)
{
	partcap_error error;
	partcap_cluster *cluster = cli_load_cluster(options, LIVE_ONLY);
	partcap_site *site = cluster ? partcap_site_create(policy, cluster, &error) : NULL;
	enum status status = STATUS_UNUSABLE;

	if (site)
		status = report_policy(options, file, policy, site);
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
	else if (options->cluster)
		status = report_on_cluster(options, file, policy);
	else
		status = report_policy(options, file, policy, NULL);
	partcap_policy_destroy(policy);
	return status;
}

const struct command command_validate = {
	"validate",
	"check a policy and show how it reads",
	"Usage: partcap validate [--json] [--cluster SNAPSHOT] [FILE | --policy FILE]\n\n"
	"Reads a policy as slurmctld would; by default partcap.json beside slurm.conf.\n"
	"With --cluster it shows the share of gpu_nodes on each kind of node. A policy\n"
	"that cannot work there is then not valid, and what may be a mistake gets a note.\n\n"
	"Exit status: 0 valid, 1 not valid, 2 not readable.\n\n"
	"Example, to replace a live policy safely:\n"
	"  partcap validate new.json && mv new.json /etc/slurm/partcap.json\n",
	run,
	{NULL}};
