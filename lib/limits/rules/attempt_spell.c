/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Puts a job's debts into the fields of its request. */
#include "rules/attempt.h"

#include "base/arith.h"
#include "rules/steps.h"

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

uint64_t attempt_first_cpus(const struct attempt *attempt)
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

bool attempt_spell(const struct attempt *attempt, uint64_t per_task, struct draft *draft)
{
	draft_copy(draft, attempt->pinned);
	set_cpus(attempt, per_task, draft);
	return set_memory(attempt, per_task, &draft->request);
}
