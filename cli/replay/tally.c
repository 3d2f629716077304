/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "replay/tally.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/arith.h"
#include "common/calendar.h"
#include "base/size.h"

static const char *const key_names[] = {"partition", "user", "account", "code", "day"};

static void counts_add(struct counts *counts, const struct tally_entry *entry)
{
	counts->of[entry->outcome]++;
	counts->added_cpu_seconds += entry->added_cpu_seconds;
}

static struct counts *row_of(struct tally *tally, enum tally_key key, const char *name)
{
	json_t *index = json_object_get(tally->rows[key], name);
	struct counts *counts = tally->counts;

	if (index)
		return &counts[json_integer_value(index)];
	counts = array_grow(counts, tally->count, sizeof(*counts));
	if (!counts)
		return NULL;
	tally->counts = counts;
	if (!tally->rows[key])
		tally->rows[key] = json_object();
	/* Names need not be UTF-8; they are mended on the way out. */
	if (json_object_set_new_nocheck(tally->rows[key], name, json_of_count(tally->count)))
		return NULL;
	return memset(&counts[tally->count++], 0, sizeof(*counts));
}

void tally_add(struct tally *tally, const struct tally_entry *entry)
{
	char day[] = "0000000";
	const char *names[] = {entry->partition, entry->user, entry->account, entry->code,
			       entry->time ? day : NULL};
	uint64_t number = entry->time / DAY_SECONDS;

	for (size_t digit = sizeof(day) - 1; digit--; number /= 10)
		day[digit] = (char)('0' + number % 10);
	counts_add(&tally->total, entry);
	for (enum tally_key key = 0; key < TALLY_KEYS; key++) {
		struct counts *row;

		if (!names[key] || (key == BY_ACCOUNT && !*names[key]))
			continue;
		row = row_of(tally, key, names[key]);
		if (row)
			counts_add(row, entry);
		tally->failed |= !row;
	}
}

static json_t *counts_json(json_t *object, const struct counts *counts, bool with_hours)
{
	json_object_set_new(object, "jobs",
			    json_of_count(counts->of[0] + counts->of[1] + counts->of[2]));
	for (partcap_outcome outcome = 0; outcome < OUTCOMES; outcome++)
		json_object_set_new(object, partcap_outcome_name(outcome),
				    json_of_count(counts->of[outcome]));
	if (with_hours)
		json_object_set_new(object, "added_cpu_hours",
				    json_of_hours(counts->added_cpu_seconds));
	return object;
}

/* Days in their order; of the rest, those that the policy touches most come first. */
static json_t *rows_json(const struct tally *tally, enum tally_key key, bool with_hours)
{
	json_t *rows = json_array(), *index, *row;
	const char *name;
	size_t at;

	json_object_foreach(tally->rows[key], name, index) {
		const struct counts *counts = &tally->counts[json_integer_value(index)];
		double rank = (double)(counts->of[PARTCAP_REWRITE] + counts->of[PARTCAP_REJECT]);
		uint64_t day = 0;

		if (key == BY_DAY && count_parse(name, &day))
			rank = -(double)day;
		row = json_pack("{s:o, s:f}", key_names[key],
				key == BY_DAY ? day_json(day) : document_text(name), "rank", rank);
		json_array_append_new(rows, counts_json(row, counts, with_hours));
	}
	sort_by_member(rows, "jobs");
	sort_by_member(rows, "rank");
	json_array_foreach(rows, at, row)
		json_object_del(row, "rank");
	return rows;
}

json_t *tally_json(const struct tally *tally, bool with_hours)
{
	if (tally->failed)
		return NULL;
	return json_pack("{s:o, s:o, s:o, s:o, s:o, s:o}", "total",
			 counts_json(json_object(), &tally->total, with_hours), "by_partition",
			 rows_json(tally, BY_PARTITION, with_hours), "by_user",
			 rows_json(tally, BY_USER, with_hours), "by_account",
			 rows_json(tally, BY_ACCOUNT, with_hours), "by_code",
			 rows_json(tally, BY_CODE, with_hours), "by_day",
			 rows_json(tally, BY_DAY, with_hours));
}

void tally_clear(struct tally *tally)
{
	for (enum tally_key key = 0; key < TALLY_KEYS; key++)
		json_decref(tally->rows[key]);
	free(tally->counts);
	*tally = (struct tally){0};
}
