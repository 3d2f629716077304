/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Days and times in UTC. */
#ifndef PARTCAP_CALENDAR_H
#define PARTCAP_CALENDAR_H

#include "base/document.h"

#define DAY_SECONDS 86400

/* 2026-01-31, in UTC. */
json_t *day_json(uint64_t day);
/* 2026-01-31, with T12:00 or T12:00:00 if need be, read as UTC; or seconds since the epoch. */
bool time_parse(struct slice text, uint64_t *seconds);

#endif
