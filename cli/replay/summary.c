/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "replay/summary.h"

#include <string.h>

#include "base/arith.h"
#include "common/calendar.h"

const struct column excess_columns[] = {{"share of", "partition"}, {"share", "share"},
					{"times", "times"},	   {"for sure", "times_for_sure"},
					{"nodes", "nodes"},	   {"node-hours", "node_hours"},
					{"worst", "peak"},	   {"on", "peak_node"},
					{"day", "peak_day"},	   {NULL, NULL}};

const struct column change_columns[] = {
	{"first policy", "from"}, {"second policy", "to"}, {"jobs", "jobs"}, {NULL, NULL}};

const struct column example_columns[] = {
	{"code", "code"}, {"job", "job"}, {"user", "user"}, {"request", "request"}, {NULL, NULL}};

const struct column loss_columns[] = {
	{"CPUs or memory held by", "who"},  {"GPU-hours", "gpu_hours"}, {"% of all", "percent"},
	{"for sure", "gpu_hours_for_sure"}, {"cure", "cure"},		{NULL, NULL}};

const struct column cost_columns[] = {
	{"CPU jobs that ran", "what"}, {"jobs", "jobs"}, {"CPU-hours", "cpu_hours"}, {NULL, NULL}};

const char loss_assumptions[] =
	"Each waiting job and each free GPU counts once. A job is taken to wait for nodes from "
	"when "
	"it is eligible, and to accept any node of its partition that sacct does not rule out. "
	"Jobs "
	"that find room as the nodes were do not count; \"for sure\" also leaves out all others "
	"that would have fitted that room. The nodes are today's, and the queue is not run again.";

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

struct word word_hours(const json_t *object, const char *key)
{
	double hours = member_number(object, key);
	struct word word = word_at(object, key);

	if (hours > 0 && hours < 1)
		snprintf(word.text, sizeof(word.text), "%.2f", hours);
	return word;
}

static void add_row(json_t *rows, const json_t *given, json_t *more)
{
	json_object_update(more, (json_t *)given);
	json_array_append_new(rows, more);
}

json_t *loss_rows(const json_t *loss)
{
	json_t *rows = json_array();

	add_row(rows, json_object_get(loss, "to_cpu_jobs"),
		json_pack("{s:s, s:s}", "who", "jobs without a GPU", "cure", "gpu_nodes"));
	add_row(rows, json_object_get(loss, "to_gpu_jobs"),
		json_pack("{s:s, s:s}", "who", "other GPU jobs", "cure", "per_gpu"));
	return rows;
}

json_t *cost_rows(const json_t *cost)
{
	static const char *const kinds[][2] = {
		{"fit", "would have started as they did"},
		{"lent", "would have started, past the share"},
		{"held_back", "would have waited, or gone elsewhere"},
		{"rejected", "would have been refused"}};
	json_t *rows = json_array();

	for (size_t i = 0; i < COUNT_OF(kinds); i++)
		if (member_count(json_object_get(cost, kinds[i][0]), "jobs"))
			add_row(rows, json_object_get(cost, kinds[i][0]),
				json_pack("{s:s}", "what", kinds[i][1]));
	return rows;
}

json_t *loss_period(const json_t *loss)
{
	json_t *days =
		json_pack("{s:o, s:o}", "from", day_json(member_count(loss, "from") / DAY_SECONDS),
			  "until", day_json(member_count(loss, "until") / DAY_SECONDS));
	uint64_t step = member_count(loss, "step_seconds");
	json_t *sentence = json_of_format(
		"From %s to %s, jobs used %s of %s GPU-hours.%s%s%s", member_text(days, "from"),
		member_text(days, "until"), word_hours(loss, "gpu_hours_used").text,
		word_hours(loss, "gpu_hours").text, step > 1 ? " The loss is sampled every " : "",
		step > 1 ? word_count(step, "second").text : "", step > 1 ? "." : "");

	json_decref(days);
	return sentence;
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
