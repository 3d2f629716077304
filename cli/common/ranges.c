/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "common/ranges.h"

#include <string.h>

#include "base/arith.h"
#include "base/size.h"

struct number_range {
	uint64_t first, last, step;
};

static uint64_t number_after(const char **at, char mark, uint64_t fallback)
{
	uint64_t number;

	if (**at != mark)
		return fallback;
	++*at;
	return digits_parse(at, *at + strspn(*at, "0123456789"), &number) ? number : fallback;
}

static bool range_next(const char **at, struct number_range *range)
{
	if (!digits_parse(at, *at + strspn(*at, "0123456789"), &range->first))
		return false;
	range->last = max_of(number_after(at, '-', 0), range->first);
	range->step = max_of(number_after(at, ':', 1), 1);
	*at += **at == ',';
	return true;
}

bool ranges_have(const char *list, uint64_t number)
{
	struct number_range range;

	while (range_next(&list, &range))
		if (number >= range.first && number <= range.last &&
		    (number - range.first) % range.step == 0)
			return true;
	return false;
}

uint64_t ranges_count(const char *list)
{
	struct number_range range;
	uint64_t count = 0;

	while (range_next(&list, &range))
		count = plus(count, plus((range.last - range.first) / range.step, 1));
	return count;
}

uint64_t ranges_bits(const char *list)
{
	struct number_range range;
	uint64_t bits = 0;

	while (range_next(&list, &range))
		for (; range.first <= min_of(range.last, 63);
		     range.first = plus(range.first, range.step))
			bits |= (uint64_t)1 << range.first;
	return bits;
}
