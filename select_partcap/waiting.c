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

struct finding *waiting_find_finding(const struct waiting *waiting, uint64_t cycle)
{
	for (size_t i = 0; waiting && i < waiting->finding_count; i++)
		if (waiting->findings[i].cycle == cycle)
			return &waiting->findings[i];
	return NULL;
}

struct finding *waiting_open_finding(struct waiting *waiting, uint64_t cycle)
{
	struct finding *finding = waiting_find_finding(waiting, cycle);

	if (finding)
		return finding;
	xrecalloc(waiting->findings, waiting->finding_count + 1, sizeof(*finding));
	finding = &waiting->findings[waiting->finding_count++];
	*finding = (struct finding){.cycle = cycle};
	return finding;
}

static void remove_finding(struct waiting *waiting, size_t index)
{
	struct finding *finding = &waiting->findings[index];

	xfree(finding->sched_nodes);
	FREE_NULL_BITMAP(finding->clear);
	*finding = waiting->findings[--waiting->finding_count];
}

static void sweep(bool all, uint64_t oldest_cycle)
{
	for (size_t i = 0; i < BUCKETS; i++) {
		for (struct waiting **link = &buckets[i], *waiting; (waiting = *link);) {
			const job_record_t *job = all ? NULL : find_job_record(waiting->job_id);
			bool waits = job && IS_JOB_PENDING(job) && job->priority;

			for (size_t k = waiting->finding_count; k--;)
				if (!waits || waiting->findings[k].cycle < oldest_cycle)
					remove_finding(waiting, k);
			if (waits) {
				link = &waiting->next;
				continue;
			}
			*link = waiting->next;
			xfree(waiting->findings);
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
