/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "wide.h"

#include "answers.h"
#include "guard.h"
#include "waiting.h"

/* Any job's end can move the queue's plans to other nodes, so it wants them all. To be freed. */
static bitstr_t *wanted_by(const struct queue *queue)
{
	bitstr_t *wanted = queue->nodes ? bit_copy(queue->nodes) : bit_alloc(node_record_count);

	if (!queue->nodes)
		bit_not(wanted);
	return wanted;
}

static bool stands_in_way(const struct queue *queue, const struct call *call)
{
	return queue->turn.is_aside &&
	       (queue->turn.side != SIDE_BORROWERS || call->standing.side == SIDE_BORROWERS) &&
	       (!queue->nodes || bit_overlap_any(queue->nodes, call->nodes));
}

static const struct waiting *waiting_of(const struct call *call)
{
	return waiting_find(call->job->job_id, call->standing.side);
}

static const struct turn_plan *plan_in_turn_of(const struct queue *queue, const struct call *call)
{
	return waiting_find_plan(waiting_of(call), queue->turn.last_cycle);
}

/*
 * Behind more jobs than backfill tests, stock Slurm would give the job no plan. A plan in this turn
 * would empty a node for it, on which it then may not start.
 */
void wide_drop_unreached(struct call *call)
{
	const struct waiting *waiting = waiting_of(call);

	for (size_t q = 0; waiting && waiting->wide_since && q < queues.count; q++) {
		const struct queue *queue = queues.all[q];
		struct width width;
		node_record_t *record;
		bitstr_t *wanted;

		if (!stands_in_way(queue, call) || waiting->wide_since >= queue->turn.last_cycle ||
		    plan_in_turn_of(queue, call))
			continue;
		width = call_width(call, call->min_nodes);
		wanted = wanted_by(queue);
		for (int i = 0; (record = next_node_in(wanted, &i)); i++)
			if (queue->turn.side == call->standing.side || !tracking_node(record) ||
			    width_exceeds_side(&width, tracking_node(record)))
				bit_clear(call->nodes, i);
		FREE_NULL_BITMAP(wanted);
	}
}

/* The job's latest plan from the last turns of the queues that are set aside, if after `start`. */
static const struct turn_plan *later_plan(const struct call *call, time_t start)
{
	const struct turn_plan *later = NULL;

	for (size_t q = 0; q < queues.count; q++) {
		const struct turn_plan *plan = stands_in_way(queues.all[q], call)
						       ? plan_in_turn_of(queues.all[q], call)
						       : NULL;

		if (plan && plan->start > (later ? later->start : start))
			later = plan;
	}
	return later;
}

/*
 * A job may have ended since that plan was made, and then later jobs would take the nodes that this
 * one can have sooner. So the plan counts only if a turn before it had found `start` already.
 */
static const struct turn_plan *confirmed_later_plan(const struct call *call, time_t start)
{
	const struct waiting *waiting = waiting_of(call);
	const struct turn_plan *later = later_plan(call, start);

	for (size_t i = 0; later && i < waiting->plan_count; i++) {
		const struct turn_plan *plan = &waiting->plans[i];

		if (plan->cycle < later->cycle && plan->start && plan->start <= start + PLAN_SLACK)
			return later;
	}
	return NULL;
}

static bool all_turns_start_it(const struct call *call)
{
	for (size_t q = 0; q < queues.count; q++) {
		const struct turn_plan *plan = plan_in_turn_of(queues.all[q], call);

		if (stands_in_way(queues.all[q], call) &&
		    !(plan && plan->start && plan->start <= time(NULL)))
			return false;
	}
	return true;
}

/* A job that only the jobs beside it make wide may fit its side sooner, and keeps its place there.
 */
static bool follows_other_turns(const struct call *call)
{
	const struct width width = call_width(call, call->min_nodes);
	node_record_t *record;

	if (queue_of(call->job->part_ptr, call->standing.side)->turn.is_aside)
		return true;
	for (int i = 0; (record = next_node_in(call->nodes, &i)); i++) {
		const struct ledger_node *node = tracking_node(record);

		if (node && width_fits_node(&width, node) && !width_exceeds_side(&width, node))
			return false;
	}
	return true;
}

time_t wide_adopt(struct call *call, bitstr_t *offered, time_t start)
{
	time_t now = time(NULL);
	const struct turn_plan *later = start > now ? confirmed_later_plan(call, start) : NULL;

	if (later && later->nodes && bit_super_set(later->nodes, offered) &&
	    follows_other_turns(call)) {
		bit_copybits(call->nodes, later->nodes);
		return call->job->start_time = later->start;
	}
	/* _het_job_start_test() requeues a het job that starts in part, so it must not be tried. */
	if (start > now || !call->job->het_job_id || all_turns_start_it(call))
		return 0;
	later = confirmed_later_plan(call, now);
	return call->job->start_time = later ? later->start : now + 2;
}

static bool was_clear_before(const struct waiting *waiting, const struct turn_plan *later, int node)
{
	for (size_t i = 0; i < waiting->plan_count; i++) {
		const struct turn_plan *plan = &waiting->plans[i];

		if (plan->cycle < later->cycle && plan->clear && bit_test(plan->clear, node))
			return true;
	}
	return false;
}

/* Takes out of `wanted` the nodes on which the other turn would have started the job too. */
static void clear_by_turn(bitstr_t *wanted, const struct waiting *waiting,
			  const struct turn_plan *own, const struct turn_plan *other)
{
	for (int i = 0; other && other->clear && next_node_in(other->clear, &i); i++) {
		time_t here = own->starts_ahead ? own->starts_ahead[i] : 0;
		time_t there = other->starts_ahead ? other->starts_ahead[i] : 0;

		/* After a job's end that turn gets another say, but only one: jobs end all the
		 * time. */
		if (other->jobs_ended != tracking.jobs_ended &&
		    !was_clear_before(waiting, other, i))
			continue;
		/* Backfill lengthens a job with --time-min up to the next plan that this turn has.
		 */
		if (!there || (here && here <= there))
			bit_clear(wanted, i);
	}
}

static void guard_other_turns(struct guard *guard, const struct call *call, uint64_t cycle)
{
	struct waiting *waiting = waiting_open(call->job->job_id, call->standing.side);
	struct turn_plan *own = waiting_open_plan(waiting, cycle);

	if (!own->clear)
		own->clear = bit_alloc(node_record_count);
	bit_or(own->clear, call->nodes);
	own->jobs_ended = tracking.jobs_ended;
	if (call->job->time_min && !own->starts_ahead)
		own->starts_ahead = answers_copy_starts();
	for (size_t q = 0; q < queues.count; q++) {
		bitstr_t *wanted;

		if (!stands_in_way(queues.all[q], call))
			continue;
		wanted = wanted_by(queues.all[q]);
		clear_by_turn(wanted, waiting, own, plan_in_turn_of(queues.all[q], call));
		guard_add(guard, call, queues.all[q], wanted);
		FREE_NULL_BITMAP(wanted);
	}
}

/* Where a start fails, _attempt_backfill() reserves the nodes from the job's start_time on. */
int wide_start(struct call *call, uint64_t cycle)
{
	struct guard guard = guard_open();
	time_t later = 0;
	int status;

	if (queues.sets_aside && !call->job->het_job_id) {
		const struct turn_plan *plan = confirmed_later_plan(call, time(NULL));

		later = plan && follows_other_turns(call) ? plan->start : 0;
		guard_other_turns(&guard, call, cycle);
	}
	guard_find_lendable(call);
	status = guard_test(&guard, call);
	if (!status) {
		answers_note_start();
	} else if (guard.has_barred) {
		answers_note_barred(call->job, later);
		call->job->start_time = MAX(call->job->start_time, later);
	}
	return status;
}
