/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "state.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <time.h>

#include "controller.h"

/* From 23.02 slurmctld runs hooks side by side. They are too short to need more than a mutex. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static struct {
	partcap_watch *watch;
	partcap_policy *policy;
	partcap_cluster *cluster;
	partcap_site *site;
	struct controller_mark mark;
	partcap_error fault;
	uint64_t retry_ms;
} state;

void log_line(partcap_level level, const char *line, void *context)
{
	(void)context;
	if (level == PARTCAP_LOG_ERROR)
		log_var(LOG_LEVEL_ERROR, "partcap: %s", line);
	else
		log_var(LOG_LEVEL_INFO, "partcap: %s", line);
}

static uint64_t clock_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
	return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
}

static void drop_site(void)
{
	partcap_site_destroy(state.site);
	state.site = NULL;
	state.retry_ms = 0;
}

static void follow_policy(uint64_t now_ms)
{
	partcap_policy *policy;

	if (!state.watch) {
		char *file = get_extra_conf_path(PARTCAP_POLICY_FILE);

		state.watch =
			partcap_watch_create(file, slurm_conf.state_save_location, log_line, NULL);
		xfree(file);
		if (state.watch)
			partcap_watch_restrict(state.watch, SLURM_RELEASE, false);
	}
	policy = state.watch ? partcap_watch_poll(state.watch, now_ms) : NULL;
	if (!policy)
		return;
	drop_site();
	partcap_policy_destroy(state.policy);
	state.policy = policy;
}

static void follow_controller(uint64_t now_ms)
{
	if (controller_changed(&state.mark)) {
		drop_site();
		partcap_cluster_destroy(state.cluster);
		state.cluster = NULL;
	}
	if (state.site || now_ms < state.retry_ms)
		return;
	if (!state.cluster)
		state.cluster = controller_read(&state.fault);
	if (state.cluster)
		state.site = partcap_site_create(state.policy, state.cluster, &state.fault);
	if (state.site)
		partcap_site_log(state.site, log_line, NULL);
	else
		state.retry_ms = now_ms + 1000;
}

void state_open(void)
{
	pthread_mutex_lock(&lock);
	/* Nodes and partitions are not there yet when slurmctld loads its plugins. */
	follow_policy(clock_ms());
	pthread_mutex_unlock(&lock);
}

void state_close(void)
{
	pthread_mutex_lock(&lock);
	partcap_site_destroy(state.site);
	partcap_cluster_destroy(state.cluster);
	partcap_policy_destroy(state.policy);
	partcap_watch_destroy(state.watch);
	memset(&state, 0, sizeof(state));
	pthread_mutex_unlock(&lock);
}

struct view state_acquire(void)
{
	uint64_t now_ms;

	pthread_mutex_lock(&lock);
	now_ms = clock_ms();
	follow_policy(now_ms);
	if (state.policy)
		follow_controller(now_ms);
	return (struct view){state.policy, state.site, state.fault.text};
}

void state_record(const partcap_decision *decision, const partcap_request *request)
{
	partcap_watch_record(state.watch, state.policy, decision, request, time(NULL));
}

void state_release(void)
{
	pthread_mutex_unlock(&lock);
	/* Without accounting, slurmctld takes a leftover errno for the failure of an update. */
	errno = 0;
}
