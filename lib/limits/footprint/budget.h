/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Bounds the time that one decision takes under slurmctld's locks. The searches for a rewrite and
 * for a suggestion draw on one budget, counted in steps: resolving a request is one, and so is
 * working out its footprint on one node group.
 */
#ifndef PARTCAP_BUDGET_H
#define PARTCAP_BUDGET_H

#include "base/arith.h"
#include "site/site.h"

/* The repair comes first and rarely needs half of this; the suggestions get what it leaves. */
#define BUDGET_STEPS_PER_GROUP 400
/* A small partition gets the budget of one with this many groups. */
#define BUDGET_LEAST_GROUPS 20

struct budget {
	uint64_t limit, used;
};

/* For a job whose partitions have this many node groups together. */
static inline struct budget budget_for(uint64_t groups)
{
	return (struct budget){times(BUDGET_STEPS_PER_GROUP, max_of(groups, BUDGET_LEAST_GROUPS)),
			       0};
}

/* A copy of `partition` on which all work counts against `budget`. */
static inline struct partition partition_with_budget(const struct partition *partition,
						     struct budget *budget)
{
	struct partition copy = *partition;

	copy.budget = budget;
	return copy;
}

static inline void budget_count_step(const struct partition *partition)
{
	if (partition->budget)
		partition->budget->used++;
}

static inline bool budget_is_spent(const struct partition *partition)
{
	return partition->budget && partition->budget->used >= partition->budget->limit;
}

#endif
