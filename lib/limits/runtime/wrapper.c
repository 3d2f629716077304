/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds the wrapper in this process, and decides what slurmctld does without it. */
#include "runtime/wrapper.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>

#include "policy/policy.h"
#include "runtime/watch.h"
#include "site/cluster.h"

/* The wrapper has the name of the stock plugin, and Slurm may have tried several. */
#define MAX_CANDIDATES 8
/* Far from Slurm's own error numbers. */
#define FIRST_ANSWER 31000

struct candidates {
	size_t count;
	char files[MAX_CANDIDATES][PATH_MAX];
};

static int add_candidate(struct dl_phdr_info *object, size_t size, void *context)
{
	struct candidates *found = context;
	struct text file;

	(void)size;
	if (strcmp(basename(slice_of(object->dlpi_name).start), WRAPPER_FILE) != 0)
		return 0;
	file = text_open(found->files[found->count++], PATH_MAX);
	text_add(&file, "%s", object->dlpi_name);
	return found->count == MAX_CANDIDATES;
}

/* The wrapper reads the policy itself, so one of another version would not know all its keys. */
bool wrapper_is_ours(void *object)
{
	return dlsym(object, "partcap_wrapper_state") &&
	       slice_is(slice_of(dlsym(object, "plugin_name")), "partcap " PARTCAP_VERSION);
}

partcap_wrapper partcap_wrapper_find(void)
{
	partcap_wrapper state = PARTCAP_WRAPPER_ABSENT;
	struct candidates found;

	found.count = 0;
	dl_iterate_phdr(add_candidate, &found);
	for (size_t i = 0; i < found.count && state == PARTCAP_WRAPPER_ABSENT; i++) {
		void *object = dlopen(found.files[i], RTLD_LAZY | RTLD_NOLOAD);
		partcap_wrapper (*ask)(void) = object && wrapper_is_ours(object)
						       ? dlsym(object, "partcap_wrapper_state")
						       : NULL;

		if (ask)
			state = ask();
		if (object)
			dlclose(object);
	}
	return state;
}

int partcap_probe_answer(const char *partition)
{
	return slice_is(slice_of(partition), PARTCAP_PROBE_PARTITION)
		       ? FIRST_ANSWER + (int)partcap_wrapper_find()
		       : 0;
}

partcap_wrapper partcap_probe_result(int answer)
{
	if (answer > FIRST_ANSWER && answer <= FIRST_ANSWER + PARTCAP_WRAPPER_WORKS)
		return (partcap_wrapper)(answer - FIRST_ANSWER);
	return PARTCAP_WRAPPER_UNKNOWN;
}

/* read_slurm_conf() makes part_list. job_list would not do: with slurmdbd, main() makes it first.
 */
bool slurmctld_is_starting(void)
{
	void *const *partitions = dlsym(RTLD_DEFAULT, "part_list");

	return partitions && !*partitions;
}

/* Modes do not count, so that a site can go from "off" to "enforce" with no restart. */
bool wrapper_is_wanted(const partcap_policy *policy, bool is_backup)
{
	/* A backup loads no plugin when it takes over, and by then the policy may be another. */
	if (is_backup || !policy || policy->gpu_nodes || !policy->count)
		return true;
	for (size_t i = 0; i < policy->count; i++)
		if (policy->partitions[i].totals == TOTALS_EXACT)
			return true;
	return false;
}

static bool insists(const struct partition_policy *rules)
{
	return rules_are_exact(rules) && rules->rule_modes[RULE_SHARE] == PARTCAP_MODE_ENFORCE &&
	       !rules->accepts_on_error;
}

static const struct partition_policy *first_to_insist(const partcap_policy *policy)
{
	if (insists(policy_gpu_nodes_rules(policy)))
		return policy_gpu_nodes_rules(policy);
	for (size_t i = 0; i < policy->count; i++)
		if (insists(&policy->partitions[i]))
			return &policy->partitions[i];
	return NULL;
}

bool wrapper_stops_start(const partcap_policy *policy, const char *policy_file,
			 struct wrapper_absence absence, struct text *message)
{
	const struct partition_policy *rules = policy ? first_to_insist(policy) : NULL;

	if (!rules)
		return false;
	text_add(message,
		 "the policy enforces the share of %s%s, which needs the wrapper around "
		 "select/cons_tres, but %s. slurmctld stops, since waiting jobs would start "
		 "unchecked. Either %s, or set \"mode\": \"off\" in %s.",
		 rules->is_gpu_nodes ? "" : "partition ", word_safe(slice_of(rules->name)).text,
		 absence.cause, absence.fix, policy_file);
	return true;
}

bool wrapper_stops_lua(const char *policy_file, const char *snapshot_file, struct text *message)
{
	static const struct wrapper_absence absence = {
		"it is missing from the first folder of PluginDir, or was built for another "
		"version of Slurm or partcap",
		"rebuild partcap from this Slurm's source, install it and put the wrapper's folder "
		"first in PluginDir"};
	partcap_cluster *cluster;
	partcap_policy *policy;
	partcap_error ignored;
	bool stops;

	if (partcap_wrapper_find() != PARTCAP_WRAPPER_ABSENT)
		return false;
	cluster = partcap_cluster_load(snapshot_file, &ignored);
	policy = watch_peek(policy_file, cluster ? cluster->settings.state_dir : NULL);
	stops = wrapper_stops_start(policy, policy_file, absence, message);
	partcap_policy_destroy(policy);
	partcap_cluster_destroy(cluster);
	return stops;
}
