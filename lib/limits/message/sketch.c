/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "message/sketch.h"

#include "base/arith.h"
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

static void sketch_request(const struct sketch *sketch, struct sketch_text *strings,
			   partcap_request *request)
{
	const uint64_t *amount = sketch->amount;
	const partcap_request *given = sketch->given;
	uint64_t tasks = max_of(min_of(times(amount[TASKS], amount[NODES]), sketch->all_tasks),
				amount[NODES]);
	struct text gpus = text_open(strings->gpus, sizeof(strings->gpus));
	struct text memory = text_open(strings->memory, sizeof(strings->memory));

	request->partition = given->partition ? sketch->queue->config->name : NULL;
	/* The user is likely to keep this, and under Lua every srun may have it. */
	request->flags = given->flags & PARTCAP_PLANE;
	request->client = given->client;
	request->user = given->user;
	if (amount[NODES] > 1 || tasks > 1 || given->min_nodes || sketch->gpu_scope == PER_JOB)
		request->min_nodes = request->max_nodes = narrow(amount[NODES]);
	if (amount[CPUS] > 1 || given->cpus_per_task)
		request->cpus_per_task = narrow(amount[CPUS]);
	/* A task count keeps srun from dividing a rewritten allocation by -c. */
	if (tasks > amount[NODES] || given->tasks || sketch->gpu_scope == PER_TASK ||
	    (request->cpus_per_task && is_interactive(given)))
		request->tasks = narrow(tasks);
	if (tasks <= amount[NODES] &&
	    given->flags & (PARTCAP_MAY_OVERCOMMIT | PARTCAP_FLAGS_GUESSED))
		request->flags |= PARTCAP_MAY_OVERCOMMIT;
	/* The clients refuse a wider one. */
	request->plane_size = spread_widest_plane(tasks, amount[NODES]);
	if (given->tasks_per_node)
		request->tasks_per_node = narrow(div_up(tasks, amount[NODES]));
	if (amount[GPUS]) {
		text_add(&gpus, "gres/");
		tres_add_ask(&gpus, &sketch->gpu,
			     times(amount[GPUS], sketch->gpu_scope == PER_JOB ? amount[NODES] : 1));
		*(sketch->gpu_scope == PER_JOB	  ? &request->tres_per_job
		  : sketch->gpu_scope == PER_TASK ? &request->tres_per_task
						  : &request->tres_per_node) = strings->gpus;
	}
	if (sketch->memory_per_gpu && amount[GPUS]) {
		text_add(&memory, "gres/gpu:%" PRIu64, amount[MEMORY]);
		request->memory_per_tres = strings->memory;
	} else if (sketch->memory_kind) {
		request->memory = (partcap_memory){sketch->memory_kind, amount[MEMORY]};
	}
	derive_as_client(request);
}

bool draft_passes(const struct draft *draft, const struct queue *queue, char *options)
{
	const partcap_request *request = &draft->request;
	struct assessment found;
	struct draft repaired;
	struct chosen steered;

	if (rules_assess(request, queue, SUBMITTED, &found)) {
		if (!found.reach.has_room)
			return false;
		if (queue->totals == TOTALS_GRES) {
			draft_copy(&repaired, draft);
			if (charge_prepare(&repaired, queue))
				return false;
		}
	} else {
		if (repair_request(draft, &found, &repaired) != REPAIRED)
			return false;
		if (repaired.request.exclude != request->exclude)
			queue = choice_renew(queue, &repaired.request, &steered);
		if (!reach_has_room(&repaired.request, queue))
			return false;
		/* Nothing will rewrite it, so the user must type the rewritten form. */
		if (queue->rules->never_rewrites) {
			derive_as_client(&repaired.request);
			request = &repaired.request;
			if (slice_of(request->exclude).length > 100 ||
			    !rules_assess(request, queue, SUBMITTED, &found) ||
			    !found.reach.has_room)
				return false;
		}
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

/* It must pass with the user's own choice of nodes kept, as well as without it. */
static bool passes_as_chosen(const struct sketch *sketch, const struct draft *draft)
{
	const partcap_request *given = sketch->given;
	bool same_choice = sketch->amount[NODES] >= given->min_nodes || !given->nodes;
	const char *nodes = same_choice ? given->nodes : NULL;
	struct draft narrowed;

	if (sketch->queue->group_count < 2 || !(given->exclude || given->constraint || nodes))
		return true;
	draft_copy(&narrowed, draft);
	narrowed.request.exclude = given->exclude;
	narrowed.request.constraint = given->constraint;
	narrowed.request.nodes = nodes;
	return draft_passes(&narrowed, same_choice ? sketch->narrowed : sketch->queue, NULL);
}

bool sketch_passes(const struct sketch *sketch, char *options)
{
	static const partcap_request blank;
	struct sketch_text strings;
	struct draft draft;

	/* A count of GPUs for the whole job can be safe, and yet more than its nodes have. */
	if (sketch->amount[GPUS] > sketch_ceiling(sketch, GPUS))
		return false;
	draft_start(&draft, &blank);
	sketch_request(sketch, &strings, &draft.request);
	return passes_as_chosen(sketch, &draft) && draft_passes(&draft, sketch->queue, options);
}

static void sketch_gpus(struct sketch *sketch, const struct demand *demand, uint64_t nodes)
{
	const struct gpu_ask *ask = demand->gpus.asks;

	sketch->gpu_scope = PER_NODE;
	sketch->amount[GPUS] = sketch_needs_gpu(sketch->queue);
	if (!demand->gpus.count) {
		sketch->gpu = (struct gpu_ask){0};
		return;
	}
	sketch->gpu = *ask;
	sketch->amount[GPUS] = div_up(demand_gpus_total(demand, ask), nodes);
	if (ask->unit != GPU_WHOLE || ask->count[PER_NODE] || ask->count[PER_SOCKET])
		return;
	sketch->gpu_scope = ask->count[PER_TASK] ? PER_TASK : PER_JOB;
	sketch->amount[GPUS] = or_else(ask->count[PER_TASK], sketch->amount[GPUS]);
}

void sketch_start(struct sketch *sketch, const struct queue *queue, const struct demand *demand,
		  uint64_t nodes)
{
	const partcap_request *given = demand->request;
	uint64_t *amount = sketch->amount, per_task = or_else(given->cpus_per_task, 1);
	uint64_t core = demand->queue->widest_core;

	sketch->queue = sketch->narrowed = queue;
	sketch->given = given;
	sketch->all_tasks =
		or_else(demand->tasks, demand->min_nodes * or_else(demand->tasks_per_node, 1));
	amount[NODES] = nodes;
	amount[TASKS] = div_up(sketch->all_tasks, nodes);
	sketch_gpus(sketch, demand, nodes);
	per_task = max_of(per_task, div_up(given->cpus_per_node, amount[TASKS]));
	if (demand->gpus.count && demand->gpus.cpus_each)
		per_task =
			max_of(per_task, div_up(times(demand_gpus_total(demand, demand->gpus.asks),
						      demand->gpus.cpus_each),
						sketch->all_tasks));
	if (given->threads_per_core && given->threads_per_core < core)
		per_task = times(div_up(per_task, given->threads_per_core), core);
	amount[CPUS] = demand->whole_node && !demand->tasks ? UINT16_MAX : per_task;
	sketch->memory_per_gpu = demand->memory_per_gpu > 0;
	sketch->memory_kind = sketch->memory_per_gpu ? PARTCAP_MEMORY_PER_NODE : given->memory.kind;
	amount[MEMORY] = or_else(demand->memory_per_gpu,
				 or_else(given->memory.mb, demand->queue->largest_memory));
	if (!sketch->memory_kind && demand->memory.kind == PARTCAP_MEMORY_PER_NODE &&
	    demand->memory.mb) {
		sketch->memory_kind = PARTCAP_MEMORY_PER_NODE;
		amount[MEMORY] = demand->memory.mb;
	}
	if (sketch->memory_kind == PARTCAP_MEMORY_PER_NODE && !sketch->memory_per_gpu)
		amount[MEMORY] = div_up(times(amount[MEMORY], demand->min_nodes), nodes);
}
