/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "guard.h"

#include "lending.h"
#include "share.h"
#include "start.h"

/* Each try drops the nodes where the one before took more than its estimate said. */
#define MAX_TRIES 8
/* Backfill rounds the start of a plan down to this, in seconds, unless bf_resolution says else. */
#define RESOLUTION 60

struct guard guard_open(void)
{
	return (struct guard){bit_alloc(node_record_count), bit_alloc(node_record_count), false};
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

	while (tracking_next_hold(&allocation, call->standing)) {
		memcpy(width.need.of, allocation.hold.amounts, sizeof(width.need.of));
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

	if (bit_ffs(guard->closed) < 0 && bit_ffs(guard->wanted) < 0)
		status = share_test(call, SELECT_MODE_RUN_NOW);
	else
		status = test_guarded(guard, call, offered);
	FREE_NULL_BITMAP(offered);
	FREE_NULL_BITMAP(guard->closed);
	FREE_NULL_BITMAP(guard->wanted);
	FREE_NULL_BITMAP(call->lendable);
	return status;
}

/* Backfill tests a job with --time-min by that, and lengthens it once it has started. */
static time_t latest_end(const job_record_t *job)
{
	uint32_t minutes = MIN(job->time_min ? INFINITE : job->time_limit, job->part_ptr->max_time);

	return time(NULL) + 60 * (time_t)MIN(minutes, YEAR_MINUTES) +
	       (time_t)scheduler_option(slurm_conf.sched_params, "bf_resolution", RESOLUTION);
}

static void clear_planned(bitstr_t *nodes, const time_t *starts, time_t end)
{
	for (int i = 0; starts && next_node_in(nodes, &i); i++)
		if (starts[i] && starts[i] < end)
			bit_clear(nodes, i);
}

/* Each scheduler keeps the order within the job's own side by itself. */
void guard_find_lendable(struct call *call)
{
	time_t end = latest_end(call->job);

	if (!call->limited_as_cpu_job || !lending_is_on())
		return;
	call->lendable = bit_copy(call->nodes);
	for (size_t i = 0; i < queues.count; i++) {
		const struct queue *queue = queues.all[i];

		if (!queue->has_jobs || queue->turn.side == call->standing.side ||
		    queue->turn.side == SIDE_BORROWERS)
			continue;
		clear_planned(call->lendable, queue->starts, end);
		/* Its turn is going on, so its later jobs have only the plans of the turn before.
		 */
		if (!queue->turn.is_aside && slurmctld_diag_stats.bf_active)
			clear_planned(call->lendable, queue->starts_before, end);
	}
}
