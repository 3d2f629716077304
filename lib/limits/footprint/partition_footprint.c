/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "footprint/partition_footprint.h"

#include "base/arith.h"
#include "footprint/choice.h"
#include "footprint/spread.h"

static void widen(partcap_footprint *range, const partcap_footprint *more)
{
	for (int r = 0; r < PARTCAP_RESOURCES; r++) {
		range->least[r] = min_of(range->least[r], more->least[r]);
		range->most[r] = max_of(range->most[r], more->most[r]);
	}
}

/* From 24.11 _valid_pn_min_mem() raises such a job's CPUs to counts that no placement meets. */
static bool is_raised_unevenly(const struct resolved_request *resolved)
{
	return resolved->raised && resolved->min_nodes == resolved->max_nodes &&
	       !resolved->tasks_per_node && !resolved->overcommit &&
	       resolved->tasks % resolved->min_nodes &&
	       raise_of_release(resolved->partition) == RAISE_PER_TASK;
}

/* The cores that RestrictedCoresPerGPU keeps for the GPUs that the job may not have. */
static uint64_t cores_of_other_gpus(const struct node_footprint *footprint)
{
	const struct shape *shape = footprint->group->shape;
	uint64_t sure =
		max_of(footprint->range.least[PARTCAP_GPUS], footprint->resolved->gpus.count > 0);

	return times(shape->first.restricted_cores_per_gpu, minus(shape->gpus, sure));
}

/* The threads that _allocate_sc() finds for the job on an idle node, before MaxCPUsPerNode. */
static uint64_t threads_free(const struct node_footprint *footprint)
{
	const struct partition *partition = footprint->resolved->partition;
	const partcap_node *node = &footprint->group->shape->first;
	uint64_t cores = minus(node->cpus / node->threads, cores_of_other_gpus(footprint));
	uint64_t per_socket = partition->conf->max_cpus_per_socket;

	if (per_socket && partition->settings->release >= RELEASE_LIMITS_SOCKET_CORES)
		cores = min_of(cores, times(node->sockets, per_socket / node->threads));
	return cores * footprint->densest;
}

/*
 * What it then leaves of MaxCPUsPerNode. In 24.11 the test of a new batch job counts the cores that
 * the job may not use as the partition's; so does any placement until the partition has run a job.
 */
static uint64_t cap_left(const struct node_footprint *footprint)
{
	const struct partition *partition = footprint->resolved->partition;
	const partcap_node *node = &footprint->group->shape->first;
	uint64_t kept = minus(times(times(node->sockets, node->cores), node->threads), node->cpus);

	/* A node may also count whole sockets as its CPUs. */
	if (partition->settings->release != RELEASE_CAP_COUNTS_KEPT_CORES ||
	    footprint->resolved->request->client != PARTCAP_CLIENT_BATCH ||
	    !partition->conf->max_cpus_per_node || kept >= node->cpus)
		return footprint->group->cpu_cap;
	if (!footprint->resolved->gpus.count)
		kept = plus(kept, times(cores_of_other_gpus(footprint), node->threads));
	return minus(partition->conf->max_cpus_per_node, kept);
}

/*
 * Under --overcommit, gres_filter_sock_core() still wants free cores for a node's tasks, and
 * eval_nodes_gres() sets aside only pn_min_cpus for those that dist_tasks() deals.
 */
static bool overcommits_gpu_tasks(const struct resolved_request *resolved, uint64_t free)
{
	if (!resolved->gpus.count || !resolved_asks_overcommit(resolved))
		return false;
	if (resolved->overcommit)
		return resolved_floor_for_tasks(resolved) > free;
	return resolved->max_nodes > 1 && times(resolved->cpus_per_node, resolved->max_nodes) <
						  times(resolved->tasks, resolved->cpus_per_task);
}

/*
 * The tasks that eval_nodes_select_cores() finds room for on such a node when it is idle; 0 if the
 * job cannot start there.
 */
static uint64_t room_for_tasks(const struct node_footprint *footprint)
{
	const struct resolved_request *resolved = footprint->resolved;
	const partcap_request *request = resolved->request;
	const struct shape *shape = footprint->group->shape;
	const struct gpu_request *gpus = &resolved->gpus;
	uint64_t free = threads_free(footprint), threads = min_of(free, cap_left(footprint));
	uint64_t room = div_down(threads, resolved->cpus_per_task), gpu_cpus = 0;

	if (request->sockets_per_node > shape->first.sockets || resolved->cpus_checked > threads ||
	    resolved->cpus_per_node > free || overcommits_gpu_tasks(resolved, free))
		return 0;
	if (resolved->memory.kind == PARTCAP_MEMORY_PER_CPU && !resolved->memory_per_gpu &&
	    !resolved->partition->defaults.memory_untracked)
		room = min_of(room, div_down(shape->first.memory,
					     times(resolved->memory.mb, resolved->cpus_per_task)));
	if (max_of(footprint_cpus(footprint, resolved->cpus_per_node), resolved->raise_cpus) >
		    shape->first.cpus ||
	    is_raised_unevenly(resolved) ||
	    (!resolved->tasks_per_node && !resolved->overcommit &&
	     room < or_else(request->tasks_per_socket, request->tasks_per_core)) ||
	    spread_offers_too_few(resolved, footprint->group))
		return 0;
	for (const struct gpu_ask *ask = gpus->asks; ask < gpus->asks + gpus->count; ask++) {
		gpu_cpus = plus(gpu_cpus, times(ask->count[PER_NODE], resolved->cpus_per_gpu));
		if (ask->count[PER_TASK])
			room = min_of(room, shape_gpu_count(shape, ask->unit, ask->type) /
						    ask->count[PER_TASK]);
	}
	if (times(footprint->range.least[PARTCAP_GPUS], resolved->cpus_per_gpu) > threads)
		return 0;
	if (gpu_cpus && resolved_has_gpu_floor(resolved) &&
	    footprint_memory(footprint, gpu_cpus) > shape->first.memory)
		return 0;
	return room;
}

void partition_footprint_add(struct partition_footprint *overall,
			     const struct node_footprint *footprint)
{
	const struct resolved_request *resolved = footprint->resolved;
	uint64_t room = footprint->lands ? room_for_tasks(footprint) : 0;

	if (!overall->visited || footprint->lands > overall->lands)
		overall->range = footprint->range;
	else if (footprint->lands == overall->lands)
		widen(&overall->range, &footprint->range);
	overall->visited = true;
	overall->lands |= footprint->lands;
	if (footprint->lands)
		overall->most_threads =
			max_of(overall->most_threads,
			       min_of(threads_free(footprint), cap_left(footprint)));
	if (!room)
		return;
	overall->nodes += footprint->group->node_count;
	overall->tasks += room * footprint->group->node_count;
	overall->fullest = max_of(overall->fullest, room);
	overall->has_room = overall->nodes >= resolved->min_nodes &&
			    (resolved->overcommit ||
			     resolved->tasks <= min_of(overall->tasks, times(overall->fullest,
									     resolved->max_nodes)));
}

struct partition_footprint partition_footprint_of(const struct resolved_request *resolved)
{
	struct partition_footprint overall = {0};

	for (struct node_footprint space = {0}, *footprint = &space;
	     footprint_next(resolved, footprint);)
		partition_footprint_add(&overall, footprint);
	return overall;
}

bool partition_footprint_find(const partcap_request *request, const struct partition *partition,
			      enum origin origin, enum raise raise,
			      struct partition_footprint *overall)
{
	struct chosen chosen;
	struct resolved_request resolved;
	struct slice bad;

	if (!request_resolve(request, choice_apply(partition, request, &chosen), origin, raise,
			     &resolved, &bad))
		return false;
	*overall = partition_footprint_of(&resolved);
	return true;
}

bool partcap_footprint_of(const partcap_site *site, const char *name,
			  const partcap_request *request, partcap_footprint *footprint)
{
	const struct partition *partition = site_find(site, slice_of(name));
	struct partition_footprint overall;

	if (!partition || !partition_footprint_find(request, partition, SUBMITTED,
						    raise_of_release(partition), &overall))
		return false;
	*footprint = overall.range;
	return true;
}

bool partcap_place(const partcap_site *site, const char *name, size_t index,
		   const partcap_request *request, partcap_placement *placement)
{
	const struct partition *partition = site_find(site, slice_of(name));
	const struct node_group *group;
	struct chosen chosen;
	struct resolved_request resolved;
	struct node_footprint footprint;
	struct slice bad;

	if (!partition || index >= partition->group_count ||
	    !request_resolve(request, choice_apply(partition, request, &chosen), SUBMITTED,
			     raise_of_release(partition), &resolved, &bad))
		return false;
	group = &partition->groups[index];
	footprint_compute(&resolved, group, &footprint);
	*placement = (partcap_placement){.node = group->shape->first,
					 .node_count = group->node_count,
					 .lands = footprint.lands,
					 .footprint = footprint.range};
	placement->node.name = site->cluster->nodes[group->first_node].name;
	for (int r = 0; r < PARTCAP_RESOURCES; r++)
		placement->share[r] = group->share[r];
	return true;
}
