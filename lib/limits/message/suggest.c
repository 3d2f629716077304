/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "message/suggest.h"

#include "base/arith.h"
#include "footprint/spread.h"
#include "message/sketch.h"
#include "rules/steps.h"

#define MB_PER_GB UINT64_C(1024)

/* Where memory has to give way, it is offered in whole gigabytes unless it is little. */
static uint64_t rounded(enum amount which, uint64_t amount)
{
	return which == MEMORY && amount >= 8 * MB_PER_GB ? amount / MB_PER_GB * MB_PER_GB : amount;
}

static uint64_t most_of(const struct sketch *sketch, enum amount which, uint64_t wanted)
{
	uint64_t most = sketch_ceiling(sketch, which);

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
		uint64_t middle = good + (bad - good) / 2;

		sketch->amount[which] =
			rounded(which, middle) > good ? rounded(which, middle) : middle;
		*(sketch_passes(sketch, NULL) ? &good : &bad) = sketch->amount[which];
	}
	sketch->amount[which] = rounded(which, good);
}

/* As much of the request as passes: its nodes first, then GPUs, tasks, CPUs and memory. */
static bool suggest_smaller(struct sketch *sketch, bool has_failed, char *options)
{
	uint64_t wanted[AMOUNTS];

	/* Mostly it is enough to cut each amount to its ceiling. */
	for (enum amount i = 0; i < AMOUNTS; i++) {
		wanted[i] = sketch->amount[i];
		sketch->amount[i] = max_of(most_of(sketch, i, wanted[i]), i != GPUS);
		has_failed &= sketch->amount[i] == wanted[i];
	}
	if (!has_failed && sketch_passes(sketch, options))
		return true;
	for (enum amount i = 0; i < AMOUNTS; i++)
		sketch->amount[i] = i != GPUS || sketch_needs_gpu(sketch->queue);
	if (!sketch_passes(sketch, NULL)) {
		/* One shard may allow less than a core. */
		sketch->amount[GPUS] *= wanted[GPUS];
		if (sketch->amount[GPUS] < 2 || !sketch_passes(sketch, NULL))
			return false;
	}
	for (enum amount i = 0; i < AMOUNTS; i++)
		grow(sketch, i, wanted[i]);
	return sketch_passes(sketch, options);
}

static bool suggest_spread(const struct queue *queue, const struct demand *demand, char *options)
{
	uint64_t nodes = demand->min_nodes;

	if (demand->whole_node || demand_wants_all_memory(demand) || demand->request->nodes)
		return false;
	for (int tried = 0; tried < 16 && nodes < demand->queue->node_count; tried++) {
		struct sketch sketch;

		nodes += max_of(nodes / 4, 1);
		sketch_start(&sketch, queue, demand, nodes);
		/* More nodes than tasks help only where --mem or GPUs are split among them. */
		if (nodes > sketch.all_tasks && (demand->tasks || demand->request->cpus_per_task))
			return false;
		if (sketch_passes(&sketch, options))
			return true;
	}
	return false;
}

static bool suggest_more_gpus(const struct queue *queue, const struct demand *demand, char *options)
{
	struct sketch sketch;

	sketch_start(&sketch, queue, demand, demand->min_nodes);
	for (int tried = 0; tried < 24 && !demand->whole_node; tried++) {
		sketch.amount[GPUS] = plus(sketch.amount[GPUS], max_of(sketch.amount[GPUS] / 4, 1));

		if (sketch_passes(&sketch, options))
			return true;
	}
	return false;
}

/* All that some requests lack is a task count, which srun would otherwise guess. */
static bool suggest_task_count(const struct queue *queue, const struct demand *demand,
			       char *options)
{
	struct draft draft;
	partcap_request *request = &draft.request;

	if (!is_interactive(demand->request) || !demand->request->cpus_per_task || demand->tasks ||
	    demand->tasks_per_node)
		return false;
	draft_start(&draft, demand->request);
	request->min_nodes = request->max_nodes =
		(uint32_t)max_of(request->min_nodes, request->max_nodes);
	request->tasks = narrow(or_else(request->max_nodes, 1));
	/* The clients refuse a wider one. */
	request->plane_size = spread_widest_plane(request->tasks, request->max_nodes);
	request->nodes = request->exclude = request->constraint = NULL;
	return draft_passes(&draft, queue, options);
}

void suggest_request(partcap_verdict *verdict, const struct queue *queue,
		     const struct assessment *found)
{
	const struct demand *demand = &found->stock;
	char smaller[OPTIONS_SIZE], spread[OPTIONS_SIZE];
	struct sketch same;
	bool has_smaller, has_spread;

	if (found->fault.trouble == UNREADABLE)
		return;
	sketch_start(&same, queue, demand, demand->min_nodes);
	/* Once for the whole search: a long --exclude takes milliseconds to expand. */
	if (!found->request->prefer)
		same.narrowed = found->queue;
	if (suggest_task_count(queue, demand, smaller) ||
	    (!demand->whole_node && sketch_passes(&same, smaller) && *smaller)) {
		verdict_say(verdict, "Ask for %s instead.", smaller);
		return;
	}
	has_smaller = suggest_smaller(&same, !demand->whole_node, smaller) && *smaller;
	if (found->fault.trouble == STRANDS && suggest_more_gpus(queue, demand, spread)) {
		if (has_smaller)
			verdict_say(verdict, "Ask for %s or less, or for more GPUs: %s.", smaller,
				    spread);
		else
			verdict_say(verdict, "Ask for %s instead.", spread);
		return;
	}
	has_spread = suggest_spread(queue, demand, spread);
	if (has_smaller && has_spread)
		verdict_say(verdict, "Ask for %s or less, or spread the job: %s.", smaller, spread);
	else if (has_smaller)
		verdict_say(verdict, "Ask for %s or less.", smaller);
	else if (has_spread)
		verdict_say(verdict, "Spread the job: %s.", spread);
}
