/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "message/sketch.h"

#include "base/arith.h"
#include "base/pen.h"
#include "footprint/choice.h"
#include "footprint/spread.h"
#include "rules/charge.h"
#include "rules/repair.h"
#include "rules/steps.h"

bool sketch_needs_gpu(const struct queue *queue)
{
	return queue->requires_gpu || queue->keeps_all_for_gpus;
}

/* What sbatch would send for a request's options. */
static void derive_as_client(partcap_request *request)
{
	uint64_t tasks = or_else(request->tasks, or_else(request->min_nodes, 1) *
							 or_else(request->tasks_per_node, 1));

	if (request->flags & PARTCAP_OVERCOMMIT)
		request->min_cpus = narrow(or_else(request->min_nodes, 1));
	else
		request->min_cpus = narrow(tasks * or_else(request->cpus_per_task, 1));
	request->cpus_per_node = request->cpus_per_task;
	request->max_cpus = 0;
}

/* The strings that a sketch's request points to. */
struct sketch_text {
	char gpus[200], memory[48];
};

static partcap_request sketch_request(const struct sketch *sketch, struct sketch_text *strings)
{
	const uint64_t *amount = sketch->amount;
	const partcap_request *given = sketch->given;
	uint64_t tasks = max_of(min_of(times(amount[TASKS], amount[NODES]), sketch->all_tasks),
				amount[NODES]);
	partcap_request request = {
		.partition = given->partition ? sketch->queue->config->name : NULL,
		/* The user is likely to keep this, and under Lua every srun may have it. */
		.flags = given->flags & PARTCAP_PLANE,
		.client = given->client,
		.user = given->user};
	struct text gpus = text_open(strings->gpus, sizeof(strings->gpus));
	struct text memory = text_open(strings->memory, sizeof(strings->memory));

	if (amount[NODES] > 1 || tasks > 1 || given->min_nodes || sketch->gpu_scope == PER_JOB)
		request.min_nodes = request.max_nodes = narrow(amount[NODES]);
	if (amount[CPUS] > 1 || given->cpus_per_task)
		request.cpus_per_task = narrow(amount[CPUS]);
	/* A task count keeps srun from dividing a rewritten allocation by -c. */
	if (tasks > amount[NODES] || given->tasks || sketch->gpu_scope == PER_TASK ||
	    (request.cpus_per_task && is_interactive(given)))
		request.tasks = narrow(tasks);
	if (tasks <= amount[NODES] &&
	    given->flags & (PARTCAP_MAY_OVERCOMMIT | PARTCAP_FLAGS_GUESSED))
		request.flags |= PARTCAP_MAY_OVERCOMMIT;
	/* The clients refuse a wider one. */
	request.plane_size = spread_widest_plane(tasks, amount[NODES]);
	if (given->tasks_per_node)
		request.tasks_per_node = narrow(div_up(tasks, amount[NODES]));
	if (amount[GPUS]) {
		text_put(&gpus, "gres/");
		tres_add_ask(&gpus, &sketch->gpu,
			     times(amount[GPUS], sketch->gpu_scope == PER_JOB ? amount[NODES] : 1));
		*(sketch->gpu_scope == PER_JOB	  ? &request.tres_per_job
		  : sketch->gpu_scope == PER_TASK ? &request.tres_per_task
						  : &request.tres_per_node) = strings->gpus;
	}
	if (sketch->memory_per_gpu && amount[GPUS]) {
		text_put(&memory, "gres/gpu:%" PRIu64, amount[MEMORY]);
		request.memory_per_tres = strings->memory;
	} else if (sketch->memory_kind) {
		request.memory = (partcap_memory){sketch->memory_kind, amount[MEMORY]};
	}
	derive_as_client(&request);
	return request;
}

bool request_passes(const partcap_request *request, const struct queue *queue, char *options)
{
	struct draft draft, repaired;
	struct chosen steered;
	struct reach reach;

	if (repair_is_hopeless(request, queue))
		return false;
	if (rules_assess(request, queue, SUBMITTED, &reach).trouble == SAFE) {
		draft_start(&draft, request);
		if (!reach.has_room || (queue->totals == TOTALS_GRES && !tres_is_plain(request) &&
					charge_prepare(&draft, queue)))
			return false;
	} else if (!queue->rules->never_rewrites) {
		if (!repair_would_run(request, queue))
			return false;
	} else {
		draft_start(&draft, request);
		if (repair_request(&draft, queue, &repaired) != REPAIRED ||
		    slice_of(repaired.request.exclude).length > 100)
			return false;
		derive_as_client(&repaired.request);
		if (repaired.request.exclude != request->exclude)
			queue = choice_renew(queue, &repaired.request, &steered);
		request = &repaired.request;
		if (rules_assess(request, queue, SUBMITTED, &reach).trouble != SAFE ||
		    !reach.has_room)
			return false;
	}
	if (options)
		partcap_report_options(request, options, OPTIONS_SIZE);
	return true;
}

uint64_t sketch_ceiling(const struct sketch *sketch, enum amount which)
{
	const struct queue *queue = sketch->queue;
	const uint64_t *amount = sketch->amount, *share = queue->largest_share;
	uint64_t cpus = min_of(queue->largest_cpu_cap, share[PARTCAP_CPUS]);
	uint64_t memory = min_of(queue->largest_memory, share[PARTCAP_MEMORY]);

	switch (which) {
	case NODES:
		return queue->node_count;
	case GPUS:
		return sketch->gpu.unit == GPU_WHOLE
			       ? min_of(queue->largest_gpus, share[PARTCAP_GPUS])
			       : INT32_MAX;
	case TASKS:
		return cpus;
	case CPUS:
		return div_down(cpus, amount[TASKS]);
	default:
		if (sketch->memory_per_gpu)
			return div_down(memory, amount[GPUS]);
		return sketch->memory_kind == PARTCAP_MEMORY_PER_CPU
			       ? div_down(memory, amount[TASKS] * amount[CPUS])
			       : memory;
	}
}

bool sketch_passes(const struct sketch *sketch, char *options)
{
	struct sketch_text strings;
	partcap_request request = sketch_request(sketch, &strings);

	partcap_request narrowed = request;
	bool same_choice =
		sketch->amount[NODES] >= sketch->given->min_nodes || !sketch->given->nodes;

	/* A count for the whole job can be safe, and yet more than its nodes have. */
	if (sketch->amount[GPUS] > sketch_ceiling(sketch, GPUS))
		return false;
	/* It must pass with the user's own choice of nodes kept, and without it. */
	narrowed.exclude = sketch->given->exclude;
	narrowed.constraint = sketch->given->constraint;
	if (same_choice)
		narrowed.nodes = sketch->given->nodes;
	if (sketch->queue->group_count > 1 &&
	    (narrowed.exclude || narrowed.constraint || narrowed.nodes) &&
	    !request_passes(&narrowed,
			    same_choice && sketch->narrowed ? sketch->narrowed : sketch->queue,
			    NULL))
		return false;
	return request_passes(&request, sketch->queue, options);
}

static void sketch_gpus(struct sketch *sketch, const struct demand *demand, uint64_t nodes)
{
	const struct gpu_ask *ask = demand->gpus.asks;

	sketch->gpu_scope = PER_NODE;
	sketch->amount[GPUS] = sketch_needs_gpu(sketch->queue);
	if (!demand->gpus.count)
		return;
	sketch->gpu = *ask;
	sketch->amount[GPUS] = div_up(demand_gpus_total(demand, ask), nodes);
	if (ask->unit != GPU_WHOLE || ask->count[PER_NODE] || ask->count[PER_SOCKET])
		return;
	sketch->gpu_scope = ask->count[PER_TASK] ? PER_TASK : PER_JOB;
	sketch->amount[GPUS] = or_else(ask->count[PER_TASK], sketch->amount[GPUS]);
}

struct sketch sketch_of(const struct demand *demand, uint64_t nodes)
{
	const partcap_request *given = demand->request;
	struct sketch sketch = {.queue = demand->queue, .given = given};
	uint64_t *amount = sketch.amount, per_task = or_else(given->cpus_per_task, 1);
	uint64_t core = demand->queue->widest_core;

	sketch.all_tasks =
		or_else(demand->tasks, demand->min_nodes * or_else(demand->tasks_per_node, 1));
	amount[NODES] = nodes;
	amount[TASKS] = div_up(sketch.all_tasks, nodes);
	sketch_gpus(&sketch, demand, nodes);
	per_task = max_of(per_task, div_up(given->cpus_per_node, amount[TASKS]));
	if (demand->gpus.cpus_each)
		per_task =
			max_of(per_task, div_up(times(demand_gpus_total(demand, demand->gpus.asks),
						      demand->gpus.cpus_each),
						sketch.all_tasks));
	if (given->threads_per_core && given->threads_per_core < core)
		per_task = times(div_up(per_task, given->threads_per_core), core);
	amount[CPUS] = demand->whole_node && !demand->tasks ? UINT16_MAX : per_task;
	sketch.memory_per_gpu = demand->memory_per_gpu > 0;
	sketch.memory_kind = sketch.memory_per_gpu ? PARTCAP_MEMORY_PER_NODE : given->memory.kind;
	amount[MEMORY] = or_else(demand->memory_per_gpu,
				 or_else(given->memory.mb, demand->queue->largest_memory));
	if (!sketch.memory_kind && demand->memory.kind == PARTCAP_MEMORY_PER_NODE &&
	    demand->memory.mb) {
		sketch.memory_kind = PARTCAP_MEMORY_PER_NODE;
		amount[MEMORY] = demand->memory.mb;
	}
	if (sketch.memory_kind == PARTCAP_MEMORY_PER_NODE && !sketch.memory_per_gpu)
		amount[MEMORY] = div_up(times(amount[MEMORY], demand->min_nodes), nodes);
	return sketch;
}
