/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "base/text.h"

#include <stdio.h>
#include <string.h>

struct text text_open(char *buffer, size_t size)
{
	if (size)
		buffer[0] = '\0';
	return (struct text){.buffer = buffer, .size = size};
}

__attribute__((format(printf, 2, 0))) static void
add_by_printf(struct text *text, const char *format, va_list arguments)
{
	size_t room = text->size - text->length;
	int wanted = vsnprintf(text->buffer + text->length, room, format, arguments);

	if (wanted < 0 || (size_t)wanted >= room) {
		text->cut = true;
		text->length += strlen(text->buffer + text->length);
	} else {
		text->length += (size_t)wanted;
	}
}

/* As much as fits. */
static void add_start(struct text *text, const char *start, size_t length)
{
	if (length >= text->size - text->length) {
		text->cut = true;
		length = text->size - text->length - 1;
	}
	memcpy(text->buffer + text->length, start, length);
	text->length += length;
	text->buffer[text->length] = '\0';
}

/* Writes backwards from `end`, and returns where the digits start. */
static char *write_digits(char *end, uint64_t number)
{
	do {
		*--end = (char)('0' + number % 10);
		number /= 10;
	} while (number);
	return end;
}

/* printf would take longer than the decision, so it gets only what follows a rarer conversion. */
void text_add_list(struct text *text, const char *format, va_list arguments)
{
	char digits[20], *end = digits + sizeof(digits);

	if (text->length == text->size) {
		text->cut = true;
		return;
	}
	while (*format) {
		const char *start = format;

		if (*format != '%') {
			format = strchrnul(format, '%');
			add_start(text, start, (size_t)(format - start));
		} else if (format[1] == 's') {
			start = va_arg(arguments, const char *);
			start = start ? start : "";
			add_start(text, start, strlen(start));
			format += 2;
		} else if (!strncmp(format, "%.*s", 4)) {
			size_t most = (size_t)va_arg(arguments, int);

			start = va_arg(arguments, const char *);
			start = start ? start : "";
			add_start(text, start, strnlen(start, most));
			format += 4;
		} else if (format[1] == 'u' || (format[1] == 'l' && format[2] == 'u')) {
			start = write_digits(end, format[1] == 'l'
							  ? va_arg(arguments, unsigned long)
							  : va_arg(arguments, unsigned));
			add_start(text, start, (size_t)(end - start));
			format += format[1] == 'l' ? 3 : 2;
		} else {
			add_by_printf(text, format, arguments);
			return;
		}
	}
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

void text_add_number(struct text *text, uint64_t number, int width)
{
	char digits[24], *end = digits + sizeof(digits), *at = write_digits(end, number);

	while (at > digits && end - at < width)
		*--at = '0';
	text_add_slice(text, (struct slice){at, (size_t)(end - at)});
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
	for (; at < end && text->length + 12 < text->size; at++) {
		size_t control = text_control_length(at, (size_t)(end - at));

		if (*at == '\n') {
			text_add(text, "\\n");
		} else if (control) {
			at += control - 1;
			text_add(text, "\\x%02x", *at);
		} else {
			if (*at == '"' || *at == '\\')
				text->buffer[text->length++] = '\\';
			text->buffer[text->length++] = (char)*at;
			text->buffer[text->length] = '\0';
		}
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
