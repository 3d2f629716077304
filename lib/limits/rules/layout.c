/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "rules/layout.h"

#include "base/arith.h"
#include "base/pen.h"
#include "rules/steps.h"
#include "footprint/spread.h"

/* Each round jumps to the CPUs that a shape needs, or steps towards a whole core. */
#define MAX_ROUNDS 80

/* Gives every node the same GPUs, where a count for the whole job divides evenly. */
static void pin_gpus(const struct plan *plan, uint64_t nodes, struct draft *draft)
{
	const struct gpu_ask *ask = plan->stock->gpus.asks;
	const char *given = plan->base->request.tres_per_node;
	struct text text;

	if (nodes < 2 || plan->stock->gpus.count != 1 || !ask->count[PER_JOB] ||
	    ask->count[PER_JOB] % nodes || ask->count[PER_NODE] || ask->count[PER_SOCKET] ||
	    ask->count[PER_TASK] || !plan->base->request.tres_per_job)
		return;
	text = text_open(draft->tres_per_node, sizeof(draft->tres_per_node));
	text_put(&text, "%s", given ? given : "");
	text_put_joined(&text, ",", "%s", gres_prefix(plan->queue->settings->release));
	tres_add_ask(&text, ask, ask->count[PER_JOB] / nodes);
	draft->request.tres_per_node = draft->tres_per_node;
}

static void pin(const struct plan *plan, uint64_t nodes, struct draft *draft)
{
	const struct demand *stock = plan->stock;
	partcap_request *request = &draft->request;
	/* Without --ntasks-per-node these make Slurm want room for more tasks than there are. */
	bool packs = request->tasks_per_socket > 1 || request->tasks_per_core > 1 ||
		     request->flags & PARTCAP_BIND_GPUS;
	bool deals_planes = request->flags & PARTCAP_PLANE && request->plane_size != 1;
	bool uneven = stock->tasks > nodes;

	/*
	 * An overcommitted job can get the GPUs of all its tasks on one node. Any other gets those
	 * of --ntasks-per-node on each, and is better off without it where it must pay for them.
	 */
	if (stock->gpus.count && stock->gpus.asks->count[PER_TASK])
		uneven = stock->may_overcommit ||
			 stock->tasks > nodes + (plan->queue->totals == TOTALS_RATIO);

	request->min_nodes = request->max_nodes = narrow(nodes);
	if (!stock->tasks_per_node && !stock->overcommit &&
	    ((nodes > 1 && (uneven || deals_planes)) || packs))
		request->tasks_per_node = narrow(div_up(or_else(stock->tasks, nodes), nodes));
	pin_gpus(plan, nodes, draft);
}

/* These travel in 16 bits, of which the last two values are no counts. */
static bool fits_slurms_fields(const partcap_request *request)
{
	return max_of(request->cpus_per_node, request->tasks_per_node) < UINT16_MAX - 1;
}

static uint64_t total_cpus(const struct demand *demand, uint64_t most_nodes)
{
	uint64_t nodes = min_of(demand->max_nodes, max_of(most_nodes, demand->min_nodes));
	uint64_t tasks = or_else(demand->overcommit ? 0 : demand->tasks,
				 nodes * or_else(demand->tasks_per_node, 1));

	return max_of(demand->min_cpus, times(tasks, demand->cpus_per_task));
}

static bool passes(const struct plan *plan, struct draft *draft, struct assessment *found)
{
	if (!rules_assess(&draft->request, plan->queue, SUBMITTED, found) ||
	    !fits_slurms_fields(&draft->request))
		return false;
	draft->footprint = found->reach.footprint;
	draft->total_cpus = total_cpus(&found->stock, plan->nodes);
	return !plan->lands || found->reach.has_room;
}

/* The threads that stock Slurm gives, or that the user asked for, on a node with `tasks`. */
static uint64_t threads_wanted(const struct load *load, uint64_t tasks)
{
	const struct demand *demand = load->demand;
	uint64_t threads = tasks * demand->cpus_per_task;
	uint64_t all_tasks =
		or_else(demand->tasks, demand->min_nodes * or_else(demand->tasks_per_node, 1));

	/* Up to this much, pn_min_cpus is the client's arithmetic and not --mincpus. */
	if (demand->cpus_per_node > demand->cpus_per_task * or_else(demand->tasks_per_node, 1))
		threads = max_of(threads, demand->cpus_per_node);
	if (!demand->overcommit)
		threads = max_of(threads, times(div_up(demand->min_cpus, all_tasks), tasks));
	if (!demand->cpus_per_gpu)
		return threads;
	return max_of(threads, times(load_gpus(load, threads), demand->cpus_per_gpu));
}

/* What the job is owed on a node with some number of tasks. */
struct debt {
	uint64_t tasks, threads, memory;
};

static void debt_add(struct debt *debt, const struct load *load)
{
	uint64_t threads = threads_wanted(load, debt->tasks);

	debt->threads =
		max_of(debt->threads,
		       load_leaves_threads_idle(load) ? load_cpus_most(load, threads) : threads);
	debt->memory = max_of(debt->memory, load_memory(load, threads));
}

/* One try at a layout: the stock demand in that layout, and what follows from it. */
struct attempt {
	const struct plan *plan;
	/* With no pin these are the plan's own. */
	const struct draft *pinned;
	const struct demand *placed;
	bool closed;	  /* the tasks of each node are known, to within one deal */
	bool whole_cores; /* threads_per_core must go */
	struct debt fewest, most;
};

/* Whether the job as it came could use the nodes of this visit, or else could use none. */
static bool stock_lands(const struct plan *plan, const struct load **load, struct load *space)
{
	struct load stock;

	if (!plan->lands || plan->lands_everywhere)
		return true;
	load_compute(plan->stock, (*load)->group, &stock);
	*space = **load;
	*load = space;
	load_narrow(space, &stock);
	return stock.lands;
}

static void count_debts(struct attempt *attempt)
{
	const struct plan *plan = attempt->plan;
	const struct demand *placed = attempt->placed;
	/* Given a range, Slurm takes the most nodes that it can. */
	uint64_t even =
		div_up(placed->tasks, or_else(placed->request->max_nodes, placed->min_nodes));
	uint64_t fewest = placed->tasks_most;
	struct load first_space, space;
	const struct load *first =
		placed == plan->stock ? plan->found->first : load_first(placed, &first_space);

	if (placed->tasks_least < fewest)
		for (const struct load *load = first; load; load = load_next(load, &space))
			if (load->lands || !plan->lands)
				fewest = min_of(fewest, load->tasks_least);
	attempt->closed = placed->overcommit || fewest == placed->tasks_most ||
			  (placed->tasks_most <= placed->tasks_per_node && !placed->may_overcommit);
	attempt->fewest = (struct debt){.tasks = placed->overcommit ? 1 : max_of(fewest, 1)};
	attempt->most = (struct debt){
		.tasks = placed->overcommit
				 ? 1
				 : max_of(attempt->closed ? placed->tasks_most : even, 1)};
	for (const struct load *load = first; load; load = load_next(load, &space)) {
		if (!stock_lands(plan, &load, &space))
			continue;
		debt_add(&attempt->most, load);
		if (attempt->fewest.tasks != attempt->most.tasks)
			debt_add(&attempt->fewest, load);
	}
	if (attempt->fewest.tasks == attempt->most.tasks)
		attempt->fewest = attempt->most;
	/* A lone task's spare thread is luck that an open placement does not owe to every task. */
	if (!attempt->closed && attempt->fewest.threads == placed->cpus_per_task)
		attempt->fewest.memory = 0;
}

static bool has_memory_per_cpu(const struct demand *demand)
{
	return !demand->memory_per_gpu && demand->memory.kind == PARTCAP_MEMORY_PER_CPU;
}

/* Spare threads do not count towards this: a step with -c gets memory for its own CPUs only. */
static uint64_t memory_per_task(const struct attempt *attempt)
{
	return max_of(div_up(attempt->fewest.memory, attempt->fewest.tasks),
		      div_up(attempt->most.memory, attempt->most.tasks));
}

static uint64_t first_cpus_per_task(const struct attempt *attempt)
{
	const struct demand *placed = attempt->placed;
	uint64_t cpus = max_of(div_up(attempt->fewest.threads, attempt->fewest.tasks),
			       div_up(attempt->most.threads, attempt->most.tasks));
	uint64_t checked = div_down(placed->cpus_checked, placed->cpus_per_task);

	if (has_memory_per_cpu(placed))
		cpus = max_of(cpus, div_up(memory_per_task(attempt),
					   unraised_memory_per_cpu(placed->queue)));
	return max_of(cpus,
		      div_up(placed->raise_cpus, max_of(min_of(checked, attempt->most.tasks), 1)));
}

static void set_cpus(const struct attempt *attempt, uint64_t per_task, struct draft *draft)
{
	const struct demand *placed = attempt->placed;
	const partcap_request *given = placed->request;
	partcap_request *request = &draft->request;
	uint64_t each = placed->overcommit ? 1 : or_else(placed->tasks_per_node, 1);
	uint64_t tasks = placed->overcommit ? 0 : placed->tasks;
	uint32_t release = placed->queue->settings->release;
	struct text text = text_open(draft->tres_per_task, sizeof(draft->tres_per_task));

	if (per_task > 1 || given->cpus_per_task || placed->cpus_per_gpu)
		request->cpus_per_task = narrow(per_task);
	/* With pn_min_cpus this high, Slurm's own raise has nothing left to do. */
	request->cpus_per_node = narrow(max_of(times(per_task, each), placed->raise_cpus));
	request->min_cpus = narrow(times(per_task, or_else(tasks, placed->min_nodes * each)));
	if (given->max_cpus)
		request->max_cpus = narrow(max_of(given->max_cpus, request->min_cpus));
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
		request->tasks = narrow(or_else(placed->tasks, placed->min_nodes));
	if (attempt->whole_cores) {
		request->threads_per_core = 0;
		if (request->client == PARTCAP_CLIENT_BATCH)
			draft->step_threads = attempt->plan->widest_core;
	}
}

/* Spreads the memory of a --mem-per-cpu job over its new CPUs. False if it cannot be spelled. */
static bool set_memory(const struct attempt *attempt, uint64_t per_task, partcap_request *request)
{
	const struct demand *placed = attempt->placed;
	uint64_t old = placed->memory.mb, paid = paid_memory_per_cpu(placed->queue);
	uint64_t spread = div_up(memory_per_task(attempt), per_task);
	/* These steps ask for their old CPUs, and so would get less of the memory. */
	bool shorts_steps =
		is_interactive(request) && (placed->request->cpus_per_task || attempt->whole_cores);
	bool is_default = !request->memory.kind && !attempt->whole_cores;

	if (!has_memory_per_cpu(placed))
		return true;
	if (old <= paid && (is_default || (shorts_steps && paid != UINT64_MAX)))
		spread = old;
	if (spread < old && shorts_steps) {
		request->memory = (partcap_memory){PARTCAP_MEMORY_PER_NODE, attempt->most.memory};
		return attempt->closed;
	}
	if (request->memory.kind || spread != placed->queue->defaults.default_memory.mb)
		request->memory = (partcap_memory){PARTCAP_MEMORY_PER_CPU, spread};
	return true;
}

/* Slurm then drops a --mincpus above what the tasks take, or finds no node for it. */
static bool limits_cpus_to_tasks(const struct demand *demand)
{
	return demand->gpus.count ? demand->tasks || demand->tasks_per_node
				  : demand->tasks_per_core && demand->tasks_per_node;
}

/* A pin can be enough, and then tasks keep their CPUs. */
static bool pin_suffices(const struct attempt *attempt, bool pinned, struct draft *draft)
{
	const struct demand *placed = attempt->placed;
	partcap_request *request = &draft->request;
	bool limited = limits_cpus_to_tasks(placed), spells_raise = placed->raised && !limited;
	struct assessment found;

	if (pinned && limited &&
	    placed->cpus_per_node >
		    placed->cpus_per_task * or_else(placed->tasks_per_node, placed->tasks_most))
		return false;
	if (spells_raise ? rules_hide_cpus(placed, placed->raise_cpus)
			 : !pinned && attempt->plan->found->fault.trouble != SAFE)
		return false;
	draft_copy(draft, attempt->pinned);
	/* On one node Slurm does check the job's total. */
	if (pinned && placed->max_nodes == 1 && !placed->tasks && !placed->tasks_per_node &&
	    !placed->overcommit && !request->max_cpus)
		request->min_cpus = narrow(max_of(placed->min_cpus, placed->cpus_per_node));
	if (spells_raise)
		request->cpus_per_node = narrow(placed->raise_cpus);
	return passes(attempt->plan, draft, &found);
}

/* Raises the CPUs of a task, in multiples of `unit`, until the request passes. */
static bool raise_cpus(const struct attempt *attempt, uint64_t unit, struct draft *draft)
{
	uint64_t per_task = round_up(first_cpus_per_task(attempt), unit);
	struct assessment found;
	const struct fault *fault = &found.fault;

	for (uint64_t round = 0; round < MAX_ROUNDS && per_task < UINT16_MAX - 1; round++) {
		bool shorted;
		draft_copy(draft, attempt->pinned);
		set_cpus(attempt, per_task, draft);
		if (!set_memory(attempt, per_task, &draft->request))
			return false;
		if (passes(attempt->plan, draft, &found))
			return true;
		/* With GRES, some sizes of task find no node where the next size does. */
		shorted = fault->trouble == SAFE && demand_has_gres(attempt->placed) &&
			  round < attempt->plan->widest_core;
		if ((fault->trouble != UNDERPAID && fault->trouble != UNCOUNTED && !shorted) ||
		    (attempt->plan->lands && !fault->lands))
			return false;
		per_task = round_up(max_of(per_task + 1,
					   fault->trouble == UNDERPAID ? fault->cpus_per_task : 0),
				    unit);
	}
	return false;
}

bool layout_fit(const struct plan *plan, uint64_t nodes, enum means means, struct draft *draft)
{
	struct attempt attempt;
	uint64_t threads_per_core = plan->base->request.threads_per_core;
	struct draft pinned;
	struct demand placed;
	struct slice bad;

	attempt.plan = plan;
	attempt.pinned = nodes ? &pinned : plan->base;
	attempt.placed = nodes ? &placed : plan->stock;
	if (nodes) {
		draft_copy(&pinned, plan->base);
		pin(plan, nodes, &pinned);
		if (!demand_resolve(&pinned.request, plan->queue, SUBMITTED, RAISE_NONE, &placed,
				    &bad))
			return false;
	}
	if (means & BY_PIN && pin_suffices(&attempt, nodes > 0, draft))
		return true;
	if (!(means & BY_CPUS))
		return false;
	attempt.whole_cores = threads_per_core && threads_per_core < plan->widest_core;
	count_debts(&attempt);
	/* Older releases can find no node for several GPU tasks that each end within a core. */
	if (plan->queue->settings->release < RELEASE_DERIVES_CPUS && attempt.placed->gpus.count &&
	    attempt.most.tasks > 1 && raise_cpus(&attempt, plan->widest_core, draft))
		return true;
	return raise_cpus(&attempt, 1, draft);
}
