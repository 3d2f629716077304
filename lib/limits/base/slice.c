/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "base/slice.h"

#include <string.h>

bool slice_equal(struct slice a, struct slice b)
{
	return a.length == b.length && (!a.length || !memcmp(a.start, b.start, a.length));
}

bool slice_is(struct slice slice, const char *string)
{
	return slice_equal(slice, slice_of(string));
}

bool slice_next_by(const char **cursor, const char *separators, struct slice *item)
{
	if (!*cursor)
		return false;
	item->start = *cursor + strspn(*cursor, separators);
	item->length = strcspn(item->start, separators);
	*cursor = item->start + item->length;
	return item->length > 0;
}

bool slice_next(const char **cursor, struct slice *item)
{
	return slice_next_by(cursor, ",", item);
}

bool list_has(const char *list, struct slice item)
{
	struct slice found;

	while (slice_next(&list, &found))
		if (slice_equal(found, item))
			return true;
	return false;
}

bool slice_next_nested(const char **cursor, struct slice *item)
{
	const char *at = *cursor;
	int depth = 0;

	if (!at)
		return false;
	item->start = at += strspn(at, ",");
	for (; *at && (*at != ',' || depth > 0); at++)
		depth += (*at == '(' || *at == '[') - (*at == ')' || *at == ']');
	item->length = (size_t)(at - item->start);
	*cursor = at;
	return item->length > 0;
}
