/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "repair/defaults.h"

#include "base/arith.h"

/* Whether Slurm's own default for the resource gives the job more than `each` a GPU. */
static bool default_exceeds(const struct node_footprint *footprint, partcap_resource resource,
			    uint64_t each)
{
	const uint64_t *most = footprint->range.most;

	if (resource == PARTCAP_CPUS)
		return footprint->resolved->cpus_per_gpu > each;
	return most[PARTCAP_MEMORY] > times(each, most[PARTCAP_GPUS]);
}

/* What each GPU brings a job that names none of the resource; 0 to leave that to Slurm. */
static uint64_t gpu_default(const struct resolved_request *resolved, partcap_resource resource)
{
	uint64_t each = UINT64_MAX;
	bool needed = false;

	if (!resolved->gpus.count)
		return 0;
	for (struct node_footprint space = {0}, *footprint = &space;
	     footprint_next(resolved, footprint);) {
		const struct node_group *group = footprint->group;
		uint64_t due = gpu_default_due(resolved, group, resource);
		if (!due || !footprint->lands)
			continue;
		each = min_of(each, due);
		needed |= group->gpu_default.of[resource] ||
			  default_exceeds(footprint, resource, due);
	}
	return needed ? each : 0;
}

static bool set_gpu_default(const struct resolved_request *resolved, uint64_t each, char *buffer,
			    const char **field)
{
	struct text text;

	if (!each)
		return false;
	text = text_open(buffer, AMOUNT_SIZE);
	text_add(&text, "%sgpu:%" PRIu64, gres_prefix(resolved->partition->settings->release),
		 each);
	*field = buffer;
	return true;
}

/* Under --cpus-per-gpu Slurm may deal the CPUs of several tasks to a node that lacks their GPUs. */
static bool set_cpus_default(const struct resolved_request *resolved, struct draft *draft)
{
	partcap_request *request = &draft->request;
	uint64_t each = gpu_default(resolved, PARTCAP_CPUS);
	uint64_t per_task = each ? gpu_default_for_task(resolved, each) : 0;
	uint64_t on_node = or_else(resolved->tasks_per_node, 1);

	if (!per_task)
		return set_gpu_default(resolved, each, draft->cpus_per_tres,
				       &request->cpus_per_tres);
	request->cpus_per_task = clamp_u32(per_task);
	request->cpus_per_node =
		clamp_u32(times(per_task, min_of(on_node, or_else(resolved->tasks, on_node))));
	request->min_cpus = clamp_u32(
		times(per_task, or_else(resolved->tasks, times(resolved->min_nodes, on_node))));
	return true;
}

/*
 * With MaxMemPerCPU and no default, Slurm adds the CPUs for all of a node's memory even beside
 * --mem-per-gpu. So there the GPUs' default is spread over the job's CPUs. 0 elsewhere.
 */
static uint64_t gpu_default_per_cpu(const struct resolved_request *resolved)
{
	uint64_t per_cpu = resolved->memory.mb ? 0 : partition_max_per_cpu(resolved->partition);
	uint64_t each = per_cpu ? gpu_default(resolved, PARTCAP_MEMORY) : 0;

	if (!each)
		return 0;
	for (struct node_footprint space = {0}, *footprint = &space;
	     footprint_next(resolved, footprint);)
		if (footprint->lands)
			per_cpu = min_of(
				per_cpu,
				div_down(times(each,
					       or_else(footprint->range.least[PARTCAP_GPUS], 1)),
					 footprint->range.most[PARTCAP_CPUS]));
	return max_of(per_cpu, 1);
}

/* Slurm has no memory for each shard, so a job with parts of a GPU gets its allowance whole. */
static uint64_t memory_for_parts(const struct resolved_request *resolved)
{
	uint64_t allowed = UINT64_MAX;
	bool needed = false;

	if (!resolved->gpus.count || resolved->gpus.asks->unit == GPU_WHOLE)
		return 0;
	for (struct node_footprint space = {0}, *footprint = &space;
	     footprint_next(resolved, footprint);) {
		if (!footprint->lands || !footprint->group->has_allowance[PARTCAP_MEMORY])
			continue;
		allowed = min_of(allowed, footprint_allowance(footprint, PARTCAP_MEMORY,
							      footprint->threads_least));
		needed |= footprint->range.most[PARTCAP_MEMORY] > allowed;
	}
	return needed ? allowed : 0;
}

static bool set_memory_default(const struct resolved_request *resolved, struct draft *draft)
{
	partcap_request *request = &draft->request;
	uint64_t for_parts, covered = fair_memory_per_cpu(resolved->partition);
	uint64_t per_cpu = gpu_default_per_cpu(resolved);

	if (per_cpu) {
		request->memory = (partcap_memory){PARTCAP_MEMORY_PER_CPU, per_cpu};
		return true;
	}
	if (set_gpu_default(resolved, gpu_default(resolved, PARTCAP_MEMORY), draft->memory_per_tres,
			    &request->memory_per_tres))
		return true;
	if (request->memory.kind || request->memory_per_tres == draft->memory_per_tres)
		return false;
	for_parts = memory_for_parts(resolved);
	/* Slurm would give a job with no memory option and no default all of a node's memory. */
	if (for_parts)
		request->memory = (partcap_memory){PARTCAP_MEMORY_PER_NODE, for_parts};
	else if (resolved_wants_all_memory(resolved) && covered != UINT64_MAX)
		request->memory = (partcap_memory){
			PARTCAP_MEMORY_PER_CPU,
			max_of(min_of(covered,
				      or_else(partition_max_per_cpu(resolved->partition), covered)),
			       1)};
	return request->memory.kind != PARTCAP_MEMORY_UNSET;
}

static bool clear_sharing(partcap_request *request, const struct partition *partition)
{
	if (!(request->flags & PARTCAP_OVERSUBSCRIBE) || !partition->sums ||
	    partition->conf->oversubscribe != PARTCAP_OVERSUBSCRIBE_YES)
		return false;
	request->flags &= ~(uint32_t)PARTCAP_OVERSUBSCRIBE;
	return true;
}

bool defaults_fill(const struct draft *in, const struct check *found, struct draft *out)
{
	const struct resolved_request *resolved = &found->unraised;
	const struct partition *partition = found->partition;
	struct resolved_request with_cpus;
	struct slice bad;
	bool edited;

	if (found->fault.kind == FAULT_UNREADABLE ||
	    !(in->request.flags & PARTCAP_OVERSUBSCRIBE || resolved_wants_all_memory(resolved) ||
	      (resolved->gpus.count && partition->knows_gpu_jobs)))
		return false;
	draft_copy(out, in);
	edited = clear_sharing(&out->request, partition);
	if (set_cpus_default(resolved, out)) {
		edited = true;
		if (!request_resolve(&out->request, partition, SUBMITTED, RAISE_NONE, &with_cpus,
				     &bad))
			return true;
		resolved = &with_cpus;
	}
	return set_memory_default(resolved, out) || edited;
}
