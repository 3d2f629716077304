/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds GPUs that are idle while jobs wait for such GPUs. */
#include <stdlib.h>

#include "footprint/target.h"
#include "status/status.h"
#include "usage/room.h"

/* Each is tried on every node, so a long queue is followed only this far. */
#define MAX_JOBS_TRIED 1000
/* A job that Slurm has given no reason yet may be about to start. */
#define NEW_JOB_SECONDS 60

struct gpu_wait_search {
	const struct cluster_usage *usage;
	const json_t **waits;
	uint32_t *numbers;
	bool *gathers; /* backfill keeps the node's GPUs for a job that needs more than are idle */
};

static bool has_idle_gpus(const struct node_usage *on_node)
{
	return node_idle_gpus(on_node) && !on_node->out_of_service && !on_node->reserved;
}

static void try_job(struct gpu_wait_search *search, const json_t *job, struct queued_job *waiting)
{
	const struct cluster_usage *usage = search->usage;
	const struct resolved_request *resolved = &waiting->resolved;
	const char *planned = member_text(job, "planned_nodes");
	uint64_t idle = 0, planned_count;
	size_t count = 0;
	bool enough;

	for (uint32_t node = 0; node < usage->node_count; node++) {
		const struct node_usage *on_node = &usage->nodes[node];
		const struct partition_usage *held =
			has_idle_gpus(on_node) ? usage_find(usage, node, waiting->partition) : NULL;
		struct node_room room =
			held ? room_on(waiting, held, false) : (struct node_room){0};
		uint64_t here = held ? queued_job_idle_gpus(waiting, on_node) : 0;

		/* GPUs beyond its partition's share are not meant for it. */
		if (room.state <= OVER_SHARE || room.lacking >> PARTCAP_GPUS || !here ||
		    here < waiting->footprint.range.least[PARTCAP_GPUS])
			continue;
		search->numbers[count++] = node;
		idle += here;
	}
	enough = count >= resolved->min_nodes &&
		 idle >= resolved_gpus_total(resolved, resolved->gpus.asks);
	for (size_t i = 0; enough && i < count; i++)
		if (!search->waits[search->numbers[i]])
			search->waits[search->numbers[i]] = job;
	if (enough || !hostlist_size(planned, &planned_count) || !planned_count)
		return;
	for (uint32_t node = 0; node < usage->node_count; node++)
		search->gathers[node] |=
			hostlist_has(planned, usage->site->cluster->nodes[node].name);
}

/* False for a job that asks for no GPU. */
static bool try_partitions(struct gpu_wait_search *search, const json_t *job)
{
	partcap_request request = activity_request(job);
	struct queued_job waiting;
	struct targets targets;

	if (!request_asks_for_gpus(&request))
		return false;
	targets_resolve(search->usage->site, request.partition, RECORDED, &targets);
	for (size_t i = 0; i < targets.count; i++)
		if (queued_job_open(&waiting, search->usage, targets.partitions[i], &request))
			try_job(search, job, &waiting);
	return true;
}

static bool is_new(const json_t *activity, const json_t *job)
{
	return !strcmp(member_text(job, "reason"), "None") &&
	       minus(member_count(activity, "time"), member_count(job, "submit_time")) <
		       NEW_JOB_SECONDS;
}

const json_t **activity_find_gpu_waits(const json_t *activity, const struct cluster_usage *usage)
{
	size_t nodes = usage->node_count + 1, index, tried = 0;
	struct gpu_wait_search search = {usage, (const json_t **)calloc(nodes, sizeof(json_t *)),
					 calloc(nodes, sizeof(uint32_t)),
					 calloc(nodes, sizeof(bool))};
	const json_t *job;

	if (search.waits && search.numbers && search.gathers) {
		json_array_foreach(json_object_get(activity, "jobs"), index, job)
			if (tried < MAX_JOBS_TRIED && activity_waits_for_resources(job) &&
			    !is_new(activity, job))
				tried += try_partitions(&search, job);
		for (size_t node = 0; node < usage->node_count; node++)
			if (search.gathers[node])
				search.waits[node] = NULL;
	} else {
		free((void *)search.waits);
		search.waits = NULL;
	}
	free(search.numbers);
	free(search.gathers);
	return search.waits;
}
