/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "common/calendar.h"

#include <limits.h>
#include <time.h>

#include "base/arith.h"
#include "base/size.h"

/* A smaller number is more likely a date without its dashes than a time before 1973. */
#define FIRST_EPOCH_TIME 100000000
#define NO_ZONE LONG_MAX

json_t *day_json(uint64_t day)
{
	time_t time = (time_t)(day * DAY_SECONDS);
	char text[32] = "?";
	struct tm date;

	if (gmtime_r(&time, &date))
		strftime(text, sizeof(text), "%Y-%m-%d", &date);
	return json_string(text);
}

static bool read_as(const char *text, const char *format, struct tm *date)
{
	const char *end;

	*date = (struct tm){.tm_gmtoff = NO_ZONE, .tm_isdst = -1};
	end = strptime(text, format, date);
	if (end && *end == '.')
		end += 1 + strspn(end + 1, "0123456789");
	if (end && *end)
		end = strptime(end, " %z", date);
	/* %Y also takes a day or a month for a year, and Slurm's "relative" form has no year. */
	return end && !*end && date->tm_year > 70 && date->tm_mday;
}

static bool read_date(const char *text, struct tm *date)
{
	static const char *const formats[] = {
		"%Y-%m-%dT%H:%M:%S", "%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M",   "%Y-%m-%d %H:%M",
		"%Y-%m-%dT%H",	     "%Y-%m-%d %H",	  "%Y-%m-%d",	      "%Y/%m/%dT%H:%M:%S",
		"%Y/%m/%d %H:%M:%S", "%Y/%m/%d-%H:%M:%S", "%Y/%m/%d %H:%M",   "%Y/%m/%d",
		"%d.%m.%Y %H:%M:%S", "%d.%m.%Y %H:%M",	  "%d %b %Y %H:%M:%S"};
	const char *own = getenv("SLURM_TIME_FORMAT");

	if (own && read_as(text, own, date))
		return true;
	for (size_t i = 0; i < COUNT_OF(formats); i++)
		if (read_as(text, formats[i], date))
			return true;
	return false;
}

static bool read_time(struct slice text, time_t (*without_zone)(struct tm *), uint64_t *seconds)
{
	const char *at = text.start, *end = at + text.length;
	char copy[64] = "";
	struct tm date;
	long zone;

	if (digits_parse(&at, end, seconds) && at == end)
		return *seconds >= FIRST_EPOCH_TIME && *seconds < UINT32_MAX;
	if (text.length >= sizeof(copy) || !read_date(memcpy(copy, text.start, text.length), &date))
		return false;
	zone = date.tm_gmtoff;
	*seconds = (uint64_t)(zone == NO_ZONE ? without_zone(&date) : timegm(&date) - zone);
	return *seconds < UINT32_MAX;
}

bool time_parse(struct slice text, uint64_t *seconds)
{
	return read_time(text, timegm, seconds);
}

bool time_parse_local(struct slice text, uint64_t *seconds)
{
	return read_time(text, mktime, seconds);
}
