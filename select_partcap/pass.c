/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Once a job finds its nodes busy, _schedule() takes the whole partition's nodes from all later
 * jobs. From 23.02 one other answer of a select plugin reaches it, that for missing licenses, and
 * after that one it goes on. So a job that is not wide steps aside with that answer. The wrapper
 * then keeps the nodes itself, but only from the later jobs that could delay that job's side.
 *
 * select_nodes() gives the job the reason Licenses. But its last act is to free the list of victims
 * that a select plugin hands it, and a list frees its items with a function of its maker's choice.
 * That function puts the true reason in, before slurmctld's locks are released.
 */
#include "pass.h"

#include <sys/prctl.h>

#include "controller/state.h"
#include "guard.h"
#include "release.h"
#include "share.h"

static struct {
	uint32_t number;
	time_t began;
	/* The job that steps aside, until select_nodes() is done with it. */
	job_record_t *job;
	struct queue *queue;
	bool is_first; /* of its queue */
	bitstr_t *kept;
	/* A job that stepped aside for one of several features. Slurm keeps that answer for all. */
	const job_record_t *asked_again;
} pass;

static bool in_main_scheduler(void)
{
	char thread[16] = "";

	prctl(PR_GET_NAME, thread);
	return !strcmp(thread, "sched_agent");
}

/* `sdiag --reset` can bring a number back, but no pass lasts as long as MessageTimeout. */
static void follow_pass(void)
{
	if (pass.number == slurmctld_diag_stats.schedule_cycle_counter &&
	    time(NULL) <= pass.began + slurm_conf.msg_timeout)
		return;
	pass.number = slurmctld_diag_stats.schedule_cycle_counter;
	pass.began = time(NULL);
	pass.asked_again = NULL;
	for (size_t i = 0; i < queues.count; i++) {
		queues.all[i]->is_blocked = false;
		FREE_NULL_BITMAP(queues.all[i]->kept);
	}
}

static bool may_be_tested(job_record_t *job, const part_record_t *record, struct queue *queue)
{
	return !queue->is_blocked || job_is_wide(job, record, queue);
}

/* A wide job is left to come, so that _schedule() takes the nodes for it as on stock Slurm. */
static int skip_if_blocked(void *item, void *first)
{
	job_record_t *job = item;
	struct rank rank;

	if (!job_gets_plan(job) || job->resv_name || job_has_queue(job, may_be_tested))
		return 0;
	rank = translate_rank(job);
	if (!rank_is_above(first, &rank))
		return 0;
	job->preempt_in_progress = true;
	if (job->state_reason == WAIT_NO_REASON || job->state_reason == WAIT_RESOURCES) {
		job->state_reason = WAIT_PRIORITY;
		xfree(job->state_desc);
	}
	return 0;
}

static void block_queue(void)
{
	struct rank first = translate_rank(pass.job);

	pass.queue->is_blocked = true;
	pass.queue->kept = pass.kept;
	pass.kept = NULL;
	/*
	 * _schedule() skips a job that has preempt_in_progress, and does not count it against
	 * default_queue_depth. But a backfill that has only yielded its locks would skip it too.
	 */
	if (!slurmctld_diag_stats.bf_active && tracking.ledger)
		list_for_each_ro(job_list, skip_if_blocked, &first);
}

/* _pick_best_nodes() also frees the list before it asks again, for other features. */
static void end_step(void *unused)
{
	(void)unused;
	state_lock();
	pass.asked_again = pass.job;
	if (pass.job && pass.job->state_reason == WAIT_LICENSES) {
		pass.asked_again = NULL;
		pass.job->state_reason = pass.is_first ? WAIT_RESOURCES : WAIT_PRIORITY;
		last_job_update = time(NULL);
		if (pass.is_first)
			block_queue();
	}
	FREE_NULL_BITMAP(pass.kept);
	pass.job = NULL;
	state_release();
}

bool pass_steps_aside(const job_record_t *job)
{
	return pass.job == job;
}

/* For these _schedule() takes fewer nodes than the partition's, or none. */
static bool blocks_partition(job_record_t *job)
{
	const char *options = slurm_conf.sched_params;
	time_t age = (time_t)scheduler_option(options, "bf_min_age_reserve", 0);
	uint64_t priority = or_else(acct_policy_get_prio_thresh(job, false),
				    scheduler_option(options, "bf_min_prio_reserve", 0));

	return !job->details->req_node_bitmap && job->priority >= priority &&
	       (!age || (job->details->begin_time && time(NULL) - job->details->begin_time >= age));
}

static bool other_side_waits(const struct queue *queue)
{
	for (size_t i = 0; i < queues.count; i++) {
		const struct queue *other = queues.all[i];

		if (other->turn.side != queue->turn.side && other->turn.has_narrow_jobs &&
		    !other->is_blocked && queues_meet(queue, other))
			return true;
	}
	return false;
}

/* The nodes where the job would take from another side, so that no later job may have them. */
static bitstr_t *nodes_to_keep(const struct call *call)
{
	const struct width width = call_width(call, call->min_nodes);
	bitstr_t *kept = bit_copy(call->job->part_ptr->node_bitmap);
	node_record_t *record;

	for (int i = 0; (record = next_node_in(kept, &i)); i++) {
		const struct ledger_node *node = tracking_node(record);

		if (node && (!width_fits_node(&width, node) ||
			     !width_crosses(&width, node, time(NULL),
					    translate_reserved_cpus(call->excluded, record))))
			bit_clear(kept, i);
	}
	return kept;
}

static bool can_step_aside(struct call *call, struct queue *queue, bitstr_t *offered)
{
	job_record_t *job = call->job;
	struct call idle = *call;
	int status;

	if (!call->victims)
		return false;
	if (job == pass.asked_again && queue == pass.queue)
		return true;
	/* With bf_licenses that answer ends the pass. */
	if (!tracking.view.policy->plans_by_share || job->resv_name || scheduler_has("bf_licenses"))
		return false;
	if (queue->is_blocked)
		return !job_is_wide(job, job->part_ptr, queue);
	if (!blocks_partition(job))
		return false;
	queues_survey();
	if (!other_side_waits(queue) || job_is_wide(job, job->part_ptr, queue))
		return false;
	/* Slurm must still learn of a job that can never run, or whose nodes are down. */
	idle.nodes = offered;
	status = share_test(&idle, SELECT_MODE_TEST_ONLY);
	call->is_too_large = idle.is_too_large;
	return !status;
}

static int step_aside(const struct call *call, struct queue *queue)
{
	pass.job = call->job;
	pass.queue = queue;
	pass.is_first = !queue->is_blocked;
	pass.kept = pass.is_first ? nodes_to_keep(call) : NULL;
	FREE_NULL_LIST(*call->victims);
	*call->victims = list_create(end_step);
	list_append(*call->victims, &pass);
	return LACKS_LICENSES;
}

static int start_behind_blocked(struct call *call)
{
	struct guard guard = guard_open();

	for (size_t i = 0; i < queues.count; i++) {
		const struct queue *queue = queues.all[i];

		if (!queue->is_blocked || !queue->nodes)
			continue;
		guard_add(&guard, call, queue, queue->nodes);
		bit_or(guard.closed, queue->kept);
	}
	/* A blocked job may have no plan yet that a loan could be held against. */
	guard_find_lendable(call);
	if (call->lendable)
		bit_and_not(call->lendable, guard.wanted);
	return guard_test(&guard, call);
}

static int start_at_submission(struct call *call)
{
	struct guard guard = guard_open();

	guard_find_lendable(call);
	return guard_test(&guard, call);
}

int pass_test(struct call *call, uint64_t cycle)
{
	struct queue *queue;
	bitstr_t *offered;
	int status;

	if (!in_main_scheduler())
		return release_test(call, start_at_submission, cycle, true);
	follow_pass();
	queue = queue_of(call->job->part_ptr, call->standing.side);
	offered = bit_copy(call->nodes);
	status = release_test(call, start_behind_blocked, cycle, !queue->is_blocked);
	if (MAIN_SCHEDULER_GOES_ON && status && status != LACKS_LICENSES &&
	    can_step_aside(call, queue, offered))
		status = step_aside(call, queue);
	FREE_NULL_BITMAP(offered);
	return status;
}
