/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "common/calendar.h"

#include <time.h>

#include "base/arith.h"
#include "base/size.h"

/* A smaller number is more likely a date without its dashes than a time before 1973. */
#define FIRST_EPOCH_TIME 100000000

json_t *day_json(uint64_t day)
{
	time_t time = (time_t)(day * DAY_SECONDS);
	char text[32] = "?";
	struct tm date;

	if (gmtime_r(&time, &date))
		strftime(text, sizeof(text), "%Y-%m-%d", &date);
	return json_string(text);
}

bool time_parse(struct slice text, uint64_t *seconds)
{
	static const char *const formats[] = {
		"%Y-%m-%dT%H:%M:%S", "%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M", "%Y-%m-%d %H:%M",
		"%Y-%m-%dT%H",	     "%Y-%m-%d %H",	  "%Y-%m-%d"};
	const char *at = text.start;
	char copy[32] = "";

	if (!digits_parse(&at, text.start + text.length, seconds) || text.length >= sizeof(copy))
		return false;
	if (at == text.start + text.length)
		return *seconds >= FIRST_EPOCH_TIME && *seconds < UINT32_MAX;
	memcpy(copy, text.start, text.length);
	for (size_t i = 0; i < COUNT_OF(formats); i++) {
		struct tm date = {0};
		const char *end = strptime(copy, formats[i], &date);

		if (end && !*end) {
			*seconds = (uint64_t)timegm(&date);
			return *seconds < UINT32_MAX;
		}
	}
	return false;
}
