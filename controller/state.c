/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "state.h"

#include <errno.h>
#include <pthread.h>

#include "controller.h"

/* From 23.02 slurmctld runs hooks side by side. They are too short to need more than a mutex. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static partcap_holder *holder;
static struct controller_mark mark;
/* Nodes and partitions are not there yet when slurmctld loads its plugins. */
static bool in_hook;
static const char *log_prefix = "partcap: ";

void state_set_log_prefix(const char *prefix)
{
	log_prefix = prefix;
}

void log_line(partcap_level level, const char *line, void *context)
{
	(void)context;
	log_var(level == PARTCAP_LOG_ERROR ? LOG_LEVEL_ERROR : LOG_LEVEL_INFO, "%s%s", log_prefix,
		line);
}

static bool cluster_changed(void *context)
{
	(void)context;
	return in_hook && controller_changed(&mark);
}

static partcap_cluster *cluster_read(partcap_error *error, void *context)
{
	(void)context;
	return controller_read(error);
}

static partcap_view refresh(void)
{
	if (!holder) {
		char *file = get_extra_conf_path(PARTCAP_POLICY_FILE);

		mark = (struct controller_mark){0};
		holder = partcap_holder_create(
			&(partcap_source){.policy_file = file,
					  .state_dir = slurm_conf.state_save_location,
					  .release = SLURM_RELEASE,
					  .cluster_changed = cluster_changed,
					  .cluster_read = cluster_read,
					  .log = log_line});
		xfree(file);
	}
	return partcap_holder_refresh(holder);
}

partcap_view state_open(void)
{
	partcap_view view;

	pthread_mutex_lock(&lock);
	in_hook = false;
	view = refresh();
	pthread_mutex_unlock(&lock);
	return view;
}

void state_close(void)
{
	pthread_mutex_lock(&lock);
	partcap_holder_destroy(holder);
	holder = NULL;
	pthread_mutex_unlock(&lock);
}

void state_lock(void)
{
	pthread_mutex_lock(&lock);
}

partcap_view state_refresh(void)
{
	in_hook = true;
	return refresh();
}

partcap_view state_acquire(void)
{
	state_lock();
	return state_refresh();
}

void state_recheck_cluster(void)
{
	mark.partitions_seen = 0;
	mark.node_tally = -1;
}

partcap_holder *state_holder(void)
{
	return holder;
}

void state_record(const partcap_decision *decision, const partcap_request *request)
{
	partcap_holder_record(holder, decision, request);
}

void state_release(void)
{
	pthread_mutex_unlock(&lock);
	/* Without accounting, slurmctld takes a leftover errno for the failure of an update. */
	errno = 0;
}
