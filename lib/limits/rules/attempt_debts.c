/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a rewrite must still give a job. */
#include "rules/attempt.h"

#include "base/arith.h"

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

static void debt_add(struct debt *debt, const struct load *load)
{
	uint64_t threads = threads_wanted(load, debt->tasks);

	debt->threads =
		max_of(debt->threads,
		       load_leaves_threads_idle(load) ? load_cpus_most(load, threads) : threads);
	debt->memory = max_of(debt->memory, load_memory(load, threads));
}

/* Whether the job as it came could use the group's nodes, or else could use none. */
static bool stock_lands(const struct plan *plan, const struct group *group)
{
	struct load stock;

	load_compute(plan->stock, group, &stock);
	return stock.lands || !plan->lands;
}

void attempt_count_debts(struct attempt *attempt)
{
	const struct plan *plan = attempt->plan;
	const struct demand *placed = attempt->placed;
	/* Given a range, Slurm takes the most nodes that it can. */
	uint64_t even =
		div_up(placed->tasks, or_else(placed->request->max_nodes, placed->min_nodes));
	uint64_t fewest = placed->tasks_most;

	if (placed->tasks_least < fewest)
		for (struct load space = {0}, *load = &space; load_next(placed, load);)
			if (load->lands || !plan->lands)
				fewest = min_of(fewest, load->tasks_least);
	attempt->closed = placed->overcommit || fewest == placed->tasks_most ||
			  (placed->tasks_most <= placed->tasks_per_node && !placed->may_overcommit);
	attempt->fewest = (struct debt){.tasks = placed->overcommit ? 1 : max_of(fewest, 1)};
	attempt->most = (struct debt){
		.tasks = placed->overcommit
				 ? 1
				 : max_of(attempt->closed ? placed->tasks_most : even, 1)};
	for (struct load space = {0}, *load = &space; load_next(placed, load);) {
		if (!stock_lands(plan, load->group))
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
