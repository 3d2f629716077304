/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "runtime/lookup.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "policy/policy.h"

/* Bounds the threads that a hung directory server can leave behind. */
#define MAX_RUNNING 4

static atomic_int running;

struct lookup {
	atomic_int owners;
	atomic_bool done;
	partcap_policy *policy;
	size_t length;
	char text[];
};

void lookup_release(struct lookup *lookup)
{
	if (!lookup || atomic_fetch_sub(&lookup->owners, 1) > 1)
		return;
	partcap_policy_destroy(lookup->policy);
	free(lookup);
}

static void *run(void *argument)
{
	struct lookup *lookup = argument;
	partcap_policy *policy = partcap_policy_parse(lookup->text, lookup->length, "", NULL);

	if (policy && policy_look_up(policy))
		lookup->policy = policy;
	else
		partcap_policy_destroy(policy);
	atomic_fetch_sub(&running, 1);
	atomic_store(&lookup->done, true);
	lookup_release(lookup);
	return NULL;
}

static bool start_thread(struct lookup *lookup)
{
	sigset_t all, old;
	pthread_t thread;
	bool started;

	/* The host's signals are not this thread's to take. */
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &old);
	started = !pthread_create(&thread, NULL, run, lookup);
	pthread_sigmask(SIG_SETMASK, &old, NULL);
	if (started)
		pthread_detach(thread);
	return started;
}

struct lookup *lookup_start(const char *text, size_t length)
{
	struct lookup *lookup = calloc(1, sizeof(*lookup) + length);

	if (!lookup)
		return NULL;
	atomic_store(&lookup->owners, 2);
	lookup->length = length;
	memcpy(lookup->text, text, length);
	if (atomic_fetch_add(&running, 1) < MAX_RUNNING && start_thread(lookup))
		return lookup;
	atomic_fetch_sub(&running, 1);
	free(lookup);
	return NULL;
}

bool lookup_take(struct lookup *lookup, unsigned wait_ms, partcap_policy **policy)
{
	for (; !atomic_load(&lookup->done); wait_ms--) {
		if (!wait_ms)
			return false;
		nanosleep(&(struct timespec){0, 1000000}, NULL);
	}
	*policy = lookup->policy;
	lookup->policy = NULL;
	return true;
}
