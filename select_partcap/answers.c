/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "answers.h"

#include "estimates.h"
#include "waiting.h"

#define BF_WINDOW 1440

/* The job that backfill was last answered for, in one of its partitions. */
static struct latest {
	uint32_t job_id;
	const part_record_t *partition; /* only to compare */
	struct queue *queue;		/* NULL while it was only refused */
	char *sched_nodes;		/* the record's, at the last call */
	/* The last answer, until the next call shows what has become of it: */
	struct answer answer;
	bitstr_t *nodes;
	time_t length;
	/* The first answer that backfill kept, or else the last one: */
	struct answer first;
	bitstr_t *first_nodes;
	bool has_plan, plan_crosses;
} latest;

/* For each node, over the plans of this cycle; 0 where it has none. */
static time_t *first_starts, *last_ends;

static void forget_latest(void)
{
	xfree(latest.sched_nodes);
	FREE_NULL_BITMAP(latest.nodes);
	FREE_NULL_BITMAP(latest.first_nodes);
	latest = (struct latest){0};
}

static void note_starts(time_t **starts, time_t start)
{
	if (!*starts)
		*starts = xcalloc((size_t)node_record_count, sizeof(**starts));
	for (int i = 0; next_node_in(latest.nodes, &i); i++)
		if (!(*starts)[i] || start < (*starts)[i])
			(*starts)[i] = start;
}

static time_t start_told(const struct answer *answer)
{
	return MAX(answer->start, answer->adopted);
}

static void note_as_first(void)
{
	latest.first = latest.answer;
	FREE_NULL_BITMAP(latest.first_nodes);
	latest.first_nodes = latest.nodes ? bit_copy(latest.nodes) : NULL;
}

static void note_reservation(time_t start)
{
	struct queue *queue = latest.queue;

	latest.has_plan = true;
	latest.plan_crosses |= latest.answer.crosses;
	if (!last_ends)
		last_ends = xcalloc((size_t)node_record_count, sizeof(*last_ends));
	for (int i = 0; next_node_in(latest.nodes, &i); i++)
		last_ends[i] = MAX(last_ends[i], start + latest.length);
	if (queue->turn.is_aside)
		return;
	if (!queue->reserved)
		queue->reserved = bit_alloc(node_record_count);
	bit_or(queue->reserved, latest.nodes);
}

/*
 * Any answer may have become a plan, so each counts in the starts that loans must respect. Where
 * the record does not show it, backfill has kept the last answer if that is within its window.
 */
static void settle_answer(const job_record_t *job, bool record_shows_it)
{
	time_t start = start_told(&latest.answer);
	time_t window =
		60 * (time_t)scheduler_option(slurm_conf.sched_params, "bf_window", BF_WINDOW);

	note_starts(&first_starts, start);
	if (!latest.queue->turn.is_aside)
		note_starts(&latest.queue->starts, start);
	if (!record_shows_it && start <= time(NULL) + window)
		note_reservation(start);
	else if (record_shows_it && xstrcmp(job->sched_nodes, latest.sched_nodes))
		note_reservation(MAX(start, job->start_time));
	FREE_NULL_BITMAP(latest.nodes);
}

/* Only the turn of its own side, where it is planned behind that side's jobs, finds it narrow. */
static void remember_width(struct waiting *waiting, const struct turn_plan *plan, uint64_t cycle)
{
	bool is_own_turn = !latest.queue->turn.is_aside;

	if (latest.first.crosses || latest.plan_crosses) {
		waiting->crossed_in = cycle;
		waiting->was_overtaken |=
			is_own_turn && waiting->own_start &&
			plan->start > MAX(waiting->own_start, time(NULL)) + PLAN_SLACK;
	} else if (!is_own_turn) {
		return;
	}
	waiting->was_planned = true;
	waiting->crosses = waiting->crossed_in == cycle || waiting->was_overtaken;
	waiting->wide_since = waiting->crosses ? or_else(waiting->wide_since, cycle) : 0;
	if (is_own_turn)
		waiting->own_start = plan->start;
}

static void remember_plan(job_record_t *job, uint64_t cycle, bool record_shows_it)
{
	struct waiting *waiting = waiting_open(job->job_id, latest.queue->turn.side);
	struct turn_plan *plan = waiting_open_plan(waiting, cycle);
	const struct answer *answer = &latest.first;
	time_t shown = record_shows_it ? job->start_time : start_told(answer);

	/* Of two partitions of one side, the earlier plan counts. */
	if (!plan->shown_start || (shown && shown < plan->shown_start)) {
		plan->shown_start = shown;
		plan->start = answer->adopted && shown <= answer->adopted ? answer->start : shown;
		xfree(plan->sched_nodes);
		if (record_shows_it)
			plan->sched_nodes = xstrdup(job->sched_nodes);
		else if (latest.has_plan)
			plan->sched_nodes = bitmap2node_name(latest.first_nodes);
		FREE_NULL_BITMAP(plan->nodes);
		plan->nodes = latest.first_nodes ? bit_copy(latest.first_nodes) : NULL;
	}
	if (latest.first_nodes)
		remember_width(waiting, plan, cycle);
}

void answers_follow(const job_record_t *next, uint64_t cycle, bool is_cleared)
{
	job_record_t *job = latest.job_id ? find_job_record(latest.job_id) : NULL;

	if (job && IS_JOB_PENDING(job) && job->details) {
		bool goes_on = job == next && job->part_ptr == latest.partition && !is_cleared;
		/* The record of a job with several partitions shows the earliest of their plans. */
		bool record_shows_it = goes_on || (!is_cleared && !job->part_ptr_list);

		if (latest.nodes)
			settle_answer(job, record_shows_it);
		if (goes_on)
			return;
		if (latest.queue)
			remember_plan(job, cycle, record_shows_it);
		/* Backfill blanks the estimate of a job that it is refused. */
		if (!is_cleared && job != next && (!latest.queue || job->part_ptr_list))
			estimate_restore(job);
	}
	forget_latest();
}

void answers_begin_cycle(void)
{
	xfree(first_starts);
	xfree(last_ends);
}

bool answers_are_about(const job_record_t *job, const struct queue *queue)
{
	return latest.job_id == job->job_id && latest.queue == queue;
}

bool answers_have_plan(void)
{
	return latest.has_plan;
}

static time_t length_of(const job_record_t *job)
{
	return 60 * (time_t)MIN(MIN(job->time_limit, job->part_ptr->max_time), YEAR_MINUTES);
}

/* Before 24.11 backfill does not say from which time it asks. It offers no node that is planned. */
time_t answers_lift(const struct call *call, time_t start)
{
	time_t lifted = start;

	if (call->window)
		return MAX(start, call->window->start);
	for (int i = 0; first_starts && last_ends && next_node_in(call->nodes, &i); i++)
		if (last_ends[i] && first_starts[i] < start + length_of(call->job))
			lifted = MAX(lifted, last_ends[i]);
	return lifted;
}

time_t *answers_copy_starts(void)
{
	time_t *copy = xcalloc((size_t)node_record_count, sizeof(*copy));

	if (first_starts)
		memcpy(copy, first_starts, (size_t)node_record_count * sizeof(*copy));
	return copy;
}

void answers_note_refusal(const job_record_t *job)
{
	latest.job_id = job->job_id;
	latest.partition = job->part_ptr;
}

void answers_note(const struct call *call, struct queue *queue, const struct answer *answer)
{
	latest.job_id = call->job->job_id;
	latest.partition = call->job->part_ptr;
	latest.queue = queue;
	latest.length = length_of(call->job);
	latest.answer = answer ? *answer : (struct answer){0};
	xfree(latest.sched_nodes);
	latest.sched_nodes = xstrdup(call->job->sched_nodes);
	FREE_NULL_BITMAP(latest.nodes);
	latest.nodes = answer ? bit_copy(call->nodes) : NULL;
	if (!latest.has_plan)
		note_as_first();
}

void answers_note_start(void)
{
	forget_latest();
}

void answers_note_barred(const job_record_t *job, time_t adopted)
{
	if (latest.job_id != job->job_id)
		return;
	latest.answer = (struct answer){.start = time(NULL), .adopted = adopted, .crosses = true};
	if (!latest.has_plan)
		note_as_first();
}

void answers_close(void)
{
	forget_latest();
	answers_begin_cycle();
}
