/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Builds strings in a fixed buffer, and slices of strings that others own. */
#ifndef PARTCAP_TEXT_H
#define PARTCAP_TEXT_H

#include <inttypes.h>
#include <stdarg.h>

#include "partcap.h"

#define PRINTF_LIKE(at) __attribute__((format(printf, at, (at) + 1)))

struct text {
	char *buffer;
	size_t size, length;
	bool cut;
};

struct slice {
	const char *start;
	size_t length;
};

/* Returned by value, so that several can stand in one printf. */
struct word {
	char text[136];
};

struct text text_open(char *buffer, size_t size);
PRINTF_LIKE(2) void text_add(struct text *text, const char *format, ...);
__attribute__((format(printf, 2, 0))) void text_add_list(struct text *text, const char *format,
							 va_list arguments);
/* Adds `separator` unless the text is empty, then the rest. */
PRINTF_LIKE(3) void text_join(struct text *text, const char *separator, const char *format, ...);
/* These two spare printf's cost. */
void text_add_slice(struct text *text, struct slice slice);
void text_add_number(struct text *text, uint64_t number, int width);
/* On one line, with control characters replaced. */
void text_add_plain(struct text *text, const char *value);
/* In double quotes and on one line, whatever `value` holds. */
void text_add_quoted(struct text *text, const char *value);

/* As an option takes it: 608G, 5000M. */
struct word word_size(uint64_t mb);
/* For people: 9.97G. */
struct word word_size_rough(uint64_t mb);
/* "1 CPU", "2 CPUs". */
struct word word_count(uint64_t count, const char *noun);
struct word word_amount(partcap_resource resource, uint64_t amount);
/* Somebody's text, shortened and without control characters. */
struct word word_safe(struct slice value);

struct slice slice_of(const char *string);
size_t slice_hash(struct slice slice);
bool slice_is(struct slice slice, const char *string);
bool slice_equal(struct slice a, struct slice b);
/* The next non-empty item of a comma-separated list. */
bool slice_next(const char **cursor, struct slice *item);
bool slice_next_by(const char **cursor, const char *separators, struct slice *item);
bool list_has(const char *list, struct slice item);
/* The same as slice_next(), where commas in brackets do not separate. */
bool slice_next_nested(const char **cursor, struct slice *item);

/* Fills `error`, if there is one, and returns false. */
PRINTF_LIKE(2) bool error_set(partcap_error *error, const char *format, ...);

#endif
