/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "answers.h"

#include "estimates.h"
#include "waiting.h"

/* The default of bf_window, in minutes. */
#define BF_WINDOW 1440
/* In seconds. Backfill's rounding alone moves a plan by less. */
#define LEAST_DELAY 120

/* The job that backfill was last answered for, in one of its partitions. */
static struct latest {
	uint32_t job_id;
	const part_record_t *partition; /* only to compare */
	struct queue *queue;		/* NULL while it was only refused */
	char *sched_nodes;		/* the record's, at the last call */
	/* The last answer. It has nodes until the next call shows what has become of it. */
	struct plan answer;
	bitstr_t *nodes;
	bool crosses;
	time_t told_start; /* what the job's start_time was set to */
	bool may_repeat;
	/* The first answer that backfill kept, and whether any that it kept crosses. */
	time_t kept_start;
	bitstr_t *kept_nodes;
	bool kept_crosses;
} latest;

void answers_forget(void)
{
	xfree(latest.sched_nodes);
	FREE_NULL_BITMAP(latest.nodes);
	FREE_NULL_BITMAP(latest.kept_nodes);
	latest = (struct latest){0};
}

/* A plan for which memory runs out is only missing from the record. */
static void record_plan(struct plan plan)
{
	plan.nodes = calloc((size_t)bit_set_count(latest.nodes) + 1, sizeof(*plan.nodes));
	for (int i = 0; plan.nodes && next_node_in(latest.nodes, &i); i++)
		plan.nodes[plan.node_count++] = i;
	plans_add(&latest.queue->plans, &plan);
}

/* Where the record does not show it, backfill has kept an answer that is within its window. */
static void settle_answer(const job_record_t *job, bool record_shows_it)
{
	struct plan plan = latest.answer;
	time_t window =
		60 * (time_t)scheduler_option(slurm_conf.sched_params, "bf_window", BF_WINDOW);

	plan.is_kept = record_shows_it ? xstrcmp(job->sched_nodes, latest.sched_nodes) != 0
				       : plan.start <= time(NULL) + window;
	if (plan.is_kept && record_shows_it && job->start_time > plan.start) {
		plan.end += job->start_time - plan.start;
		plan.start = job->start_time;
	}
	if (!latest.queue->turn.is_aside)
		record_plan(plan);
	latest.kept_crosses |= plan.is_kept && latest.crosses;
	if (plan.is_kept && !latest.kept_nodes) {
		latest.kept_start = plan.start;
		latest.kept_nodes = bit_copy(latest.nodes);
	}
	FREE_NULL_BITMAP(latest.nodes);
}

/* Only the turn of its own side, where it is planned behind that side's jobs, finds it narrow. */
static void remember_width(struct waiting *waiting, time_t start, uint64_t cycle)
{
	bool is_own_turn = !latest.queue->turn.is_aside;

	if (latest.crosses || latest.kept_crosses) {
		waiting->crossed_in = cycle;
		waiting->was_overtaken |= is_own_turn && waiting->own_start &&
					  start > MAX(waiting->own_start, time(NULL)) + LEAST_DELAY;
	} else if (!is_own_turn) {
		return;
	}
	waiting->was_planned = true;
	waiting->crosses = waiting->crossed_in == cycle || waiting->was_overtaken;
	if (is_own_turn)
		waiting->own_start = start;
}

static void remember_plan(job_record_t *job, uint64_t cycle, bool record_shows_it)
{
	struct waiting *waiting = waiting_open(job->job_id, latest.queue->turn.side);
	struct finding *finding = waiting_open_finding(waiting, cycle);
	time_t told = latest.kept_nodes ? latest.kept_start : latest.answer.start;
	time_t start = record_shows_it ? job->start_time : told;

	/* Of two partitions of one side, the earlier plan counts. */
	if (!finding->start || (start && start < finding->start)) {
		finding->start = start;
		xfree(finding->sched_nodes);
		if (record_shows_it)
			finding->sched_nodes = xstrdup(job->sched_nodes);
		else if (latest.kept_nodes)
			finding->sched_nodes = bitmap2node_name(latest.kept_nodes);
	}
	if (told)
		remember_width(waiting, told, cycle);
}

/*
 * _try_sched() asks twice about a job that must wait: without, and then with, leave to share its
 * cores. That leave counts only in a partition that oversubscribes, and for --ntasks-per-node.
 */
static bool may_repeat(const job_record_t *job)
{
	return !job->details->share_res && !job->details->feature_list_use &&
	       !job->details->ntasks_per_node && (job->part_ptr->max_share & ~SHARED_FORCE) <= 1;
}

bool answers_repeat(struct call *call, int *status)
{
	job_record_t *job = call->job;

	if (!latest.may_repeat || latest.job_id != job->job_id ||
	    latest.partition != job->part_ptr || !job->details->share_res)
		return false;
	latest.may_repeat = false;
	call->is_untested = true;
	*status = latest.nodes ? SLURM_SUCCESS : SLURM_ERROR;
	if (latest.nodes) {
		bit_copybits(call->nodes, latest.nodes);
		job->start_time = latest.told_start;
	}
	return true;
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
	answers_forget();
}

bool answers_are_about(const job_record_t *job, const struct queue *queue)
{
	return latest.job_id == job->job_id && latest.queue == queue;
}

bool answers_have_plan(void)
{
	return latest.kept_nodes != NULL;
}

/* Before 24.11 backfill does not say from which time it asks. It offers no node that is planned. */
time_t answers_start(const struct call *call)
{
	time_t start = call->job->start_time;
	int64_t *starts;

	if (call->window)
		return MAX(start, call->window->start);
	starts = times_for_nodes(start);
	for (size_t q = 0; q < queues.count; q++)
		if (!queues.all[q]->turn.is_aside)
			plans_delay(&queues.all[q]->plans, NULL, translate_length(call->job),
				    starts);
	for (int i = 0; next_node_in(call->nodes, &i); i++)
		start = MAX(start, starts[i]);
	xfree(starts);
	return start;
}

void answers_note_refusal(const job_record_t *job)
{
	latest.job_id = job->job_id;
	latest.partition = job->part_ptr;
}

void answers_note(const struct call *call, struct queue *queue, time_t start, bool crosses)
{
	const job_record_t *job = call->job;

	latest.job_id = job->job_id;
	latest.partition = job->part_ptr;
	latest.queue = queue;
	latest.answer = (struct plan){.rank = translate_rank(job),
				      .job_id = job->job_id,
				      .start = start,
				      .end = start + translate_length(job)};
	latest.crosses = crosses;
	latest.told_start = job->start_time;
	latest.may_repeat = may_repeat(job);
	xfree(latest.sched_nodes);
	latest.sched_nodes = xstrdup(job->sched_nodes);
	FREE_NULL_BITMAP(latest.nodes);
	latest.nodes = start ? bit_copy(call->nodes) : NULL;
}

void answers_note_barred(const job_record_t *job)
{
	latest.crosses |= latest.job_id == job->job_id;
}
