/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The ready GPUs of the cluster, and those that waiting jobs ask for, as a loan is judged by. */
#include "footprint/target.h"
#include "usage/activity.h"
#include "usage/room.h"

static void add_wanted(struct cluster_usage *usage, const json_t *job)
{
	partcap_request request = activity_request(job);
	const struct gpu_request *gpus;
	struct queued_job queued;
	struct targets targets;

	if (request.reservation || !request_asks_for_gpus(&request))
		return;
	targets_resolve(usage->site, request.partition, RECORDED, &targets);
	if (!targets.count || !queued_job_open(&queued, usage, targets.partitions[0], &request))
		return;
	gpus = &queued.resolved.gpus;
	for (const struct gpu_ask *ask = gpus->asks; ask < gpus->asks + gpus->count; ask++)
		supply_add_wanted(
			&usage->supply, ask->unit, ask->type,
			times(resolved_gpus_total(&queued.resolved, ask), activity_job_count(job)));
}

void activity_count_supply(const json_t *activity, struct cluster_usage *usage)
{
	const json_t *job;
	size_t index;

	supply_open(&usage->supply, usage->site->policy);
	if (policy_gpu_nodes_mode(usage->site->policy) == PARTCAP_MODE_OFF)
		return;
	for (const struct node_usage *on_node = usage->nodes;
	     on_node < usage->nodes + usage->node_count; on_node++)
		supply_add_node(&usage->supply, on_node->ledger,
				!on_node->out_of_service && !on_node->in_maintenance);
	json_array_foreach(json_object_get(activity, "jobs"), index, job)
		if (activity_waits_for_resources(job))
			add_wanted(usage, job);
}
