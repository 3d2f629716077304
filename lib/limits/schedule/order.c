/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "schedule/order.h"

#include <string.h>
#include <strings.h>

#include "base/size.h"
#include "base/slice.h"

bool rank_is_above(const struct rank *one, const struct rank *other)
{
	if (one->in_reservation != other->in_reservation)
		return one->in_reservation;
	if (one->tier != other->tier)
		return one->tier > other->tier;
	if (one->priority != other->priority)
		return one->priority > other->priority;
	if (one->submitted != other->submitted)
		return one->submitted < other->submitted;
	return one->job_id < other->job_id;
}

/* Finds what follows the option's name: nothing, or = and its value. */
static bool find_option(const char *list, const char *name, struct slice *rest)
{
	size_t length = strlen(name);
	struct slice item;

	while (slice_next(&list, &item)) {
		if (item.length < length || strncasecmp(item.start, name, length) != 0)
			continue;
		*rest = (struct slice){item.start + length, item.length - length};
		if (!rest->length || *rest->start == '=')
			return true;
	}
	return false;
}

bool scheduler_has_option(const char *list, const char *name)
{
	struct slice rest;

	return find_option(list, name, &rest);
}

uint64_t scheduler_option(const char *list, const char *name, uint64_t fallback)
{
	struct slice rest;
	const char *at;
	uint64_t value;

	if (!find_option(list, name, &rest) || !rest.length)
		return fallback;
	at = rest.start + 1;
	return digits_parse(&at, rest.start + rest.length, &value) ? value : fallback;
}
