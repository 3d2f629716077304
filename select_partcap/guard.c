/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "guard.h"

#include "lending.h"
#include "share.h"
#include "start.h"

/* Each try drops the nodes where the one before took more than its estimate said. */
#define MAX_TRIES 8

struct guard guard_open(void)
{
	return (struct guard){bit_alloc(node_record_count), bit_alloc(node_record_count), false};
}

void guard_close(struct guard *guard)
{
	FREE_NULL_BITMAP(guard->closed);
	FREE_NULL_BITMAP(guard->wanted);
}

bool guard_is_empty(const struct guard *guard)
{
	return bit_ffs(guard->closed) < 0 && bit_ffs(guard->wanted) < 0;
}

void guard_add(struct guard *guard, const struct call *call, const struct queue *queue,
	       bitstr_t *nodes)
{
	if (queue->turn.side == call->standing.side)
		bit_or(guard->closed, nodes);
	else if (queue->turn.side != SIDE_BORROWERS)
		bit_or(guard->wanted, nodes);
}

static bool crosses_now(const struct call *call, const struct width *width,
			const node_record_t *record)
{
	const struct ledger_node *node = tracking_node(record);

	return !node || width_crosses(width, node, time(NULL),
				      translate_reserved_cpus(call->excluded, record));
}

static void close_by_estimate(struct guard *guard, const struct call *call,
			      const struct width *width)
{
	node_record_t *record;

	for (int i = 0; (record = next_node_in(guard->wanted, &i)); i++)
		if (bit_test(call->nodes, i) && crosses_now(call, width, record))
			bit_set(guard->closed, i);
}

/* False if the allocation that cons_tres has made takes from no other side that is guarded. */
static bool close_by_allocation(struct guard *guard, const struct call *call, struct width width)
{
	struct allocation allocation = allocation_open(call->job, false);
	bool crosses = false;

	while (tracking_next_alloc(&allocation, call->standing)) {
		memcpy(width.need.of, allocation.alloc.amounts, sizeof(width.need.of));
		if (bit_test(guard->wanted, allocation.node->index) &&
		    crosses_now(call, &width, allocation.node)) {
			bit_set(guard->closed, allocation.node->index);
			crosses = true;
		}
	}
	return crosses;
}

static int test_guarded(struct guard *guard, struct call *call, bitstr_t *offered)
{
	const struct width width = call_width(call, call->min_nodes);

	close_by_estimate(guard, call, &width);
	for (int tried = 0; tried < MAX_TRIES; tried++) {
		int status;

		guard->has_barred |= bit_overlap_any(offered, guard->closed) != 0;
		bit_and_not(offered, guard->closed);
		if (guard->has_barred && !call_has_nodes(call, offered)) {
			call->is_untested = !tried;
			return SLURM_ERROR;
		}
		bit_copybits(call->nodes, offered);
		status = share_test(call, SELECT_MODE_RUN_NOW);
		if (status || !close_by_allocation(guard, call, width))
			return status;
		start_discard(call);
	}
	return SLURM_ERROR;
}

int guard_test(struct guard *guard, struct call *call)
{
	bitstr_t *offered = bit_copy(call->nodes);
	int status;

	if (guard_is_empty(guard))
		status = share_test(call, SELECT_MODE_RUN_NOW);
	else
		status = test_guarded(guard, call, offered);
	FREE_NULL_BITMAP(offered);
	guard_close(guard);
	FREE_NULL_BITMAP(call->lendable);
	return status;
}

/* Each scheduler keeps the order within the job's own side by itself. */
void guard_find_lendable(struct call *call)
{
	int64_t *firsts, end;

	if (!call->limited_as_cpu_job || !lending_is_on())
		return;
	firsts = times_for_nodes(INT64_MAX);
	/* Backfill tests a job with --time-min by that, and lengthens it once it has started. */
	end = call->job->time_min ? INT64_MAX : time(NULL) + translate_claim(call->job);
	for (size_t i = 0; i < queues.count; i++) {
		const struct queue *queue = queues.all[i];

		if (!queue->has_jobs || queue->turn.side == call->standing.side ||
		    queue->turn.side == SIDE_BORROWERS)
			continue;
		plans_find_firsts(&queue->plans, NULL, firsts);
		/* While its turn goes on, its later jobs have only the plans of the turn before. */
		if (slurmctld_diag_stats.bf_active)
			plans_find_firsts(&queue->plans_before, NULL, firsts);
	}
	call->lendable = bit_copy(call->nodes);
	for (int i = 0; next_node_in(call->lendable, &i); i++)
		if (firsts[i] < end)
			bit_clear(call->lendable, i);
	xfree(firsts);
}
