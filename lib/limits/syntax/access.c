/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "syntax/access.h"

#include "base/slice.h"

/* Slurm reads the list of those denied only where all are allowed. */
static bool lists_bar(const char *allowed, const char *denied, const char *name)
{
	if (!slice_of(name).length)
		return false;
	if (slice_of(allowed).length && !slice_is(slice_of(allowed), "ALL"))
		return !list_has(allowed, slice_of(name));
	return list_has(denied, slice_of(name));
}

bool access_bars(const struct access *access, const char *account, const char *qos)
{
	return !access->schedules || (access->max_time && access->time_limit > access->max_time) ||
	       lists_bar(access->allow_accounts, access->deny_accounts, account) ||
	       lists_bar(access->allow_qos, access->deny_qos, qos);
}
