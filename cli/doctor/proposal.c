/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Writes a plan out as a policy, and asks the doctor what slurm.conf then needs. */
#include "doctor/proposal.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/arith.h"
#include "doctor/doctor.h"
#include "doctor/token_conf.h"

#define SETTING_LEAD "in slurm.conf set "

static void write_comments(FILE *out, const char *indent, const json_t *lines)
{
	for (size_t i = 0; i < json_array_size(lines); i++) {
		char plain[4400];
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

/* `needs` is as find_needs() makes it. A title is a comment; a line has `indent` before it. */
static void write_needs(FILE *out, const json_t *needs, const char *comment, const char *indent)
{
	static const char *const parts[][2] = {
		{"slurm_conf", "In slurm.conf add these to what is there, each on its node's or "
			       "partition's own line:"},
		{"gres_conf", "In gres.conf add:"},
		{"resources_yaml", "In resources.yaml add:"},
		{"other_changes", "Also:"}};

	for (size_t i = 0; i < COUNT_OF(parts); i++) {
		const json_t *lines = json_object_get(needs, parts[i][0]);

		if (json_array_size(lines))
			fprintf(out, "%s\n%s %s\n", comment, comment, parts[i][1]);
		write_comments(out, indent, lines);
	}
}

/* Without a `plan`, only the lines, ready to be pasted. */
static char *proposal_text(const json_t *plan, const json_t *needs)
{
	char *text = NULL;
	size_t length;
	FILE *out = open_memstream(&text, &length);

	if (!out)
		return NULL;
	fputs(plan ? "// Proposed by `partcap init`. Save it as partcap.json beside slurm.conf.\n"
		   : "# What this policy needs of Slurm.\n",
	      out);
	write_needs(out, needs, plan ? "//" : "#", plan ? "//   " : "");
	if (plan)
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

static void add_fixes(json_t *findings, json_t *settings, json_t *other)
{
	json_t *finding;
	size_t index;

	json_array_foreach(findings, index, finding) {
		const char *fix = member_text(finding, "fix"), *code = member_text(finding, "code");

		/* The tokens' own lines cover these. */
		if (!strncmp(code, "tokens-", 7) || !strcmp(code, "prep-missing"))
			continue;
		if (!strncmp(fix, SETTING_LEAD, strlen(SETTING_LEAD)))
			add_once(settings, fix + strlen(SETTING_LEAD));
		else if (member_is_true(finding, "breaks"))
			add_once(other, fix);
	}
}

static json_t *find_needs(const struct cluster_usage *usage, const json_t *conditions)
{
	const char *plugins = member_text(conditions, "submit_plugins");
	json_t *checkup = doctor_examine(usage, NULL), *needs = checkup ? token_conf(usage) : NULL;
	json_t *settings = json_object_get(needs, "slurm_conf"), *other = json_array();

	add_fixes(json_object_get(checkup, "findings"), settings, other);
	if (!strstr(plugins, "partcap"))
		json_array_append_new(settings, json_of_format("JobSubmitPlugins=%s%spartcap",
							       plugins, *plugins ? "," : ""));
	json_object_set_new(needs, "other_changes", other);
	json_decref(checkup);
	return needs;
}

static json_t *present(const json_t *plan, const struct cluster_usage *usage,
		       const json_t *conditions, partcap_error *error)
{
	const partcap_site *site = usage->site;
	json_t *result;
	char *text;

	for (size_t i = 0; i < site->policy->count; i++)
		if (!rules_suit(&site->policy->partitions[i], site->cluster->settings.release,
				false, error))
			return NULL;
	result = find_needs(usage, conditions);
	text = result ? proposal_text(plan, result) : NULL;
	if (!text || json_object_set(result, "policy", site->policy->document) ||
	    json_object_set_new(result, "text", document_text(text))) {
		error_set(error, "out of memory");
		json_decref(result);
		result = NULL;
	}
	free(text);
	return result;
}

json_t *proposal_for(const struct cluster_usage *usage, const json_t *conditions,
		     partcap_error *error)
{
	return present(NULL, usage, conditions, error);
}

json_t *proposal_make(const partcap_cluster *cluster, const json_t *conditions,
		      const struct wishes *wishes, partcap_error *error)
{
	json_t *plan = proposal_plan(cluster, wishes, error), *result = NULL;
	char *text = plan ? proposal_text(plan, NULL) : NULL;
	partcap_policy *policy =
		text ? partcap_policy_parse(text, strlen(text), "the proposal", error) : NULL;
	partcap_site *site = policy ? partcap_site_create(policy, cluster, error) : NULL;
	struct cluster_usage usage = {0};

	if (site && usage_open(&usage, site))
		result = present(plan, &usage, conditions, error);
	usage_close(&usage);
	partcap_site_destroy(site);
	partcap_policy_destroy(policy);
	json_decref(plan);
	free(text);
	return result;
}
