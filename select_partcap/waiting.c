/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "waiting.h"

#define BUCKETS 8192

static struct waiting *buckets[BUCKETS];

struct waiting *waiting_find(uint32_t job_id, int side)
{
	struct waiting *waiting = buckets[job_id % BUCKETS];

	while (waiting && (waiting->job_id != job_id || waiting->side != side))
		waiting = waiting->next;
	return waiting;
}

struct waiting *waiting_open(uint32_t job_id, int side)
{
	struct waiting *waiting = waiting_find(job_id, side);

	if (!waiting) {
		waiting = xmalloc(sizeof(*waiting));
		*waiting = (struct waiting){
			.next = buckets[job_id % BUCKETS], .job_id = job_id, .side = side};
		buckets[job_id % BUCKETS] = waiting;
	}
	return waiting;
}

struct turn_plan *waiting_find_plan(const struct waiting *waiting, uint64_t cycle)
{
	for (size_t i = 0; waiting && i < waiting->plan_count; i++)
		if (waiting->plans[i].cycle == cycle)
			return &waiting->plans[i];
	return NULL;
}

struct turn_plan *waiting_open_plan(struct waiting *waiting, uint64_t cycle)
{
	struct turn_plan *plan = waiting_find_plan(waiting, cycle);

	if (plan)
		return plan;
	xrecalloc(waiting->plans, waiting->plan_count + 1, sizeof(*plan));
	plan = &waiting->plans[waiting->plan_count++];
	*plan = (struct turn_plan){.cycle = cycle};
	return plan;
}

static void remove_plan(struct waiting *waiting, size_t index)
{
	struct turn_plan *plan = &waiting->plans[index];

	xfree(plan->sched_nodes);
	xfree(plan->starts_ahead);
	FREE_NULL_BITMAP(plan->nodes);
	FREE_NULL_BITMAP(plan->clear);
	*plan = waiting->plans[--waiting->plan_count];
}

static void sweep(bool all, uint64_t oldest_cycle)
{
	for (size_t i = 0; i < BUCKETS; i++) {
		for (struct waiting **link = &buckets[i], *waiting; (waiting = *link);) {
			const job_record_t *job = all ? NULL : find_job_record(waiting->job_id);
			bool waits = job && IS_JOB_PENDING(job) && job->priority;

			for (size_t k = waiting->plan_count; k--;)
				if (!waits || waiting->plans[k].cycle < oldest_cycle)
					remove_plan(waiting, k);
			if (waits) {
				link = &waiting->next;
				continue;
			}
			*link = waiting->next;
			xfree(waiting->plans);
			xfree(waiting);
		}
	}
}

void waiting_sweep(uint64_t oldest_cycle)
{
	sweep(false, oldest_cycle);
}

void waiting_close(void)
{
	sweep(true, 0);
}
