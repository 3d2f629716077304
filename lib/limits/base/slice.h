/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Parts of strings that others own, and the items of lists. */
#ifndef PARTCAP_SLICE_H
#define PARTCAP_SLICE_H

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

struct slice {
	const char *start;
	size_t length;
};

static inline struct slice slice_of(const char *string)
{
	return (struct slice){string ? string : "", string ? strlen(string) : 0};
}

bool slice_is(struct slice slice, const char *string);
bool slice_equal(struct slice a, struct slice b);
/* The next non-empty item of a comma-separated list. */
bool slice_next(const char **cursor, struct slice *item);
bool slice_next_by(const char **cursor, const char *separators, struct slice *item);
bool list_has(const char *list, struct slice item);
/* The same as slice_next(), where commas in brackets do not separate. */
bool slice_next_nested(const char **cursor, struct slice *item);

#endif
