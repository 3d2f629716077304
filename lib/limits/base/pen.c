/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "base/pen.h"

#define MAX_DIGITS 20
/* Up to here a loop beats the C library, whose wide loads also wait for what was just stored. */
#define SHORT_STRING 16

char *pen_write(char *at, char *end, const char *start, size_t length)
{
	if (at > end)
		return at;
	if (length <= (size_t)(end - at))
		return mempcpy(at, start, length);
	memcpy(at, start, (size_t)(end - at));
	return end + 1;
}

char *pen_write_string(char *at, char *end, const char *string)
{
	if (!string)
		return at;
	if (end - at >= SHORT_STRING) {
#pragma GCC unroll 16
		for (int i = 0; i < SHORT_STRING; i++)
			if (!(at[i] = string[i]))
				return at + i;
		at += SHORT_STRING;
		string += SHORT_STRING;
	}
	return pen_write(at, end, string, strlen(string));
}

static char *write_digits(char *at, uint64_t number)
{
	char *after = at + 1;

	for (uint64_t rest = number; rest >= 10; rest /= 10)
		after++;
	for (char *digit = after; digit > at; number /= 10)
		*--digit = (char)('0' + number % 10);
	return after;
}

char *pen_write_number(char *at, char *end, uint64_t number)
{
	char digits[MAX_DIGITS];

	if (end - at >= MAX_DIGITS)
		return write_digits(at, number);
	return pen_write(at, end, digits, (size_t)(write_digits(digits, number) - digits));
}
