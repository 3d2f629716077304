/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "release.h"

#include "lending.h"
#include "report.h"
#include "share.h"
#include "translate_width.h"

/* Slurm saves a job's SystemComment, so after a restart this tells which job was released. */
#define RELEASED "is released from the share for jobs without a GPU"
#define AWAITS_RELEASE "waits for a loan, or to be released from the share for jobs without a GPU"

static struct release {
	bool is_known; /* the running jobs have been searched for it */
	uint32_t job_id;
	const job_record_t
		*record; /* only to compare: a task of an array gets its id as it starts */
	uint64_t cycle;	 /* the last in which it found nodes */
} release;

bool release_is_with(const job_record_t *job)
{
	return job->job_id == release.job_id && lending_is_on();
}

static bool holds_nodes(const job_record_t *job)
{
	return IS_JOB_RUNNING(job) || IS_JOB_SUSPENDED(job);
}

static int note_if_released(void *item, void *unused)
{
	const job_record_t *job = item;

	(void)unused;
	if (holds_nodes(job) && report_has_comment(job, RELEASED))
		release.job_id = job->job_id;
	return 0;
}

/* Backfill tests the released job in every cycle. One that it cannot plan gives way. */
static bool is_taken(const job_record_t *job, uint64_t cycle)
{
	job_record_t *holder;
	struct rank own = translate_rank(job), other;

	if (!release.is_known)
		list_for_each_ro(job_list, note_if_released, NULL);
	release.is_known = true;
	holder = release.job_id ? find_job_record(release.job_id) : NULL;
	if (!holder || holds_nodes(holder))
		return holder != NULL;
	if (!job_gets_plan(holder) || release.cycle + 1 < cycle)
		return false;
	other = translate_rank(holder);
	return !rank_is_above(&own, &other);
}

static int test_released(struct call *call, release_test_fn *test, uint64_t cycle)
{
	int status;

	call_release(call);
	call->comment = RELEASED;
	release.record = call->job;
	status = test(call);
	if (!status)
		release.cycle = cycle;
	return status;
}

/* A job that backfill cannot plan even so would only keep the release from the next one. */
static int take_release(struct call *call, release_test_fn *test, uint64_t cycle)
{
	const struct release before = release;
	int status;

	release.job_id = call->job->job_id;
	release.cycle = cycle;
	status = test_released(call, test, cycle);
	if (status && call->job->bit_flags & BACKFILL_TEST) {
		release = before;
		call->comment = AWAITS_RELEASE;
	}
	return status;
}

int release_test(struct call *call, release_test_fn *test, uint64_t cycle, bool may_take)
{
	job_record_t *job = call->job;
	bitstr_t *offered;
	int status;

	if (!call->limited_as_cpu_job || !lending_is_on())
		return test(call);
	/* An update or a new policy can make it fit a share. */
	if (release_is_with(job) && may_take && share_fits_idle(call))
		release.job_id = 0;
	if (release_is_with(job))
		return test_released(call, test, cycle);
	offered = bit_copy(call->nodes);
	status = test(call);
	if (status && may_take && job_gets_plan(job) && !share_fits_idle(call)) {
		bit_copybits(call->nodes, offered);
		if (is_taken(job, cycle))
			call->comment = AWAITS_RELEASE;
		else
			status = take_release(call, test, cycle);
	}
	FREE_NULL_BITMAP(offered);
	return status;
}

const char *release_begin(const job_record_t *job)
{
	if (!release.job_id || release.record != job ||
	    (release.job_id != job->job_id && release.job_id != job->array_job_id))
		return NULL;
	release.job_id = job->job_id;
	return RELEASED;
}

void release_close(void)
{
	release = (struct release){0};
}
