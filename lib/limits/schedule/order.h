/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The order of Slurm's queue, and the settings of its schedulers. */
#ifndef PARTCAP_ORDER_H
#define PARTCAP_ORDER_H

#include <stdbool.h>
#include <stdint.h>

/* What sort_job_queue2() goes by. An array's tasks have the array's id. */
struct rank {
	int64_t submitted;
	uint32_t tier, priority, job_id;
	bool in_reservation;
};

bool rank_is_above(const struct rank *one, const struct rank *other);

/* Whether `list`, the value of SchedulerParameters, has the option. `list` may be NULL. */
bool scheduler_has_option(const char *list, const char *name);
/* The option's number, or `fallback` where it has none. */
uint64_t scheduler_option(const char *list, const char *name, uint64_t fallback);

#endif
