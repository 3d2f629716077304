/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "usage/scheduler.h"

#include "base/size.h"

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

uint64_t scheduler_parameter(const partcap_cluster *cluster, const char *name, uint64_t fallback)
{
	const char *list = cluster->settings.scheduler_parameters;
	size_t length = strlen(name);
	struct slice item;
	uint64_t value;

	while (slice_next(&list, &item)) {
		const char *end = item.start + item.length, *at;

		if (item.length <= length || strncasecmp(item.start, name, length) != 0 ||
		    item.start[length] != '=')
			continue;
		at = item.start + length + 1;
		if (digits_parse(&at, end, &value))
			return value;
	}
	return fallback;
}

bool scheduler_has_magnetic_slot(const partcap_cluster *cluster)
{
	return strcasestr(cluster->settings.scheduler_parameters, "bf_allow_magnetic_slot");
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

bool partition_plans_by_share(const partcap_site *site, const struct partition *partition)
{
	return partition_is_wrapped(partition) && site->policy->plans_by_share &&
	       partition->settings->wrapper != PARTCAP_WRAPPER_CHECKS &&
	       !scheduler_has_magnetic_slot(site->cluster);
}
