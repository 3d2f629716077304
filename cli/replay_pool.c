/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "replay_pool.h"

#include <pthread.h>
#include <pwd.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "base/arith.h"

#define BATCH_JOBS 2048
#define BATCH_TEXT ((size_t)2 << 20)
#define REMEMBERED 32768
#define CLAIM 32
#define MAX_WORKERS 3 /* more would only wait for the reader */

struct batch {
	const struct replay *replay;
	size_t count, text_used;
	atomic_size_t claimed;
	struct past_job jobs[BATCH_JOBS];
	struct judgement judgements[BATCH_JOBS];
	uint64_t keys[BATCH_JOBS]; /* 0 for a job whose judgement was remembered */
	char text[BATCH_TEXT];
};

struct pool {
	struct replay *replay;
	struct batch batches[2], *filling, *judging;
	pthread_t workers[MAX_WORKERS];
	size_t worker_count, running;
	json_t *uids; /* by name; NULL where no policy has exemptions */
	/* Most jobs repeat an earlier request. */
	struct memory {
		uint64_t key;
		struct judgement judgement;
	} memories[REMEMBERED];
};

static void *work(void *context)
{
	struct batch *batch = context;

	for (size_t first; (first = atomic_fetch_add(&batch->claimed, CLAIM)) < batch->count;)
		for (size_t i = first; i < min_of(first + CLAIM, batch->count); i++)
			if (batch->keys[i])
				replay_judge(batch->replay, &batch->jobs[i], &batch->judgements[i]);
	return NULL;
}

static struct memory *memory_of(struct pool *pool, uint64_t key)
{
	return &pool->memories[(key >> 1) % REMEMBERED];
}

/* Helps to finish one batch, hands the other to the workers, and counts the first meanwhile. */
static void swap(struct pool *pool)
{
	struct batch *done = pool->judging;

	work(done);
	while (pool->running)
		pthread_join(pool->workers[--pool->running], NULL);
	pool->judging = pool->filling;
	pool->filling = done;
	atomic_store(&pool->judging->claimed, 0);
	while (pool->judging->count > CLAIM && pool->running < pool->worker_count &&
	       !pthread_create(&pool->workers[pool->running], NULL, work, pool->judging))
		pool->running++;
	for (size_t i = 0; i < done->count; i++) {
		replay_count(pool->replay, &done->jobs[i], &done->judgements[i]);
		if (done->keys[i] && !pool->uids)
			*memory_of(pool, done->keys[i]) =
				(struct memory){done->keys[i], done->judgements[i]};
	}
	done->count = done->text_used = 0;
}

struct pool *pool_create(struct replay *replay)
{
	struct pool *pool = calloc(1, sizeof(*pool));
	cpu_set_t cores;

	if (!pool)
		return NULL;
	pool->replay = replay;
	pool->filling = &pool->batches[0];
	pool->judging = &pool->batches[1];
	pool->filling->replay = pool->judging->replay = replay;
	for (size_t i = 0; i < replay->policy_count && !pool->uids; i++)
		if (replay->usages[i]->site->policy->exemption_count)
			pool->uids = json_object();
	if (!sched_getaffinity(0, sizeof(cores), &cores))
		pool->worker_count = min_of((size_t)CPU_COUNT(&cores) - 1, MAX_WORKERS);
	return pool;
}

/* Exemptions go by uid, and most exports have only the name. */
static uint32_t uid_of(struct pool *pool, const struct past_job *job)
{
	const struct passwd *user;

	if (job->uid != UINT32_MAX || !pool->uids)
		return job->uid;
	if (!json_object_get(pool->uids, job->user)) {
		user = getpwnam(job->user);
		json_object_set_new_nocheck(pool->uids, job->user,
					    json_integer(user ? user->pw_uid : UINT32_MAX));
	}
	return (uint32_t)member_count(pool->uids, job->user);
}

void pool_add(const struct past_job *given, void *context)
{
	struct pool *pool = context;
	struct past_job job = *given;
	size_t size = job.row.length;
	uint64_t key = replay_key(given);
	const struct memory *memory = memory_of(pool, key);
	struct judgement alone;

	job.uid = uid_of(pool, given);
	if (pool->filling->count == BATCH_JOBS || size > BATCH_TEXT - pool->filling->text_used)
		swap(pool);
	if (size > BATCH_TEXT) {
		replay_judge(pool->replay, &job, &alone);
		replay_count(pool->replay, &job, &alone);
		return;
	}
	pool->filling->keys[pool->filling->count] = memory->key == key ? 0 : key;
	pool->filling->judgements[pool->filling->count] = memory->judgement;
	past_job_copy(&pool->filling->jobs[pool->filling->count++], &job,
		      pool->filling->text + pool->filling->text_used);
	pool->filling->text_used += size;
}

void pool_finish(struct pool *pool)
{
	if (!pool)
		return;
	swap(pool);
	swap(pool);
	json_decref(pool->uids);
	free(pool);
}
