/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The ratio method. Slurm keeps a partition's CPUs on a node within MaxCPUsPerNode, provided that
 * each job's CPUs are counted. If each job also holds CPUs in proportion to its memory and GPUs,
 * those sums stay within their shares as well.
 */
#include "rules/rules.h"

#include "base/arith.h"
#include "site/allowance.h"

uint64_t price_of(const struct group *group, partcap_resource resource, uint64_t amount)
{
	if (!amount || !group->priced[resource])
		return 0;
	/* Amounts are whole, so it is enough that one more than the share cannot be paid for. */
	return plus(div_down(times(amount, group->currency), group->share[resource] + 1), 1);
}

uint64_t paid_memory_per_cpu(const struct queue *queue)
{
	return queue->totals == TOTALS_RATIO ? fair_memory_per_cpu(queue) : UINT64_MAX;
}

uint64_t unraised_memory_per_cpu(const struct queue *queue)
{
	return min_of(paid_memory_per_cpu(queue), or_else(queue_max_per_cpu(queue), UINT64_MAX));
}

uint64_t fair_memory_per_cpu(const struct queue *queue)
{
	uint64_t paid = UINT64_MAX;

	if (!queue->choice)
		return queue->memory_per_cpu;
	for (const struct group *group = queue->groups; group < queue->groups + queue->group_count;
	     group++)
		if (queue_offers(queue, group, queue->choice->named_count))
			paid = min_of(paid, group->memory_per_cpu);
	return paid;
}

/* Whether anything in the request decides how many CPUs it gets. */
static bool names_cpus(const struct demand *demand)
{
	const partcap_request *request = demand->request;

	return request->cpus_per_task || demand->gpus.cpus_each || request->cpus_per_node > 1 ||
	       request->tasks_per_gpu || demand->tasks > demand->min_nodes ||
	       demand->tasks_per_node > 1 || request->min_cpus > demand->min_nodes ||
	       demand->whole_node;
}

uint64_t fallback_due(const struct demand *demand, const struct group *group,
		      partcap_resource resource)
{
	const struct gpu_request *gpus = &demand->gpus;
	uint64_t allowed = UINT64_MAX, core = group->shape->first.threads;

	if (resource == PARTCAP_CPUS ? names_cpus(demand)
				     : demand->request->memory.kind || gpus->memory_each)
		return 0;
	for (const struct gpu_ask *ask = gpus->asks; ask < gpus->asks + gpus->count; ask++) {
		if (ask->unit != GPU_WHOLE)
			return 0;
		if (group->rationed[resource])
			allowed = min_of(allowed,
					 group_allowance(group, resource, ask) / ALLOWANCE_PARTS);
	}
	if (resource == PARTCAP_CPUS && allowed != UINT64_MAX)
		allowed = allowed / core * core;
	allowed = min_of(allowed, or_else(group->fallback.of[resource], UINT64_MAX));
	return gpus->count && allowed != UINT64_MAX ? allowed : 0;
}

static bool blame(struct fault *fault, const struct load *load, enum trouble trouble,
		  partcap_resource resource)
{
	fault->trouble = trouble;
	fault->resource = resource;
	fault->group = load->group;
	return false;
}

static bool is_paid_at(const struct load *load, uint64_t threads, struct fault *fault)
{
	const struct group *group = load->group;
	uint64_t for_memory = 0, for_gpus = 0, price, tasks;
	uint64_t core = group->shape->first.threads;

	if (group->priced[PARTCAP_MEMORY])
		for_memory = price_of(group, PARTCAP_MEMORY, load_memory(load, threads));
	if (group->priced[PARTCAP_GPUS])
		for_gpus = price_of(group, PARTCAP_GPUS, load_gpus(load, threads));
	price = max_of(for_memory, for_gpus);
	if (price <= load_cpus(load, threads))
		return true;
	tasks = max_of(div_up(threads, load->demand->cpus_per_task), 1);
	/* Longer tasks are dealt more evenly, so do not count on today's unevenness. */
	if (load->demand->tasks_per_node && !load->demand->overcommit)
		tasks = max_of(tasks, load->demand->tasks / load->demand->max_nodes);
	fault->cpus_per_task = div_up(round_up(price, core) - core + 1, tasks);
	/* Tasks that share a core can each get GPUs on it, which longer ones need not pay for. */
	if (for_gpus > for_memory && load->demand->cpus_per_task < core)
		fault->cpus_per_task = min_of(fault->cpus_per_task, core);
	return blame(fault, load, UNDERPAID, for_gpus > for_memory ? PARTCAP_GPUS : PARTCAP_MEMORY);
}

static bool is_allowed_at(const struct load *load, uint64_t threads, struct fault *fault)
{
	for (partcap_resource r = 0; r < PARTCAP_GPUS; r++) {
		if (!load->group->rationed[r])
			continue;
		fault->held = min_of(r == PARTCAP_CPUS ? load_cpus_most(load, threads)
						       : load_memory(load, threads),
				     load->footprint.most[r]);
		fault->allowed = load_allowance(load, r, threads);
		if (fault->held > fault->allowed)
			return blame(fault, load, STRANDS, r);
	}
	return true;
}

static bool holds_throughout(const struct load *load, struct fault *fault,
			     bool (*holds_at)(const struct load *, uint64_t, struct fault *))
{
	uint64_t threads = load->threads_least;

	/* From one task count to the next the ratio differs only by rounding to cores. */
	for (uint64_t i = 0; i <= load->group->shape->first.threads && threads < load->threads_most;
	     i++, threads = plus(threads, load->demand->cpus_per_task))
		if (!holds_at(load, threads, fault))
			return false;
	return holds_at(load, load->threads_most, fault);
}

bool load_is_safe(const struct load *load, struct fault *fault)
{
	const struct group *group = load->group;
	const struct demand *demand = load->demand;

	if (group->sums && demand->request->flags & PARTCAP_OVERSUBSCRIBE &&
	    demand->queue->config->oversubscribe == PARTCAP_OVERSUBSCRIBE_YES)
		return blame(fault, load, SHARES_CPUS, PARTCAP_CPUS);
	for (partcap_resource r = 0; r < PARTCAP_GPUS; r++)
		if (group->fallback.of[r] && demand->origin == SUBMITTED &&
		    fallback_due(demand, group, r))
			return blame(fault, load, UNDEFAULTED, r);
	if (load->taskless && group_is_limited(group))
		return blame(fault, load, TASKLESS, PARTCAP_CPUS);
	if (demand->queue->totals == TOTALS_RATIO && !holds_throughout(load, fault, is_paid_at))
		return false;
	if (group->needs_count && !load->counted)
		return blame(fault, load, UNCOUNTED, PARTCAP_CPUS);
	for (partcap_resource r = 0; r < PARTCAP_RESOURCES; r++)
		if (group->priced[r] && load->footprint.most[r] > group->share[r])
			return blame(fault, load, OVER, r);
	return (!group->rationed[PARTCAP_CPUS] && !group->rationed[PARTCAP_MEMORY]) ||
	       holds_throughout(load, fault, is_allowed_at);
}
