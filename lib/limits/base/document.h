/* SPDX-License-Identifier: GPL-2.0-or-later */
/* JSON as people write it, read with errors that name the place. */
#ifndef PARTCAP_DOCUMENT_H
#define PARTCAP_DOCUMENT_H

#include <jansson.h>

#include "base/text.h"

/* A value and the way to it. `value` is NULL where the key is absent. */
struct place {
	json_t *value;
	const struct place *parent;
	const char *key; /* NULL for an array's item */
	size_t index;
	const char *source;
	partcap_error *error;
};

/* The caller releases `root->value` with json_decref(). */
bool document_parse(const char *text, size_t length, const char *source, partcap_error *error,
		    struct place *root);
/* The same for a file of at most `limit` bytes. */
bool document_load(const char *file, size_t limit, partcap_error *error, struct place *root);
/* Checks "version" against the newest that this release reads. */
bool document_version(const struct place *root, uint64_t newest);

/* A JSON string of any bytes: where they are not UTF-8, all but ASCII become "?". */
json_t *document_text(const char *text);

struct place place_member(const struct place *object, const char *key);
struct place place_item(const struct place *array, size_t index);
struct word place_path(const struct place *place);
/* Reports a fault at `place` and returns false. */
PRINTF_LIKE(2) bool place_fail(const struct place *place, const char *format, ...);
bool place_expected(const struct place *place, const char *wanted);

/*
 * Each leaves its output alone and succeeds where the value is absent.
 * Lists of keys and names end in NULL; `keys` may be NULL to allow any.
 */
bool place_object(const struct place *place, const char *const *keys);
bool place_bool(const struct place *place, bool *value);
bool place_string(const struct place *place, const char **value);
bool place_choice(const struct place *place, const char *const *names, int *index);
bool place_count(const struct place *place, uint64_t least, uint64_t most, uint64_t *value);
bool place_size(const struct place *place, uint64_t *mb);

#endif
