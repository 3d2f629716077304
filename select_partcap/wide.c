/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "wide.h"

#include "answers.h"
#include "guard.h"
#include "opening.h"
#include "waiting.h"

static bool stands_in_way(const struct queue *queue, const struct call *call)
{
	return queue->turn.is_aside &&
	       (queue->turn.side != SIDE_BORROWERS || call->standing.side == SIDE_BORROWERS);
}

/* Notes that backfill would start the job on the call's nodes in this turn. */
static const struct waiting *note_clear(const struct call *call, uint64_t cycle)
{
	struct waiting *waiting = waiting_open(call->job->job_id, call->standing.side);
	struct finding *finding = waiting_open_finding(waiting, cycle);

	if (!finding->clear)
		finding->clear = bit_alloc(node_record_count);
	bit_or(finding->clear, call->nodes);
	finding->jobs_ended = tracking.jobs_ended;
	return waiting;
}

static bool was_clear_before(const struct waiting *waiting, uint64_t cycle, int node)
{
	for (size_t i = 0; i < waiting->finding_count; i++) {
		const struct finding *finding = &waiting->findings[i];

		if (finding->cycle < cycle && finding->clear && bit_test(finding->clear, node))
			return true;
	}
	return false;
}

/* Backfill lengthens a job with --time-min up to the next plan, but knows only this turn's. */
static void keep_if_lengthened(const struct call *call, const struct queue *queue, bitstr_t *wanted)
{
	const struct rank rank = translate_rank(call->job);
	int64_t *here = times_for_nodes(INT64_MAX), *there = times_for_nodes(INT64_MAX);

	for (size_t q = 0; q < queues.count; q++)
		if (!queues.all[q]->turn.is_aside)
			plans_find_firsts(&queues.all[q]->plans, &rank, here);
	plans_find_firsts(&queue->plans, &rank, there);
	for (int i = 0; next_node_in(call->nodes, &i); i++)
		if (there[i] < here[i])
			bit_set(wanted, i);
	xfree(here);
	xfree(there);
}

/*
 * The call's nodes on which the job could delay a job of a queue that is set aside. A node is safe
 * if backfill would have started the job there in that queue's last turn. Since a job's end can
 * move that turn's plans, the turn gets another say after one; but only one, since jobs end all the
 * time. Behind more jobs than backfill tests, a node is safe if that turn has no plan in the way.
 */
static bitstr_t *wanted_by(const struct queue *queue, const struct call *call,
			   const struct waiting *waiting)
{
	const struct finding *other = waiting_find_finding(waiting, queue->turn.last_cycle);
	int64_t *firsts = times_for_nodes(INT64_MAX), end = time(NULL) + translate_claim(call->job);
	bitstr_t *wanted = bit_copy(call->nodes);

	if (queue->nodes)
		bit_and(wanted, queue->nodes);
	plans_find_firsts(&queue->plans, NULL, firsts);
	for (int i = 0; queue->nodes && next_node_in(wanted, &i); i++) {
		bool has_had_say = was_clear_before(waiting, queue->turn.last_cycle, i);

		if (other && other->clear && bit_test(other->clear, i)
			    ? has_had_say || other->jobs_ended == tracking.jobs_ended
			    : has_had_say && firsts[i] >= end)
			bit_clear(wanted, i);
	}
	if (call->job->time_min)
		keep_if_lengthened(call, queue, wanted);
	xfree(firsts);
	return wanted;
}

static struct guard guard_other_turns(const struct call *call, uint64_t cycle)
{
	const struct waiting *waiting = queues.sets_aside ? note_clear(call, cycle) : NULL;
	struct guard guard = guard_open();

	for (size_t q = 0; waiting && q < queues.count; q++) {
		bitstr_t *wanted;

		if (!stands_in_way(queues.all[q], call))
			continue;
		wanted = wanted_by(queues.all[q], call, waiting);
		guard_add(&guard, call, queues.all[q], wanted);
		FREE_NULL_BITMAP(wanted);
	}
	return guard;
}

/* _het_job_start_test() requeues a het job that starts in part. So it is stopped in its plan. */
static void hold_back_het_job(struct call *call, uint64_t cycle)
{
	struct guard guard = guard_other_turns(call, cycle);

	if (!guard_is_empty(&guard))
		call->job->start_time = time(NULL) + 2;
	guard_close(&guard);
}

int wide_plan(struct call *call, bitstr_t *offered, uint64_t cycle)
{
	const time_t start = answers_start(call);
	const struct rank rank = translate_rank(call->job);
	struct detour detour = {call_width(call, (uint32_t)bit_set_count(call->nodes)), start,
				times_for_nodes(start)};
	bool is_delayed = false;
	int status = SLURM_SUCCESS;

	for (size_t q = 0; q < queues.count; q++) {
		const struct queue *queue = queues.all[q];

		if (stands_in_way(queue, call))
			plans_delay(&queue->plans, &rank, translate_claim(call->job),
				    detour.crosses_from);
	}
	/* In another side's turn the plans of its own side are in its way, wherever it runs. */
	detour.width.is_wide |= queue_of(call->job->part_ptr, call->standing.side)->turn.is_aside;
	for (int i = 0; next_node_in(call->nodes, &i); i++)
		is_delayed |= detour.crosses_from[i] > start;
	if (is_delayed) {
		bit_copybits(call->nodes, offered);
		status = opening_test(call, &detour, &(time_t){0});
	}
	if (!status && call->job->het_job_id && answers_start(call) <= time(NULL))
		hold_back_het_job(call, cycle);
	xfree(detour.crosses_from);
	return status;
}

/* Where a start fails, _attempt_backfill() reserves the nodes, so the job keeps its place. */
int wide_start(struct call *call, uint64_t cycle)
{
	struct guard guard = call->job->het_job_id ? guard_open() : guard_other_turns(call, cycle);
	int status;

	guard_find_lendable(call);
	status = guard_test(&guard, call);
	if (!status)
		answers_forget();
	else if (guard.has_barred)
		answers_note_barred(call->job);
	return status;
}
