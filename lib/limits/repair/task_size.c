/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "repair/task_size.h"

#include "base/arith.h"
#include "repair/steps.h"

/* The threads that stock Slurm gives, or that the user asked for, on a node with `tasks`. */
static uint64_t threads_wanted(const struct node_footprint *footprint, uint64_t tasks)
{
	const struct resolved_request *resolved = footprint->resolved;
	uint64_t threads = tasks * resolved->cpus_per_task;
	uint64_t all_tasks = or_else(resolved->tasks,
				     resolved->min_nodes * or_else(resolved->tasks_per_node, 1));

	/* Up to this much, pn_min_cpus is the client's arithmetic and not --mincpus. */
	if (resolved->cpus_per_node >
	    resolved->cpus_per_task * or_else(resolved->tasks_per_node, 1))
		threads = max_of(threads, resolved->cpus_per_node);
	if (!resolved->overcommit)
		threads = max_of(threads, times(div_up(resolved->min_cpus, all_tasks), tasks));
	if (!resolved->cpus_per_gpu)
		return threads;
	return max_of(threads,
		      times(footprint_gpus_asked(footprint, threads), resolved->cpus_per_gpu));
}

static void minimum_add(struct minimum *minimum, const struct node_footprint *footprint)
{
	uint64_t threads = threads_wanted(footprint, minimum->tasks);

	minimum->threads =
		max_of(minimum->threads, footprint_leaves_threads_idle(footprint)
						 ? footprint_cpus_most(footprint, threads)
						 : threads);
	minimum->memory = max_of(minimum->memory, footprint_memory(footprint, threads));
}

/* False where the job's choice of nodes keeps it off the group, and it has others. */
static bool is_offered(const struct layout_search *search, const struct node_group *group)
{
	return !search->lands || partition_offers(search->partition, group, false);
}

static uint64_t fewest_tasks(const struct layout *layout)
{
	const struct partition *partition = layout->search->partition;
	uint64_t fewest = layout->placed->tasks_most;
	struct node_footprint footprint;

	/* No group has fewer than the request itself is sure of. */
	for (size_t i = 0; i < partition->group_count && fewest > layout->placed->tasks_least;
	     i++) {
		if (!is_offered(layout->search, &partition->groups[i]))
			continue;
		footprint_compute(layout->placed, &partition->groups[i], &footprint);
		if (footprint.lands || !layout->search->lands)
			fewest = min_of(fewest, footprint.tasks_least);
	}
	return fewest;
}

/* Counts the groups that the job as it came could use, or all if it could use none. */
static void add_minimums(struct layout *layout, const struct node_group *group)
{
	struct node_footprint footprint;

	if (!is_offered(layout->search, group))
		return;
	footprint_compute(layout->search->unraised, group, &footprint);
	if (!footprint.lands && layout->search->lands)
		return;
	footprint_compute(layout->placed, group, &footprint);
	minimum_add(&layout->most, &footprint);
	minimum_add(&layout->fewest, &footprint);
}

void layout_count_minimums(struct layout *layout)
{
	const struct layout_search *search = layout->search;
	const struct resolved_request *placed = layout->placed;
	/* Given a range, Slurm takes the most nodes that it can. */
	uint64_t even =
		div_up(placed->tasks, or_else(placed->request->max_nodes, placed->min_nodes));
	uint64_t fewest = fewest_tasks(layout);

	layout->closed = placed->overcommit || fewest == placed->tasks_most ||
			 (placed->tasks_most <= placed->tasks_per_node && !placed->may_overcommit);
	layout->fewest = (struct minimum){.tasks = placed->overcommit ? 1 : max_of(fewest, 1)};
	layout->most = (struct minimum){
		.tasks = placed->overcommit
				 ? 1
				 : max_of(layout->closed ? placed->tasks_most : even, 1)};
	for (size_t i = 0; i < search->partition->group_count; i++)
		add_minimums(layout, &search->partition->groups[i]);
	/* A lone task gets memory for a spare thread by chance; other tasks need not. */
	if (!layout->closed && layout->fewest.threads == placed->cpus_per_task)
		layout->fewest.memory = 0;
}

static bool has_memory_per_cpu(const struct resolved_request *resolved)
{
	return !resolved->memory_per_gpu && resolved->memory.kind == PARTCAP_MEMORY_PER_CPU;
}

/* Spare threads do not count towards this: a step with -c gets memory for its own CPUs only. */
static uint64_t memory_per_task(const struct layout *layout)
{
	return max_of(div_up(layout->fewest.memory, layout->fewest.tasks),
		      div_up(layout->most.memory, layout->most.tasks));
}

uint64_t layout_first_cpus(const struct layout *layout)
{
	const struct resolved_request *placed = layout->placed;
	uint64_t cpus = max_of(div_up(layout->fewest.threads, layout->fewest.tasks),
			       div_up(layout->most.threads, layout->most.tasks));
	uint64_t checked = div_down(placed->cpus_checked, placed->cpus_per_task);

	if (has_memory_per_cpu(placed))
		cpus = max_of(cpus, div_up(memory_per_task(layout),
					   unraised_memory_per_cpu(placed->partition)));
	return max_of(cpus,
		      div_up(placed->raise_cpus, max_of(min_of(checked, layout->most.tasks), 1)));
}

static void set_cpus(const struct layout *layout, uint64_t per_task, struct draft *draft)
{
	const struct resolved_request *placed = layout->placed;
	const partcap_request *given = placed->request;
	partcap_request *request = &draft->request;
	uint64_t each = placed->overcommit ? 1 : or_else(placed->tasks_per_node, 1);
	uint64_t tasks = placed->overcommit ? 0 : placed->tasks;
	uint32_t release = placed->partition->settings->release;
	struct text text = text_open(draft->tres_per_task, sizeof(draft->tres_per_task));

	if (per_task > 1 || given->cpus_per_task || placed->cpus_per_gpu)
		request->cpus_per_task = clamp_u32(per_task);
	/* With pn_min_cpus this high, Slurm's own raise has nothing left to do. */
	request->cpus_per_node = clamp_u32(max_of(times(per_task, each), placed->raise_cpus));
	request->min_cpus = clamp_u32(times(per_task, or_else(tasks, placed->min_nodes * each)));
	if (given->max_cpus)
		request->max_cpus = clamp_u32(max_of(given->max_cpus, request->min_cpus));
	if (placed->gpus.cpus_each)
		request->cpus_per_tres = "";
	if (given->tres_per_task)
		tres_set_cpus(given->tres_per_task, per_task, &text);
	request->tres_per_task = given->tres_per_task ? draft->tres_per_task : NULL;
	draft->step_tres = request->client == PARTCAP_CLIENT_BATCH &&
			   release >= RELEASE_GRES_SLASH && release < RELEASE_MENDS_STEP_TRES;
	/* Otherwise srun counts tasks by dividing the CPUs, spare threads included. */
	if (given->cpus_per_task && !given->tasks && !placed->tasks_per_node &&
	    placed->min_nodes == placed->max_nodes)
		request->tasks = clamp_u32(or_else(placed->tasks, placed->min_nodes));
	if (layout->whole_cores) {
		request->threads_per_core = 0;
		if (request->client == PARTCAP_CLIENT_BATCH)
			draft->step_threads = layout->search->widest_core;
	}
}

/* Spreads the memory of a --mem-per-cpu job over its new CPUs. False if it cannot be spelled. */
static bool set_memory(const struct layout *layout, uint64_t per_task, partcap_request *request)
{
	const struct resolved_request *placed = layout->placed;
	uint64_t old = placed->memory.mb, covered = covered_memory_per_cpu(placed->partition);
	uint64_t spread = div_up(memory_per_task(layout), per_task);
	bool shorts_steps =
		steps_may_keep_cpus(placed->request, placed->partition->settings->release);
	bool is_default = !request->memory.kind && !layout->whole_cores;

	if (!has_memory_per_cpu(placed))
		return true;
	if (old <= covered && (is_default || (shorts_steps && covered != UINT64_MAX)))
		spread = old;
	if (spread < old && shorts_steps) {
		request->memory = (partcap_memory){PARTCAP_MEMORY_PER_NODE, layout->most.memory};
		return layout->closed;
	}
	if (request->memory.kind || spread != placed->partition->defaults.default_memory.mb)
		request->memory = (partcap_memory){PARTCAP_MEMORY_PER_CPU, spread};
	return true;
}

bool layout_write(const struct layout *layout, uint64_t per_task, struct draft *draft)
{
	draft_copy(draft, layout->pinned);
	set_cpus(layout, per_task, draft);
	return set_memory(layout, per_task, &draft->request);
}
