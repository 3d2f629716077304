/* SPDX-License-Identifier: GPL-2.0-or-later */
/* JSON as people write it, read with errors that name the place. */
#ifndef PARTCAP_DOCUMENT_H
#define PARTCAP_DOCUMENT_H

#include <jansson.h>

#include "base/text.h"

/* A value and the way to it. `value` is NULL where the key is absent. */
struct json_cursor {
	json_t *value;
	const struct json_cursor *parent;
	const char *key; /* NULL for an array's item */
	size_t index;
	const char *source;
	partcap_error *error;
};

/* The caller releases `root->value` with json_decref(). */
bool document_parse(const char *text, size_t length, const char *source, partcap_error *error,
		    struct json_cursor *root);
/* The same for a file of at most `limit` bytes. */
bool document_load(const char *file, size_t limit, partcap_error *error, struct json_cursor *root);
/* Checks "version" against the newest that this release reads. */
bool document_version(const struct json_cursor *root, uint64_t newest);

/* A JSON string of any bytes: where they are not UTF-8, all but ASCII become "?". */
json_t *document_text(const char *text);
/* Saturates, since JSON's integers are signed here. */
json_t *json_of_count(uint64_t count);

struct json_cursor cursor_member(const struct json_cursor *object, const char *key);
struct json_cursor cursor_item(const struct json_cursor *array, size_t index);
struct word cursor_path(const struct json_cursor *cursor);
/* Reports a fault at `cursor` and returns false. */
PRINTF_LIKE(2) bool cursor_fail(const struct json_cursor *cursor, const char *format, ...);
bool cursor_expected(const struct json_cursor *cursor, const char *wanted);

/*
 * Each leaves its output alone and succeeds where the value is absent.
 * Lists of keys and names end in NULL; `keys` may be NULL to allow any.
 */
bool cursor_object(const struct json_cursor *cursor, const char *const *keys);
bool cursor_bool(const struct json_cursor *cursor, bool *value);
bool cursor_string(const struct json_cursor *cursor, const char **value);
bool cursor_choice(const struct json_cursor *cursor, const char *const *names, int *index);
bool cursor_count(const struct json_cursor *cursor, uint64_t least, uint64_t most, uint64_t *value);
bool cursor_size(const struct json_cursor *cursor, uint64_t *mb);

#endif
