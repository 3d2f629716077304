/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "common/print.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/arith.h"
#include "common/wrap.h"

#define LINE_WIDTH 100
#define MAX_COLUMNS 12

static bool has_colour(void)
{
	return isatty(STDOUT_FILENO) && !slice_of(getenv("NO_COLOR")).length &&
	       !slice_is(slice_of(getenv("TERM")), "dumb");
}

__attribute__((format(printf, 2, 0))) static void print_list(enum tint tint, const char *format,
							     va_list arguments)
{
	static const char *const codes[] = {"0", "1", "32", "33", "1;31"};
	char raw[4096], plain[sizeof(raw)];
	struct text given = text_open(raw, sizeof(raw)), safe = text_open(plain, sizeof(plain));

	text_add_list(&given, format, arguments);
	text_add_plain(&safe, raw);
	if (tint && has_colour())
		printf("\033[%sm%s\033[0m", codes[tint], plain);
	else
		fputs(plain, stdout);
}

void print_part(enum tint tint, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	print_list(tint, format, arguments);
	va_end(arguments);
}

void print_line(enum tint tint, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	print_list(tint, format, arguments);
	va_end(arguments);
	putchar('\n');
}

void print_wrapped(const char *lead, const char *text)
{
	size_t room = max_of(minus(LINE_WIDTH, strlen(lead)), 20);

	for (bool first = true; *text; first = false) {
		size_t length = line_length(text, room);

		print_line(PLAIN, "%-*s%.*s", (int)strlen(lead), first ? lead : "", (int)length,
			   text);
		text += length + (text[length] != '\0');
	}
}

const char *note_text(const json_t *note)
{
	return json_is_string(note) ? json_string_value(note) : member_text(note, "message");
}

void print_notes(const char *title, const json_t *notes)
{
	if (json_array_size(notes)) {
		putchar('\n');
		print_line(BOLD, "%s", title);
	}
	for (size_t i = 0; i < json_array_size(notes); i++)
		print_wrapped("  - ", note_text(json_array_get(notes, i)));
}

enum tint tint_of_verdict(const char *verdict)
{
	return !strcmp(verdict, "reject") ? BAD : !strcmp(verdict, "rewrite") ? WARNING : GOOD;
}

struct word word_at(const json_t *object, const char *key)
{
	const json_t *value = json_object_get(object, key);
	struct word word;
	struct text text = text_open(word.text, sizeof(word.text));
	char digits[64];
	size_t whole;

	if (json_is_string(value))
		return word_safe(slice_of(json_string_value(value)));
	if (!json_is_number(value))
		return word_safe(slice_of("-"));
	snprintf(digits, sizeof(digits), "%.*f",
		 json_is_real(value) && json_real_value(value) < 1000, json_number_value(value));
	whole = strcspn(digits, ".");
	for (size_t i = 0; digits[i]; i++)
		text_add(&text, "%s%c", i && i < whole && (whole - i) % 3 == 0 ? "," : "",
			 digits[i]);
	return word;
}

struct word word_amounts_at(const json_t *object, const char *key)
{
	uint64_t amounts[PARTCAP_RESOURCES];

	member_amounts(object, key, amounts);
	return word_amounts(amounts);
}

struct word word_time(uint64_t seconds)
{
	time_t time = (time_t)seconds;
	struct word word = {"?"};
	struct tm local;

	if (localtime_r(&time, &local))
		strftime(word.text, sizeof(word.text), "%Y-%m-%d %H:%M", &local);
	return word;
}

/* In characters, not bytes. */
static size_t width_of(const char *text)
{
	size_t width = 0;

	for (; *text; text++)
		width += ((unsigned char)*text & 0xc0) != 0x80;
	return width;
}

static void print_cell(enum tint tint, const char *text, size_t width, bool right, bool last)
{
	int gap = (int)(width - width_of(text));

	printf("  %*s", right ? gap : 0, "");
	print_part(tint, "%s", text);
	if (last)
		putchar('\n');
	else if (!right)
		printf("%*s", gap, "");
}

void print_table(const struct column *columns, const json_t *rows, size_t limit)
{
	size_t widths[MAX_COLUMNS], count = 0, shown = min_of(json_array_size(rows), limit);
	bool right[MAX_COLUMNS];

	for (; shown && count < MAX_COLUMNS && columns[count].title; count++) {
		const char *key = columns[count].key;

		widths[count] = width_of(columns[count].title);
		right[count] = json_is_number(json_object_get(json_array_get(rows, 0), key));
		for (size_t row = 0; row < shown; row++)
			widths[count] =
				max_of(widths[count],
				       width_of(word_at(json_array_get(rows, row), key).text));
	}
	for (size_t row = 0; row <= shown; row++)
		for (size_t i = 0; i < count; i++) {
			struct word cell = word_at(json_array_get(rows, row - 1), columns[i].key);

			print_cell(row ? PLAIN : BOLD, row ? cell.text : columns[i].title,
				   widths[i], right[i], i + 1 == count);
		}
	if (shown < json_array_size(rows))
		printf("  ... and %zu more; --json has them all\n", json_array_size(rows) - shown);
}
