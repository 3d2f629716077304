/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "replay/summary.h"

#include <string.h>

#include "base/arith.h"

const struct column excess_columns[] = {{"partition", "partition"}, {"share", "share"},
					{"times", "times"},	    {"for sure", "times_for_sure"},
					{"nodes", "nodes"},	    {"node-hours", "node_hours"},
					{"worst", "peak"},	    {"on", "peak_node"},
					{"day", "peak_day"},	    {NULL, NULL}};

const struct column change_columns[] = {
	{"first policy", "from"}, {"second policy", "to"}, {"jobs", "jobs"}, {NULL, NULL}};

const struct column example_columns[] = {
	{"code", "code"}, {"job", "job"}, {"user", "user"}, {"request", "request"}, {NULL, NULL}};

struct summary_table summary_table(size_t index, const json_t *tally)
{
	static const char *const names[SUMMARY_TABLES][3] = {
		{"By partition", "by_partition", "partition"},
		{"By code", "by_code", "code"},
		{"By account", "by_account", "account"},
		{"By user", "by_user", "user"}};
	bool hours = json_object_get(json_object_get(tally, "total"), "added_cpu_hours");

	return (struct summary_table){names[index][0],
				      names[index][1],
				      {{names[index][2], names[index][2]},
				       {"jobs", "jobs"},
				       {"accepted", "accept"},
				       {"rewritten", "rewrite"},
				       {"rejected", "reject"},
				       {hours ? "CPU-hours added" : NULL, "added_cpu_hours"}}};
}

struct word word_percent(const json_t *total, const char *key)
{
	struct word word;

	snprintf(word.text, sizeof(word.text), "%.1f%%",
		 100 * member_number(total, key) / (double)max_of(member_count(total, "jobs"), 1));
	return word;
}

struct word word_of_cpu_hours(const json_t *policy, const json_t *object, const char *hours)
{
	double all = member_number(policy, "cpu_hours");
	struct word word;
	struct text text = text_open(word.text, sizeof(word.text));

	text_add(&text, "%.1f%% of %s", all > 0 ? 100 * member_number(object, hours) / all : 0,
		 word_at(policy, "cpu_hours").text);
	return word;
}

struct word word_outcomes(const json_t *total)
{
	struct word word;
	struct text text = text_open(word.text, sizeof(word.text));

	text_add(&text, "%s accepted, %s rewritten (%s), %s rejected (%s)",
		 word_at(total, "accept").text, word_at(total, "rewrite").text,
		 word_percent(total, "rewrite").text, word_at(total, "reject").text,
		 word_percent(total, "reject").text);
	return word;
}

void summary_print(const json_t *tally)
{
	for (size_t i = 0; i < SUMMARY_TABLES; i++) {
		struct summary_table table = summary_table(i, tally);

		if (json_array_size(json_object_get(tally, table.key)))
			putchar('\n');
		print_table(table.columns, json_object_get(tally, table.key), SUMMARY_ROWS);
	}
}

json_t *excess_rows(const json_t *given)
{
	json_t *rows = json_deep_copy(given), *row;
	size_t index;

	json_array_foreach(rows, index, row) {
		partcap_resource r = 0;

		while (r < PARTCAP_GPUS &&
		       strcmp(resource_keys[r], member_text(row, "resource")) != 0)
			r++;
		for (const char *const *key = (const char *[]){"share", "peak", "held", NULL}; *key;
		     key++)
			json_object_set_new(
				row, *key,
				json_string(word_amount(r, member_count(row, *key)).text));
	}
	return rows;
}
