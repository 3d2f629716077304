/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "footprint/reach.h"

#include "base/arith.h"
#include "footprint/choice.h"
#include "footprint/spread.h"

static const struct family *family_of(const struct load *load, const struct group *group)
{
	return &group->family[load->demand->gpus.count > 0];
}

/* A node's size only ever cuts a load short, so one that all members have room for is the same. */
static bool fits_family(const struct load *load)
{
	const struct family *family = family_of(load, load->group);

	return !load->demand->whole_node && load->footprint.most[PARTCAP_CPUS] < family->cpus &&
	       load->footprint.most[PARTCAP_MEMORY] < family->memory &&
	       load->demand->raise_cpus <= family->cpus;
}

static const struct load *visit(const struct demand *demand, const struct group *head,
				const struct group *group, struct load *load)
{
	const struct family *family;

	load_compute(demand, group, load);
	load->head = head;
	load->node_count = group->node_count;
	family = family_of(load, group);
	load->is_last = family->next_member == NO_GROUP;
	if (!load->is_last && group == head && !demand->queue->choice && fits_family(load)) {
		load->node_count = family->node_count;
		load->is_last = true;
	}
	load->is_last &= family_of(load, head)->next_head == NO_GROUP;
	return load;
}

const struct load *load_first(const struct demand *demand, struct load *space)
{
	const struct queue *queue = demand->queue;
	const struct group *head;

	if (!queue->group_count)
		return NULL;
	head = &queue->groups[queue->first_head[demand->gpus.count > 0]];
	return visit(demand, head, head, space);
}

const struct load *load_visit_next(const struct load *load, struct load *space)
{
	const struct group *groups = load->demand->queue->groups, *head = load->head;
	uint32_t next = family_of(load, load->group)->next_member;

	if (next == NO_GROUP || load->node_count > load->group->node_count) {
		next = family_of(load, head)->next_head;
		if (next == NO_GROUP)
			return NULL;
		head = &groups[next];
	}
	return visit(load->demand, head, &groups[next], space);
}

void load_narrow(struct load *load, const struct load *other)
{
	if (family_of(load, load->group) == family_of(other, load->group) && fits_family(other))
		return;
	load->node_count = load->group->node_count;
	load->is_last = false;
}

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
	reach->nodes += load->node_count;
	reach->tasks += room * load->node_count;
	reach->fullest = max_of(reach->fullest, room);
	reach->has_room =
		reach->nodes >= demand->min_nodes &&
		(demand->overcommit ||
		 demand->tasks <= min_of(reach->tasks, times(reach->fullest, demand->max_nodes)));
}

struct reach reach_from(const struct load *first)
{
	struct reach reach = {0};
	struct load space;

	for (const struct load *load = first; load; load = load_next(load, &space))
		reach_add(&reach, load);
	return reach;
}

struct reach reach_of(const struct demand *demand)
{
	struct load space;

	return reach_from(load_first(demand, &space));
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
