/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reads a policy's exemptions, and refuses those that overlap. */
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/arith.h"
#include "policy/exemption.h"
#include "policy/names.h"
#include "policy/policy.h"

static bool read_expiry(const struct json_cursor *cursor, int64_t *expires)
{
	static const char *const formats[] = {"%Y-%m-%d",	   "%Y-%m-%dT%H:%M:%SZ",
					      "%Y-%m-%dT%H:%M:%S", "%Y-%m-%d %H:%M:%S",
					      "%Y-%m-%dT%H:%M",	   "%Y-%m-%d %H:%M"};
	const char *text = NULL;

	if (!cursor_string(cursor, &text))
		return false;
	for (size_t i = 0; text && i < COUNT_OF(formats); i++) {
		struct tm parts = {0};
		const char *end = strptime(text, formats[i], &parts);
		int day = parts.tm_mday;

		if (!end || *end)
			continue;
		/* A date alone holds through that day. timegm() moves a day that does not exist. */
		*expires = timegm(&parts) + (i ? 0 : 86400);
		if (parts.tm_mday == day && *expires > 0)
			return true;
	}
	return !text ||
	       cursor_expected(cursor,
			       "a date in UTC, as in \"2027-01-31\" or \"2027-01-31T18:00:00Z\"");
}

static bool read_exemption(const struct json_cursor *object, struct exemption *exemption)
{
	static const char *const keys[] = {"users",  "groups",	     "accounts",
					   "qos",    "reservations", "partitions",
					   "reason", "expires",	     NULL};
	struct json_cursor partitions = cursor_member(object, "partitions");
	struct json_cursor reason = cursor_member(object, "reason"),
			   expires = cursor_member(object, "expires");

	exemption->path = cursor_path(object);
	if (!cursor_object(object, keys))
		return false;
	for (enum exemption_kind kind = 0; kind < EXEMPTION_KINDS; kind++) {
		struct json_cursor cursor = cursor_member(object, exemption_keys[kind]);

		if (cursor.value && exemption->names)
			return cursor_fail(
				&cursor,
				"contradicts %s.%s; give each ground an exemption of its own",
				exemption->path.text, exemption_keys[exemption->kind]);
		exemption->kind = cursor.value ? kind : exemption->kind;
		if (!names_read(&cursor, &exemption->names))
			return false;
	}
	if (!exemption->names)
		return cursor_fail(object,
				   "needs one of users, groups, accounts, qos and reservations");
	if (!cursor_string(&reason, &exemption->reason))
		return false;
	if (!exemption->reason || !*exemption->reason)
		return cursor_expected(&reason, "the reason, which is logged at each use");
	return names_read(&partitions, &exemption->partitions) &&
	       read_expiry(&expires, &exemption->expires) &&
	       (exemption_resolve(exemption, false) || cursor_fail(object, "out of memory"));
}

static int name_compare(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* Ends in NULL. Unsorted lists at their limits would take minutes to compare. */
static const char **names_sorted(json_t *names)
{
	size_t count = json_array_size(names);
	const char **sorted = calloc(count + 1, sizeof(*sorted));

	for (size_t i = 0; sorted && i < count; i++)
		sorted[i] = json_string_value(json_array_get(names, i));
	if (sorted)
		qsort((void *)sorted, count, sizeof(*sorted), name_compare);
	return sorted;
}

static const char *common_name(const char **a, const char **b)
{
	while (*a && *b) {
		int order = strcmp(*a, *b);

		if (!order)
			return *a;
		a += order < 0;
		b += order > 0;
	}
	return NULL;
}

bool exemptions_read(const struct json_cursor *list, struct exemption *exemptions)
{
	for (size_t i = 0; i < json_array_size(list->value); i++) {
		struct json_cursor object = cursor_item(list, i);
		struct exemption *exemption = &exemptions[i];

		if (!read_exemption(&object, exemption))
			return false;
		if (json_array_size(exemption->names) > MAX_EXEMPT_NAMES)
			return cursor_fail(&object, "more than %d names; use a group",
					   MAX_EXEMPT_NAMES);
		exemption->sorted_names = names_sorted(exemption->names);
		exemption->sorted_partitions = names_sorted(exemption->partitions);
		if (!exemption->sorted_names || !exemption->sorted_partitions)
			return cursor_fail(&object, "out of memory");
		for (const struct exemption *earlier = exemptions; earlier < exemption; earlier++) {
			const char *name = earlier->kind == exemption->kind
						   ? common_name(earlier->sorted_names,
								 exemption->sorted_names)
						   : NULL;

			if (name &&
			    (!earlier->partitions || !exemption->partitions ||
			     common_name(earlier->sorted_partitions, exemption->sorted_partitions)))
				return cursor_fail(&object, "overlaps %s: both exempt %s",
						   earlier->path.text,
						   word_safe(slice_of(name)).text);
		}
	}
	return true;
}
