/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "footprint/target.h"

static void add(struct targets *targets, const struct partition *partition, enum origin origin)
{
	const struct partition *for_cpu_jobs;

	if (partition && origin == SUBMITTED)
		partition = partition->takes_jobs;
	/* Slurm refuses a job whose partition is unknown or closed. */
	if (!partition)
		return;
	for_cpu_jobs = partition->for_cpu_jobs;
	targets->modes |= partition->modes | (for_cpu_jobs ? for_cpu_jobs->modes : 0);
	for (size_t i = 0; i < targets->count; i++)
		if (targets->partitions[i] == partition)
			return;
	targets->group_count += partition->modes ? partition->group_count : 0;
	targets->group_count += for_cpu_jobs ? for_cpu_jobs->group_count : 0;
	if (targets->count == MAX_TARGETS)
		targets->too_many = true;
	else
		targets->partitions[targets->count++] = partition;
}

void targets_resolve(const partcap_site *site, const char *list, enum origin origin,
		     struct targets *targets)
{
	struct slice name;
	bool named = false;

	targets->count = targets->group_count = targets->modes = 0;
	targets->too_many = false;
	for (; slice_next(&list, &name); named = true)
		add(targets, site_find(site, name), origin);
	if (!named)
		add(targets, site->default_partition, origin);
}

unsigned targets_modes(const struct targets *targets, const partcap_request *request)
{
	return request->has_mode && targets->modes ? 1U << (request->mode % MODES) : targets->modes;
}

const struct partition *target_at(const struct partition *partition, partcap_mode mode,
				  const partcap_request *request)
{
	if (request->has_mode)
		return partition->rules ? partition : NULL;
	return partition->at[mode];
}

bool target_lets_borrow(const partcap_site *site, const struct partition *partition,
			const partcap_request *request)
{
	return partition_borrows(partition) || policy_qos_borrows(site->policy, request->qos);
}

const struct partition *target_with_gpu_nodes(const partcap_site *site,
					      const struct partition *partition, partcap_mode mode,
					      const partcap_request *request,
					      struct partition *copy)
{
	const struct partition *own = target_at(partition, mode, request);
	bool binds;

	if (!partition->for_cpu_jobs)
		return own;
	/* With "ready", a job that fits no share gets a loan, or is released from the share. */
	binds = target_at(partition->for_cpu_jobs, mode, request) &&
		!site->policy->gpu_nodes->lends && !target_lets_borrow(site, partition, request);
	if (!own)
		return binds ? partition->for_cpu_jobs : NULL;
	*copy = *own;
	copy->for_cpu_jobs = partition->for_cpu_jobs;
	copy->checks_cpu_jobs = binds;
	return copy;
}
