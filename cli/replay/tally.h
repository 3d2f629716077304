/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Verdicts counted by partition, user, account, code and day, for `replay` and `report`. */
#ifndef PARTCAP_TALLY_H
#define PARTCAP_TALLY_H

#include "common/json_util.h"

#define OUTCOMES 3

struct counts {
	uint64_t of[OUTCOMES]; /* by partcap_outcome */
	double added_cpu_seconds;
};

enum tally_key {
	BY_PARTITION,
	BY_USER,
	BY_ACCOUNT,
	BY_CODE,
	BY_DAY,
	TALLY_KEYS,
};

struct tally {
	json_t *rows[TALLY_KEYS]; /* from a name to its index in `counts` */
	struct counts total, *counts;
	size_t count;
	bool failed; /* memory ran out */
};

struct tally_entry {
	const char *partition, *user, *code;
	const char *account; /* NULL or empty if it is not known */
	uint64_t time;	     /* 0 if it is not known */
	partcap_outcome outcome;
	double added_cpu_seconds;
};

void tally_add(struct tally *tally, const struct tally_entry *entry);
/* "total", "by_partition", "by_user", "by_account", "by_code" and "by_day". Only `replay` knows of
 * hours. */
json_t *tally_json(const struct tally *tally, bool with_hours);
void tally_clear(struct tally *tally);

#endif
