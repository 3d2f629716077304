/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Days and times in UTC. */
#ifndef PARTCAP_CALENDAR_H
#define PARTCAP_CALENDAR_H

#include "base/document.h"

#define DAY_SECONDS 86400

/* 2026-01-31, in UTC. */
json_t *day_json(uint64_t day);
/*
 * 2026-01-31 or 2026/01/31, with T12:00 or T12:00:00 and a zone such as +0100 if need be; seconds
 * since the epoch; or the form that SLURM_TIME_FORMAT gives. Without a zone it is read as UTC.
 */
bool time_parse(struct slice text, uint64_t *seconds);
/* The same, but without a zone it is local time. */
bool time_parse_local(struct slice text, uint64_t *seconds);

#endif
