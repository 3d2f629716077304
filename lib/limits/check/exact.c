/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "check/exact.h"

/* What the nodes that can take the job have for it, within their shares. */
struct task_room {
	uint64_t nodes;
	uint64_t tasks, most_tasks; /* on all of them, and on the best one */
	uint64_t gpus, most_gpus;
	const struct node_group *best;
	partcap_resource limit; /* of the tasks on the best one */
};

/* Memory comes last, since it often only follows from the others. */
static const partcap_resource fault_order[] = {PARTCAP_GPUS, PARTCAP_CPUS, PARTCAP_MEMORY};

static uint64_t gpus_for_tasks(const struct node_footprint *footprint, uint64_t tasks)
{
	const struct resolved_request *resolved = footprint->resolved;
	uint64_t count = 0;

	for (size_t i = 0; i < resolved->gpus.count; i++) {
		const struct gpu_ask *ask = &resolved->gpus.asks[i];

		count = plus(count, shape_devices(footprint->group->shape, ask,
						  times(ask->count[PER_TASK], tasks)));
	}
	return max_of(max_of(count, footprint->range.least[PARTCAP_GPUS]),
		      resolved->gpus.count > 0);
}

static struct amounts needs_of(const struct node_footprint *footprint, uint64_t tasks)
{
	const struct resolved_request *resolved = footprint->resolved;
	uint64_t for_tasks = resolved->cpus_per_task * or_else(resolved->tasks_per_node, 1);
	uint64_t threads =
		max_of(footprint->threads_least,
		       resolved->may_overcommit ? 0 : times(tasks, resolved->cpus_per_task));
	uint64_t gpus = gpus_for_tasks(footprint, tasks), memory;

	/* The wrapper gives such a job the share's memory, of which there must be some. */
	memory = resolved_wants_all_memory(resolved)
			 ? 1
			 : footprint_memory_least(footprint, threads, gpus);
	/* Slurm then allocates no memory, so the job takes none of what GPUs keep. */
	if (resolved->partition->defaults.memory_untracked &&
	    partition_is_for_cpu_jobs(resolved->partition))
		memory = 0;
	/* Up to `for_tasks`, pn_min_cpus is the client's arithmetic and not --mincpus. */
	if (resolved->cpus_per_node > for_tasks)
		threads = max_of(threads, resolved->cpus_per_node);
	if (resolved->memory.mb)
		threads = max_of(threads, resolved->raise_cpus);
	return (struct amounts){{footprint_cpus(footprint, threads), memory, gpus}};
}

/* The resource of which a node with `tasks` holds more than the share, or PARTCAP_RESOURCES. */
static partcap_resource find_excess(const struct node_footprint *footprint, uint64_t tasks)
{
	const struct node_group *group = footprint->group;
	struct amounts needs = needs_of(footprint, tasks);

	if (keeps_other_side_off(footprint->resolved, group))
		return PARTCAP_CPUS;
	for (size_t i = 0; i < COUNT_OF(fault_order); i++)
		if (group->capped[fault_order[i]] &&
		    needs.of[fault_order[i]] > group->share[fault_order[i]])
			return fault_order[i];
	return PARTCAP_RESOURCES;
}

/* One task is known to fit. */
static uint64_t most_tasks(const struct node_footprint *footprint)
{
	uint64_t fits = 1, exceeds = UNBOUNDED;

	while (fits + 1 < exceeds) {
		uint64_t middle = min_of(2 * fits, fits + (exceeds - fits) / 2);

		if (find_excess(footprint, middle) == PARTCAP_RESOURCES)
			fits = middle;
		else
			exceeds = middle;
	}
	return fits;
}

static void add_room(struct task_room *room, const struct node_footprint *footprint)
{
	const struct node_group *group = footprint->group;
	uint64_t tasks = most_tasks(footprint);
	uint64_t gpus = group->capped[PARTCAP_GPUS] ? group->share[PARTCAP_GPUS] : UNBOUNDED;

	room->nodes += group->node_count;
	room->tasks = plus(room->tasks, times(tasks, group->node_count));
	room->gpus = plus(room->gpus, times(gpus, group->node_count));
	room->most_gpus = max_of(room->most_gpus, gpus);
	if (tasks <= room->most_tasks)
		return;
	room->most_tasks = tasks;
	room->best = group;
	room->limit = find_excess(footprint, tasks + 1);
}

/* Keeps the fault of the largest share, since that one tells the user most. */
static void note_excess(struct fault *fault, const struct node_footprint *footprint, uint64_t tasks)
{
	partcap_resource resource = find_excess(footprint, tasks);
	const struct node_group *group = footprint->group;

	if (fault->group && (fault->lands > footprint->lands ||
			     (fault->lands == footprint->lands &&
			      fault->group->share[resource] >= group->share[resource])))
		return;
	*fault = (struct fault){.kind = FAULT_NEVER_FITS,
				.resource = resource,
				.group = group,
				.held = needs_of(footprint, tasks).of[resource],
				.lands = footprint->lands};
}

static bool is_required(const struct resolved_request *resolved, const struct node_group *group)
{
	const struct choice *choice = resolved->partition->choice;

	return choice && choice->named_count <= resolved->min_nodes &&
	       choice->named[group - resolved->partition->groups];
}

static uint64_t gpus_of_job(const struct resolved_request *resolved)
{
	uint64_t count = 0;

	for (size_t i = 0; i < resolved->gpus.count; i++)
		if (resolved->gpus.asks[i].unit == GPU_WHOLE)
			count = plus(count, resolved->gpus.asks[i].count[PER_JOB]);
	return count;
}

/* Whether the nodes that can each take a part of the job can take all of it. */
static bool fits_in_sum(const struct resolved_request *resolved, const struct task_room *room,
			struct fault *fault)
{
	uint64_t nodes = min_of(room->nodes, resolved->max_nodes);
	uint64_t tasks = min_of(room->tasks, times(room->most_tasks, nodes));
	uint64_t gpus = min_of(room->gpus, times(room->most_gpus, nodes));

	*fault = (struct fault){
		.kind = FAULT_NEVER_FITS, .group = room->best, .nodes = nodes, .lands = true};
	if (gpus_of_job(resolved) > gpus) {
		fault->resource = PARTCAP_GPUS;
		fault->held = gpus_of_job(resolved);
		fault->allowed = gpus;
		return false;
	}
	fault->resource = room->limit;
	fault->held = resolved->tasks;
	fault->allowed = tasks;
	fault->counts_tasks = true;
	return resolved->tasks <= tasks || room->limit == PARTCAP_RESOURCES;
}

/* Whether a partition's own exact share has room for a part of the job on a node of that shape. */
static bool fits_on_shape(const struct resolved_request *own, const struct shape *shape)
{
	const struct partition *partition = own->partition;
	struct node_footprint footprint;

	for (size_t i = 0; i < partition->group_count; i++) {
		if (partition->groups[i].shape != shape)
			continue;
		footprint_compute(own, &partition->groups[i], &footprint);
		if (find_excess(&footprint, max_of(footprint.tasks_least, 1)) == PARTCAP_RESOURCES)
			return true;
	}
	return false;
}

bool exact_can_fit(const struct resolved_request *resolved, const struct resolved_request *own,
		   struct fault *fault)
{
	struct task_room room = {0};
	bool lands = false;

	*fault = (struct fault){0};
	for (struct node_footprint space = {0}, *footprint = &space;
	     footprint_next(resolved, footprint);) {
		uint64_t tasks = max_of(footprint->tasks_least, 1);

		lands |= footprint->lands;
		if (find_excess(footprint, tasks) == PARTCAP_RESOURCES) {
			if (footprint->lands &&
			    (!own || fits_on_shape(own, footprint->group->shape)))
				add_room(&room, footprint);
			continue;
		}
		if (is_required(resolved, footprint->group)) {
			fault->group = NULL;
			note_excess(fault, footprint, tasks);
			return false;
		}
		note_excess(fault, footprint, tasks);
	}
	/* Where the share is not the cause, Slurm's own answer is the true one. */
	if (room.nodes < resolved->min_nodes)
		return !fault->group || fault->lands < lands;
	return fits_in_sum(resolved, &room, fault);
}

void exact_clip(const struct partition *partition, partcap_footprint *range)
{
	for (int r = 0; r < PARTCAP_RESOURCES; r++) {
		range->most[r] = min_of(range->most[r], partition->largest_share[r]);
		range->least[r] = min_of(range->least[r], range->most[r]);
	}
}
