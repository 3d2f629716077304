/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "syntax/hostlist.h"

#include <string.h>

#include "base/arith.h"
#include "base/size.h"

#define MAX_DIGITS 18
#define MAX_BRACKETS 4
#define NAME_SIZE 256

_Static_assert(HOSTLIST_LIMIT == 1048576 && NAME_SIZE == 256, "hostlist_fault() names these");

struct range {
	uint64_t first, last;
	int width; /* to which numbers are padded with zeros */
};

/* Reads "7" or "1-4" inside brackets, and the comma or bracket that ends it. */
static bool read_range(const char **at, const char *end, struct range *range, bool *more)
{
	const char *start = *at;

	if (!digits_parse(at, end, &range->first) || *at - start > MAX_DIGITS)
		return false;
	range->width = (int)(*at - start);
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

	int brackets = 0;

	*count = 1;
	while (at < end) {
		uint64_t choices = 0;
		struct range range;
		char mark = *at++;

		if (mark == ']' || (mark == '[' && ++brackets > MAX_BRACKETS))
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

bool hostlist_size(const char *list, uint64_t *count)
{
	struct slice pattern;
	uint64_t names;

	for (*count = 0; slice_next_nested(&list, &pattern); *count = plus(*count, names))
		if (!count_pattern(pattern, &names))
			return false;
	return true;
}

/* NOLINTNEXTLINE(misc-no-recursion): one level for each bracket, of which there are few. */
static bool pattern_has(const char *at, const char *end, const char *name)
{
	const char *close;
	struct range range;

	for (; at < end && *at != '['; at++, name++)
		if (*at != *name)
			return false;
	close = at < end ? memchr(at, ']', (size_t)(end - at)) : NULL;
	if (!close)
		return at == end && !*name;
	for (size_t digits = min_of(strspn(name, "0123456789"), MAX_DIGITS); digits; digits--) {
		const char *cursor = name, *ranges = at + 1;
		bool more = true, found = false;
		uint64_t number;

		digits_parse(&cursor, name + digits, &number);
		while (more && !found && read_range(&ranges, end, &range, &more))
			found = number >= range.first && number <= range.last &&
				((int)digits == range.width ||
				 ((int)digits > range.width && *name != '0'));
		if (found && pattern_has(close + 1, end, cursor))
			return true;
	}
	return false;
}

bool hostlist_has(const char *list, const char *name)
{
	struct slice pattern;

	while (slice_next_nested(&list, &pattern))
		if (pattern_has(pattern.start, pattern.start + pattern.length, name))
			return true;
	return false;
}

struct expansion {
	const char *end;
	hostlist_fn *visit;
	void *context;
};

/* `name` is taken by value, so that each choice appends to the same start. */
/* NOLINTNEXTLINE(misc-no-recursion): as pattern_has(). */
static bool expand(const struct expansion *expansion, const char *at, struct text name)
{
	const char *end = expansion->end, *open = memchr(at, '[', (size_t)(end - at)), *close;
	struct range range;

	text_add_slice(&name, (struct slice){at, (size_t)((open ? open : end) - at)});
	if (!open)
		return !name.cut && expansion->visit(name.buffer, expansion->context);
	close = memchr(open, ']', (size_t)(end - open));
	at = open + 1;
	for (bool more = true; more;) {
		if (!close || !read_range(&at, end, &range, &more))
			return false;
		for (uint64_t number = range.first; number <= range.last; number++) {
			struct text longer = name;

			text_add(&longer, "%0*" PRIu64, range.width, number);
			if (!expand(expansion, close + 1, longer))
				return false;
		}
	}
	return true;
}

bool hostlist_each(const char *list, hostlist_fn *visit, void *context)
{
	struct slice pattern;
	char name[NAME_SIZE];
	uint64_t count;

	if (!hostlist_size(list, &count) || count > HOSTLIST_LIMIT)
		return false;
	while (slice_next_nested(&list, &pattern)) {
		struct expansion expansion = {pattern.start + pattern.length, visit, context};

		if (!expand(&expansion, pattern.start, text_open(name, sizeof(name))))
			return false;
	}
	return true;
}

const char *hostlist_fault(const char *list)
{
	uint64_t count;

	if (!hostlist_size(list, &count))
		return "not a host list such as n[1-4],n7";
	return count > HOSTLIST_LIMIT ? "a host list may have at most 1048576 names"
				      : "a node's name may have at most 255 bytes";
}

bool hostlist_is_small(const char *list)
{
	uint64_t count;

	return hostlist_size(list, &count) && count <= 20000;
}
