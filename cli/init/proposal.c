/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Writes a plan out as a policy, and asks the doctor what slurm.conf then needs. */
#include "init/proposal.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/arith.h"
#include "common/wrap.h"
#include "doctor/doctor.h"
#include "init/token_conf.h"

#define COMMENT_WIDTH 92

/* With `wraps`, a long line is broken between words; a line to be pasted is not. */
static void write_comments(FILE *out, const char *indent, const json_t *lines, bool wraps)
{
	for (size_t i = 0; i < json_array_size(lines); i++) {
		char plain[4400];
		struct text text = text_open(plain, sizeof(plain));

		text_add_plain(&text, json_string_value(json_array_get(lines, i)));
		for (const char *rest = plain; *rest;) {
			size_t length = wraps ? line_length(rest, COMMENT_WIDTH) : strlen(rest);

			fprintf(out, "%s%s%.*s\n", indent, rest == plain ? "" : "  ", (int)length,
				rest);
			rest += length + (rest[length] != '\0');
		}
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
		write_comments(out, "    // ", json_object_get(partition, "why"), true);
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
	static const struct {
		const char *key, *title;
		bool is_prose;
	} parts[] = {{"slurm_conf",
		      "Set these in slurm.conf. Where a node or partition has a line already, add "
		      "to that line:",
		      false},
		     {"gres_conf", "In gres.conf add:", false},
		     {"resources_yaml", "In resources.yaml add:", false},
		     {"other_changes", "Also:", true}};
	const json_t *later = json_object_get(needs, "slurm_conf_once_enforced");
	struct word lead;

	snprintf(lead.text, sizeof(lead.text), "%s   ", comment);
	for (size_t i = 0; i < COUNT_OF(parts); i++) {
		const json_t *lines = json_object_get(needs, parts[i].key);

		if (json_array_size(lines))
			fprintf(out, "%s\n%s %s\n", comment, comment, parts[i].title);
		write_comments(out, parts[i].is_prose ? lead.text : indent, lines,
			       parts[i].is_prose);
	}
	if (json_array_size(later))
		fprintf(out,
			"%s\n%s Change these only once the mode is enforce; until then they are "
			"the only limits:\n",
			comment, comment);
	write_comments(out, lead.text, later, false);
	if (json_array_size(json_object_get(needs, "advice")))
		fprintf(out,
			"%s\n%s So that CPU jobs and GPU jobs do not hold each other back "
			"(`partcap doctor` says why):\n",
			comment, comment);
	write_comments(out, lead.text, json_object_get(needs, "advice"), true);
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

static void add_once(json_t *list, struct slice line)
{
	for (size_t i = 0; i < json_array_size(list); i++)
		if (slice_is(line, json_string_value(json_array_get(list, i))))
			return;
	json_array_append_new(list, json_stringn(line.start, line.length));
}

/* False unless the fix is `lead` and then lines of slurm.conf. */
static bool add_settings(json_t *list, const char *fix, const char *lead)
{
	struct slice line;

	if (strncmp(fix, lead, strlen(lead)) != 0)
		return false;
	for (fix += strlen(lead); slice_next_by(&fix, ";", &line); fix += strspn(fix, "; "))
		add_once(list, line);
	return true;
}

static void add_fix(json_t *needs, const json_t *finding)
{
	const char *fix = member_text(finding, "fix"), *code = member_text(finding, "code");
	json_t *settings = json_object_get(needs, "slurm_conf");

	/* The tokens' own lines cover these. */
	if (!strncmp(code, "tokens-", 7) || !strcmp(code, "prep-missing") ||
	    add_settings(settings, fix, FIX_SETS) || add_settings(settings, fix, FIX_ADDS) ||
	    add_settings(json_object_get(needs, "slurm_conf_once_enforced"), fix, FIX_SETS_LATER))
		return;
	if (member_is_true(finding, "breaks") || strstr(code, "-unverified") ||
	    strstr(code, "-leftover"))
		add_once(json_object_get(needs, "other_changes"), slice_of(fix));
	else if (!strncmp(code, "backfill-", 9) ||
		 list_has("tiers-unequal,gpus-bound-to-sockets", slice_of(code)))
		add_once(json_object_get(needs, "advice"), slice_of(fix));
}

static json_t *find_needs(const struct cluster_usage *usage, const json_t *conditions)
{
	const char *plugins = member_text(conditions, "submit_plugins");
	/* The nodes' health and the loaded plugins do not bear on a policy that is not in force. */
	json_t *lasting = json_pack("{s:b, s:O*, s:O*}", "enforces_binding",
				    member_is_true(conditions, "enforces_binding"), "partitions",
				    json_object_get(conditions, "partitions"), "qos",
				    json_object_get(conditions, "qos"));
	json_t *checkup = doctor_examine(usage, lasting),
	       *needs = checkup ? token_conf(usage) : NULL, *finding;
	size_t index;

	json_object_set_new(needs, "slurm_conf_once_enforced", json_array());
	json_object_set_new(needs, "other_changes", json_array());
	json_object_set_new(needs, "advice", json_array());
	json_array_foreach(json_object_get(checkup, "findings"), index, finding)
		add_fix(needs, finding);
	if (!strstr(plugins, "partcap"))
		json_array_append_new(json_object_get(needs, "slurm_conf"),
				      json_of_format("JobSubmitPlugins=%s%spartcap", plugins,
						     *plugins ? "," : ""));
	json_decref(checkup);
	json_decref(lasting);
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
