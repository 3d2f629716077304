/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The plugin's state under ThreadSanitizer: hooks run side by side while the policy and the cluster
 * change and slurmctld reloads its plugins. This file stands in for slurmctld.
 */
#include <assert.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "controller/controller.h"
#include "controller/state.h"
#include "base/file.h"

#define HOOKS 4
#define ROUNDS 12

slurm_conf_t slurm_conf;

static char policy_file[256];
static atomic_bool done, cluster_changed;
static atomic_long rejections, rewrites;

void log_var(const log_level_t level, const char *format, ...)
{
	(void)level;
	(void)format;
}

char *get_extra_conf_path(char *name)
{
	(void)name;
	return strdup(policy_file);
}

void slurm_xfree(void **block)
{
	free(*block);
}

bool controller_changed(struct controller_mark *mark)
{
	return atomic_exchange(&cluster_changed, false) || !mark->nodes++;
}

partcap_cluster *controller_read(partcap_error *error)
{
	return partcap_cluster_load("tests/cases/sites/nomax/partcap.cluster.json", error);
}

static void *hook(void *unused)
{
	partcap_request request = {.user = 4001, .memory = {PARTCAP_MEMORY_PER_NODE, 409600}};
	partcap_decision decision;

	while (!done) {
		partcap_view view = state_acquire();

		assert(view.site);
		partcap_decide(view.site, &request, &decision);
		state_record(&decision, &request);
		state_release();
		assert(decision.verdicts->outcome != PARTCAP_ACCEPT);
		++*(decision.verdicts->outcome == PARTCAP_REJECT ? &rejections : &rewrites);
		usleep(100);
	}
	return unused;
}

/* The group makes each new policy start a thread that looks it up. */
static void write_policy(bool small)
{
	char text[256];

	snprintf(text, sizeof(text),
		 "{\"version\": 1, \"partitions\": {\"cpu\": {\"share\": {\"memory\": \"%s\"}}}, "
		 "\"exemptions\": [{\"groups\": \"root\", \"reason\": \"tests\"}]}",
		 small ? "304G" : "608G");
	assert(file_replace(policy_file, text, strlen(text), NULL));
}

int main(int argc, char **argv)
{
	pthread_t threads[HOOKS];

	assert(argc == 2);
	snprintf(policy_file, sizeof(policy_file), "%s/" PARTCAP_POLICY_FILE, argv[1]);
	slurm_conf.state_save_location = argv[1];
	write_policy(false);
	state_open();
	for (int i = 0; i < HOOKS; i++)
		assert(!pthread_create(&threads[i], NULL, hook, NULL));
	for (int round = 1; round <= ROUNDS; round++) {
		atomic_long *expected = round % 2 ? &rejections : &rewrites;
		long before = *expected;

		write_policy(round % 2);
		for (int waited = 0; *expected <= before + HOOKS; waited++) {
			assert(waited < 3000);
			usleep(10000);
		}
		assert(!(round % 2 ? truncate(policy_file, 20) : unlink(policy_file)));
		cluster_changed = true;
		usleep(120000);
		if (round % 3 == 0) {
			state_close();
			state_open();
		}
	}
	done = true;
	for (int i = 0; i < HOOKS; i++)
		pthread_join(threads[i], NULL);
	state_close();
	printf("threads: %ld verdicts through %d changes of policy\n", rejections + rewrites,
	       ROUNDS);
	return 0;
}
