/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "common/json_util.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/arith.h"

json_t *json_of_hours(double seconds)
{
	return json_real(seconds > 0 ? (double)(uint64_t)((seconds + 18) / 36) / 100 : 0);
}

json_t *json_of_percent(double part, double whole)
{
	return json_real(whole > 0 && part > 0 ? (double)(uint64_t)(part / whole * 10000 + .5) / 100
					       : 0);
}

json_t *json_of_format(const char *format, ...)
{
	va_list arguments;
	json_t *value;
	char *text;
	int length;

	va_start(arguments, format);
	length = vasprintf(&text, format, arguments);
	va_end(arguments);
	if (length < 0)
		return NULL;
	value = document_text(text);
	free(text);
	return value;
}

json_t *json_of_amounts(const uint64_t *amounts)
{
	json_t *object = json_object();

	for (int r = 0; r < PARTCAP_RESOURCES; r++)
		json_object_set_new(object, resource_keys[r],
				    amounts[r] == PARTCAP_UNCAPPED ? json_null()
								   : json_of_count(amounts[r]));
	return object;
}

json_t *json_of_nodes(const partcap_cluster *cluster, const uint32_t *numbers, size_t count)
{
	char *list = cluster_name_nodes(cluster, numbers, 0, count);
	json_t *names = list ? document_text(list) : NULL;

	free(list);
	return names;
}

const char *member_text(const json_t *object, const char *key)
{
	const char *text = json_string_value(json_object_get(object, key));

	return text ? text : "";
}

uint64_t member_count(const json_t *object, const char *key)
{
	struct json_cursor member = {.value = json_object_get(object, key), .source = ""};
	uint64_t count = 0;

	return cursor_count(&member, 0, INT64_MAX, &count) ? count : 0;
}

double member_number(const json_t *object, const char *key)
{
	return json_number_value(json_object_get(object, key));
}

bool member_is_true(const json_t *object, const char *key)
{
	return json_is_true(json_object_get(object, key));
}

void member_amounts(const json_t *object, const char *key, uint64_t *amounts)
{
	const json_t *member = json_object_get(object, key);

	for (int r = 0; r < PARTCAP_RESOURCES; r++)
		amounts[r] = json_is_integer(json_object_get(member, resource_keys[r]))
				     ? member_count(member, resource_keys[r])
				     : PARTCAP_UNCAPPED;
}

void member_add(json_t *object, const char *key, uint64_t count)
{
	json_t *value = json_object_get(object, key);

	if (value)
		json_integer_set(value, json_integer_value(value) + (json_int_t)count);
	else
		json_object_set_new(object, key, json_of_count(count));
}

struct ranked {
	json_t *value;
	double rank;
	size_t index;
};

static int by_rank(const void *left, const void *right)
{
	const struct ranked *a = left, *b = right;

	if (a->rank < b->rank || a->rank > b->rank)
		return a->rank < b->rank ? 1 : -1;
	return a->index < b->index ? -1 : 1;
}

void sort_by_member(json_t *array, const char *key)
{
	size_t count = json_array_size(array), index;
	struct ranked *items = calloc(count + 1, sizeof(*items));
	json_t *value;

	if (!items)
		return;
	json_array_foreach(array, index, value)
		items[index] =
			(struct ranked){json_incref(value), member_number(value, key), index};
	qsort(items, count, sizeof(*items), by_rank);
	for (index = 0; index < count; index++)
		json_array_set_new(array, index, items[index].value);
	free(items);
}

struct word word_amounts(const uint64_t *amounts)
{
	struct word word;
	struct text text = text_open(word.text, sizeof(word.text));

	for (partcap_resource r = 0; r < PARTCAP_RESOURCES; r++)
		if (amounts[r] != PARTCAP_UNCAPPED)
			text_join(&text, ", ", "%s", word_amount(r, amounts[r]).text);
	if (!text.length)
		text_add(&text, "no cap");
	return word;
}
