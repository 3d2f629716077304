/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "schedule/plans.h"

#include "base/arith.h"

bool plans_add(struct plans *plans, const struct plan *plan)
{
	struct plan *all = array_grow(plans->all, plans->count, sizeof(*all));

	if (!all) {
		free(plan->nodes);
		return false;
	}
	plans->all = all;
	all[plans->count++] = *plan;
	return true;
}

static int by_start(const void *left, const void *right)
{
	const struct plan *one = left, *other = right;

	return (one->start > other->start) - (one->start < other->start);
}

void plans_settle(struct plans *plans, bool (*waits)(uint32_t job_id))
{
	size_t kept = 0;

	for (size_t i = 0; i < plans->count; i++) {
		if (waits(plans->all[i].job_id))
			plans->all[kept++] = plans->all[i];
		else
			free(plans->all[i].nodes);
	}
	plans->count = kept;
	if (kept)
		qsort(plans->all, kept, sizeof(*plans->all), by_start);
}

void plans_clear(struct plans *plans)
{
	for (size_t i = 0; i < plans->count; i++)
		free(plans->all[i].nodes);
	free(plans->all);
	*plans = (struct plans){0};
}

static bool is_ahead(const struct plan *plan, const struct rank *rank)
{
	return !rank || rank_is_above(&plan->rank, rank);
}

/* One pass finds all where the plans are sorted. Where they are not, a start may stay too early. */
void plans_delay(const struct plans *plans, const struct rank *rank, int64_t length,
		 int64_t *starts)
{
	for (size_t p = 0; p < plans->count; p++) {
		const struct plan *plan = &plans->all[p];

		for (size_t i = 0; plan->is_kept && i < plan->node_count; i++) {
			int64_t *start = &starts[plan->nodes[i]];

			if (plan->start < *start + length && plan->end > *start &&
			    is_ahead(plan, rank))
				*start = plan->end;
		}
	}
}

void plans_find_firsts(const struct plans *plans, const struct rank *rank, int64_t *firsts)
{
	for (size_t p = 0; p < plans->count; p++) {
		const struct plan *plan = &plans->all[p];

		for (size_t i = 0; i < plan->node_count; i++)
			if (plan->start < firsts[plan->nodes[i]] && is_ahead(plan, rank))
				firsts[plan->nodes[i]] = plan->start;
	}
}
