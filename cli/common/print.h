/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Text for a terminal: colour, tables and paragraphs. Nobody's text can steer it. */
#ifndef PARTCAP_PRINT_H
#define PARTCAP_PRINT_H

#include "common/json_util.h"

enum tint {
	PLAIN,
	BOLD,
	GOOD,
	WARNING,
	BAD,
};

/* Each replaces the control characters in what it is given. */
PRINTF_LIKE(2) void print_part(enum tint tint, const char *format, ...);
PRINTF_LIKE(2) void print_line(enum tint tint, const char *format, ...);
/* Wraps between words. Later lines are indented as far as `lead` is long. */
void print_wrapped(const char *lead, const char *text);
/* A note is a string, or an object with a "message". */
const char *note_text(const json_t *note);
/* A titled list of an array's strings; nothing if it is empty. */
void print_notes(const char *title, const json_t *notes);

enum tint tint_of_verdict(const char *verdict);
/* A member of `object` as text: whole numbers with their thousands apart, small reals to one
 * decimal. */
struct word word_at(const json_t *object, const char *key);
/* The amounts that json_of_amounts() wrote. */
struct word word_amounts_at(const json_t *object, const char *key);
struct word word_time(uint64_t seconds);

struct column {
	const char *title, *key;
};

/* `columns` ends with a NULL title. Prints `limit` rows at most, and says how many are left. */
void print_table(const struct column *columns, const json_t *rows, size_t limit);

#endif
