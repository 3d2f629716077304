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

__attribute__((noinline)) static char *write_any_string(char *at, char *end, const char *string)
{
	return string ? pen_write(at, end, string, strlen(string)) : at;
}

char *pen_write_string(char *at, char *end, const char *string)
{
	if (!string || end - at < SHORT_STRING)
		return write_any_string(at, end, string);
#pragma GCC unroll 16
	for (int i = 0; i < SHORT_STRING; i++) {
		if (!string[i])
			return at + i;
		at[i] = string[i];
	}
	return write_any_string(at + SHORT_STRING, end, string + SHORT_STRING);
}

__attribute__((noinline)) static char *write_any_number(char *at, char *end, uint64_t number)
{
	char digits[MAX_DIGITS], *start = digits + sizeof(digits);

	do {
		*--start = (char)('0' + number % 10);
		number /= 10;
	} while (number);
	return pen_write(at, end, start, (size_t)(digits + sizeof(digits) - start));
}

char *pen_write_number(char *at, char *end, uint64_t number)
{
	unsigned small = (unsigned)number;

	if (number >= 1000 || end - at < 3)
		return write_any_number(at, end, number);
	if (small >= 100)
		*at++ = (char)('0' + small / 100);
	if (small >= 10)
		*at++ = (char)('0' + small / 10 % 10);
	*at++ = (char)('0' + small % 10);
	return at;
}
