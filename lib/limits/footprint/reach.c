/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "footprint/reach.h"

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

/* Newer releases raise such a job's CPUs to counts that no placement meets. */
static bool is_raised_unevenly(const struct demand *demand)
{
	return demand->raised && demand->min_nodes == demand->max_nodes &&
	       !demand->tasks_per_node && !demand->overcommit &&
	       demand->tasks % demand->min_nodes &&
	       raise_of_release(demand->queue) == RAISE_PER_TASK;
}

/* The tasks that such a node, when idle, has room for; 0 if the job cannot start there. */
static uint64_t room_for_tasks(const struct load *load)
{
	const struct demand *demand = load->demand;
	const partcap_request *request = demand->request;
	const struct shape *shape = load->group->shape;
	const struct gpu_request *gpus = &demand->gpus;
	uint64_t room = div_down(load->group->cpu_cap, demand->cpus_per_task), gpu_cpus = 0;

	if (max_of(load_cpus(load, demand->cpus_per_node), demand->raise_cpus) >
		    shape->first.cpus ||
	    is_raised_unevenly(demand) ||
	    (!demand->tasks_per_node && !demand->overcommit &&
	     room < or_else(request->tasks_per_socket, request->tasks_per_core)) ||
	    spread_is_shorted(demand, load->group))
		return 0;
	for (const struct gpu_ask *ask = gpus->asks; ask < gpus->asks + gpus->count; ask++) {
		gpu_cpus = plus(gpu_cpus, times(ask->count[PER_NODE], demand->cpus_per_gpu));
		if (ask->count[PER_TASK])
			room = min_of(room, shape_stock(shape, ask->unit, ask->type) /
						    ask->count[PER_TASK]);
	}
	if (times(load->footprint.least[PARTCAP_GPUS], demand->cpus_per_gpu) > load->group->cpu_cap)
		return 0;
	if (gpu_cpus && demand_has_gpu_floor(demand) &&
	    load_memory(load, gpu_cpus) > shape->first.memory)
		return 0;
	return room;
}

void reach_add(struct reach *reach, const struct load *load)
{
	const struct demand *demand = load->demand;
	uint64_t room = load->lands ? room_for_tasks(load) : 0;

	if (!reach->visited || load->lands > reach->lands)
		reach->footprint = load->footprint;
	else if (load->lands == reach->lands)
		widen(&reach->footprint, &load->footprint);
	reach->visited = true;
	reach->lands |= load->lands;
	if (!room)
		return;
	reach->nodes += load->group->node_count;
	reach->tasks += room * load->group->node_count;
	reach->fullest = max_of(reach->fullest, room);
	reach->has_room =
		reach->nodes >= demand->min_nodes &&
		(demand->overcommit ||
		 demand->tasks <= min_of(reach->tasks, times(reach->fullest, demand->max_nodes)));
}

struct reach reach_of(const struct demand *demand)
{
	struct reach reach = {0};

	for (struct load space = {0}, *load = &space; load_next(demand, load);)
		reach_add(&reach, load);
	return reach;
}

bool reach_find(const partcap_request *request, const struct queue *queue, enum origin origin,
		enum raise raise, struct reach *reach)
{
	struct chosen chosen;
	struct demand demand;
	struct slice bad;

	if (!demand_resolve(request, choice_apply(queue, request, &chosen), origin, raise, &demand,
			    &bad))
		return false;
	*reach = reach_of(&demand);
	return true;
}

bool reach_has_room(const partcap_request *request, const struct queue *queue)
{
	struct reach reach;

	return reach_find(request, queue, SUBMITTED, RAISE_NONE, &reach) && reach.has_room;
}

bool partcap_footprint_of(const partcap_site *site, const char *partition,
			  const partcap_request *request, partcap_footprint *footprint)
{
	const struct queue *queue = site_find(site, slice_of(partition));
	struct reach reach;

	if (!queue || !reach_find(request, queue, SUBMITTED, raise_of_release(queue), &reach))
		return false;
	*footprint = reach.footprint;
	return true;
}

bool partcap_place(const partcap_site *site, const char *partition, size_t index,
		   const partcap_request *request, partcap_placement *placement)
{
	const struct queue *queue = site_find(site, slice_of(partition));
	const struct group *group;
	struct chosen chosen;
	struct demand demand;
	struct load load;
	struct slice bad;

	if (!queue || index >= queue->group_count ||
	    !demand_resolve(request, choice_apply(queue, request, &chosen), SUBMITTED,
			    raise_of_release(queue), &demand, &bad))
		return false;
	group = &queue->groups[index];
	load_compute(&demand, group, &load);
	*placement = (partcap_placement){.node = group->shape->first,
					 .node_count = group->node_count,
					 .lands = load.lands,
					 .footprint = load.footprint};
	placement->node.name = site->cluster->nodes[group->first_node].name;
	for (int r = 0; r < PARTCAP_RESOURCES; r++)
		placement->share[r] = group->share[r];
	return true;
}
