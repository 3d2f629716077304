/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Backfill reserves no node for a job that has JOB_MAGNETIC, but does all else: it checks the job's
 * limits, and shows its start time. It clears that flag itself before it takes the next job. So a
 * job whose plan is in our timetable is given the flag for that moment.
 */
#include "plan.h"

#include "share.h"

/* Each round moves on to the end of a plan that was in the way. */
#define MAX_ROUNDS 64
#define REMEMBERED_LIMITS 4096

/* The job that backfill was last answered for. Its plan, the last, waits for backfill's verdict. */
static struct {
	uint32_t job_id;
	bool has_plan;
	uint64_t generation;
} latest;

/* Backfill tests a job with --time-min by that, and then extends it as far as it knows is free. */
static uint32_t full_time_limit(const job_record_t *job)
{
	static struct {
		uint32_t job_id, minutes;
	} limits[REMEMBERED_LIMITS];
	uint32_t id = job->array_job_id ? job->array_job_id : job->job_id;
	__typeof__(&limits[0]) known = &limits[id % REMEMBERED_LIMITS];

	if (!job->time_min)
		return job->time_limit;
	if (job->time_limit > job->time_min)
		*known = (__typeof__(*known)){id, job->time_limit};
	return known->job_id == id ? known->minutes : job->part_ptr->max_time;
}

static struct rank rank_of(const job_record_t *job, uint32_t tier)
{
	return (struct rank){.in_reservation = job->resv_id != 0,
			     .tier = tier,
			     .priority = job->priority,
			     .submitted = job->details->submit_time,
			     .job_id = job->array_job_id ? job->array_job_id : job->job_id};
}

static struct planned_job describe(const struct call *call, uint32_t node_count)
{
	const job_record_t *job = call->job;
	uint32_t minutes = full_time_limit(job);

	if (minutes == NO_VAL)
		minutes = job->part_ptr->max_time;
	return (struct planned_job){
		.id = job->job_id,
		.partition = call->partition,
		.rank = rank_of(job, job->part_ptr->priority_tier),
		.need = translate_need(job, node_count, call->partition->widest_core),
		/* An exempt job can take any part of a node. */
		.needs_whole_nodes = job->details->whole_node || job_takes_all_memory(job) ||
				     (partition_share_is_enforced(call->partition) &&
				      !call->limited_by_partition),
		.length = 60 * (int64_t)MIN(minutes, YEAR_MINUTES)};
}

/* Whether backfill, which had the job last, went on to where it reserves nodes. */
static bool was_reserved(job_record_t *job, const struct call *call, uint16_t mode)
{
	/* It is starting the job, or asks again: with sharing, or for other features. */
	if (job == call->job && job->bit_flags & JOB_MAGNETIC &&
	    (mode == SELECT_MODE_RUN_NOW || !job->array_recs))
		return false;
	return job->start_time &&
	       (tracking.timetable.plans_past_limits || !IS_HELD_BY_LIMIT(job)) &&
	       timetable_keeps_last(&tracking.timetable, time(NULL));
}

static bool has_plan(uint32_t job_id)
{
	for (size_t i = 0; i < tracking.timetable.count; i++)
		if (tracking.timetable.plans[i].job.id == job_id)
			return true;
	return false;
}

static void settle_latest(const struct call *call, uint16_t mode)
{
	job_record_t *job = latest.job_id ? find_job_record(latest.job_id) : NULL;
	struct timetable *timetable = &tracking.timetable;

	if (job && latest.has_plan && latest.generation == tracking.view.generation) {
		struct plan *plan = &timetable->plans[timetable->count - 1];

		/* Before 24.11 only backfill knows the earliest time that it asked about. */
		plan->start = MAX(plan->start, job->start_time);
		plan->end = plan->start + plan->job.length;
		if (!was_reserved(job, call, mode)) {
			timetable_remove(timetable, timetable->count - 1);
			if (!has_plan(job->job_id))
				xfree(job->sched_nodes);
		}
	}
	if (job && latest.has_plan && !job->resv_name)
		job->bit_flags &= ~(uint64_t)JOB_MAGNETIC;
	latest.job_id = 0;
}

/* Backfill clears each sched_nodes when a cycle begins, so a plan lives as long as its own would.
 */
static void drop_ended_plans(void)
{
	struct timetable *timetable = &tracking.timetable;
	time_t now = time(NULL);

	for (size_t i = timetable->count; i--;) {
		struct plan *plan = &timetable->plans[i];
		const job_record_t *job = find_job_record(plan->job.id);

		if (job && IS_JOB_PENDING(job) && job->priority && job->sched_nodes &&
		    job->details && job->details->begin_time <= now &&
		    list_has(job->partition, slice_of(plan->job.partition->conf->name)))
			plan->job.rank = rank_of(job, plan->job.rank.tier);
		else
			timetable_remove(timetable, i);
	}
}

struct barring {
	bitstr_t *offered, *nodes;
};

static bool bar_node(uint32_t number, void *context)
{
	const struct barring *barring = context;
	int index = tracking.indexes[number];

	if (index >= bit_size(barring->offered) || !bit_test(barring->offered, index))
		return false;
	if (barring->nodes)
		bit_clear(barring->nodes, index);
	return true;
}

/* Leaves in `nodes`, unless that is NULL, those of `offered` where the job delays no plan. */
static struct delay avoid_plans(const struct planned_job *job, bitstr_t *offered, bitstr_t *nodes,
				time_t start, bool by_rank)
{
	struct barring barring = {offered, nodes};

	if (nodes)
		bit_copybits(nodes, offered);
	return timetable_bar(&tracking.timetable, tracking.ledger, job, start, by_rank, bar_node,
			     &barring);
}

/* The earliest start at which it fits, and delays no plan. */
static int find_start(struct call *call, bitstr_t *offered)
{
	const struct planned_job waiting = describe(call, call->min_nodes);
	job_record_t *job = call->job;
	window_t *given = call->window, window = given ? *given : (window_t){0};
	time_t now = time(NULL), at = MAX(now, window.start),
	       last = now + tracking.timetable.window;
	int status = SLURM_ERROR;

	call->window = given ? &window : NULL;
	for (int round = 0; status && at && at <= last && round < MAX_ROUNDS; round++) {
		struct delay delay = avoid_plans(&waiting, offered, call->nodes, at, false);
		time_t next = delay.until;

		call->behind_job = round ? call->behind_job : delay.job_id;
		/* Past the next plan's end more nodes are on offer, so cons_tres need look no
		 * further. */
		window.start = round ? at : window.start;
		window.end =
			given && given->end && (!next || given->end < next) ? given->end : next;
		if (call_has_nodes(call, call->nodes) && !share_test(call, SELECT_MODE_WILL_RUN)) {
			job->start_time = MAX(job->start_time, at);
			if (next && job->start_time > next)
				status = SLURM_ERROR;
			else if (job->start_time > at &&
				 avoid_plans(&waiting, call->nodes, NULL, job->start_time, false)
					 .until)
				next = job->start_time;
			else
				status = SLURM_SUCCESS;
		}
		/* Backfill has later times of its own to try first. */
		at = job->bit_flags & TEST_NOW_ONLY || (given && given->end && next > given->end)
			     ? 0
			     : next;
	}
	call->window = given;
	return status;
}

/* For these backfill reserves more than nodes, or nothing, or the flag would mean what it says. */
static bool is_left_to_backfill(const job_record_t *job)
{
	return job->het_job_id || job->license_list || job->resv_name ||
	       job->bit_flags & (TEST_NOW_ONLY | JOB_MAGNETIC) ||
	       (job->qos_ptr && job->qos_ptr->flags & QOS_FLAG_NO_RESERVE);
}

static bool add_plan(const struct call *call)
{
	job_record_t *job = call->job;
	uint32_t count = (uint32_t)bit_set_count(call->nodes), known = 0;
	const struct planned_job waiting = describe(call, count);
	uint32_t *numbers = calloc(count + 1, sizeof(*numbers));

	for (int i = 0; numbers && next_node_in(call->nodes, &i); i++)
		if (i < tracking.index_count && tracking.numbers[i] != NO_NODE)
			numbers[known++] = tracking.numbers[i];
	if (known < count ||
	    !timetable_is_one_sided(tracking.ledger, &waiting, numbers, known, job->start_time) ||
	    !timetable_add(&tracking.timetable, tracking.ledger, &waiting, numbers, known,
			   job->start_time)) {
		free(numbers);
		return false;
	}
	if (!job->sched_nodes)
		job->sched_nodes = bitmap2node_name(call->nodes);
	job->bit_flags |= JOB_MAGNETIC;
	return true;
}

int plan_test(struct call *call, uint16_t mode)
{
	job_record_t *job = call->job;
	bool backfills = mode == SELECT_MODE_WILL_RUN && job->bit_flags & BACKFILL_TEST;
	/* Backfill starts a job right after it has tested it, and then its own order still holds.
	 */
	bool in_backfill =
		latest.job_id == job->job_id && job->start_time && job->start_time <= time(NULL);
	time_t before = job->start_time;
	bitstr_t *offered;
	int status;

	full_time_limit(job);
	settle_latest(call, mode);
	drop_ended_plans();
	if (!tracking.view.policy->plans_by_share || (!backfills && mode != SELECT_MODE_RUN_NOW))
		return share_test(call, mode);
	offered = bit_copy(call->nodes);
	if (backfills) {
		status = find_start(call, offered);
		latest = (__typeof__(latest)){
			job->job_id, !status && !is_left_to_backfill(job) && add_plan(call),
			tracking.view.generation};
		if (status)
			job->start_time = before;
	} else {
		struct planned_job waiting = describe(call, call->min_nodes);

		call->behind_job =
			avoid_plans(&waiting, offered, call->nodes, time(NULL), !in_backfill)
				.job_id;
		status = call->behind_job && !call_has_nodes(call, call->nodes)
				 ? SLURM_ERROR
				 : share_test(call, mode);
	}
	FREE_NULL_BITMAP(offered);
	return status;
}
