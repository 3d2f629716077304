/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "history/loss.h"

#include "base/arith.h"

/* A long history is looked at in steps, so that requests are tried on nodes about so often: */
#define TRIES 200000000
#define LEAST_LOOKS 1000
#define LEAST_TRIES_A_LOOK 4000
#define MANY_JOBS 100
/* Its multiples spread evenly over all 64-bit numbers. */
#define GOLDEN_RATIO_64 0x9e3779b97f4a7c15

struct loss_sweep {
	const struct history *history;
	struct loss *loss;
	struct node_load *nodes, *copies;
	struct like_jobs *likes, **queue;
	uint32_t *like_of; /* by job */
	size_t like_count;
	uint64_t waiting;
	double gpus_used;
};

static bool is_waiting_gpu_job(const struct history_job *job)
{
	return job->wait_start && job->gpus_asked && job->may_use;
}

/* Larger jobs come first, as they are the harder to place. */
static int compare_requests(const struct history_job *a, const struct history_job *b,
			    size_t node_count)
{
	const uint64_t keys[][2] = {{b->unit, a->unit},
				    {a->gpus_asked, b->gpus_asked},
				    {a->nodes, b->nodes},
				    {a->total[PARTCAP_CPUS], b->total[PARTCAP_CPUS]},
				    {a->total[PARTCAP_MEMORY], b->total[PARTCAP_MEMORY]},
				    {a->preempts, b->preempts},
				    {a->type_asked.length, b->type_asked.length}};
	int order = 0;

	for (size_t i = 0; i < COUNT_OF(keys); i++)
		if (keys[i][0] != keys[i][1])
			return keys[i][0] > keys[i][1] ? -1 : 1;
	if (a->type_asked.length)
		order = memcmp(a->type_asked.start, b->type_asked.start, a->type_asked.length);
	if (order || a->may_use == b->may_use)
		return order;
	return memcmp(a->may_use, b->may_use, node_count);
}

static int by_request(const void *left, const void *right, void *node_count)
{
	return compare_requests(((const struct like_jobs *)left)->job,
				((const struct like_jobs *)right)->job, *(size_t *)node_count);
}

/* A deep queue has few kinds of request, and each kind is tried as one. */
static void group_like_jobs(struct loss_sweep *sweep)
{
	const struct history *history = sweep->history;
	size_t count = 0, node_count = history->cluster->node_count;
	struct like_jobs *likes = sweep->likes;

	for (size_t i = 0; i < history->job_count; i++)
		if (is_waiting_gpu_job(&history->jobs[i]))
			likes[count++].job = &history->jobs[i];
	qsort_r(likes, count, sizeof(*likes), by_request, &node_count);
	for (size_t i = 0; i < count; i++) {
		const struct history_job *job = likes[i].job;

		if (!i || compare_requests(likes[sweep->like_count - 1].job, job, node_count))
			likes[sweep->like_count++].job = job;
		sweep->like_of[job - history->jobs] = (uint32_t)sweep->like_count - 1;
	}
}

static void apply(struct loss_sweep *sweep, const struct history_event *event)
{
	const struct history_job *job = &sweep->history->jobs[event->job];

	if (event->kind == JOB_STARTS || event->kind == JOB_ENDS) {
		for (uint32_t i = 0; i < job->known_nodes; i++) {
			struct node_load *node =
				&sweep->nodes[sweep->history->nodes[job->first_node + i]];

			sweep->gpus_used -= node->gpus;
			node_load_add(node, job, event->kind == JOB_STARTS ? 1 : -1);
			sweep->gpus_used += node->gpus;
		}
	} else if (is_waiting_gpu_job(job) && event->kind == WAIT_STARTS) {
		sweep->likes[sweep->like_of[event->job]].waiting++;
		sweep->waiting++;
	} else if (is_waiting_gpu_job(job)) {
		sweep->likes[sweep->like_of[event->job]].waiting--;
		sweep->waiting--;
	}
}

static struct idle_gpus look(const struct loss_sweep *sweep)
{
	const partcap_cluster *cluster = sweep->history->cluster;
	size_t node_count = 0, queue_count = 0;

	for (size_t i = 0; i < cluster->node_count; i++)
		if (sweep->nodes[i].gpus < (double)sweep->nodes[i].shape->gpus)
			sweep->copies[node_count++] = sweep->nodes[i];
	for (size_t i = 0; node_count && i < sweep->like_count; i++)
		if (sweep->likes[i].waiting)
			sweep->queue[queue_count++] = &sweep->likes[i];
	return obstacles_find(sweep->copies, node_count, sweep->queue, queue_count,
			      !cluster->settings.defaults.memory_untracked);
}

/*
 * Each step has one look, which stands for all of it. Returns the start of the first step whose
 * look is not before `time`. The looks are scattered, since jobs often start on the hour.
 */
static uint64_t next_step(const struct loss *loss, uint64_t time)
{
	uint64_t passed = minus(time, loss->from), step = passed / loss->step;
	uint64_t look = (step * GOLDEN_RATIO_64 >> 32) * loss->step >> 32;

	step += passed % loss->step > look;
	return min_of(loss->from + step * loss->step, loss->until);
}

/* Nothing starts or ends between the two times. */
static void pass_time(const struct loss_sweep *sweep, uint64_t from, uint64_t until)
{
	struct loss *loss = sweep->loss;
	struct idle_gpus idle;

	loss->used += sweep->gpus_used * (double)minus(until, max_of(from, loss->from));
	from = next_step(loss, from);
	until = next_step(loss, until);
	if (!sweep->waiting || from == until)
		return;
	idle = look(sweep);
	while (from < until) {
		uint64_t day = from / LOSS_DAY_SECONDS;
		uint64_t stop = min_of(until, (day + 1) * LOSS_DAY_SECONDS);
		double seconds = (double)(stop - from);

		for (enum obstacle o = 0; o < OBSTACLES; o++) {
			loss->idle.by[o] += idle.by[o] * seconds;
			loss->idle.surely_by[o] += idle.surely_by[o] * seconds;
			loss->by_day[day - loss->from / LOSS_DAY_SECONDS][o] +=
				idle.by[o] * seconds;
		}
		from = stop;
	}
}

/*
 * `sacct -S` also lists the older jobs that still ran or waited then, but not their neighbours,
 * whose GPUs would seem free. Such an export opens with a day or more in which no job ends.
 */
static uint32_t first_complete_time(const struct history *history,
				    const struct history_event *events, size_t count)
{
	size_t first_end = 0;

	while (first_end < count && events[first_end].kind != JOB_ENDS)
		first_end++;
	if (history->job_count >= MANY_JOBS && first_end < count / 4 &&
	    events[first_end].time - events[0].time >= LOSS_DAY_SECONDS)
		return events[first_end].time;
	return events[0].time;
}

static bool set_period(const struct loss_sweep *sweep, const struct history_event *events,
		       size_t count)
{
	uint64_t tries_a_look = times(sweep->history->cluster->node_count, sweep->like_count + 1);
	uint64_t looks =
		max_of(div_down(TRIES, max_of(tries_a_look, LEAST_TRIES_A_LOOK)), LEAST_LOOKS);
	struct loss *loss = sweep->loss;

	loss->from = first_complete_time(sweep->history, events, count);
	loss->until = events[count - 1].time;
	if (count > looks)
		loss->step = (uint32_t)max_of(div_up(loss->until - loss->from, looks), 1);
	loss->day_count = loss->until / LOSS_DAY_SECONDS - loss->from / LOSS_DAY_SECONDS + 1;
	loss->by_day = calloc(loss->day_count, sizeof(*loss->by_day));
	return loss->by_day;
}

static void run_sweep(struct loss_sweep *sweep, const struct history_event *events, size_t count)
{
	const struct history *history = sweep->history;
	struct loss *loss = sweep->loss;

	for (uint32_t i = 0; i < history->cluster->node_count; i++) {
		sweep->nodes[i] = (struct node_load){
			.shape = history_shape(history, i), .number = i, .ran_no_job = true};
		loss->all += (double)sweep->nodes[i].shape->gpus * (loss->until - loss->from);
	}
	for (size_t i = 0; i < history->node_count; i++)
		sweep->nodes[history->nodes[i]].ran_no_job = false;
	for (size_t i = 0; i + 1 < count; i++) {
		apply(sweep, &events[i]);
		pass_time(sweep, events[i].time, events[i + 1].time);
	}
}

bool loss_measure(const struct history *history, struct loss *loss)
{
	size_t count, nodes = history->cluster->node_count + 1, jobs = history->job_count + 1;
	struct history_event *events = history_events(history, &count);
	struct loss_sweep sweep = {.history = history,
				   .loss = loss,
				   .nodes = calloc(nodes, sizeof(struct node_load)),
				   .copies = calloc(nodes, sizeof(struct node_load)),
				   .likes = calloc(jobs, sizeof(struct like_jobs)),
				   .queue = calloc(jobs, sizeof(struct like_jobs *)),
				   .like_of = calloc(jobs, sizeof(uint32_t))};
	bool ok = events && sweep.nodes && sweep.copies && sweep.likes && sweep.queue &&
		  sweep.like_of;

	*loss = (struct loss){.step = 1};
	if (ok && count) {
		group_like_jobs(&sweep);
		ok = set_period(&sweep, events, count);
	}
	if (ok && count)
		run_sweep(&sweep, events, count);
	free(sweep.nodes);
	free(sweep.copies);
	free(sweep.likes);
	free(sweep.queue);
	free(sweep.like_of);
	free(events);
	return ok;
}

void loss_clear(struct loss *loss)
{
	free(loss->by_day);
	*loss = (struct loss){0};
}
