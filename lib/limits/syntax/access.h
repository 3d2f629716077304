/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The settings by which a partition turns a job away, whatever its size. For the front ends. */
#ifndef PARTCAP_ACCESS_H
#define PARTCAP_ACCESS_H

#include "partcap.h"

struct access {
	bool schedules;		       /* its State is UP or DRAIN */
	uint32_t max_time, time_limit; /* the partition's and the job's; 0 for none */
	const char *allow_accounts, *deny_accounts, *allow_qos, *deny_qos;
};

/* An account or QOS that is NULL is not known, and bars nothing. */
bool access_bars(const struct access *access, const char *account, const char *qos);

#endif
