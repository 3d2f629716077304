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

struct json_cursor cursor_member(const struct json_cursor *object, const char *key)
{
	return (struct json_cursor){
		json_object_get(object->value, key), object, key, 0, object->source, object->error};
}

struct json_cursor cursor_item(const struct json_cursor *array, size_t index)
{
	return (struct json_cursor){json_array_get(array->value, index),
				    array,
				    NULL,
				    index,
				    array->source,
				    array->error};
}

struct word cursor_path(const struct json_cursor *cursor)
{
	const struct json_cursor *steps[MAX_DEPTH];
	struct word path;
	struct text text = text_open(path.text, sizeof(path.text));
	size_t depth = 0;

	for (; cursor->parent && depth < MAX_DEPTH; cursor = cursor->parent)
		steps[depth++] = cursor;
	while (depth--) {
		if (steps[depth]->key)
			text_join(&text, ".", "%s", word_safe(slice_of(steps[depth]->key)).text);
		else
			text_add(&text, "[%zu]", steps[depth]->index);
	}
	return path;
}

bool cursor_fail(const struct json_cursor *cursor, const char *format, ...)
{
	struct word path = cursor_path(cursor);
	char cause[512];
	struct text text = text_open(cause, sizeof(cause));
	va_list arguments;

	va_start(arguments, format);
	text_add_list(&text, format, arguments);
	va_end(arguments);
	error_set(cursor->error, "%s: %s%s%s", cursor->source, path.text, path.text[0] ? ": " : "",
		  cause);
	if (cursor->error)
		memcpy(cursor->error->path, path.text, strlen(path.text) + 1);
	return false;
}

bool cursor_expected(const struct json_cursor *cursor, const char *wanted)
{
	static const char *const kinds[] = {
		[JSON_OBJECT] = "an object", [JSON_ARRAY] = "a list", [JSON_TRUE] = "true",
		[JSON_FALSE] = "false",	     [JSON_NULL] = "null",
	};
	json_t *value = cursor->value;

	if (!value)
		return cursor_fail(cursor, "missing; expected %s", wanted);
	if (json_is_string(value))
		return cursor_fail(cursor, "expected %s, found \"%s\"", wanted,
				   word_safe(slice_of(json_string_value(value))).text);
	if (json_is_number(value))
		return cursor_fail(cursor, "expected %s, found %.15g", wanted,
				   json_number_value(value));
	return cursor_fail(cursor, "expected %s, found %s", wanted, kinds[json_typeof(value)]);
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

static bool fail_unknown(const struct json_cursor *cursor, const char *what, const char *typed,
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
	return cursor_fail(cursor, "unknown %s \"%s\"; did you mean \"%s\"? (known here: %s)", what,
			   word_safe(slice_of(typed)).text, nearest, buffer);
}

static int name_index(const char *const *names, const char *name)
{
	for (int i = 0; names[i]; i++)
		if (!strcmp(names[i], name))
			return i;
	return -1;
}

bool cursor_object(const struct json_cursor *cursor, const char *const *keys)
{
	/* For tools that cannot keep comments outside the data. */
	static const char *const remarks[] = {"comment", "_comment", "$schema", NULL};
	const char *key;
	json_t *value;

	if (!cursor->value)
		return true;
	if (!json_is_object(cursor->value))
		return cursor_expected(cursor, "an object, {...}");
	json_object_foreach(cursor->value, key, value) {
		if (keys && name_index(keys, key) < 0 && name_index(remarks, key) < 0) {
			struct json_cursor member = cursor_member(cursor, key);

			return fail_unknown(&member, "key", key, keys);
		}
	}
	return true;
}

bool cursor_bool(const struct json_cursor *cursor, bool *value)
{
	if (!cursor->value)
		return true;
	if (!json_is_boolean(cursor->value))
		return cursor_expected(cursor, "true or false, without quotes");
	*value = json_is_true(cursor->value);
	return true;
}

bool cursor_string(const struct json_cursor *cursor, const char **value)
{
	if (!cursor->value)
		return true;
	if (!json_is_string(cursor->value))
		return cursor_expected(cursor, "text in quotes");
	*value = json_string_value(cursor->value);
	return true;
}

bool cursor_choice(const struct json_cursor *cursor, const char *const *names, int *index)
{
	const char *name = NULL;

	if (!cursor_string(cursor, &name))
		return false;
	if (!name)
		return true;
	*index = name_index(names, name);
	return *index >= 0 || fail_unknown(cursor, "value", name, names);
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

bool cursor_count(const struct json_cursor *cursor, uint64_t least, uint64_t most, uint64_t *value)
{
	char wanted[96];
	struct text text = text_open(wanted, sizeof(wanted));
	uint64_t found;

	if (!cursor->value)
		return true;
	if (read_whole(cursor->value, &found) && found >= least && found <= most) {
		*value = found;
		return true;
	}
	text_add(&text, "a whole number from %" PRIu64 " to %" PRIu64, least, most);
	return cursor_expected(cursor, wanted);
}

bool cursor_size(const struct json_cursor *cursor, uint64_t *mb)
{
	const char *string = json_string_value(cursor->value);
	uint64_t found;

	if (!cursor->value)
		return true;
	if (!(string ? size_parse(string, &found) : read_whole(cursor->value, &found)))
		return cursor_expected(cursor, "a size such as \"608G\" (K, M, G, T; plain numbers "
					       "are MB)");
	if (!found || found > SIZE_LIMIT)
		return cursor_expected(cursor, "a size from 1M to 1024T");
	*mb = found;
	return true;
}
