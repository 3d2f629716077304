/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reads typed values out of a document. */
#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "base/arith.h"
#include "base/document.h"
#include "base/size.h"

#define MAX_DEPTH 16
#define MAX_NAME 64

struct place place_member(const struct place *object, const char *key)
{
	return (struct place){
		json_object_get(object->value, key), object, key, 0, object->source, object->error};
}

struct place place_item(const struct place *array, size_t index)
{
	return (struct place){json_array_get(array->value, index),
			      array,
			      NULL,
			      index,
			      array->source,
			      array->error};
}

struct word place_path(const struct place *place)
{
	const struct place *steps[MAX_DEPTH];
	struct word path;
	struct text text = text_open(path.text, sizeof(path.text));
	size_t depth = 0;

	for (; place->parent && depth < MAX_DEPTH; place = place->parent)
		steps[depth++] = place;
	while (depth--) {
		if (steps[depth]->key)
			text_join(&text, ".", "%s", word_safe(slice_of(steps[depth]->key)).text);
		else
			text_add(&text, "[%zu]", steps[depth]->index);
	}
	return path;
}

bool place_fail(const struct place *place, const char *format, ...)
{
	struct word path = place_path(place);
	char cause[512];
	struct text text = text_open(cause, sizeof(cause));
	va_list arguments;

	va_start(arguments, format);
	text_add_list(&text, format, arguments);
	va_end(arguments);
	error_set(place->error, "%s: %s%s%s", place->source, path.text, path.text[0] ? ": " : "",
		  cause);
	if (place->error)
		memcpy(place->error->path, path.text, strlen(path.text) + 1);
	return false;
}

bool place_expected(const struct place *place, const char *wanted)
{
	static const char *const kinds[] = {
		[JSON_OBJECT] = "an object", [JSON_ARRAY] = "a list", [JSON_TRUE] = "true",
		[JSON_FALSE] = "false",	     [JSON_NULL] = "null",
	};
	json_t *value = place->value;

	if (!value)
		return place_fail(place, "missing; expected %s", wanted);
	if (json_is_string(value))
		return place_fail(place, "expected %s, found \"%s\"", wanted,
				  word_safe(slice_of(json_string_value(value))).text);
	if (json_is_number(value))
		return place_fail(place, "expected %s, found %.15g", wanted,
				  json_number_value(value));
	return place_fail(place, "expected %s, found %s", wanted, kinds[json_typeof(value)]);
}

static size_t edit_distance(const char *typed, const char *known)
{
	size_t row[MAX_NAME + 1], length = strnlen(known, MAX_NAME);

	for (size_t j = 0; j <= length; j++)
		row[j] = j;
	for (size_t i = 0; typed[i] && i < MAX_NAME; i++) {
		size_t diagonal = row[0]++;

		for (size_t j = 1; j <= length; j++) {
			size_t swap = diagonal + (tolower((unsigned char)typed[i]) != known[j - 1]);

			diagonal = row[j];
			row[j] = min_of(swap, min_of(row[j], row[j - 1]) + 1);
		}
	}
	return row[length];
}

static bool fail_unknown(const struct place *place, const char *what, const char *typed,
			 const char *const *names)
{
	const char *nearest = names[0];
	size_t best = SIZE_MAX;
	char buffer[256];
	struct text all = text_open(buffer, sizeof(buffer));

	for (; *names; names++) {
		size_t distance = edit_distance(typed, *names);

		/* "mem" is nearer to "memory" than its letters suggest. */
		if (distance > 1 && *typed && !strncasecmp(typed, *names, strlen(typed)))
			distance = 1;
		if (distance < best) {
			best = distance;
			nearest = *names;
		}
		text_join(&all, ", ", "%s", *names);
	}
	return place_fail(place, "unknown %s \"%s\"; did you mean \"%s\"? (known here: %s)", what,
			  word_safe(slice_of(typed)).text, nearest, buffer);
}

static int name_index(const char *const *names, const char *name)
{
	for (int i = 0; names[i]; i++)
		if (!strcmp(names[i], name))
			return i;
	return -1;
}

bool place_object(const struct place *place, const char *const *keys)
{
	/* For tools that cannot keep comments outside the data. */
	static const char *const remarks[] = {"comment", "_comment", "$schema", NULL};
	const char *key;
	json_t *value;

	if (!place->value)
		return true;
	if (!json_is_object(place->value))
		return place_expected(place, "an object, {...}");
	json_object_foreach(place->value, key, value) {
		if (keys && name_index(keys, key) < 0 && name_index(remarks, key) < 0) {
			struct place member = place_member(place, key);

			return fail_unknown(&member, "key", key, keys);
		}
	}
	return true;
}

bool place_bool(const struct place *place, bool *value)
{
	if (!place->value)
		return true;
	if (!json_is_boolean(place->value))
		return place_expected(place, "true or false, without quotes");
	*value = json_is_true(place->value);
	return true;
}

bool place_string(const struct place *place, const char **value)
{
	if (!place->value)
		return true;
	if (!json_is_string(place->value))
		return place_expected(place, "text in quotes");
	*value = json_string_value(place->value);
	return true;
}

bool place_choice(const struct place *place, const char *const *names, int *index)
{
	const char *name = NULL;

	if (!place_string(place, &name))
		return false;
	if (!name)
		return true;
	*index = name_index(names, name);
	return *index >= 0 || fail_unknown(place, "value", name, names);
}

/* Whether the value is a whole number, in quotes or not. */
static bool read_whole(json_t *json, uint64_t *value)
{
	double real = json_number_value(json);

	if (json_is_string(json))
		return count_parse(json_string_value(json), value);
	if (!json_is_number(json) || real < 0 || real > 1e18)
		return false;
	*value = json_is_integer(json) ? (uint64_t)json_integer_value(json) : (uint64_t)real;
	return json_is_integer(json) || !((double)*value < real);
}

bool place_count(const struct place *place, uint64_t least, uint64_t most, uint64_t *value)
{
	char wanted[96];
	struct text text = text_open(wanted, sizeof(wanted));
	uint64_t found;

	if (!place->value)
		return true;
	if (read_whole(place->value, &found) && found >= least && found <= most) {
		*value = found;
		return true;
	}
	text_add(&text, "a whole number from %" PRIu64 " to %" PRIu64, least, most);
	return place_expected(place, wanted);
}

bool place_size(const struct place *place, uint64_t *mb)
{
	const char *string = json_string_value(place->value);
	uint64_t found;

	if (!place->value)
		return true;
	if (!(string ? size_parse(string, &found) : read_whole(place->value, &found)))
		return place_expected(place, "a size such as \"608G\" (K, M, G, T; plain numbers "
					     "are MB)");
	if (!found || found > SIZE_LIMIT)
		return place_expected(place, "a size from 1M to 1024T");
	*mb = found;
	return true;
}
