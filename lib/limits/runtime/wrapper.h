/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a front end decides about the wrapper while slurmctld starts. */
#ifndef PARTCAP_WRAPPER_H
#define PARTCAP_WRAPPER_H

#include "base/text.h"

/* Slurm's own plugin has this name too. */
#define WRAPPER_FILE "select_cons_tres.so"
#define WRAPPER_STOP_SIZE 2048

/* Whether this process is a slurmctld that has not read its nodes and partitions yet. */
bool slurmctld_is_starting(void);

/* Whether a file that dlopen() has opened is the wrapper of this version of partcap. */
bool wrapper_is_ours(void *object);

/*
 * Whether the job_submit plugin loads the wrapper, which it can do only at slurmctld's start.
 * A policy that keeps all its totals another way does without. `policy` may be NULL.
 */
bool wrapper_is_wanted(const partcap_policy *policy, bool is_backup);

/* Why slurmctld has no wrapper. `cause` is a clause, and `fix` an order. */
struct wrapper_absence {
	const char *cause, *fix;
};

/* Whether slurmctld must not start without the wrapper. If so, `message` says what to do. */
bool wrapper_stops_start(const partcap_policy *policy, const char *policy_file,
			 struct wrapper_absence absence, struct text *message);
/* The same for the Lua route, which cannot load the wrapper. It reads the files, and writes none.
 */
bool wrapper_stops_lua(const char *policy_file, const char *snapshot_file, struct text *message);

#endif
