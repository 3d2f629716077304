/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "queues.h"

#include "release.h"
#include "waiting.h"

struct queues queues;

struct queue *queue_of(const part_record_t *record, int side)
{
	struct queue *queue;

	for (int by_name = 0; by_name < 2; by_name++) {
		for (size_t i = 0; i < queues.count; i++) {
			queue = queues.all[i];
			if (queue->turn.side == side && (by_name || queue->record == record) &&
			    !strcmp(queue->partition, record->name)) {
				queue->record = record;
				return queue;
			}
		}
	}
	/* A job that an update moves here during a cycle must not pass those that were set aside.
	 */
	queue = xmalloc(sizeof(*queue));
	*queue = (struct queue){.turn = {.side = side, .is_aside = queues.sets_aside},
				.partition = xstrdup(record->name),
				.record = record};
	xrecalloc(queues.all, queues.count + 1, sizeof(struct queue *));
	return queues.all[queues.count++] = queue;
}

/* Different sides compete only for a node that is split. */
bool queues_meet(const struct queue *one, const struct queue *other)
{
	node_record_t *record;

	if (!one->nodes || !other->nodes || !bit_overlap_any(one->nodes, other->nodes))
		return false;
	if (one->turn.side == other->turn.side)
		return true;
	for (int i = 0; (record = next_node_in(one->nodes, &i)); i++)
		if (bit_test(other->nodes, i) && tracking_node(record) &&
		    tracking_node(record)->is_split)
			return true;
	return false;
}

int64_t *times_for_nodes(int64_t time)
{
	int64_t *times = xcalloc((size_t)node_record_count + 1, sizeof(*times));

	for (int i = 0; i < node_record_count; i++)
		times[i] = time;
	return times;
}

struct queue_walk {
	job_record_t *job;
	queue_test_fn *test;
};

static int test_partition(void *item, void *argument)
{
	const struct queue_walk *walk = argument;

	return walk->test(walk->job, item, queue_of(item, tracking_standing(walk->job, item).side));
}

bool job_has_queue(job_record_t *job, queue_test_fn *test)
{
	struct queue_walk walk = {job, test};

	if (job->part_ptr_list)
		return list_find_first(job->part_ptr_list, test_partition, &walk) != NULL;
	return job->part_ptr && test_partition(job->part_ptr, &walk);
}

/* No share counts a type of GPU or another GRES, so the sides compete for those. */
static bool wants_gres_of_other_side(const job_record_t *job, const struct queue *queue)
{
	uint64_t uncounted = translate_gres(job).uncounted;

	for (size_t i = 0; uncounted && i < queues.count; i++) {
		const struct queue *other = queues.all[i];

		if (other->turn.side != queue->turn.side && other->turn.side != SIDE_BORROWERS &&
		    other->gres & uncounted && queues_meet(queue, other))
			return true;
	}
	return false;
}

static struct width width_in(const job_record_t *job, const part_record_t *record,
			     const struct queue *queue, uint32_t node_count)
{
	struct width width = translate_width(job, record, node_count);

	width.is_wide |= release_is_with(job) || wants_gres_of_other_side(job, queue);
	return width;
}

struct width call_width(const struct call *call, uint32_t node_count)
{
	const part_record_t *record = call->job->part_ptr;

	return width_in(call->job, record, queue_of(record, call->standing.side), node_count);
}

static void find_samples(struct queue *queue)
{
	const struct ledger_node *nodes = tracking.ledger->nodes;
	node_record_t *record;

	for (int i = 0; (record = next_node_in(queue->nodes, &i)); i++) {
		const struct ledger_node *node = tracking_node(record);
		size_t known = 0;

		while (node && known < queue->sample_count &&
		       !width_nodes_are_alike(node, &nodes[queue->samples[known]]))
			known++;
		if (!node || known < queue->sample_count)
			continue;
		xrecalloc(queue->samples, known + 1, sizeof(*queue->samples));
		queue->samples[queue->sample_count++] = (uint32_t)(node - nodes);
	}
}

/* A job that fits no node by the estimate will spread, and then nobody knows how. */
static bool may_exceed_side(const struct width *width, struct queue *queue)
{
	bool fits_a_node = false;

	if (!queue->nodes)
		return true;
	if (!queue->sample_count)
		find_samples(queue);
	for (size_t i = 0; i < queue->sample_count; i++) {
		const struct ledger_node *node = &tracking.ledger->nodes[queue->samples[i]];

		if (!width_fits_node(width, node))
			continue;
		if (width_exceeds_side(width, node))
			return true;
		fits_a_node = true;
	}
	return !fits_a_node && width->standing.side == SIDE_REST;
}

bool job_is_wide(job_record_t *job, const part_record_t *record, struct queue *queue)
{
	const struct waiting *waiting = waiting_find(job->job_id, queue->turn.side);
	struct width width;

	if (queue->turn.side == SIDE_BORROWERS)
		return false;
	width = width_in(job, record, queue, job->details->min_nodes);
	if (width.is_wide)
		return true;
	return waiting && waiting->was_planned ? waiting->crosses : may_exceed_side(&width, queue);
}

static bool is_open(const part_record_t *record)
{
	return record->node_bitmap && record->state_up & PARTITION_SCHED;
}

static bool note_request(job_record_t *job, const part_record_t *record, struct queue *queue)
{
	if (!queue->has_jobs) {
		if (!queue->nodes || !record->node_bitmap ||
		    !bit_equal(queue->nodes, record->node_bitmap))
			queue->sample_count = 0;
		FREE_NULL_BITMAP(queue->nodes);
		queue->nodes = record->node_bitmap ? bit_copy(record->node_bitmap) : NULL;
	}
	queue->has_jobs = true;
	if (is_open(record) && job_gets_plan(job))
		queue->gres |= translate_gres(job).all;
	return false;
}

static bool note_width(job_record_t *job, const part_record_t *record, struct queue *queue)
{
	if (!queue->turn.has_narrow_jobs && is_open(record) && job_gets_plan(job))
		queue->turn.has_narrow_jobs = !job_is_wide(job, record, queue);
	return false;
}

static int survey_job(void *item, void *note)
{
	job_record_t *job = item;

	if (IS_JOB_PENDING(job) && job->details)
		job_has_queue(job, *(queue_test_fn **)note);
	return 0;
}

void queues_survey(void)
{
	for (size_t i = 0; i < queues.count; i++) {
		struct queue *queue = queues.all[i];

		queue->gres = 0;
		queue->has_jobs = queue->turn.has_narrow_jobs = false;
	}
	/* Twice, since a job's width depends on what the other sides ask for. */
	list_for_each_ro(job_list, survey_job, &(queue_test_fn *){note_request});
	list_for_each_ro(job_list, survey_job, &(queue_test_fn *){note_width});
}

static void forget_nodes(struct queue *queue)
{
	FREE_NULL_BITMAP(queue->nodes);
	FREE_NULL_BITMAP(queue->kept);
	plans_clear(&queue->plans);
	plans_clear(&queue->plans_before);
	queue->is_blocked = false;
}

static void remove_queue(size_t index)
{
	struct queue *queue = queues.all[index];

	forget_nodes(queue);
	xfree(queue->samples);
	xfree(queue->partition);
	xfree(queue);
	queues.all[index] = queues.all[--queues.count];
}

static bool turns_meet(const struct turn *one, const struct turn *other)
{
	return queues_meet((const struct queue *)one, (const struct queue *)other);
}

static bool still_waits(uint32_t job_id)
{
	job_record_t *job = find_job_record(job_id);

	return job && job_gets_plan(job);
}

void queues_begin_cycle(uint64_t cycle)
{
	struct turn **turns;

	queues_survey();
	turns = xcalloc(queues.count + 1, sizeof(struct turn *));
	for (size_t i = queues.count; i--;)
		if (!queues.all[i]->has_jobs)
			remove_queue(i);
	for (size_t i = 0; i < queues.count; i++) {
		turns[i] = &queues.all[i]->turn;
		turns[i]->has_narrow_jobs &= tracking.view.policy->plans_by_share;
	}
	queues.sets_aside = turn_choose(turns, queues.count, turns_meet, cycle);
	xfree(turns);
	for (size_t i = 0; i < queues.count; i++) {
		struct queue *queue = queues.all[i];

		plans_settle(&queue->plans, still_waits);
		plans_clear(&queue->plans_before);
		if (queue->turn.is_aside)
			continue;
		queue->plans_before = queue->plans;
		queue->plans = (struct plans){0};
	}
}

void queues_forget_nodes(void)
{
	for (size_t i = 0; i < queues.count; i++)
		forget_nodes(queues.all[i]);
}

void queues_forget_samples(void)
{
	for (size_t i = 0; i < queues.count; i++)
		queues.all[i]->sample_count = 0;
}

void queues_close(void)
{
	while (queues.count)
		remove_queue(0);
	xfree(queues.all);
	queues.sets_aside = false;
}
