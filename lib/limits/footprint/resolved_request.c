/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "footprint/resolved_request.h"

#include "footprint/budget.h"
#include "syntax/hostlist.h"
#include "syntax/release.h"
#include "footprint/spread.h"

enum raise raise_of_release(const struct partition *partition)
{
	return partition->settings->release < RELEASE_RAISES_TASKS ? RAISE_PER_NODE
								   : RAISE_PER_TASK;
}

uint64_t resolved_gpus_each(const struct resolved_request *resolved, const struct gpu_ask *ask)
{
	const uint64_t *count = ask->count;

	if (count[PER_NODE])
		return count[PER_NODE];
	if (count[PER_JOB] && resolved->max_nodes == 1)
		return count[PER_JOB];
	if (count[PER_SOCKET])
		return count[PER_SOCKET];
	return count[PER_TASK] ? times(count[PER_TASK], or_else(resolved->tasks_least, 1)) : 1;
}

uint64_t resolved_gpus_total(const struct resolved_request *resolved, const struct gpu_ask *ask)
{
	uint64_t total = times(resolved_gpus_each(resolved, ask), resolved->min_nodes);

	return max_of(total,
		      max_of(ask->count[PER_JOB], times(ask->count[PER_TASK], resolved->tasks)));
}

/* Under --overcommit _job_test() cuts the job's CPUs to its count of tasks. */
static bool may_lose_gpu_cpus(const struct resolved_request *resolved)
{
	return resolved->may_overcommit &&
	       (resolved_asks_overcommit(resolved) || resolved->tasks > 1 ||
		resolved->partition->settings->release < RELEASE_GPU_CPUS_ARE_FLOOR);
}

uint64_t resolved_gpu_cpus(const struct resolved_request *resolved)
{
	const partcap_request *request = resolved->request;
	const uint64_t *count = resolved->gpus.asks->count;

	/* Beside most other options, and across nodes, Slurm gives fewer. Only observed. */
	if (!resolved->cpus_per_gpu || resolved->gpus.count != 1 || resolved->min_nodes > 1 ||
	    request->max_nodes > 1 || (resolved->tasks > 1 && !request->max_nodes) ||
	    resolved->tasks_per_node || resolved->tasks_per_core || request->tasks_per_socket ||
	    request->tasks_per_gpu || request->threads_per_core || may_lose_gpu_cpus(resolved) ||
	    resolved->cpus_per_task > 1 || (!count[PER_NODE] && count[PER_JOB] != 1))
		return 0;
	return times(or_else(count[PER_NODE], 1), resolved->cpus_per_gpu);
}

uint64_t resolved_floor_for_tasks(const struct resolved_request *resolved)
{
	const partcap_request *request = resolved->request;
	uint64_t tasks = or_else(
		or_else(resolved->tasks_per_node, request->tasks_per_socket),
		or_else(request->tasks_per_core, resolved->one_node_by_request * resolved->tasks));

	return times(tasks, resolved->cpus_per_task);
}

/* The node, task and CPU counts that _test_gres_cnt() infers from GPU counts. */
static void derive_from_gpus(struct resolved_request *resolved)
{
	for (size_t i = 0; i < resolved->gpus.count; i++) {
		const uint64_t *count = resolved->gpus.asks[i].count;

		if (count[PER_JOB] && count[PER_NODE])
			resolved->min_nodes = resolved->max_nodes =
				clamp_u32(div_up(count[PER_JOB], count[PER_NODE]));
		if (!count[PER_TASK])
			continue;
		if (!resolved->tasks)
			resolved->tasks = clamp_u32(count[PER_JOB] / count[PER_TASK]);
		if (!resolved->tasks_per_node)
			resolved->tasks_per_node = clamp_u32(count[PER_NODE] / count[PER_TASK]);
		if (resolved->gpus.cpus_each && !resolved->request->cpus_per_task &&
		    ask_sizes_tasks(&resolved->gpus.asks[i],
				    resolved->partition->settings->release))
			resolved->cpus_per_task =
				clamp_u32(times(count[PER_TASK], resolved->gpus.cpus_each));
	}
}

/*
 * In gres_job_state_validate(), --ntasks-per-gpu gives the tasks where GPUs are named, and else the
 * GPUs.
 */
static void derive_from_tasks_per_gpu(struct resolved_request *resolved)
{
	struct gpu_request *gpus = &resolved->gpus;
	uint64_t per_gpu = resolved->request->tasks_per_gpu, total = 0;

	for (size_t i = 0; i < gpus->count; i++)
		if (gpus->asks[i].unit == GPU_WHOLE)
			total = plus(total, resolved_gpus_total(resolved, &gpus->asks[i]));
	if (total) {
		resolved->tasks = max_of(resolved->tasks, clamp_u32(times(total, per_gpu)));
	} else if (gpus->count < MAX_GPU_KINDS) {
		resolved->tasks =
			or_else(resolved->tasks, clamp_u32(times(resolved->min_nodes, per_gpu)));
		if (resolved->tasks >= per_gpu)
			gpus->asks[gpus->count++] =
				(struct gpu_ask){.count[PER_JOB] = resolved->tasks / per_gpu};
	}
}

/* The task count that _figure_out_num_tasks() leaves in the job's record, 0 if none. */
static uint64_t recorded_tasks(const struct resolved_request *resolved)
{
	if (resolved->tasks ||
	    (!resolved->request->min_nodes &&
	     resolved->partition->settings->release < RELEASE_TASKS_WITHOUT_NODES))
		return resolved->tasks;
	return resolved->tasks_per_node * resolved->min_nodes;
}

/*
 * As validate_job_create_req() completes min_cpus, and _copy_job_desc_to_job_record() pn_min_cpus.
 */
static void derive_cpus(struct resolved_request *resolved)
{
	uint64_t tasks = recorded_tasks(resolved), per_task = resolved->cpus_per_task;
	bool derives = resolved->min_cpus
			       ? tasks > resolved->min_cpus
			       : resolved->partition->settings->release >= RELEASE_DERIVES_MIN_CPUS;

	if (derives && !resolved->may_overcommit)
		resolved->min_cpus = times(or_else(tasks, resolved->min_nodes), per_task);
	if (tasks > 1 && !resolved_asks_overcommit(resolved))
		per_task *= or_else(resolved->tasks_per_node, 1);
	resolved->cpus_per_node = max_of(resolved->cpus_per_node, per_task);
}

/* _valid_job_part() raises the job to MinNodes if it allows that many, after its tasks are set. */
static void apply_min_nodes(struct resolved_request *resolved)
{
	uint64_t least = resolved->partition->conf->min_nodes;

	if (least <= resolved->min_nodes || or_else(resolved->max_nodes, least) < least)
		return;
	resolved->min_nodes = least;
	/* Before 24.11 dist_tasks_compute_c_b() deals a task for each node's pn_min_cpus. */
	if (resolved->tasks && resolved->origin == SUBMITTED && !resolved->may_overcommit &&
	    resolved->partition->settings->release < RELEASE_DEALS_GIVEN_TASKS)
		resolved->tasks = max_of(resolved->tasks, least);
}

/* As _validate_job_desc() and _set_gpu_defaults() do. */
static void apply_defaults(struct resolved_request *resolved)
{
	const partcap_request *request = resolved->request;
	const partcap_defaults *defaults = &resolved->partition->defaults;
	bool has_gpu = false;

	for (size_t i = 0; i < resolved->gpus.count; i++)
		has_gpu |= resolved->gpus.asks[i].unit == GPU_WHOLE;
	resolved->memory = request->memory.kind ? request->memory : defaults->default_memory;
	if (!resolved->memory.mb)
		resolved->memory.kind = PARTCAP_MEMORY_PER_NODE;
	resolved->memory_per_gpu = resolved->cpus_per_gpu = 0;
	if (has_gpu && !request->memory.kind)
		resolved->memory_per_gpu =
			or_else(resolved->gpus.memory_each, defaults->memory_per_gpu);
	if (has_gpu)
		resolved->cpus_per_gpu =
			or_else(resolved->gpus.cpus_each,
				request->cpus_per_task ? 0 : defaults->cpus_per_gpu);
}

/* For too much memory a CPU, _valid_pn_min_mem() gives each task more CPUs. */
static void raise_for_memory_per_cpu(struct resolved_request *resolved, uint64_t limit,
				     enum raise raise)
{
	uint64_t factor = div_up(resolved->memory.mb, limit), tasks = recorded_tasks(resolved),
		 per_task;

	if (factor < 2)
		return;
	per_task = clamp_u32(times(resolved->cpus_per_task, factor));
	resolved->memory.mb = div_up(resolved->memory.mb, factor);
	resolved->depends_on_raise =
		resolved->request->cpus_per_task &&
		resolved->partition->settings->release == RELEASE_RAISES_BESIDE_TASKS;
	resolved->raised = resolved->depends_on_raise && raise == RAISE_PER_NODE;
	if (!resolved->raised)
		resolved->cpus_per_task = per_task;
	if (tasks)
		resolved->min_cpus = times(tasks, per_task);
	else
		resolved->cpus_per_node = per_task;
}

/* _valid_pn_min_mem() again, as job_limits_check() calls it on the job's record. */
static void raise_for_memory_per_node(struct resolved_request *resolved, enum raise raise)
{
	uint64_t wanted = resolved->raise_cpus, tasks = recorded_tasks(resolved);

	resolved->raised = resolved->depends_on_raise = wanted > resolved->cpus_per_node;
	if (!resolved->raised || raise == RAISE_NONE)
		return;
	resolved->cpus_per_node = wanted;
	if (resolved->tasks_per_node)
		resolved->cpus_per_task = div_up(wanted, resolved->tasks_per_node);
	if (raise == RAISE_PER_NODE)
		return;
	resolved->min_cpus = max_of(resolved->min_cpus, wanted);
	if (resolved->tasks_per_node) {
		resolved->cpus_per_node = resolved->cpus_per_task * resolved->tasks_per_node;
	} else if (tasks) {
		/* This can also lower what the user asked for. */
		resolved->cpus_per_task = clamp_u32(div_up(wanted * resolved->min_nodes, tasks));
		resolved->cpus_per_node =
			div_down(resolved->cpus_per_task * tasks, resolved->min_nodes);
		resolved->min_cpus = max_of(resolved->min_cpus, resolved->cpus_per_node);
	} else {
		resolved->cpus_per_task = max_of(resolved->cpus_per_task, wanted);
	}
}

static void apply_max_memory(struct resolved_request *resolved, enum raise raise)
{
	uint64_t limit = partition_max_per_cpu(resolved->partition);

	resolved->raise_cpus = 0;
	resolved->raised = resolved->depends_on_raise = false;
	if (!limit)
		return;
	if (resolved->memory.kind == PARTCAP_MEMORY_PER_CPU) {
		raise_for_memory_per_cpu(resolved, limit, raise);
		return;
	}
	resolved->raise_cpus = clamp_u32(
		div_up(or_else(resolved->memory.mb, resolved->partition->first_memory), limit));
	raise_for_memory_per_node(resolved, raise);
}

/*
 * _job_test() gives an overcommitted job with a CPU for each node one for each thread that -B
 * names.
 */
static uint64_t inflated_cpus(const struct resolved_request *resolved)
{
	const partcap_request *request = resolved->request;

	if (!resolved->may_overcommit || resolved->min_cpus > resolved->min_nodes ||
	    (resolved->tasks && !request->tasks_per_gpu))
		return 0;
	return times(times(resolved->min_nodes, or_else(request->sockets_per_node, 1)),
		     or_else(request->cores_per_socket, 1) * or_else(request->threads_per_core, 1));
}

/*
 * With tres_per_task, which -c sets, dist_tasks() deals CPUs to each task of an overcommitted job
 * too. It is then placed like any job whose total of CPUs may be too small for its tasks.
 */
static bool deals_every_task(const struct resolved_request *resolved)
{
	return resolved_has_tres_per_task(resolved) &&
	       resolved->partition->settings->release >= RELEASE_DEALS_GIVEN_TASKS;
}

/* Once its GPUs are read, and the nodes that it has `named` are counted. */
static void resolve(const partcap_request *request, const struct partition *partition,
		    enum origin origin, enum raise raise, uint64_t named,
		    struct resolved_request *resolved)
{
	resolved->request = request;
	resolved->partition = partition;
	resolved->origin = origin;
	resolved->min_nodes = or_else(request->min_nodes, 1);
	resolved->max_nodes = request->max_nodes;
	resolved->tasks = request->tasks;
	resolved->tasks_least = 0;
	resolved->tasks_per_node = request->tasks_per_node;
	resolved->tasks_per_core =
		or_else(request->tasks_per_core, partition->settings->one_task_per_core);
	resolved->cpus_per_task = or_else(request->cpus_per_task, 1);
	resolved->cpus_per_node = or_else(request->cpus_per_node, 1);
	resolved->min_cpus = request->min_cpus;
	resolved->overcommit = resolved_asks_overcommit(resolved) && !deals_every_task(resolved);
	resolved->may_overcommit = request->flags & (PARTCAP_OVERCOMMIT | PARTCAP_MAY_OVERCOMMIT);
	resolved->whole_node =
		request->flags & PARTCAP_EXCLUSIVE ||
		(request->flags & PARTCAP_CORE_SPEC && partition->settings->allows_core_spec) ||
		partition->conf->oversubscribe == PARTCAP_OVERSUBSCRIBE_EXCLUSIVE ||
		partition->defaults.unit == PARTCAP_UNIT_NODE;
	if (origin == SUBMITTED) {
		if (!request->min_nodes && named && named < UNBOUNDED)
			resolved->min_nodes = named;
		derive_from_gpus(resolved);
	}
	if (request->tasks_per_gpu)
		derive_from_tasks_per_gpu(resolved);
	if (origin == SUBMITTED)
		derive_cpus(resolved);
	apply_min_nodes(resolved);
	apply_defaults(resolved);
	apply_max_memory(resolved, raise);
	resolved->cpus_inflated = inflated_cpus(resolved);
	spread_bound(resolved, min_of(named, UNBOUNDED));
	resolved->only_named = partition->choice && !spread_fills_gaps(request, named) &&
			       partition->choice->named_count >= resolved->max_nodes;
}

bool request_resolve(const partcap_request *request, const struct partition *partition,
		     enum origin origin, enum raise raise, struct resolved_request *resolved,
		     struct slice *bad)
{
	uint64_t named = 0;

	budget_count_step(partition);
	if (!tres_parse_request(request, &resolved->gpus, bad))
		return false;
	/* Slurm also takes other forms, such as a node set's name: those may be any number. */
	if (request->nodes && !hostlist_size(request->nodes, &named))
		named = UNBOUNDED;
	resolve(request, partition, origin, raise, named, resolved);
	return true;
}
