/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "estimates.h"

#include "queues.h"
#include "waiting.h"

#define BF_INTERVAL 30

/* Backfill clears only the marks that it has made itself. */
static bitstr_t *marked;
static time_t marks_expire;

static bool restore_from(job_record_t *job, const part_record_t *record, struct queue *queue)
{
	const struct finding *last = waiting_find_finding(
		waiting_find(job->job_id, queue->turn.side), queue->turn.last_cycle);

	(void)record;
	if (!queue->turn.is_aside || !last || !last->start ||
	    (job->start_time && job->start_time <= last->start))
		return false;
	job->start_time = MAX(last->start, slurmctld_diag_stats.bf_when_last_cycle);
	xfree(job->sched_nodes);
	job->sched_nodes = xstrdup(last->sched_nodes);
	return false;
}

/*
 * Where another of the job's partitions has its turn, backfill takes the estimate for one that it
 * has just made, and shows the earlier of the two. But bf_one_resv_per_job would reserve nothing.
 */
void estimate_restore(job_record_t *job)
{
	if (job->priority && !(job->part_ptr_list && scheduler_has("bf_one_resv_per_job")))
		job_has_queue(job, restore_from);
}

/* As _handle_planned() has it. */
static bool can_be_planned(const node_record_t *record)
{
	const struct ledger_node *node = tracking_node(record);
	uint64_t cpus = 0;

	for (size_t i = 0; node && i < node->alloc_count; i++)
		cpus += node->allocs[i].amounts[PARTCAP_CPUS];
	return !IS_NODE_ALLOCATED(record) || (MIXED_NODES_ARE_PLANNED && cpus < record->cpus_efctv);
}

static void unmark(bitstr_t *nodes)
{
	node_record_t *record;

	for (int i = 0; (record = next_node(&i)); i++)
		if (!nodes || (i < bit_size(nodes) && bit_test(nodes, i)))
			record->node_state &= ~(uint32_t)NODE_STATE_PLANNED;
	last_node_update = time(NULL);
	FREE_NULL_BITMAP(marked);
}

static void mark(int index)
{
	node_record_t *record = node_record_table_ptr[index];

	if (!record || record->node_state & NODE_STATE_PLANNED || !can_be_planned(record))
		return;
	if (!marked)
		marked = bit_alloc(node_record_count);
	bit_set(marked, index);
	record->node_state |= NODE_STATE_PLANNED;
	last_node_update = time(NULL);
}

/* The queues whose turn it is have no plans yet. */
void estimates_mark_nodes(void)
{
	if (marked)
		unmark(marked);
	for (size_t q = 0; q < queues.count; q++) {
		const struct plans *plans = &queues.all[q]->plans;

		for (size_t p = 0; p < plans->count; p++)
			for (size_t i = 0; plans->all[p].is_kept && i < plans->all[p].node_count;
			     i++)
				mark(plans->all[p].nodes[i]);
	}
	marks_expire =
		time(NULL) + 2 +
		2 * (time_t)scheduler_option(slurm_conf.sched_params, "bf_interval", BF_INTERVAL);
}

void estimates_expire_marks(void)
{
	if (marked && time(NULL) > marks_expire && !slurmctld_diag_stats.bf_active)
		unmark(marked);
}

void estimates_forget_marks(void)
{
	if (marked)
		unmark(NULL);
}

void estimates_close(void)
{
	FREE_NULL_BITMAP(marked);
}
