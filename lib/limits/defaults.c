/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The edits that do not depend on placement: what a request leaves out, or may not have. */
#include "allowance.h"
#include "arith.h"
#include "choice.h"
#include "repair.h"

/* Whether Slurm's own default for the resource gives the job more than `each` a GPU. */
static bool default_exceeds(const struct load *load, partcap_resource resource, uint64_t each)
{
	const uint64_t *most = load->footprint.most;

	if (resource == PARTCAP_CPUS)
		return load->demand->cpus_per_gpu > each;
	return most[PARTCAP_MEMORY] > times(each, most[PARTCAP_GPUS]);
}

/* What each GPU brings a job that names none of the resource; 0 to leave that to Slurm. */
static uint64_t gpu_default(const struct demand *demand, partcap_resource resource)
{
	uint64_t each = UINT64_MAX;
	bool needed = false;
	struct load load;

	for (size_t i = 0; i < demand->queue->group_count; i++) {
		const struct group *group = &demand->queue->groups[i];
		uint64_t due = fallback_due(demand, group, resource);

		load_compute(demand, group, &load);
		if (!due || !load.lands)
			continue;
		each = min_of(each, due);
		needed |= group->fallback.of[resource] || default_exceeds(&load, resource, due);
	}
	return needed ? each : 0;
}

static void set_gpu_default(const struct demand *demand, partcap_resource resource, char *buffer,
			    const char **field)
{
	uint64_t each = gpu_default(demand, resource);
	struct text text = text_open(buffer, each ? AMOUNT_SIZE : 0);

	if (!each)
		return;
	text_add(&text, "%sgpu:%" PRIu64, gres_prefix(demand->queue->settings->release), each);
	*field = buffer;
}

/* Slurm has no memory for each shard, so a job with parts of a GPU gets its allowance whole. */
static uint64_t memory_for_parts(const struct demand *demand)
{
	uint64_t allowed = UINT64_MAX;
	bool needed = false;
	struct load load;

	if (!demand->gpus.count || demand->gpus.asks->unit == GPU_WHOLE)
		return 0;
	for (size_t i = 0; i < demand->queue->group_count; i++) {
		load_compute(demand, &demand->queue->groups[i], &load);
		if (!load.lands || !load.group->rationed[PARTCAP_MEMORY])
			continue;
		allowed =
			min_of(allowed, load_allowance(&load, PARTCAP_MEMORY, load.threads_least));
		needed |= load.footprint.most[PARTCAP_MEMORY] > allowed;
	}
	return needed ? allowed : 0;
}

bool repair_options(struct draft *draft, const struct queue *queue)
{
	partcap_request *request = &draft->request;
	struct chosen chosen;
	struct demand demand;
	struct slice bad;
	uint64_t paid, for_parts;

	queue = choice_apply(queue, request, &chosen);
	if (!demand_resolve(request, queue, SUBMITTED, RAISE_NONE, &demand, &bad))
		return false;
	for (size_t i = 0; i < queue->group_count; i++)
		if (queue->groups[i].sums &&
		    queue->config->oversubscribe == PARTCAP_OVERSUBSCRIBE_YES)
			request->flags &= ~(uint32_t)PARTCAP_OVERSUBSCRIBE;
	set_gpu_default(&demand, PARTCAP_CPUS, draft->cpus_per_tres, &request->cpus_per_tres);
	if (!demand_resolve(request, queue, SUBMITTED, RAISE_NONE, &demand, &bad))
		return false;
	set_gpu_default(&demand, PARTCAP_MEMORY, draft->memory_per_tres, &request->memory_per_tres);
	if (request->memory.kind || request->memory_per_tres == draft->memory_per_tres)
		return true;
	for_parts = memory_for_parts(&demand);
	paid = fair_memory_per_cpu(queue);
	/* Slurm would give a job with no memory option and no default all of a node's memory. */
	if (for_parts)
		request->memory = (partcap_memory){PARTCAP_MEMORY_PER_NODE, for_parts};
	else if (demand_wants_all_memory(&demand) && paid != UINT64_MAX)
		request->memory = (partcap_memory){
			PARTCAP_MEMORY_PER_CPU,
			max_of(min_of(paid, or_else(queue_max_per_cpu(queue), paid)), 1)};
	return true;
}
