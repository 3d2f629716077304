/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "hostlist.h"

#include <string.h>

#include "arith.h"
#include "size.h"

struct range {
	uint64_t first, last;
};

/* Reads "7" or "1-4" inside brackets, and the comma or bracket that ends it. */
static bool read_range(const char **at, const char *end, struct range *range, bool *more)
{
	if (!digits_parse(at, end, &range->first))
		return false;
	range->last = range->first;
	if (*at < end && **at == '-') {
		++*at;
		if (!digits_parse(at, end, &range->last) || range->last < range->first)
			return false;
	}
	if (*at == end || (**at != ',' && **at != ']'))
		return false;
	*more = *(*at)++ == ',';
	return true;
}

static bool count_pattern(struct slice pattern, uint64_t *count)
{
	const char *at = pattern.start, *end = at + pattern.length;

	*count = 1;
	while (at < end) {
		uint64_t choices = 0;
		struct range range;
		char mark = *at++;

		if (mark == ']')
			return false;
		for (bool more = mark == '['; more;) {
			if (!read_range(&at, end, &range, &more))
				return false;
			choices = plus(choices, plus(range.last - range.first, 1));
		}
		*count = times(*count, or_else(choices, 1));
	}
	return true;
}

bool hostlist_count(const char *list, uint64_t *count)
{
	struct slice pattern;
	uint64_t names;

	for (*count = 0; slice_next_nested(&list, &pattern); *count = plus(*count, names))
		if (!count_pattern(pattern, &names))
			return false;
	return true;
}
