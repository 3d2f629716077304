/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "base/text.h"

#include <stdio.h>
#include <string.h>

void text_add_list(struct text *text, const char *format, va_list arguments)
{
	size_t room = text->size - text->length;
	int wanted = room ? vsnprintf(text->buffer + text->length, room, format, arguments) : -1;

	if (wanted >= 0 && (size_t)wanted < room) {
		text->length += (size_t)wanted;
		return;
	}
	text->cut = true;
	if (room)
		text->length += strlen(text->buffer + text->length);
}

void text_add(struct text *text, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	text_add_list(text, format, arguments);
	va_end(arguments);
}

void text_add_slice(struct text *text, struct slice slice)
{
	if (slice.length >= text->size - text->length) {
		text->cut = true;
		return;
	}
	memcpy(text->buffer + text->length, slice.start, slice.length);
	text->length += slice.length;
	text->buffer[text->length] = '\0';
}

void text_join(struct text *text, const char *separator, const char *format, ...)
{
	va_list arguments;

	if (text->length)
		text_add(text, "%s", separator);
	va_start(arguments, format);
	text_add_list(text, format, arguments);
	va_end(arguments);
}

size_t text_control_length(const unsigned char *at, size_t left)
{
	if (*at < 0x20 || *at == 0x7f)
		return 1;
	return left > 1 && at[0] == 0xc2 && at[1] >= 0x80 && at[1] < 0xa0 ? 2 : 0;
}

void text_add_plain(struct text *text, const char *value)
{
	struct slice all = slice_of(value);

	for (size_t at = 0, control; at < all.length && !text->cut; at += control ? control : 1) {
		control =
			text_control_length((const unsigned char *)all.start + at, all.length - at);
		text_add_slice(text, (struct slice){control ? " " : all.start + at, 1});
	}
}

void text_add_quoted(struct text *text, const char *value)
{
	const unsigned char *at = (const unsigned char *)(value ? value : "");
	const unsigned char *end = at + strlen((const char *)at);

	text_add(text, "\"");
	/* Leaves room for the closing quote. */
	while (at < end && text->length + 12 < text->size) {
		size_t control = text_control_length(at, (size_t)(end - at)), run = 1;

		if (*at == '\n') {
			text_add(text, "\\n");
		} else if (control) {
			run = control;
			text_add(text, "\\x%02x", at[control - 1]);
		} else {
			if (*at == '"' || *at == '\\')
				text_add(text, "\\");
			text_add_slice(text, (struct slice){(const char *)at, 1});
		}
		at += run;
	}
	text_add(text, "\"");
}

bool error_set(partcap_error *error, const char *format, ...)
{
	struct text text;
	va_list arguments;

	if (!error)
		return false;
	error->unreadable = false;
	error->line = error->column = 0;
	error->path[0] = '\0';
	text = text_open(error->text, sizeof(error->text));
	va_start(arguments, format);
	text_add_list(&text, format, arguments);
	va_end(arguments);
	return false;
}
