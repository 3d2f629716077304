/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "exemption.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <time.h>

#include "arith.h"
#include "policy.h"

const char *const ground_keys[] = {"users", "groups", "accounts", "qos", "reservations"};

/* One name or a list of them, numbers included, as a new list of strings. */
static bool read_names(const struct place *place, json_t **names)
{
	bool is_list = json_is_array(place->value);
	size_t count = is_list ? json_array_size(place->value) : 1;

	if (!place->value)
		return true;
	if (!count)
		return place_fail(place, "the list is empty");
	*names = json_array();
	for (size_t i = 0; i < count; i++) {
		struct place item = is_list ? place_item(place, i) : *place;
		const char *text = json_string_value(item.value);
		json_int_t number = json_integer_value(item.value);

		if (text ? !*text || strchr(text, ',') : !json_is_integer(item.value) || number < 0)
			return place_expected(&item, "one name");
		if (json_array_append_new(*names,
					  text ? json_incref(item.value)
					       : json_sprintf("%" JSON_INTEGER_FORMAT, number)))
			return place_fail(&item, "out of memory");
	}
	return true;
}

static bool read_expiry(const struct place *place, int64_t *expires)
{
	static const char *const formats[] = {"%Y-%m-%d",	   "%Y-%m-%dT%H:%M:%SZ",
					      "%Y-%m-%dT%H:%M:%S", "%Y-%m-%d %H:%M:%S",
					      "%Y-%m-%dT%H:%M",	   "%Y-%m-%d %H:%M"};
	const char *text = NULL;

	if (!place_string(place, &text))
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
	       place_expected(place,
			      "a date in UTC, as in \"2027-01-31\" or \"2027-01-31T18:00:00Z\"");
}

static bool read_exemption(const struct place *object, struct exemption *exemption)
{
	static const char *const keys[] = {"users",  "groups",	     "accounts",
					   "qos",    "reservations", "partitions",
					   "reason", "expires",	     NULL};
	struct place partitions = place_member(object, "partitions");
	struct place reason = place_member(object, "reason"),
		     expires = place_member(object, "expires");

	exemption->path = place_path(object);
	if (!place_object(object, keys))
		return false;
	for (enum ground ground = 0; ground < GROUNDS; ground++) {
		struct place place = place_member(object, ground_keys[ground]);

		if (place.value && exemption->names)
			return place_fail(
				&place,
				"contradicts %s.%s; give each ground an exemption of its own",
				exemption->path.text, ground_keys[exemption->ground]);
		exemption->ground = place.value ? ground : exemption->ground;
		if (!read_names(&place, &exemption->names))
			return false;
	}
	if (!exemption->names)
		return place_fail(object,
				  "needs one of users, groups, accounts, qos and reservations");
	if (!place_string(&reason, &exemption->reason))
		return false;
	if (!exemption->reason || !*exemption->reason)
		return place_expected(&reason, "the reason, which is logged at each use");
	return read_names(&partitions, &exemption->partitions) &&
	       read_expiry(&expires, &exemption->expires) &&
	       (exemption_resolve(exemption, false) || place_fail(object, "out of memory"));
}

static bool names_have(json_t *names, struct slice name, bool any_case)
{
	size_t i;
	json_t *item;

	json_array_foreach(names, i, item) {
		const char *text = json_string_value(item);

		if (json_string_length(item) == name.length &&
		    !(any_case ? strncasecmp : strncmp)(text, name.start, name.length))
			return true;
	}
	return false;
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

bool exemptions_read(const struct place *list, struct exemption *exemptions)
{
	for (size_t i = 0; i < json_array_size(list->value); i++) {
		struct place object = place_item(list, i);
		struct exemption *exemption = &exemptions[i];

		if (!read_exemption(&object, exemption))
			return false;
		if (json_array_size(exemption->names) > MAX_EXEMPT_NAMES)
			return place_fail(&object, "more than %d names; use a group",
					  MAX_EXEMPT_NAMES);
		exemption->sorted_names = names_sorted(exemption->names);
		exemption->sorted_partitions = names_sorted(exemption->partitions);
		if (!exemption->sorted_names || !exemption->sorted_partitions)
			return place_fail(&object, "out of memory");
		for (const struct exemption *earlier = exemptions; earlier < exemption; earlier++) {
			const char *name = earlier->ground == exemption->ground
						   ? common_name(earlier->sorted_names,
								 exemption->sorted_names)
						   : NULL;

			if (name &&
			    (!earlier->partitions || !exemption->partitions ||
			     common_name(earlier->sorted_partitions, exemption->sorted_partitions)))
				return place_fail(&object, "overlaps %s: both exempt %s",
						  earlier->path.text,
						  word_safe(slice_of(name)).text);
		}
	}
	return true;
}

void exemption_clear(struct exemption *exemption)
{
	json_decref(exemption->names);
	json_decref(exemption->partitions);
	free((void *)exemption->sorted_names);
	free((void *)exemption->sorted_partitions);
	free(exemption->users.values);
	free(exemption->groups.values);
}

static bool ids_have(const struct ids *ids, uint32_t id)
{
	size_t low = 0, high = ids->count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (ids->values[middle] < id)
			low = middle + 1;
		else
			high = middle;
	}
	return low < ids->count && ids->values[low] == id;
}

/* A job that lists several may run under any of them. */
static bool names_have_all(json_t *names, const char *list, bool any_case)
{
	struct slice name;
	bool some = false;

	for (; slice_next(&list, &name); some = true)
		if (!names_have(names, name, any_case))
			return false;
	return some;
}

static bool covers(const struct exemption *exemption, const partcap_request *request)
{
	switch (exemption->ground) {
	case GROUND_ACCOUNT:
		return names_have(exemption->names, slice_of(request->account), true);
	case GROUND_QOS:
		return names_have_all(exemption->names, request->qos, true);
	case GROUND_RESERVATION:
		return names_have_all(exemption->names, request->reservation, false);
	default:
		return ids_have(&exemption->users, request->user) ||
		       (request->has_group && ids_have(&exemption->groups, request->group));
	}
}

bool ground_is_checked(enum ground ground, const partcap_settings *settings)
{
	if (ground != GROUND_ACCOUNT && ground != GROUND_QOS)
		return true;
	return settings && settings->checks_accounts &&
	       (ground == GROUND_ACCOUNT || settings->checks_qos);
}

const struct exemption *exemption_find(const partcap_policy *policy,
				       const partcap_settings *settings,
				       const partcap_request *request, const char *partition)
{
	int64_t now = request->time ? request->time : policy->read_at;

	for (size_t i = 0; i < policy->exemption_count; i++) {
		const struct exemption *exemption = &policy->exemptions[i];

		if ((!exemption->expires || now < exemption->expires) &&
		    ground_is_checked(exemption->ground, settings) && covers(exemption, request) &&
		    (!exemption->partitions ||
		     names_have(exemption->partitions, slice_of(partition), false)))
			return exemption;
	}
	return NULL;
}
