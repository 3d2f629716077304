/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What a site loses, whatever its policy: the time in which a GPU was free, a GPU job that could
 * use it waited, and other jobs held the CPUs or memory that this job needed.
 */
#ifndef PARTCAP_LOSS_H
#define PARTCAP_LOSS_H

#include "history/obstacle.h"

#define LOSS_DAY_SECONDS 86400
/* A loss below this percentage of all GPU time is too small to be worth a policy. */
#define LOSS_SMALL_PERCENT 1

/* Amounts are in GPU-seconds. */
struct loss {
	uint32_t from, until;
	uint32_t step; /* the nodes were looked at once in so many seconds; 1 is exact */
	double all, used;
	struct idle_gpus idle;
	size_t day_count;
	double (*by_day)[OBSTACLES]; /* from the day of `from` on, in UTC */
};

/* False if memory runs out. */
bool loss_measure(const struct history *history, struct loss *loss);
void loss_clear(struct loss *loss);

static inline double loss_percent(const struct loss *loss, enum obstacle obstacle)
{
	return loss->all > 0 ? 100 * loss->idle.by[obstacle] / loss->all : 0;
}

static inline bool loss_is_small(const struct loss *loss, enum obstacle obstacle)
{
	return loss_percent(loss, obstacle) < LOSS_SMALL_PERCENT;
}

#endif
