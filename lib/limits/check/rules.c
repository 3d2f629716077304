/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The ratio method. Slurm keeps a partition's CPUs on a node within MaxCPUsPerNode, provided that
 * each job's CPUs are counted. If each job also holds CPUs in proportion to its memory and GPUs,
 * those sums stay within their shares as well.
 */
#include "check/rules.h"

#include "base/arith.h"
#include "site/allowance.h"

uint64_t cpus_needed_for(const struct node_group *group, partcap_resource resource, uint64_t amount)
{
	if (!amount || !group->capped[resource])
		return 0;
	/* Amounts are whole, so it is enough that one more than the share needs too many CPUs. */
	return plus(div_down(times(amount, group->share_cpus), group->share[resource] + 1), 1);
}

uint64_t covered_memory_per_cpu(const struct partition *partition)
{
	return partition->totals == TOTALS_RATIO ? fair_memory_per_cpu(partition) : UINT64_MAX;
}

uint64_t unraised_memory_per_cpu(const struct partition *partition)
{
	return min_of(covered_memory_per_cpu(partition),
		      or_else(partition_max_per_cpu(partition), UINT64_MAX));
}

uint64_t fair_memory_per_cpu(const struct partition *partition)
{
	uint64_t covered = UINT64_MAX;

	if (!partition->choice)
		return partition->memory_per_cpu;
	for (const struct node_group *group = partition->groups;
	     group < partition->groups + partition->group_count; group++)
		if (partition_offers(partition, group, partition->choice->named_count))
			covered = min_of(covered, group->memory_per_cpu);
	return covered;
}

static uint64_t all_tasks(const struct resolved_request *resolved)
{
	return or_else(resolved->tasks,
		       times(resolved->min_nodes, or_else(resolved->tasks_per_node, 1)));
}

/* Whether the request asks for CPUs beyond the one that the clients count for each task. */
static bool names_cpus(const struct resolved_request *resolved)
{
	const partcap_request *request = resolved->request;

	return request->cpus_per_task || resolved->gpus.cpus_each ||
	       request->cpus_per_node > or_else(resolved->tasks_per_node, 1) ||
	       request->min_cpus > max_of(all_tasks(resolved), resolved->min_nodes) ||
	       resolved->whole_node;
}

uint64_t gpu_default_for_task(const struct resolved_request *resolved, uint64_t each)
{
	const struct gpu_request *gpus = &resolved->gpus;
	uint64_t tasks = all_tasks(resolved), cpus = 0, core = resolved->partition->widest_core;
	uint64_t on_node = or_else(resolved->tasks_per_node, div_up(tasks, resolved->min_nodes));

	if (tasks <= resolved->min_nodes && (tasks == 1 || !gpus_are_per(gpus, PER_TASK)) &&
	    !resolved->request->tasks_per_core && !resolved->request->threads_per_core)
		return 0;
	for (const struct gpu_ask *ask = gpus->asks; ask < gpus->asks + gpus->count; ask++) {
		if (ask->count[PER_TASK])
			cpus = plus(cpus, times(each, ask->count[PER_TASK]));
		else if (ask->count[PER_JOB])
			cpus = plus(cpus, div_down(times(each, ask->count[PER_JOB]), tasks));
		else
			cpus = plus(cpus, div_down(times(each, resolved_gpus_each(resolved, ask)),
						   on_node));
	}
	/* Slurm would round each task up to whole cores. */
	if (resolved->tasks_per_core || resolved->request->threads_per_core)
		cpus = resolved->request->threads_per_core == 1 ? cpus / core : cpus / core * core;
	return resolved_asks_overcommit(resolved) ? 1 : min_of(max_of(cpus, 1), UINT16_MAX - 2);
}

uint64_t gpu_default_due(const struct resolved_request *resolved, const struct node_group *group,
			 partcap_resource resource)
{
	const struct gpu_request *gpus = &resolved->gpus;
	uint64_t allowed = UINT64_MAX, core = group->shape->first.threads;

	if (resource == PARTCAP_CPUS ? names_cpus(resolved)
				     : resolved->request->memory.kind || gpus->memory_each)
		return 0;
	for (const struct gpu_ask *ask = gpus->asks; ask < gpus->asks + gpus->count; ask++) {
		if (ask->unit != GPU_WHOLE)
			return 0;
		if (group->has_allowance[resource])
			allowed = min_of(allowed,
					 group_allowance(group, resource, ask) / ALLOWANCE_PARTS);
	}
	if (resource == PARTCAP_CPUS && allowed != UINT64_MAX)
		allowed = allowed / core * core;
	allowed = min_of(allowed, or_else(group->gpu_default.of[resource], UINT64_MAX));
	if (resource == PARTCAP_CPUS && gpu_default_for_task(resolved, allowed) == 1)
		return 0;
	return gpus->count && allowed != UINT64_MAX ? allowed : 0;
}

static bool set_fault(struct fault *fault, const struct node_footprint *footprint,
		      enum fault_kind kind, partcap_resource resource)
{
	fault->kind = kind;
	fault->resource = resource;
	fault->group = footprint->group;
	return false;
}

static bool has_cpus_at(const struct node_footprint *footprint, uint64_t threads,
			struct fault *fault)
{
	const struct node_group *group = footprint->group;
	uint64_t for_memory = 0, for_gpus = 0, needed, tasks;
	uint64_t core = group->shape->first.threads;

	if (group->capped[PARTCAP_MEMORY])
		for_memory = cpus_needed_for(group, PARTCAP_MEMORY,
					     footprint_memory(footprint, threads));
	if (group->capped[PARTCAP_GPUS])
		for_gpus = cpus_needed_for(group, PARTCAP_GPUS, footprint_gpus(footprint, threads));
	needed = max_of(for_memory, for_gpus);
	if (needed <= footprint_cpus(footprint, threads))
		return true;
	tasks = max_of(div_up(threads, footprint->resolved->cpus_per_task), 1);
	/* Longer tasks are dealt more evenly, so do not count on today's unevenness. */
	if (footprint->resolved->tasks_per_node && !footprint->resolved->overcommit)
		tasks = max_of(tasks, footprint->resolved->tasks / footprint->resolved->max_nodes);
	fault->cpus_per_task = div_up(round_up(needed, core) - core + 1, tasks);
	/* Tasks that share a core can each get GPUs on it, which larger ones do not. */
	if (for_gpus > for_memory && footprint->resolved->cpus_per_task < core)
		fault->cpus_per_task = min_of(fault->cpus_per_task, core);
	return set_fault(fault, footprint, FAULT_TOO_FEW_CPUS,
			 for_gpus > for_memory ? PARTCAP_GPUS : PARTCAP_MEMORY);
}

static bool is_allowed_at(const struct node_footprint *footprint, uint64_t threads,
			  struct fault *fault)
{
	for (partcap_resource r = 0; r < PARTCAP_GPUS; r++) {
		if (!footprint->group->has_allowance[r])
			continue;
		fault->held = min_of(r == PARTCAP_CPUS ? footprint_cpus_most(footprint, threads)
						       : footprint_memory(footprint, threads),
				     footprint->range.most[r]);
		fault->allowed = footprint_allowance(footprint, r, threads);
		if (fault->held > fault->allowed)
			return set_fault(fault, footprint, FAULT_OVER_ALLOWANCE, r);
	}
	return true;
}

static bool holds_throughout(const struct node_footprint *footprint, struct fault *fault,
			     bool (*holds_at)(const struct node_footprint *, uint64_t,
					      struct fault *))
{
	uint64_t threads = footprint->threads_least;

	/* From one task count to the next the ratio differs only by rounding to cores. */
	for (uint64_t i = 0;
	     i <= footprint->group->shape->first.threads && threads < footprint->threads_most;
	     i++, threads = plus(threads, footprint->resolved->cpus_per_task))
		if (!holds_at(footprint, threads, fault))
			return false;
	return holds_at(footprint, footprint->threads_most, fault);
}

bool footprint_is_safe(const struct node_footprint *footprint, struct fault *fault)
{
	const struct node_group *group = footprint->group;
	const struct resolved_request *resolved = footprint->resolved;
	bool exact = resolved->partition->totals == TOTALS_EXACT;
	bool has_allowance =
		(group->has_allowance[PARTCAP_CPUS] || group->has_allowance[PARTCAP_MEMORY]) &&
		(resolved->gpus.count ||
		 !partition_leaves_cpu_jobs_to_gpu_nodes(resolved->partition));

	/* "gpu_nodes" changes no job, and exact_can_fit() has checked its one rule. */
	if (partition_is_for_cpu_jobs(resolved->partition))
		return true;
	if (!exact && keeps_other_side_off(resolved, group))
		return set_fault(fault, footprint, FAULT_KEEPS_OTHERS_OFF, PARTCAP_CPUS);
	if (group->sums && resolved->request->flags & PARTCAP_OVERSUBSCRIBE &&
	    resolved->partition->conf->oversubscribe == PARTCAP_OVERSUBSCRIBE_YES)
		return set_fault(fault, footprint, FAULT_SHARES_CPUS, PARTCAP_CPUS);
	for (partcap_resource r = 0; r < PARTCAP_GPUS; r++)
		if (group->gpu_default.of[r] && footprint->lands && resolved->origin == SUBMITTED &&
		    gpu_default_due(resolved, group, r))
			return set_fault(fault, footprint, FAULT_NEEDS_DEFAULT, r);
	if (exact && group->capped[PARTCAP_MEMORY] && resolved->origin == SUBMITTED &&
	    resolved_wants_all_memory(resolved) && !resolved->request->memory.kind)
		return set_fault(fault, footprint, FAULT_NO_MEMORY, PARTCAP_MEMORY);
	if (footprint->taskless && (has_allowance || (!exact && (group->capped[PARTCAP_CPUS] ||
								 group->capped[PARTCAP_MEMORY] ||
								 group->capped[PARTCAP_GPUS]))))
		return set_fault(fault, footprint, FAULT_NODE_WITHOUT_TASK, PARTCAP_CPUS);
	if (resolved->partition->totals == TOTALS_RATIO &&
	    !holds_throughout(footprint, fault, has_cpus_at))
		return false;
	if (group->needs_count && !footprint->counted)
		return set_fault(fault, footprint, FAULT_UNCOUNTED_CPUS, PARTCAP_CPUS);
	for (partcap_resource r = 0; r < PARTCAP_RESOURCES; r++)
		if (!exact && group->capped[r] && footprint->range.most[r] > group->share[r])
			return set_fault(fault, footprint, FAULT_OVER_SHARE, r);
	return !has_allowance || holds_throughout(footprint, fault, is_allowed_at);
}
