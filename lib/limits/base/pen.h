/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * text_add() and text_join() for what a decision writes, where printf would take longer than all
 * the rest. The compiler takes the format apart, so it must be a literal. It may have up to seven
 * conversions, each a bare %s or a bare %u of any size.
 */
#ifndef PARTCAP_PEN_H
#define PARTCAP_PEN_H

#include <stdio.h>
#include <string.h>

#include "base/text.h"

#define text_put(text, ...) text_put_joined(text, "", __VA_ARGS__)
#define text_put_joined(text, separator, ...)                                                      \
	do {                                                                                       \
		struct pen pen_;                                                                   \
		/* Never called: this has the arguments checked. */                                \
		(void)sizeof(printf(__VA_ARGS__));                                                 \
		if (!pen_open(&pen_, text, separator))                                             \
			break;                                                                     \
		PEN_PICK(__VA_ARGS__, 7, 6, 5, 4, 3, 2, 1, 0, -)(__VA_ARGS__);                     \
		pen_close(&pen_);                                                                  \
	} while (0)

#define PEN_PICK(format, a, b, c, d, e, f, g, count, ...) PEN_##count
#define PEN_0(literal) pen_follow(&pen_, "" literal)
#define PEN_1(literal, a) PEN_0(literal), PEN_VALUE(a)
#define PEN_2(literal, a, b) PEN_1(literal, a), PEN_VALUE(b)
#define PEN_3(literal, a, b, c) PEN_2(literal, a, b), PEN_VALUE(c)
#define PEN_4(literal, a, b, c, d) PEN_3(literal, a, b, c), PEN_VALUE(d)
#define PEN_5(literal, a, b, c, d, e) PEN_4(literal, a, b, c, d), PEN_VALUE(e)
#define PEN_6(literal, a, b, c, d, e, f) PEN_5(literal, a, b, c, d, e), PEN_VALUE(f)
#define PEN_7(literal, a, b, c, d, e, f, g) PEN_6(literal, a, b, c, d, e, f), PEN_VALUE(g)
/* clang-format off */
#define PEN_VALUE(value) _Generic(value, \
	char *: pen_string, const char *: pen_string, \
	unsigned: pen_number, unsigned long: pen_number, unsigned long long: pen_number)(&pen_, value)
/* clang-format on */

#define PEN_STEP static inline __attribute__((always_inline))

struct pen {
	struct text *text;
	char *at, *end;	    /* `at` passes `end`, by one, once the text is cut */
	const char *format; /* from the next conversion on */
};

/* Each writes as much as fits before `end`, and returns the pen's new place. */
char *pen_write(char *at, char *end, const char *start, size_t length);
char *pen_write_string(char *at, char *end, const char *string);
char *pen_write_number(char *at, char *end, uint64_t number);

PEN_STEP void pen_copy(struct pen *pen, const char *start, size_t length)
{
	if (length && pen->end - pen->at >= (ptrdiff_t)length)
		pen->at = (char *)memcpy(pen->at, start, length) + length;
	else if (length)
		pen->at = pen_write(pen->at, pen->end, start, length);
}

/* Writes `format` up to its first conversion. */
PEN_STEP void pen_follow(struct pen *pen, const char *format)
{
	pen->format = format + strcspn(format, "%");
	pen_copy(pen, format, strcspn(format, "%"));
}

PEN_STEP void pen_string(struct pen *pen, const char *string)
{
	if (__builtin_constant_p(strlen(string)))
		pen_copy(pen, string, strlen(string));
	else
		pen->at = pen_write_string(pen->at, pen->end, string);
	pen_follow(pen, pen->format + 2);
}

PEN_STEP void pen_number(struct pen *pen, uint64_t number)
{
	pen->at = pen_write_number(pen->at, pen->end, number);
	pen_follow(pen, pen->format + strcspn(pen->format, "u") + 1);
}

PEN_STEP bool pen_open(struct pen *pen, struct text *text, const char *separator)
{
	if (!text->size) {
		text->cut = true;
		return false;
	}
	*pen = (struct pen){text, text->buffer + text->length, text->buffer + text->size - 1, ""};
	if (text->length)
		pen_follow(pen, separator);
	return true;
}

PEN_STEP void pen_close(struct pen *pen)
{
	if (pen->at > pen->end) {
		pen->text->cut = true;
		pen->at = pen->end;
	}
	*pen->at = '\0';
	pen->text->length = (size_t)(pen->at - pen->text->buffer);
}

/* Unlike text_add_slice(), as much of it as fits. */
PEN_STEP void text_put_slice(struct text *text, struct slice slice)
{
	struct pen pen;

	if (!pen_open(&pen, text, ""))
		return;
	pen_copy(&pen, slice.start, slice.length);
	pen_close(&pen);
}

#endif
