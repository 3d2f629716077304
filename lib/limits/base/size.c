/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "base/size.h"

#include <ctype.h>
#include <string.h>

#include "base/arith.h"

#define MILLION 1000000U

bool digits_parse(const char **cursor, const char *end, uint64_t *value)
{
	const char *start = *cursor;

	for (*value = 0; *cursor < end && **cursor >= '0' && **cursor <= '9'; ++*cursor)
		*value = plus(times(*value, 10), (uint64_t)(**cursor - '0'));
	return *cursor > start;
}

unsigned unit_power(char letter)
{
	static const char units[] = "KMGTP";
	const char *unit = letter ? strchr(units, toupper((unsigned char)letter)) : NULL;

	return unit ? (unsigned)(unit - units) + 1 : 0;
}

uint64_t unit_scale(uint64_t value, uint64_t base, unsigned power)
{
	for (; power; power--)
		value = times(value, base);
	return value;
}

static const char *skip_blanks(const char *text)
{
	for (;;) {
		text += strspn(text, " \t");
		if (strncmp(text, "\u00a0", 2) != 0)
			return text;
		text += 2;
	}
}

bool count_parse(const char *text, uint64_t *value)
{
	text = skip_blanks(text);
	return digits_parse(&text, text + strlen(text), value) && !*skip_blanks(text);
}

bool size_parse(const char *text, uint64_t *mb)
{
	uint64_t whole, millionths = 0, kb_per_unit = 1024, kb;
	bool fraction;

	text = skip_blanks(text);
	if (!digits_parse(&text, text + strlen(text), &whole))
		return false;
	fraction = *text == '.' && isdigit((unsigned char)text[1]);
	if (fraction)
		for (uint64_t weight = MILLION / 10; isdigit((unsigned char)*++text); weight /= 10)
			millionths += weight * (uint64_t)(*text - '0');
	text = skip_blanks(text);
	if (unit_power(*text)) {
		kb_per_unit = unit_scale(1, 1024, unit_power(*text++) - 1);
		text += *text == 'i' || *text == 'I';
		text += *text == 'b' || *text == 'B';
	} else if (fraction) {
		/* "622.592" may be 622592 with a separator. */
		return false;
	}
	kb = plus(times(whole, kb_per_unit), millionths * kb_per_unit / MILLION);
	*mb = kb == UINT64_MAX ? kb : kb / 1024;
	return !*skip_blanks(text);
}

bool percent_parse(const char *text, uint64_t *hundredths)
{
	text = skip_blanks(text);
	if (!digits_parse(&text, text + strlen(text), hundredths))
		return false;
	*hundredths = times(*hundredths, 100);
	if (*text == '.' && isdigit((unsigned char)text[1]))
		for (uint64_t weight = 10; isdigit((unsigned char)*++text); weight /= 10)
			*hundredths = plus(*hundredths, weight * (uint64_t)(*text - '0'));
	text = skip_blanks(text);
	return *text == '%' && !*skip_blanks(text + 1);
}
