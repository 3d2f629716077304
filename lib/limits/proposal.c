/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Writes a plan out as a policy, and asks the doctor what slurm.conf then needs. */
#include "proposal.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "doctor.h"

#define SETTING_LEAD "in slurm.conf set "

static void write_comments(FILE *out, const char *indent, const json_t *lines)
{
	for (size_t i = 0; i < json_array_size(lines); i++) {
		char plain[1024];
		struct text text = text_open(plain, sizeof(plain));

		text_add_plain(&text, json_string_value(json_array_get(lines, i)));
		fprintf(out, "%s%s\n", indent, plain);
	}
}

static void write_policy(FILE *out, const json_t *plan)
{
	size_t index, left = 0;
	json_t *partition;

	fputs("{\n  \"version\": 1,\n"
	      "  // dry-run only logs. Go on to warn, which tells users, and then to enforce.\n"
	      "  \"mode\": \"dry-run\",\n"
	      "  // For `partcap report`. SlurmUser must be able to write there.\n"
	      "  \"decision_log\": \"/var/log/slurm/partcap.jsonl\",\n"
	      "  \"partitions\": {\n",
	      out);
	json_array_foreach(plan, index, partition)
		left += json_object_get(partition, "rules") != NULL;
	json_array_foreach(plan, index, partition) {
		write_comments(out, "    // ", json_object_get(partition, "why"));
		if (!json_object_get(partition, "rules"))
			continue;
		fputs("    ", out);
		json_dumpf(json_object_get(partition, "name"), out, JSON_ENCODE_ANY);
		fputs(": ", out);
		json_dumpf(json_object_get(partition, "rules"), out, 0);
		fputs(--left ? ",\n" : "\n", out);
	}
	fputs("  }\n}\n", out);
}

static char *policy_text(const json_t *plan, const json_t *settings, const json_t *other)
{
	char *text = NULL;
	size_t length;
	FILE *out = open_memstream(&text, &length);

	if (!out)
		return NULL;
	fputs("// Proposed by `partcap init`. Save it as partcap.json beside slurm.conf.\n", out);
	if (json_array_size(settings))
		fputs("//\n// In slurm.conf set these, each partition's on its own PartitionName "
		      "line:\n",
		      out);
	write_comments(out, "//   ", settings);
	if (json_array_size(other))
		fputs("//\n// Also:\n", out);
	write_comments(out, "//   ", other);
	write_policy(out, plan);
	fclose(out);
	return text;
}

static void add_once(json_t *list, const char *line)
{
	for (size_t i = 0; i < json_array_size(list); i++)
		if (!strcmp(json_string_value(json_array_get(list, i)), line))
			return;
	json_array_append_new(list, json_string(line));
}

static bool gather_fixes(const partcap_policy *policy, const partcap_cluster *cluster,
			 const json_t *conditions, json_t *settings, json_t *other)
{
	partcap_site *site = partcap_site_create(policy, cluster, NULL);
	const char *plugins = fact_text_at(conditions, "submit_plugins");
	json_t *result = NULL, *finding;
	struct ledger ledger = {0};
	size_t index;

	if (site && ledger_open(&ledger, site))
		result = doctor_examine(&ledger, NULL);
	json_array_foreach(json_object_get(result, "findings"), index, finding) {
		const char *fix = fact_text_at(finding, "fix");

		if (!strncmp(fix, SETTING_LEAD, strlen(SETTING_LEAD)))
			add_once(settings, fix + strlen(SETTING_LEAD));
		else if (fact_true_at(finding, "breaks"))
			add_once(other, fix);
	}
	if (!strstr(plugins, "partcap"))
		json_array_append_new(settings, fact_format("JobSubmitPlugins=%s%spartcap", plugins,
							    *plugins ? "," : ""));
	ledger_close(&ledger);
	partcap_site_destroy(site);
	json_decref(result);
	return result != NULL;
}

json_t *proposal_make(const partcap_cluster *cluster, const json_t *conditions,
		      const struct wishes *wishes, partcap_error *error)
{
	json_t *plan = proposal_plan(cluster, wishes, error), *result = NULL;
	json_t *settings = json_array(), *other = json_array();
	char *text = plan ? policy_text(plan, NULL, NULL) : NULL;
	partcap_policy *policy =
		text ? partcap_policy_parse(text, strlen(text), "the proposal", error) : NULL;

	free(text);
	if (policy && gather_fixes(policy, cluster, conditions, settings, other)) {
		text = policy_text(plan, settings, other);
		result = json_pack("{s:O, s:O, s:O, s:s}", "policy", policy->document, "slurm_conf",
				   settings, "other_changes", other, "text", text);
		free(text);
	}
	partcap_policy_destroy(policy);
	json_decref(plan);
	json_decref(settings);
	json_decref(other);
	return result;
}
