/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds requests that pass, to offer in place of a refused one. Each is judged first. */
#ifndef PARTCAP_SUGGEST_H
#define PARTCAP_SUGGEST_H

#include "footprint/budget.h"
#include "repair/candidate.h"

/* As sbatch options; each is empty where there is none. */
struct suggestions {
	char same[OPTIONS_SIZE]; /* the same amounts, in other options */
	char smaller[OPTIONS_SIZE];
	char more_gpus[OPTIONS_SIZE];
	char spread[OPTIONS_SIZE];
};

/* Where the budget runs out, it leaves the best that it has found. */
void suggest_requests(const struct partition *whole, const struct check *found,
		      struct budget *budget, struct suggestions *out);

#endif
