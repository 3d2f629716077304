/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "suggest.h"

#include "arith.h"
#include "choice.h"

#define OPTIONS_SIZE 400
#define MB_PER_GB UINT64_C(1024)

enum amount {
	NODES,
	GPUS,
	TASKS, /* on each node */
	CPUS,  /* of each task */
	MEMORY,
	AMOUNTS,
};

/* A request cut down to the few numbers that a suggestion varies. */
struct sketch {
	const struct queue *queue;
	const struct queue *narrowed; /* by the given choice of nodes, where that is worked out */
	const partcap_request *given;
	uint64_t amount[AMOUNTS];
	uint64_t all_tasks; /* as asked, so that no suggestion adds any */
	partcap_memory_kind memory_kind;
	bool memory_per_gpu;
	struct gpu_ask gpu;
	enum gpu_scope gpu_scope;
};

static bool needs_gpu(const struct queue *queue)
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
	if (given->tasks_per_node)
		request.tasks_per_node = narrow(div_up(tasks, amount[NODES]));
	if (amount[GPUS]) {
		text_add(&gpus, "gres/");
		tres_add_ask(&gpus, &sketch->gpu,
			     times(amount[GPUS], sketch->gpu_scope == PER_JOB ? amount[NODES] : 1));
		*(sketch->gpu_scope == PER_JOB	  ? &request.tres_per_job
		  : sketch->gpu_scope == PER_TASK ? &request.tres_per_task
						  : &request.tres_per_node) = strings->gpus;
	}
	if (sketch->memory_per_gpu && amount[GPUS]) {
		text_add(&memory, "gres/gpu:%" PRIu64, amount[MEMORY]);
		request.memory_per_tres = strings->memory;
	} else if (sketch->memory_kind) {
		request.memory = (partcap_memory){sketch->memory_kind, amount[MEMORY]};
	}
	derive_as_client(&request);
	return request;
}

/* Whether the request would run. If so, `options`, unless NULL, spells it for the user. */
static bool request_passes(const partcap_request *request, const struct queue *queue, char *options)
{
	struct draft draft, repaired;
	struct queue open;
	struct reach reach;

	if (repair_is_hopeless(request, queue))
		return false;
	if (rules_assess(request, queue, SUBMITTED, &reach).trouble == SAFE) {
		if (!reach.has_room)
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
		/* Steering has made another choice of nodes. */
		open = *queue;
		open.choice = NULL;
		if (repaired.request.exclude != request->exclude)
			queue = &open;
		request = &repaired.request;
		if (rules_assess(request, queue, SUBMITTED, &reach).trouble != SAFE ||
		    !reach.has_room)
			return false;
	}
	if (options)
		partcap_report_options(request, options, OPTIONS_SIZE);
	return true;
}

/* No more of one amount than this can pass, with those before it as they are. */
static uint64_t ceiling(const struct sketch *sketch, enum amount which)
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

static bool sketch_passes(const struct sketch *sketch, char *options)
{
	struct sketch_text strings;
	partcap_request request = sketch_request(sketch, &strings);

	partcap_request narrowed = request;
	bool same_choice =
		sketch->amount[NODES] >= sketch->given->min_nodes || !sketch->given->nodes;

	/* A count for the whole job can be safe, and yet more than its nodes have. */
	if (sketch->amount[GPUS] > ceiling(sketch, GPUS))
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
	sketch->amount[GPUS] = needs_gpu(sketch->queue);
	if (!demand->gpus.count)
		return;
	sketch->gpu = *ask;
	sketch->amount[GPUS] = div_up(demand_gpus_total(demand, ask), nodes);
	if (ask->unit != GPU_WHOLE || ask->count[PER_NODE] || ask->count[PER_SOCKET])
		return;
	sketch->gpu_scope = ask->count[PER_TASK] ? PER_TASK : PER_JOB;
	sketch->amount[GPUS] = or_else(ask->count[PER_TASK], sketch->amount[GPUS]);
}

/* The same totals as `demand`, on `nodes` nodes. */
static struct sketch sketch_of(const struct demand *demand, uint64_t nodes)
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

/* Where memory has to give way, it is offered in whole gigabytes unless it is little. */
static uint64_t rounded(enum amount which, uint64_t amount)
{
	return which == MEMORY && amount >= 8 * MB_PER_GB ? amount / MB_PER_GB * MB_PER_GB : amount;
}

static uint64_t most_of(const struct sketch *sketch, enum amount which, uint64_t wanted)
{
	uint64_t most = ceiling(sketch, which);

	return wanted <= most ? wanted : rounded(which, most);
}

/* Sets one amount to the most, up to `wanted`, that passes; the sketch passes as it is. */
static void grow(struct sketch *sketch, enum amount which, uint64_t wanted)
{
	uint64_t good = sketch->amount[which], bad = most_of(sketch, which, wanted);

	if (bad <= good)
		return;
	sketch->amount[which] = bad;
	if (sketch_passes(sketch, NULL))
		return;
	while (rounded(which, good) < rounded(which, bad - 1)) {
		sketch->amount[which] = good + (bad - good) / 2;
		*(sketch_passes(sketch, NULL) ? &good : &bad) = sketch->amount[which];
	}
	sketch->amount[which] = rounded(which, good);
}

/* As much of the request as passes: its nodes first, then GPUs, tasks, CPUs and memory. */
static bool suggest_smaller(const struct sketch *wanted, char *options)
{
	struct sketch sketch = *wanted;

	/* Mostly it is enough to cut each amount to its ceiling. */
	for (enum amount i = 0; i < AMOUNTS; i++)
		sketch.amount[i] = max_of(most_of(&sketch, i, wanted->amount[i]), i != GPUS);
	if (sketch_passes(&sketch, options))
		return true;
	for (enum amount i = 0; i < AMOUNTS; i++)
		sketch.amount[i] = i != GPUS || needs_gpu(sketch.queue);
	if (!sketch_passes(&sketch, NULL)) {
		/* One shard may allow less than a core. */
		sketch.amount[GPUS] *= wanted->amount[GPUS];
		if (sketch.amount[GPUS] < 2 || !sketch_passes(&sketch, NULL))
			return false;
	}
	for (enum amount i = 0; i < AMOUNTS; i++)
		grow(&sketch, i, wanted->amount[i]);
	return sketch_passes(&sketch, options);
}

static bool suggest_spread(const struct demand *demand, char *options)
{
	uint64_t nodes = demand->min_nodes;

	if (demand->whole_node || demand_wants_all_memory(demand) || demand->request->nodes)
		return false;
	for (int tried = 0; tried < 16 && nodes < demand->queue->node_count; tried++) {
		struct sketch sketch = sketch_of(demand, nodes += max_of(nodes / 4, 1));

		/* More nodes than tasks help only where --mem or GPUs are split among them. */
		if (nodes > sketch.all_tasks && (demand->tasks || demand->request->cpus_per_task))
			return false;
		if (sketch_passes(&sketch, options))
			return true;
	}
	return false;
}

static bool suggest_more_gpus(const struct demand *demand, char *options)
{
	struct sketch sketch = sketch_of(demand, demand->min_nodes);

	for (int tried = 0; tried < 24 && !demand->whole_node; tried++) {
		sketch.amount[GPUS] = plus(sketch.amount[GPUS], max_of(sketch.amount[GPUS] / 4, 1));

		if (sketch_passes(&sketch, options))
			return true;
	}
	return false;
}

/* All that some requests lack is a task count, which srun would otherwise guess. */
static bool suggest_task_count(const struct demand *demand, char *options)
{
	partcap_request request = *demand->request;

	if (!is_interactive(&request) || !request.cpus_per_task || demand->tasks ||
	    demand->tasks_per_node)
		return false;
	request.min_nodes = request.max_nodes =
		(uint32_t)max_of(request.min_nodes, request.max_nodes);
	request.tasks = narrow(or_else(request.max_nodes, 1));
	request.nodes = request.exclude = request.constraint = NULL;
	return request_passes(&request, demand->queue, options);
}

void suggest_request(partcap_verdict *verdict, const struct queue *queue,
		     const partcap_request *request, enum trouble trouble)
{
	char smaller[OPTIONS_SIZE], spread[OPTIONS_SIZE];
	struct sketch same;
	struct chosen chosen;
	struct demand demand;
	struct slice bad;
	bool has_smaller, has_spread;

	if (!demand_resolve(request, queue, SUBMITTED, RAISE_NONE, &demand, &bad))
		return;
	same = sketch_of(&demand, demand.min_nodes);
	/* Once for the whole search: a long --exclude takes milliseconds to expand. */
	if (!request->prefer)
		same.narrowed = choice_apply(queue, request, &chosen);
	if (suggest_task_count(&demand, smaller) ||
	    (!demand.whole_node && sketch_passes(&same, smaller) && *smaller)) {
		verdict_say(verdict, "Ask for %s instead.", smaller);
		return;
	}
	has_smaller = suggest_smaller(&same, smaller) && *smaller;
	if (trouble == STRANDS && suggest_more_gpus(&demand, spread)) {
		if (has_smaller)
			verdict_say(verdict, "Ask for %s or less, or for more GPUs: %s.", smaller,
				    spread);
		else
			verdict_say(verdict, "Ask for %s instead.", spread);
		return;
	}
	has_spread = suggest_spread(&demand, spread);
	if (has_smaller && has_spread)
		verdict_say(verdict, "Ask for %s or less, or spread the job: %s.", smaller, spread);
	else if (has_smaller)
		verdict_say(verdict, "Ask for %s or less.", smaller);
	else if (has_spread)
		verdict_say(verdict, "Spread the job: %s.", spread);
}
