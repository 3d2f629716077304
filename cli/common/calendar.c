/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "common/calendar.h"

#include <time.h>

#include "base/arith.h"
#include "base/size.h"

json_t *day_json(uint64_t day)
{
	time_t time = (time_t)(day * DAY_SECONDS);
	char text[32] = "?";
	struct tm date;

	if (gmtime_r(&time, &date))
		strftime(text, sizeof(text), "%Y-%m-%d", &date);
	return json_string(text);
}

/* strptime() and timegm() would take a third of a replay's time. */
bool time_parse(struct slice text, uint64_t *seconds)
{
	static const char marks[] = "--T::";
	static const uint16_t days_before[] = {0,   31,	 59,  90,  120, 151,
					       181, 212, 243, 273, 304, 334};
	const char *at = text.start, *end = at + text.length;
	uint64_t part[6] = {0}, days, leap_year;
	size_t count = 0;

	while (count < COUNT_OF(part) && digits_parse(&at, end, &part[count]) && ++count < 6 &&
	       at + 1 < end && (*at == marks[count - 1] || (count == 3 && *at == ' ')))
		at++;
	*seconds = part[0];
	if (at != end || count == 1)
		return at == end && part[0] >= 100000000 && part[0] < UINT32_MAX;
	if (count < 3 || part[0] < 1970 || part[0] > 2099 || part[1] - 1 > 11 || part[2] - 1 > 30 ||
	    part[3] > 23 || part[4] > 59 || part[5] > 60)
		return false;
	leap_year = part[0] - (part[1] <= 2);
	days = (part[0] - 1970) * 365 + (leap_year - 1968) / 4 + days_before[part[1] - 1] +
	       part[2] - 1;
	*seconds = days * DAY_SECONDS + part[3] * 3600 + part[4] * 60 + part[5];
	return true;
}
