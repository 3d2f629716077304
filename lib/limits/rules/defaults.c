/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The edits that do not depend on placement: what a request leaves out, or may not have. */
#include "base/arith.h"
#include "rules/repair.h"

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

	if (!demand->gpus.count)
		return 0;
	for (struct load space = {0}, *load = &space; load_next(demand, load);) {
		const struct group *group = load->group;
		uint64_t due = fallback_due(demand, group, resource);
		if (!due || !load->lands)
			continue;
		each = min_of(each, due);
		needed |= group->fallback.of[resource] || default_exceeds(load, resource, due);
	}
	return needed ? each : 0;
}

static bool set_gpu_default(const struct demand *demand, partcap_resource resource, char *buffer,
			    const char **field)
{
	uint64_t each = gpu_default(demand, resource);
	struct text text;

	if (!each)
		return false;
	text = text_open(buffer, AMOUNT_SIZE);
	text_add(&text, "%sgpu:%" PRIu64, gres_prefix(demand->queue->settings->release), each);
	*field = buffer;
	return true;
}

/*
 * With MaxMemPerCPU and no default, Slurm adds the CPUs for all of a node's memory even beside
 * --mem-per-gpu. So there the GPUs' default is spread over the job's CPUs. 0 elsewhere.
 */
static uint64_t gpu_default_per_cpu(const struct demand *demand)
{
	uint64_t per_cpu = demand->memory.mb ? 0 : queue_max_per_cpu(demand->queue);
	uint64_t each = per_cpu ? gpu_default(demand, PARTCAP_MEMORY) : 0;

	if (!each)
		return 0;
	for (struct load space = {0}, *load = &space; load_next(demand, load);)
		if (load->lands)
			per_cpu = min_of(
				per_cpu,
				div_down(times(each,
					       or_else(load->footprint.least[PARTCAP_GPUS], 1)),
					 load->footprint.most[PARTCAP_CPUS]));
	return max_of(per_cpu, 1);
}

/* Slurm has no memory for each shard, so a job with parts of a GPU gets its allowance whole. */
static uint64_t memory_for_parts(const struct demand *demand)
{
	uint64_t allowed = UINT64_MAX;
	bool needed = false;

	if (!demand->gpus.count || demand->gpus.asks->unit == GPU_WHOLE)
		return 0;
	for (struct load space = {0}, *load = &space; load_next(demand, load);) {
		if (!load->lands || !load->group->rationed[PARTCAP_MEMORY])
			continue;
		allowed =
			min_of(allowed, load_allowance(load, PARTCAP_MEMORY, load->threads_least));
		needed |= load->footprint.most[PARTCAP_MEMORY] > allowed;
	}
	return needed ? allowed : 0;
}

static bool set_memory_default(const struct demand *demand, struct draft *draft)
{
	partcap_request *request = &draft->request;
	uint64_t for_parts, paid = fair_memory_per_cpu(demand->queue);
	uint64_t per_cpu = gpu_default_per_cpu(demand);

	if (per_cpu) {
		request->memory = (partcap_memory){PARTCAP_MEMORY_PER_CPU, per_cpu};
		return true;
	}
	if (set_gpu_default(demand, PARTCAP_MEMORY, draft->memory_per_tres,
			    &request->memory_per_tres))
		return true;
	if (request->memory.kind || request->memory_per_tres == draft->memory_per_tres)
		return false;
	for_parts = memory_for_parts(demand);
	/* Slurm would give a job with no memory option and no default all of a node's memory. */
	if (for_parts)
		request->memory = (partcap_memory){PARTCAP_MEMORY_PER_NODE, for_parts};
	else if (demand_wants_all_memory(demand) && paid != UINT64_MAX)
		request->memory = (partcap_memory){
			PARTCAP_MEMORY_PER_CPU,
			max_of(min_of(paid, or_else(queue_max_per_cpu(demand->queue), paid)), 1)};
	return request->memory.kind != PARTCAP_MEMORY_UNSET;
}

static bool clear_sharing(partcap_request *request, const struct queue *queue)
{
	if (!(request->flags & PARTCAP_OVERSUBSCRIBE) || !queue->sums ||
	    queue->config->oversubscribe != PARTCAP_OVERSUBSCRIBE_YES)
		return false;
	request->flags &= ~(uint32_t)PARTCAP_OVERSUBSCRIBE;
	return true;
}

bool repair_options(const struct draft *in, const struct assessment *found, struct draft *out)
{
	const struct demand *demand = &found->stock;
	const struct queue *queue = found->queue;
	struct demand with_cpus;
	struct slice bad;
	bool edited;

	if (found->fault.trouble == UNREADABLE ||
	    !(in->request.flags & PARTCAP_OVERSUBSCRIBE || demand_wants_all_memory(demand) ||
	      (demand->gpus.count && queue->knows_gpu_jobs)))
		return false;
	draft_copy(out, in);
	edited = clear_sharing(&out->request, queue);
	if (set_gpu_default(demand, PARTCAP_CPUS, out->cpus_per_tres,
			    &out->request.cpus_per_tres)) {
		edited = true;
		if (!demand_resolve(&out->request, queue, SUBMITTED, RAISE_NONE, &with_cpus, &bad))
			return true;
		demand = &with_cpus;
	}
	return set_memory_default(demand, out) || edited;
}
