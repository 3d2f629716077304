/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "check/slurm_limits.h"

#include "footprint/choice.h"
#include "footprint/spread.h"

static uint64_t fewest_nodes(const struct resolved_request *resolved,
			     const struct partition_footprint *overall)
{
	uint64_t nodes = max_of(resolved->min_nodes, spread_counted_nodes(resolved->request));
	const struct gpu_request *gpus = &resolved->gpus;

	if (overall->fullest && !resolved->overcommit)
		nodes = max_of(nodes, div_up(resolved->tasks, overall->fullest));
	for (const struct gpu_ask *ask = gpus->asks; ask < gpus->asks + gpus->count; ask++)
		if (ask->unit == GPU_WHOLE)
			nodes = max_of(nodes, div_up(ask->count[PER_JOB],
						     resolved->partition->largest_gpus));
	return nodes;
}

struct job_size job_size_of(const struct resolved_request *resolved,
			    const struct partition_footprint *overall)
{
	const struct gpu_request *gpus = &resolved->gpus;
	uint64_t nodes = fewest_nodes(resolved, overall), cpus = resolved->min_cpus, count = 0;
	uint64_t each = max_of(overall->range.least[PARTCAP_CPUS], resolved->raise_cpus), memory;

	for (const struct gpu_ask *ask = gpus->asks; ask < gpus->asks + gpus->count; ask++)
		if (ask->unit == GPU_WHOLE)
			count = plus(count, max_of(resolved_gpus_total(resolved, ask),
						   times(ask->count[PER_NODE], nodes)));
	if (!resolved->overcommit)
		cpus = max_of(cpus, times(resolved->tasks, resolved->cpus_per_task));
	cpus = max_of(cpus, times(count, resolved->cpus_per_gpu));
	each = round_up(max_of(each, div_down(cpus, nodes)), resolved->partition->widest_core);
	cpus = max_of(cpus, times(each, nodes));
	if (resolved->memory_per_gpu)
		memory = times(resolved->memory_per_gpu, count);
	else
		memory = times(resolved->memory.mb,
			       resolved->memory.kind == PARTCAP_MEMORY_PER_CPU ? cpus : nodes);
	return (struct job_size){nodes, {cpus, memory, count}};
}

static bool apply_in(const partcap_limits *limits, const struct partition *partition)
{
	return !limits->partition || !strcmp(limits->partition, partition->conf->name);
}

/* What the front end says of the job in the partition, apart from amounts. */
static partcap_limits switches_in(const partcap_request *request, const struct partition *partition)
{
	partcap_limits all = {0};

	for (size_t i = 0; i < request->limit_count; i++) {
		const partcap_limits *limits = &request->limits[i];

		if (!apply_in(limits, partition))
			continue;
		all.barred |= limits->barred;
		all.lifts_min_nodes |= limits->lifts_min_nodes;
		all.lifts_max_nodes |= limits->lifts_max_nodes;
	}
	return all;
}

static bool passes(uint64_t limit, uint64_t now, uint64_t before)
{
	return limit && now > limit && before <= limit;
}

/* As assoc_mgr_tres_weighted(), without the TRES that no rewrite changes. */
static uint64_t billing_of(const partcap_limits *limits, const struct job_size *size)
{
	double total = 0;

	for (int r = 0; r < PARTCAP_RESOURCES; r++) {
		double part = limits->billing_weights[r] * (double)size->total[r];

		if (!limits->bills_largest)
			total += part;
		else if (part > total)
			total = part;
	}
	return total >= UINT32_MAX ? UINT32_MAX : total > 0 ? (uint64_t)total : 0;
}

/* Like Slurm's accounting, this holds the mean of the job's nodes to a limit for one node. */
static struct exceeded_limit find_in(const partcap_limits *limits, const struct job_size *size,
				     const struct job_size *before)
{
	const char *source = limits->source ? limits->source : "a limit";

	if (passes(limits->nodes, size->nodes, before->nodes))
		return (struct exceeded_limit){source, PARTCAP_RESOURCES, LIMIT_NODES, size->nodes,
					       limits->nodes};
	for (partcap_resource r = 0; r < PARTCAP_RESOURCES; r++) {
		uint64_t each = div_up(size->total[r], size->nodes);

		if (passes(limits->per_job[r], size->total[r], before->total[r]))
			return (struct exceeded_limit){source, r, LIMIT_PER_JOB, size->total[r],
						       limits->per_job[r]};
		if (passes(limits->per_node[r], each, div_up(before->total[r], before->nodes)))
			return (struct exceeded_limit){source, r, LIMIT_PER_NODE, each,
						       limits->per_node[r]};
	}
	if (limits->billing &&
	    passes(limits->billing, billing_of(limits, size), billing_of(limits, before)))
		return (struct exceeded_limit){source, PARTCAP_CPUS, LIMIT_BILLING,
					       billing_of(limits, size), limits->billing};
	return (struct exceeded_limit){0};
}

struct exceeded_limit limit_newly_exceeded(const struct resolved_request *resolved,
					   const struct job_size *size,
					   const struct job_size *before)
{
	const partcap_request *request = resolved->request;
	const struct partition *partition = resolved->partition;
	partcap_limits own = {.source = "the partition"};
	struct exceeded_limit exceeded;

	if (!switches_in(request, partition).lifts_max_nodes)
		own.nodes = partition->conf->max_nodes;
	if (partition->defaults.max_memory.kind == PARTCAP_MEMORY_PER_NODE)
		own.per_node[PARTCAP_MEMORY] = partition->defaults.max_memory.mb;
	exceeded = find_in(&own, size, before);
	for (size_t i = 0; i < request->limit_count && !exceeded.source; i++)
		if (apply_in(&request->limits[i], partition))
			exceeded = find_in(&request->limits[i], size, before);
	return exceeded;
}

uint64_t limits_most_nodes(const struct resolved_request *resolved)
{
	struct job_size size = {.nodes = UNBOUNDED};
	struct exceeded_limit exceeded;

	while ((exceeded = limit_newly_exceeded(resolved, &size, &(struct job_size){0})).source)
		size.nodes = exceeded.allowed;
	return size.nodes;
}

bool limits_let_start(const partcap_request *request, const struct partition *partition)
{
	partcap_request batch = *request;
	struct job_size size;
	struct chosen chosen;
	struct resolved_request resolved;
	struct partition_footprint overall;
	struct slice bad;

	/* No other client is tested as strictly. */
	batch.client = PARTCAP_CLIENT_BATCH;
	if (!request_resolve(&batch, choice_apply(partition, request, &chosen), SUBMITTED,
			     RAISE_NONE, &resolved, &bad))
		return false;
	overall = partition_footprint_of(&resolved);
	size = job_size_of(&resolved, &overall);
	return overall.has_room &&
	       (resolved.min_nodes >= partition->conf->min_nodes ||
		switches_in(request, partition).lifts_min_nodes) &&
	       !limit_newly_exceeded(&resolved, &size, &(struct job_size){0}).source;
}

bool limits_bar_partition(const partcap_request *request, const struct partition *partition)
{
	return switches_in(request, partition).barred;
}
