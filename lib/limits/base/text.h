/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Builds strings in a fixed buffer. */
#ifndef PARTCAP_TEXT_H
#define PARTCAP_TEXT_H

#include <inttypes.h>
#include <stdarg.h>

#include "base/word.h"

#define PRINTF_LIKE(at) __attribute__((format(printf, at, (at) + 1)))

struct text {
	char *buffer;
	size_t size, length;
	bool cut;
};

static inline struct text text_open(char *buffer, size_t size)
{
	if (size)
		buffer[0] = '\0';
	return (struct text){.buffer = buffer, .size = size};
}

PRINTF_LIKE(2) void text_add(struct text *text, const char *format, ...);
__attribute__((format(printf, 2, 0))) void text_add_list(struct text *text, const char *format,
							 va_list arguments);
/* Adds `separator` unless the text is empty, then the rest. */
PRINTF_LIKE(3) void text_join(struct text *text, const char *separator, const char *format, ...);
/* All of it or none. */
void text_add_slice(struct text *text, struct slice slice);
/* C0, DEL, and C1 in UTF-8: what can end a line or steer a terminal. Its bytes at `at`, or 0. */
size_t text_control_length(const unsigned char *at, size_t left);
/* On one line, with control characters replaced. */
void text_add_plain(struct text *text, const char *value);
/* In double quotes and on one line, whatever `value` holds. */
void text_add_quoted(struct text *text, const char *value);

/* Fills `error`, if there is one, and returns false. */
PRINTF_LIKE(2) bool error_set(partcap_error *error, const char *format, ...);

#endif
