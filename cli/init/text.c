/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "init/text.h"

#include <stdio.h>

#include "base/arith.h"
#include "common/json_util.h"
#include "common/wrap.h"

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

/* On one line, unless there are overrides: each of those then has a line. */
static void write_rules(FILE *out, const char *indent, json_t *rules)
{
	const json_t *overrides = json_object_get(rules, "overrides");
	const char *key, *separator = "{";
	json_t *value;

	json_object_foreach(rules, key, value) {
		if (value == overrides)
			continue;
		fprintf(out, "%s\"%s\": ", separator, key);
		json_dumpf(value, out, JSON_ENCODE_ANY);
		separator = ", ";
	}
	for (size_t i = 0; i < json_array_size(overrides); i++) {
		fprintf(out, "%s\n%s  ", i ? "," : ", \"overrides\": [", indent);
		json_dumpf(json_array_get(overrides, i), out, 0);
	}
	fputs(json_array_size(overrides) ? "]}" : "}", out);
}

static void write_entry(FILE *out, const char *indent, const json_t *entry, bool is_last)
{
	struct word lead;

	snprintf(lead.text, sizeof(lead.text), "%s// ", indent);
	write_comments(out, lead.text, json_object_get(entry, "why"), true);
	if (!json_object_get(entry, "rules"))
		return;
	fputs(indent, out);
	json_dumpf(json_object_get(entry, "name"), out, JSON_ENCODE_ANY);
	fputs(": ", out);
	write_rules(out, indent, json_object_get(entry, "rules"));
	fputs(is_last ? "\n" : ",\n", out);
}

static void write_policy(FILE *out, const json_t *plan)
{
	const json_t *partitions = json_object_get(plan, "partitions");
	size_t index, left = 0;
	json_t *entry;

	fputs("{\n  \"version\": 1,\n"
	      "  // dry-run only logs. Go on to warn, which tells users, and then to enforce.\n"
	      "  \"mode\": \"dry-run\",\n"
	      "  // For `partcap report`. SlurmUser must be able to write there.\n"
	      "  \"decision_log\": \"/var/log/slurm/partcap.jsonl\",\n",
	      out);
	write_comments(out, "  // ", json_object_get(plan, "why"), true);
	write_entry(out, "  ", json_object_get(plan, "gpu_nodes"), !json_array_size(partitions));
	if (json_array_size(partitions))
		fputs("  \"partitions\": {\n", out);
	json_array_foreach(partitions, index, entry)
		left += json_object_get(entry, "rules") != NULL;
	json_array_foreach(partitions, index, entry) {
		left -= json_object_get(entry, "rules") != NULL;
		write_entry(out, "    ", entry, !left);
	}
	fputs(json_array_size(partitions) ? "  }\n}\n" : "}\n", out);
}

/* `needs` is as needs_find() makes it. A title is a comment; a line has `indent` before it. */
static void write_needs(FILE *out, const json_t *needs, const char *comment, const char *indent)
{
	static const struct {
		const char *key, *title;
		bool is_prose;
	} parts[] = {
		{"slurm_conf",
		 "Set these in slurm.conf. Where a node or partition has a line already, add "
		 "to that line:",
		 false},
		{"gres_conf", "In gres.conf add:", false},
		{"resources_yaml", "In resources.yaml add:", false},
		{"other_changes", "Also:", true},
		{"limits_kept",
		 "Leave these limits as they are, since the policy has none like them:", true}};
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

char *proposal_text(const json_t *plan, const json_t *needs)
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
