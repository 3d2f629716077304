/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Backfill reserves whole nodes, so a job that waits for one side of a node would hold back the
 * other. Each cycle therefore plans only one side. In a cycle, _attempt_backfill():
 *
 * 1. builds its queue, which clears each job's preempt_in_progress, and clears all estimates.
 * 2. asks about its first job. No hook marks the start of a cycle, so the wrapper chooses the turn
 *    now. It sets preempt_in_progress on the jobs of the other sides, and shows their estimates.
 * 3. skips the jobs with that flag, and does not count them against its limits. For each other job
 *    it asks WILL_RUN, perhaps many times, and then reserves the nodes or starts the job.
 * 4. may yield its locks. If the main scheduler runs then, it clears the flags. The wrapper refuses
 *    the next job whose turn it is not, and sets them again.
 *
 * The wrapper never clears that flag, so it cannot undo a real preemption. Slurm neither saves it
 * nor sends it to clients.
 */
#include "turns.h"

#include <pthread.h>
#include <stdatomic.h>

#include "answers.h"
#include "base/hash.h"
#include "estimates.h"
#include "guard.h"
#include "opening.h"
#include "pass.h"
#include "release.h"
#include "share.h"
#include "waiting.h"
#include "wide.h"

/* _will_run_test() ends jobs in batches. The first is of this many seconds, and each next doubles.
 */
#define FIRST_BATCH 30

static atomic_bool nodes_may_differ;

static struct {
	uint64_t number;
	time_t began;
	pthread_t thread;
} cycle;

void turns_expire(void)
{
	nodes_may_differ = true;
}

void turns_close(void)
{
	answers_forget();
	waiting_close();
	queues_close();
	release_close();
}

static bool takes_part(job_record_t *job, const part_record_t *record, struct queue *queue)
{
	return !queue->turn.is_aside || job_is_wide(job, record, queue);
}

static int set_aside(void *item, void *tested)
{
	job_record_t *job = item;

	if (!IS_JOB_PENDING(job) || !job->details || !job->part_ptr)
		return 0;
	if (!job_has_queue(job, takes_part))
		job->preempt_in_progress = true;
	if (job != tested && (job->preempt_in_progress || job->part_ptr_list))
		estimate_restore(job);
	return 0;
}

static void begin_cycle(job_record_t *tested)
{
	uint64_t oldest = ++cycle.number;

	cycle.began = slurmctld_diag_stats.bf_when_last_cycle;
	cycle.thread = pthread_self();
	queues_begin_cycle(cycle.number);
	for (size_t i = 0; i < queues.count; i++)
		oldest = min_of(oldest, queues.all[i]->turn.last_cycle);
	/* One more, for what this turn's own side found the last time. */
	waiting_sweep(minus(oldest, 1));
	estimates_mark_nodes();
	if (queues.sets_aside)
		list_for_each_ro(job_list, set_aside, tested);
}

/*
 * The sums had room at `opening`, so the job waits for something that they do not count. If only
 * jobs of other sides end in the batch that lets it start, those jobs have that.
 */
static bool waits_for_other_side(const struct call *call, time_t opening)
{
	const struct width width = {.standing = call->standing};
	time_t start = call->job->start_time, searched_from = call->window ? opening : time(NULL);
	time_t batch = searched_from + (start - searched_from) / 2 - FIRST_BATCH;
	node_record_t *record;
	unsigned endings = 0;

	for (int i = 0; opening && batch > opening && (record = next_node_in(call->nodes, &i)); i++)
		if (tracking_node(record))
			endings |= width_endings(&width, tracking_node(record), batch, start);
	return endings == ENDS_OTHER_SIDE && call->standing.side != SIDE_BORROWERS;
}

static bool plan_crosses(const struct call *call)
{
	const struct width width = call_width(call, (uint32_t)bit_set_count(call->nodes));
	time_t start = answers_start(call);
	node_record_t *record;

	for (int i = 0; (record = next_node_in(call->nodes, &i)); i++)
		if (!tracking_node(record) ||
		    width_crosses(&width, tracking_node(record), start,
				  translate_reserved_cpus(call->excluded, record)))
			return true;
	return false;
}

/* Nobody knows what can be lent later, so a loan is never planned. */
static bool starts_by_loan(struct call *call, const struct queue *queue)
{
	bool starts;

	/* Before 24.11 only the first question about a job can be about now. */
	if (call->window ? call->window->start > time(NULL) : answers_are_about(call->job, queue))
		return false;
	guard_find_lendable(call);
	starts = call->lendable && bit_ffs(call->lendable) >= 0 && share_probe(call);
	FREE_NULL_BITMAP(call->lendable);
	if (starts)
		call->job->start_time = time(NULL);
	return starts;
}

static int plan(struct call *call)
{
	job_record_t *job = call->job;
	struct queue *queue = queue_of(job->part_ptr, call->standing.side);
	time_t opening = 0;
	bool crosses;
	bitstr_t *offered;
	int status;

	/* Only one task of an array is released. */
	if (job->array_recs && release_is_with(job) && answers_have_plan())
		return SLURM_ERROR;
	offered = bit_copy(call->nodes);
	status = starts_by_loan(call, queue) ? SLURM_SUCCESS : opening_test(call, NULL, &opening);
	crosses = !status && waits_for_other_side(call, opening);
	if (!status && queues.sets_aside && (crosses || queue->turn.is_aside || plan_crosses(call)))
		status = wide_plan(call, offered, cycle.number);
	answers_note(call, queue, status ? 0 : answers_start(call),
		     !status && (crosses || plan_crosses(call)));
	FREE_NULL_BITMAP(offered);
	return status;
}

static int test_in_backfill(struct call *call)
{
	job_record_t *job = call->job;
	bool is_first = cycle.began != slurmctld_diag_stats.bf_when_last_cycle;
	struct queue *queue;
	int status;

	if (!is_first && answers_repeat(call, &status))
		return status;
	answers_follow(job, cycle.number, is_first);
	if (is_first)
		begin_cycle(job);
	/* _more_work() lets backfill rest unless something has changed since its cycle ended. */
	if (queues.sets_aside)
		last_job_update = time(NULL) + 1;
	queue = queue_of(job->part_ptr, call->standing.side);
	/* A job is oversized only if it finds no nodes when backfill has no more to offer. */
	if (answers_are_about(job, queue) || takes_part(job, job->part_ptr, queue))
		return release_test(call, plan, cycle.number, !call->window || !call->window->end);
	answers_note_refusal(job);
	if (!job->preempt_in_progress && !job_has_queue(job, takes_part))
		list_for_each_ro(job_list, set_aside, job);
	return SLURM_ERROR;
}

static int start_in_backfill(struct call *call)
{
	return wide_start(call, cycle.number);
}

/* All that the wrapper remembers of nodes goes by Slurm's indexes. */
static void follow_nodes(void)
{
	static uint64_t known;
	static int known_count;
	uint64_t digest = (uint64_t)node_record_count;
	node_record_t *record;

	if (!atomic_exchange(&nodes_may_differ, false) && known_count == node_record_count)
		return;
	for (int i = 0; (record = next_node(&i)); i++)
		digest = hash_text(hash_number(digest, (uint64_t)i), slice_of(record->name));
	if (digest != known) {
		answers_forget();
		waiting_close();
		queues_forget_nodes();
		estimates_forget_marks();
	}
	known = digest;
	known_count = node_record_count;
}

/* Whether any node is split. Where none is, the wrapper plans nothing and remembers nothing. */
static bool follow_site(void)
{
	static const partcap_site *site;
	static uint64_t generation;
	static bool has_split_node;

	if (site == tracking.view.site && generation == tracking.view.generation)
		return has_split_node;
	site = tracking.view.site;
	generation = tracking.view.generation;
	has_split_node = false;
	for (size_t i = 0; i < tracking.ledger->node_count; i++)
		has_split_node |= tracking.ledger->nodes[i].is_split;
	queues_forget_samples();
	if (!has_split_node)
		turns_close();
	return has_split_node;
}

bool turns_cycle_begins(const job_record_t *job)
{
	return job->bit_flags & BACKFILL_TEST &&
	       cycle.began != slurmctld_diag_stats.bf_when_last_cycle && queues.count;
}

int turns_test(struct call *call, uint16_t mode)
{
	if (mode == SELECT_MODE_TEST_ONLY ||
	    (mode == SELECT_MODE_WILL_RUN && !(call->job->bit_flags & BACKFILL_TEST)) ||
	    !follow_site())
		return share_test(call, mode);
	follow_nodes();
	if (mode == SELECT_MODE_WILL_RUN)
		return test_in_backfill(call);
	if (slurmctld_diag_stats.bf_active && cycle.began &&
	    pthread_equal(cycle.thread, pthread_self()))
		return release_test(call, start_in_backfill, cycle.number, false);
	/* The records still show what became of the last answer of the last cycle. */
	if (!slurmctld_diag_stats.bf_active)
		answers_follow(NULL, cycle.number,
			       cycle.began != slurmctld_diag_stats.bf_when_last_cycle);
	return pass_test(call, cycle.number);
}
