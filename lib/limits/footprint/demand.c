/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "footprint/demand.h"

#include "base/arith.h"
#include "syntax/hostlist.h"
#include "syntax/release.h"
#include "footprint/spread.h"

enum raise raise_of_release(const struct queue *queue)
{
	return queue->settings->release < RELEASE_DERIVES_CPUS ? RAISE_PER_NODE : RAISE_PER_TASK;
}

uint64_t demand_gpus_each(const struct demand *demand, const struct gpu_ask *ask)
{
	const uint64_t *count = ask->count;

	if (count[PER_NODE])
		return count[PER_NODE];
	if (count[PER_JOB] && demand->max_nodes == 1)
		return count[PER_JOB];
	if (count[PER_SOCKET])
		return count[PER_SOCKET];
	return count[PER_TASK] ? times(count[PER_TASK], or_else(demand->tasks_least, 1)) : 1;
}

uint64_t demand_gpus_total(const struct demand *demand, const struct gpu_ask *ask)
{
	uint64_t total = times(demand_gpus_each(demand, ask), demand->min_nodes);

	return max_of(total,
		      max_of(ask->count[PER_JOB], times(ask->count[PER_TASK], demand->tasks)));
}

static bool may_lose_gpu_cpus(const struct demand *demand)
{
	return demand->may_overcommit &&
	       (demand->overcommit || demand->tasks > 1 ||
		demand->queue->settings->release < RELEASE_GPU_CPUS_ARE_FLOOR);
}

uint64_t demand_gpu_cpus(const struct demand *demand)
{
	const partcap_request *request = demand->request;
	const uint64_t *count = demand->gpus.asks->count;

	/* Beside most other options, and across nodes, Slurm silently gives fewer. */
	if (!demand->cpus_per_gpu || demand->gpus.count != 1 || demand->min_nodes > 1 ||
	    request->max_nodes > 1 || (demand->tasks > 1 && !request->max_nodes) ||
	    demand->tasks_per_node || demand->tasks_per_core || request->tasks_per_socket ||
	    request->tasks_per_gpu || request->threads_per_core || may_lose_gpu_cpus(demand) ||
	    demand->cpus_per_task > 1 || (!count[PER_NODE] && count[PER_JOB] != 1))
		return 0;
	return times(or_else(count[PER_NODE], 1), demand->cpus_per_gpu);
}

/* The node, task and CPU counts that Slurm infers from GPU counts. */
static void derive_from_gpus(struct demand *demand)
{
	for (size_t i = 0; i < demand->gpus.count; i++) {
		const uint64_t *count = demand->gpus.asks[i].count;

		if (count[PER_JOB] && count[PER_NODE])
			demand->min_nodes = demand->max_nodes =
				narrow(div_up(count[PER_JOB], count[PER_NODE]));
		if (!count[PER_TASK])
			continue;
		if (!demand->tasks)
			demand->tasks = narrow(count[PER_JOB] / count[PER_TASK]);
		if (!demand->tasks_per_node)
			demand->tasks_per_node = narrow(count[PER_NODE] / count[PER_TASK]);
		if (demand->gpus.cpus_each && !demand->request->cpus_per_task &&
		    ask_sizes_tasks(&demand->gpus.asks[i], demand->queue->settings->release))
			demand->cpus_per_task =
				narrow(times(count[PER_TASK], demand->gpus.cpus_each));
	}
}

/* --ntasks-per-gpu gives the tasks where GPUs are named, and else the GPUs. */
static void derive_from_tasks_per_gpu(struct demand *demand)
{
	struct gpu_request *gpus = &demand->gpus;
	uint64_t per_gpu = demand->request->tasks_per_gpu, total = 0;

	for (size_t i = 0; i < gpus->count; i++)
		if (gpus->asks[i].unit == GPU_WHOLE)
			total = plus(total, demand_gpus_total(demand, &gpus->asks[i]));
	if (total) {
		demand->tasks = max_of(demand->tasks, narrow(times(total, per_gpu)));
	} else if (gpus->count < MAX_GPU_KINDS) {
		demand->tasks = or_else(demand->tasks, narrow(times(demand->min_nodes, per_gpu)));
		if (demand->tasks >= per_gpu)
			gpus->asks[gpus->count++] =
				(struct gpu_ask){.count[PER_JOB] = demand->tasks / per_gpu};
	}
}

/* The task count in Slurm's record, 0 if it has none. */
static uint64_t recorded_tasks(const struct demand *demand)
{
	if (demand->tasks || (!demand->request->min_nodes &&
			      demand->queue->settings->release < RELEASE_DERIVES_CPUS))
		return demand->tasks;
	return demand->tasks_per_node * demand->min_nodes;
}

static void derive_cpus(struct demand *demand)
{
	uint64_t tasks = recorded_tasks(demand), per_task = demand->cpus_per_task;
	bool derives = demand->min_cpus ? tasks > demand->min_cpus
					: demand->queue->settings->release >= RELEASE_DERIVES_CPUS;

	if (derives && !demand->may_overcommit)
		demand->min_cpus = times(or_else(tasks, demand->min_nodes), per_task);
	if (tasks > 1 && !demand->overcommit)
		per_task *= or_else(demand->tasks_per_node, 1);
	demand->cpus_per_node = max_of(demand->cpus_per_node, per_task);
}

static void apply_defaults(struct demand *demand)
{
	const partcap_request *request = demand->request;
	const partcap_defaults *defaults = &demand->queue->defaults;
	bool has_gpu = false;

	for (size_t i = 0; i < demand->gpus.count; i++)
		has_gpu |= demand->gpus.asks[i].unit == GPU_WHOLE;
	demand->memory = request->memory.kind ? request->memory : defaults->default_memory;
	if (!demand->memory.mb)
		demand->memory.kind = PARTCAP_MEMORY_PER_NODE;
	demand->memory_per_gpu = demand->cpus_per_gpu = 0;
	if (has_gpu && !request->memory.kind)
		demand->memory_per_gpu =
			or_else(demand->gpus.memory_each, defaults->memory_per_gpu);
	if (has_gpu)
		demand->cpus_per_gpu = or_else(demand->gpus.cpus_each,
					       request->cpus_per_task ? 0 : defaults->cpus_per_gpu);
}

/* Too much memory a CPU gets more CPUs a task. */
static void raise_for_memory_per_cpu(struct demand *demand, uint64_t limit, enum raise raise)
{
	uint64_t factor = div_up(demand->memory.mb, limit), tasks = recorded_tasks(demand),
		 per_task;

	if (factor < 2)
		return;
	per_task = narrow(times(demand->cpus_per_task, factor));
	demand->memory.mb = div_up(demand->memory.mb, factor);
	demand->depends_on_raise = demand->request->cpus_per_task &&
				   demand->queue->settings->release == RELEASE_RAISES_BESIDE_TASKS;
	demand->raised = demand->depends_on_raise && raise == RAISE_PER_NODE;
	if (!demand->raised)
		demand->cpus_per_task = per_task;
	if (tasks)
		demand->min_cpus = times(tasks, per_task);
	else
		demand->cpus_per_node = per_task;
}

static void raise_for_memory_per_node(struct demand *demand, enum raise raise)
{
	uint64_t wanted = demand->raise_cpus, tasks = recorded_tasks(demand);

	demand->raised = demand->depends_on_raise = wanted > demand->cpus_per_node;
	if (!demand->raised || raise == RAISE_NONE)
		return;
	demand->cpus_per_node = wanted;
	if (demand->tasks_per_node)
		demand->cpus_per_task = div_up(wanted, demand->tasks_per_node);
	if (raise == RAISE_PER_NODE)
		return;
	demand->min_cpus = max_of(demand->min_cpus, wanted);
	if (demand->tasks_per_node) {
		demand->cpus_per_node = demand->cpus_per_task * demand->tasks_per_node;
	} else if (tasks) {
		/* This can also lower what the user asked for. */
		demand->cpus_per_task = narrow(div_up(wanted * demand->min_nodes, tasks));
		demand->cpus_per_node = div_down(demand->cpus_per_task * tasks, demand->min_nodes);
		demand->min_cpus = max_of(demand->min_cpus, demand->cpus_per_node);
	} else {
		demand->cpus_per_task = max_of(demand->cpus_per_task, wanted);
	}
}

static void apply_max_memory(struct demand *demand, enum raise raise)
{
	uint64_t limit = queue_max_per_cpu(demand->queue);

	demand->raise_cpus = 0;
	demand->raised = demand->depends_on_raise = false;
	if (!limit)
		return;
	if (demand->memory.kind == PARTCAP_MEMORY_PER_CPU) {
		raise_for_memory_per_cpu(demand, limit, raise);
		return;
	}
	demand->raise_cpus =
		narrow(div_up(or_else(demand->memory.mb, demand->queue->first_memory), limit));
	raise_for_memory_per_node(demand, raise);
}

/* An overcommitted job with a CPU for each node gets one for each thread that -B names. */
static uint64_t inflated_cpus(const struct demand *demand)
{
	const partcap_request *request = demand->request;

	if (!demand->may_overcommit || demand->min_cpus > demand->min_nodes ||
	    (demand->tasks && !request->tasks_per_gpu))
		return 0;
	return times(times(demand->min_nodes, or_else(request->sockets_per_node, 1)),
		     or_else(request->cores_per_socket, 1) * or_else(request->threads_per_core, 1));
}

/* Once its GPUs are read, and the nodes that it has `named` are counted. */
static void resolve(const partcap_request *request, const struct queue *queue, enum origin origin,
		    enum raise raise, uint64_t named, struct demand *demand)
{
	demand->request = request;
	demand->queue = queue;
	demand->origin = origin;
	demand->min_nodes = or_else(request->min_nodes, 1);
	demand->max_nodes = request->max_nodes;
	demand->tasks = request->tasks;
	demand->tasks_least = 0;
	demand->tasks_per_node = request->tasks_per_node;
	demand->tasks_per_core =
		or_else(request->tasks_per_core, queue->settings->one_task_per_core);
	demand->cpus_per_task = or_else(request->cpus_per_task, 1);
	demand->cpus_per_node = or_else(request->cpus_per_node, 1);
	demand->min_cpus = request->min_cpus;
	demand->overcommit = request->flags & PARTCAP_OVERCOMMIT;
	demand->may_overcommit = request->flags & (PARTCAP_OVERCOMMIT | PARTCAP_MAY_OVERCOMMIT);
	demand->whole_node =
		request->flags & PARTCAP_EXCLUSIVE ||
		(request->flags & PARTCAP_CORE_SPEC && queue->settings->allows_core_spec) ||
		queue->config->oversubscribe == PARTCAP_OVERSUBSCRIBE_EXCLUSIVE ||
		queue->defaults.unit == PARTCAP_UNIT_NODE;
	if (origin == SUBMITTED) {
		if (!request->min_nodes && named && named < UNBOUNDED)
			demand->min_nodes = named;
		derive_from_gpus(demand);
	}
	if (request->tasks_per_gpu)
		derive_from_tasks_per_gpu(demand);
	if (origin == SUBMITTED)
		derive_cpus(demand);
	apply_defaults(demand);
	apply_max_memory(demand, raise);
	demand->cpus_inflated = inflated_cpus(demand);
	spread_bound(demand, min_of(named, UNBOUNDED));
	demand->only_named = queue->choice && queue->choice->named_count >= demand->max_nodes;
}

bool demand_resolve(const partcap_request *request, const struct queue *queue, enum origin origin,
		    enum raise raise, struct demand *demand, struct slice *bad)
{
	uint64_t named = 0;

	if (!tres_parse_request(request, &demand->gpus, bad))
		return false;
	/* Slurm also takes other forms, such as a node set's name: those may be any number. */
	if (request->nodes && !hostlist_count(request->nodes, &named))
		named = UNBOUNDED;
	resolve(request, queue, origin, raise, named, demand);
	return true;
}
