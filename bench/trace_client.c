/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Feeds the jobs of a trace to a real slurmctld, for trace_run.py.
 *
 *   trace-client CPU_PARTITION GPU_PARTITION            each job starts at once or is dropped
 *   trace-client CPU_PARTITION GPU_PARTITION TICK END   jobs queue, start and end
 *
 * A line of the input is a job: submit, run, limit, CPUs, MB, hundredths of GPUs. A line of the
 * output is "waits", "refused", or the job's start by the trace's clock in seconds and its node.
 */
#include <slurm/slurm.h>
#include <slurm/slurm_errno.h>

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/arith.h"

#define WHOLE_GPU 100
#define POLL_MICROSECONDS 150000
#define MOST_POLLS 4000

/* libslurm exports it, but slurm.h does not declare it. */
extern void slurm_free_stats_response_msg(stats_info_response_msg_t *);

struct trace_job {
	long submit, run, limit, cpus, mb, gpu_parts;
	enum {
		WAITS,
		REFUSED,
		RUNS,
		ENDED
	} state;
	long start, node;
	uint32_t id;
};

static struct trace_job *jobs;
static size_t job_count;
static char **partitions; /* of CPU jobs, then of GPU jobs */

/* A figure from a run in which a call failed would be wrong. */
static void must(bool succeeded, const char *what)
{
	if (succeeded)
		return;
	fprintf(stderr, "%s: %s\n", what, slurm_strerror(errno));
	exit(EXIT_FAILURE);
}

static void read_jobs(void)
{
	char line[256];

	while (fgets(line, sizeof(line), stdin)) {
		struct trace_job job = {0};
		long *fields[] = {&job.submit, &job.run, &job.limit,
				  &job.cpus,   &job.mb,	 &job.gpu_parts};
		char *at = line;

		for (size_t i = 0; i < COUNT_OF(fields); i++)
			*fields[i] = strtol(at, &at, 10);
		jobs = array_grow(jobs, job_count, sizeof(job));
		must(jobs, "reading the jobs");
		jobs[job_count++] = job;
	}
}

/* Valid until the next call. The comment is the job's place in `jobs`. */
static job_desc_msg_t *describe(const struct trace_job *job)
{
	static char gres[40], place[24], *environment[] = {"A=1"};
	static job_desc_msg_t request;
	bool is_shard = job->gpu_parts < WHOLE_GPU;

	snprintf(gres, sizeof(gres), "gres/%s:%ld", is_shard ? "shard" : "gpu",
		 is_shard ? job->gpu_parts : job->gpu_parts / WHOLE_GPU);
	snprintf(place, sizeof(place), "%td", job - jobs);
	slurm_init_job_desc_msg(&request);
	request.name = "trace";
	request.comment = place;
	request.user_id = request.group_id = 0;
	request.work_dir = "/tmp";
	request.environment = environment;
	request.env_size = 1;
	request.partition = partitions[job->gpu_parts > 0];
	request.min_nodes = request.max_nodes = request.num_tasks = 1;
	request.min_cpus = request.pn_min_cpus = request.cpus_per_task = (uint16_t)job->cpus;
	request.bitflags = JOB_NTASKS_SET | JOB_CPUS_SET;
	request.pn_min_memory = (uint64_t)job->mb;
	request.time_limit = (uint32_t)(job->limit / 60);
	request.tres_per_node = job->gpu_parts ? gres : NULL;
	return &request;
}

/* Slurm's own errors start at 2000; those below are of the system or of the connection. */
static void note_refusal(struct trace_job *job)
{
	must(errno >= ESLURM_INVALID_PARTITION_NAME && errno < SLURM_PROTOCOL_SOCKET_IMPL_TIMEOUT,
	     "submitting a job");
	job->state = REFUSED;
}

/* Nodes are named n0, n1 and so on. */
static void note_start(struct trace_job *job, long now, const char *node)
{
	job->state = RUNS;
	job->start = now;
	job->node = strtol(node + 1, NULL, 10);
}

static void start_or_drop(struct trace_job *job)
{
	resource_allocation_response_msg_t *answer = NULL;
	job_desc_msg_t *request = describe(job);

	request->immediate = 1;
	if (!slurm_allocate_resources(request, &answer) && answer && answer->node_list)
		note_start(job, 0, answer->node_list);
	else if (errno != ESLURM_NODES_BUSY && errno != ESLURM_CAN_NOT_START_IMMEDIATELY)
		note_refusal(job);
	slurm_free_resource_allocation_response_msg(answer);
}

static void submit(struct trace_job *job)
{
	submit_response_msg_t *answer = NULL;
	job_desc_msg_t *request = describe(job);

	request->script = "#!/bin/sh\n";
	if (slurm_submit_batch_job(request, &answer))
		note_refusal(job);
	else
		job->id = answer->job_id;
	slurm_free_submit_response_response_msg(answer);
}

/* Ends a job, or brings its time limit as near as it would be if the tick had really passed. */
static void age(struct trace_job *job, long now)
{
	job_desc_msg_t change;

	if (job->start + job->run <= now) {
		must(!slurm_kill_job(job->id, SIGKILL, 0), "ending a job");
		job->state = ENDED;
		return;
	}
	slurm_init_job_desc_msg(&change);
	change.job_id = job->id;
	change.time_limit = (uint32_t)((job->start + job->limit - now) / 60);
	must(!slurm_update_job(&change), "lowering a time limit");
}

/* Returns how many jobs wait. */
static size_t note_starts(long now)
{
	job_info_msg_t *queue;
	size_t waiting = 0;

	must(!slurm_load_jobs(0, &queue, SHOW_ALL), "reading the queue");
	for (uint32_t i = 0; i < queue->record_count; i++) {
		const slurm_job_info_t *record = &queue->job_array[i];
		struct trace_job *job = &jobs[strtol(record->comment, NULL, 10)];
		uint32_t state = record->job_state & JOB_STATE_BASE;

		waiting += state == JOB_PENDING;
		if (state == JOB_RUNNING && job->state == WAITS)
			note_start(job, now, record->nodes);
	}
	slurm_free_job_info_msg(queue);
	return waiting;
}

static void set_partitions(uint16_t state)
{
	for (int i = 0; i < 2; i++) {
		update_part_msg_t change;

		slurm_init_part_desc_msg(&change);
		change.name = partitions[i];
		change.state_up = state;
		must(!slurm_update_partition(&change), "changing a partition");
	}
}

/* Those that have ended; `with_active` adds one that is under way. */
static uint32_t backfill_cycles(bool with_active)
{
	stats_info_request_msg_t request = {.command_id = STAT_COMMAND_GET};
	stats_info_response_msg_t *stats;
	uint32_t count;

	must(!slurm_get_statistics(&stats, &request), "reading sdiag's counters");
	count = stats->bf_cycle_counter + (with_active && stats->bf_active);
	slurm_free_stats_response_msg(stats);
	return count;
}

/* Backfill runs only after a change, and counts no cycle once the queue is empty. */
static void await_whole_cycle(long now)
{
	uint32_t begun;

	set_partitions(PARTITION_UP);
	begun = backfill_cycles(true);
	for (int polls = 1; backfill_cycles(false) <= begun; polls++) {
		if (polls % 10 == 0 && !note_starts(now))
			return;
		errno = ETIMEDOUT;
		must(polls < MOST_POLLS, "waiting for a cycle of backfill");
		usleep(POLL_MICROSECONDS);
	}
}

/* One cycle may stop at bf_max_job_part, or plan only one side. So two must start nothing. */
static void let_backfill_settle(long now)
{
	size_t waiting = note_starts(now);

	for (int quiet = 0; waiting && quiet < 2;) {
		size_t before = waiting;

		await_whole_cycle(now);
		waiting = note_starts(now);
		quiet = waiting == before ? quiet + 1 : 0;
	}
}

static void run_queue(long tick, long end)
{
	size_t next = 0;

	for (long now = 0; now < end; now += tick) {
		/* Nothing may start until the whole tick is applied. */
		set_partitions(PARTITION_DOWN);
		note_starts(now - tick);
		for (size_t i = 0; i < next; i++)
			if (jobs[i].state == RUNS)
				age(&jobs[i], now);
		while (next < job_count && jobs[next].submit <= now)
			submit(&jobs[next++]);
		let_backfill_settle(now);
	}
}

int main(int argc, char **argv)
{
	if (argc != 3 && argc != 5) {
		fputs("Usage: trace-client CPU_PARTITION GPU_PARTITION [TICK END] <JOBS\n", stderr);
		return EXIT_FAILURE;
	}
	partitions = argv + 1;
	read_jobs();
	slurm_init(NULL);
	if (argc == 5)
		run_queue(strtol(argv[3], NULL, 10), strtol(argv[4], NULL, 10));
	for (size_t i = 0; argc == 3 && i < job_count; i++)
		start_or_drop(&jobs[i]);
	for (size_t i = 0; i < job_count; i++)
		if (jobs[i].state >= RUNS)
			printf("%ld %ld\n", jobs[i].start, jobs[i].node);
		else
			puts(jobs[i].state == WAITS ? "waits" : "refused");
	return EXIT_SUCCESS;
}
