/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "usage/scheduler.h"

#include "schedule/order.h"

/* From here _schedule() can block one partition, and not all of its nodes. */
#define RELEASE_MARKS_PARTITIONS 2302

/* A snapshot leaves out what is zero, and on a real cluster one of these is not. */
bool scheduler_is_known(const partcap_cluster *cluster)
{
	const partcap_settings *settings = &cluster->settings;

	for (size_t i = 0; i < cluster->partition_count; i++)
		if (cluster->partitions[i].conf.priority_tier)
			return true;
	return settings->backfills || settings->kill_wait || settings->preempt_type ||
	       *settings->scheduler_parameters;
}

json_t *note_on_release(const partcap_cluster *cluster)
{
	uint32_t release = cluster->settings.release;

	if (release <= RELEASE_NEWEST_KNOWN)
		return NULL;
	return json_of_format("Slurm %" PRIu32 ".%02" PRIu32
			      " is newer than any that this partcap knows, so it is taken to "
			      "behave as %d.%02d does.",
			      release / 100, release % 100, RELEASE_NEWEST_KNOWN / 100,
			      RELEASE_NEWEST_KNOWN % 100);
}

bool preemption_frees(const struct partition *partition)
{
	return partition->conf->preempt_mode == PARTCAP_PREEMPT_REQUEUE ||
	       partition->conf->preempt_mode == PARTCAP_PREEMPT_CANCEL;
}

bool partition_preempts(const struct partition *partition, const struct partition *other)
{
	return partition->settings->preempt_type == PARTCAP_PREEMPT_BY_PARTITION &&
	       partition->conf->priority_tier > other->conf->priority_tier &&
	       preemption_frees(other);
}

bool partition_is_wrapped(const struct partition *partition)
{
	return rules_are_exact(partition->rules) && !wrapper_fault(partition->settings->wrapper);
}

static bool side_is_wrapped(const partcap_site *site, int side)
{
	struct side found = side_get(site, side);

	return found.mode != PARTCAP_MODE_OFF &&
	       (side == SIDE_CPU_JOBS || rules_are_exact(found.owner)) &&
	       !wrapper_fault(site->cluster->settings.wrapper);
}

bool side_is_enforced(const partcap_site *site, int side)
{
	return side_is_wrapped(site, side) && side_get(site, side).mode == PARTCAP_MODE_ENFORCE;
}

bool side_has_turns(const partcap_site *site, int side)
{
	return side_is_wrapped(site, side) && site->policy->plans_by_share &&
	       site->cluster->settings.wrapper != PARTCAP_WRAPPER_CHECKS;
}

bool main_scheduler_goes_on(const partcap_cluster *cluster)
{
	return cluster->settings.release >= RELEASE_MARKS_PARTITIONS &&
	       !scheduler_has_option(cluster->settings.scheduler_parameters, "bf_licenses");
}
