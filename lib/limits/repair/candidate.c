/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "repair/candidate.h"

#include "base/arith.h"
#include "footprint/choice.h"
#include "footprint/spread.h"
#include "repair/tokens.h"
#include "repair/repair.h"
#include "repair/steps.h"

bool candidate_needs_gpu(const struct partition *partition)
{
	return partition->requires_gpu || (partition->keeps_all_for_gpus &&
					   !partition_leaves_cpu_jobs_to_gpu_nodes(partition));
}

/* What sbatch would send for a request's options. */
static void derive_as_client(partcap_request *request)
{
	uint64_t tasks = or_else(request->tasks, or_else(request->min_nodes, 1) *
							 or_else(request->tasks_per_node, 1));

	if (request->flags & PARTCAP_OVERCOMMIT)
		request->min_cpus = clamp_u32(or_else(request->min_nodes, 1));
	else
		request->min_cpus = clamp_u32(tasks * or_else(request->cpus_per_task, 1));
	request->cpus_per_node = request->cpus_per_task;
	request->max_cpus = 0;
}

/* The strings that a suggestion's request points to. */
struct candidate_text {
	char gpus[200], memory[48];
};

static void candidate_request(const struct candidate *candidate, struct candidate_text *strings,
			      partcap_request *request)
{
	const uint64_t *amount = candidate->amount;
	const partcap_request *given = candidate->given;
	uint64_t tasks = max_of(
		min_of(times(amount[AMOUNT_TASKS], amount[AMOUNT_NODES]), candidate->all_tasks),
		amount[AMOUNT_NODES]);
	struct text gpus = text_open(strings->gpus, sizeof(strings->gpus));
	struct text memory = text_open(strings->memory, sizeof(strings->memory));

	request->partition = given->partition ? candidate->partition->conf->name : NULL;
	/* The user is likely to keep this, and under Lua every srun may have it. */
	request->flags = given->flags & PARTCAP_PLANE;
	/* The job keeps its script. */
	request->flags |= given->flags & PARTCAP_STEP_DETAILS;
	request->client = given->client;
	request->user = given->user;
	request->limits = given->limits;
	request->limit_count = given->limit_count;
	if (amount[AMOUNT_NODES] > 1 || tasks > 1 || given->min_nodes ||
	    candidate->gpu_scope == PER_JOB)
		request->min_nodes = request->max_nodes = clamp_u32(amount[AMOUNT_NODES]);
	if (amount[AMOUNT_CPUS] > 1 || given->cpus_per_task)
		request->cpus_per_task = clamp_u32(amount[AMOUNT_CPUS]);
	/* A task count keeps srun from dividing a rewritten allocation by -c. */
	if (tasks > amount[AMOUNT_NODES] || given->tasks || candidate->gpu_scope == PER_TASK ||
	    (request->cpus_per_task && is_interactive(given)))
		request->tasks = clamp_u32(tasks);
	if (tasks <= amount[AMOUNT_NODES] &&
	    given->flags & (PARTCAP_MAY_OVERCOMMIT | PARTCAP_FLAGS_GUESSED))
		request->flags |= PARTCAP_MAY_OVERCOMMIT;
	/* The clients refuse a wider one. */
	request->plane_size = spread_widest_plane(tasks, amount[AMOUNT_NODES]);
	/* Else eval_nodes() can set aside a part of a task on one node, and too little on the next.
	 */
	if (given->tasks_per_node ||
	    (amount[AMOUNT_NODES] > 1 && tasks > amount[AMOUNT_NODES] && amount[AMOUNT_CPUS] > 1 &&
	     candidate->memory_kind != PARTCAP_MEMORY_PER_CPU))
		request->tasks_per_node = clamp_u32(div_up(tasks, amount[AMOUNT_NODES]));
	if (amount[AMOUNT_GPUS]) {
		text_add(&gpus, "gres/");
		tres_add_ask(&gpus, &candidate->gpu,
			     times(amount[AMOUNT_GPUS],
				   candidate->gpu_scope == PER_JOB ? amount[AMOUNT_NODES] : 1));
		if (candidate->gpu_scope == PER_JOB)
			request->tres_per_job = strings->gpus;
		else if (candidate->gpu_scope == PER_TASK)
			request->tres_per_task = strings->gpus;
		else
			request->tres_per_node = strings->gpus;
	}
	if (candidate->memory_per_gpu && amount[AMOUNT_GPUS]) {
		text_add(&memory, "gres/gpu:%" PRIu64, amount[AMOUNT_MEMORY]);
		request->memory_per_tres = strings->memory;
	} else if (candidate->memory_kind) {
		request->memory = (partcap_memory){candidate->memory_kind, amount[AMOUNT_MEMORY]};
	}
	derive_as_client(request);
}

/* Slurm's raise of a -c leaves SLURM_TRES_PER_TASK behind, and srun dies of the two values. */
static void spell_raise(partcap_request *request, const struct partition *partition)
{
	struct resolved_request resolved;
	struct slice bad;

	if (!request->cpus_per_task || partition->settings->release < RELEASE_CLIENT_ADOPTS_CPUS ||
	    !request_resolve(request, partition, SUBMITTED, RAISE_PER_TASK, &resolved, &bad) ||
	    !resolved.raised || resolved_wants_all_memory(&resolved) ||
	    resolved.cpus_per_task <= request->cpus_per_task)
		return;
	request->cpus_per_task = clamp_u32(resolved.cpus_per_task);
	derive_as_client(request);
}

bool draft_passes(const struct draft *draft, const struct partition *partition, char *options)
{
	const partcap_request *request = &draft->request;
	struct repair repair;
	struct check found;

	if (budget_is_spent(partition))
		return false;
	if (check_request(request, partition, SUBMITTED, &found)) {
		draft_copy(&repair.draft, draft);
		if (!found.overall.has_room || !limits_let_start(request, found.partition) ||
		    (partition->totals == TOTALS_GRES && charge_prepare(&repair.draft, partition)))
			return false;
	} else {
		repair_request(draft, found.partition, partition->budget, &repair);
		partition = repair_start(&repair)->check.partition;
		if (repair.result != REPAIRED ||
		    !limits_let_start(&repair.draft.request, partition))
			return false;
		/* Nothing will rewrite it, so the user must type the rewritten form. */
		if (partition->rules->never_rewrites) {
			derive_as_client(&repair.draft.request);
			request = &repair.draft.request;
			if (slice_of(request->exclude).length > 100 ||
			    !check_request(request, partition, SUBMITTED, &found) ||
			    !found.overall.has_room)
				return false;
		}
	}
	/* A repair that the budget cut short may differ from the one that the job would get. */
	if (budget_is_spent(partition))
		return false;
	if (options)
		partcap_report_options(request, options, OPTIONS_SIZE);
	return true;
}

uint64_t candidate_ceiling(const struct candidate *candidate, enum amount which)
{
	const struct partition *partition = candidate->partition;
	const uint64_t *amount = candidate->amount, *share = partition->largest_share;
	uint64_t cpus = min_of(partition->largest_cpu_cap, share[PARTCAP_CPUS]);
	uint64_t memory = min_of(partition->largest_memory, share[PARTCAP_MEMORY]);

	switch (which) {
	case AMOUNT_NODES:
		return partition->node_count;
	case AMOUNT_GPUS:
		return candidate->gpu.unit == GPU_WHOLE
			       ? min_of(partition->largest_gpus, share[PARTCAP_GPUS])
			       : INT32_MAX;
	case AMOUNT_TASKS:
		return cpus;
	case AMOUNT_CPUS:
		return div_down(cpus, amount[AMOUNT_TASKS]);
	default:
		if (candidate->memory_per_gpu)
			return div_down(memory, amount[AMOUNT_GPUS]);
		return candidate->memory_kind == PARTCAP_MEMORY_PER_CPU
			       ? div_down(memory, amount[AMOUNT_TASKS] * amount[AMOUNT_CPUS])
			       : memory;
	}
}

/* It must pass with the user's own choice of nodes kept, as well as without it. */
static bool passes_as_chosen(const struct candidate *candidate, const struct draft *draft)
{
	const partcap_request *given = candidate->given;
	bool same_choice = candidate->amount[AMOUNT_NODES] >= given->min_nodes || !given->nodes;
	const char *nodes = same_choice ? given->nodes : NULL;
	struct draft narrowed;

	if (!spread_counted_nodes(given) && (candidate->partition->group_count < 2 ||
					     !(given->exclude || given->constraint || nodes)))
		return true;
	draft_copy(&narrowed, draft);
	narrowed.request.exclude = given->exclude;
	narrowed.request.constraint = given->constraint;
	narrowed.request.nodes = nodes;
	return draft_passes(&narrowed, same_choice ? candidate->narrowed : candidate->partition,
			    NULL);
}

bool candidate_passes(const struct candidate *candidate, char *options)
{
	static const partcap_request blank;
	struct candidate_text strings;
	struct draft draft;

	/* A count of GPUs for the whole job can be safe, and yet more than its nodes have. */
	if (candidate->amount[AMOUNT_GPUS] > candidate_ceiling(candidate, AMOUNT_GPUS))
		return false;
	draft_start(&draft, &blank);
	candidate_request(candidate, &strings, &draft.request);
	spell_raise(&draft.request, candidate->partition);
	return passes_as_chosen(candidate, &draft) &&
	       draft_passes(&draft, candidate->partition, options);
}

static void candidate_gpus(struct candidate *candidate, const struct resolved_request *resolved,
			   uint64_t nodes)
{
	const struct gpu_ask *ask = resolved->gpus.asks;

	candidate->gpu_scope = PER_NODE;
	candidate->amount[AMOUNT_GPUS] = candidate_needs_gpu(candidate->partition);
	if (!resolved->gpus.count) {
		candidate->gpu = (struct gpu_ask){0};
		return;
	}
	candidate->gpu = *ask;
	candidate->amount[AMOUNT_GPUS] = div_up(resolved_gpus_total(resolved, ask), nodes);
	if (ask->unit != GPU_WHOLE || ask->count[PER_NODE] || ask->count[PER_SOCKET])
		return;
	candidate->gpu_scope = ask->count[PER_TASK] ? PER_TASK : PER_JOB;
	candidate->amount[AMOUNT_GPUS] =
		or_else(ask->count[PER_TASK], candidate->amount[AMOUNT_GPUS]);
}

uint64_t candidate_fewest_nodes(const struct partition *partition, const partcap_request *given)
{
	return max_of(max_of(partition->conf->min_nodes, spread_counted_nodes(given)), 1);
}

void candidate_start(struct candidate *candidate, const struct partition *partition,
		     const struct resolved_request *resolved, uint64_t nodes)
{
	const partcap_request *given = resolved->request;
	uint64_t *amount = candidate->amount, per_task = or_else(given->cpus_per_task, 1);
	uint64_t core = resolved->partition->widest_core;

	nodes = max_of(nodes, candidate_fewest_nodes(partition, given));

	candidate->partition = candidate->narrowed = partition;
	candidate->given = given;
	candidate->all_tasks = or_else(resolved->tasks,
				       resolved->min_nodes * or_else(resolved->tasks_per_node, 1));
	amount[AMOUNT_NODES] = nodes;
	amount[AMOUNT_TASKS] = div_up(candidate->all_tasks, nodes);
	candidate_gpus(candidate, resolved, nodes);
	per_task = max_of(per_task, div_up(given->cpus_per_node, amount[AMOUNT_TASKS]));
	if (resolved->gpus.count && resolved->gpus.cpus_each)
		per_task = max_of(per_task,
				  div_up(times(resolved_gpus_total(resolved, resolved->gpus.asks),
					       resolved->gpus.cpus_each),
					 candidate->all_tasks));
	if (given->threads_per_core && given->threads_per_core < core)
		per_task = times(div_up(per_task, given->threads_per_core), core);
	/* With GRES, Slurm can find no nodes for several tasks that each end within a core. */
	if (resolved->gpus.count && nodes > 1 && amount[AMOUNT_TASKS] > 1 && core % per_task &&
	    per_task < core && !given->tasks_per_node)
		per_task = core;
	amount[AMOUNT_CPUS] = resolved->whole_node && !(resolved->tasks && given->cpus_per_task)
				      ? UINT16_MAX
				      : per_task;
	candidate->memory_per_gpu = resolved->memory_per_gpu > 0;
	candidate->memory_kind =
		candidate->memory_per_gpu ? PARTCAP_MEMORY_PER_NODE : given->memory.kind;
	amount[AMOUNT_MEMORY] =
		or_else(resolved->memory_per_gpu,
			or_else(given->memory.mb, resolved->partition->largest_memory));
	if (!candidate->memory_kind && resolved->memory.kind == PARTCAP_MEMORY_PER_NODE &&
	    resolved->memory.mb) {
		candidate->memory_kind = PARTCAP_MEMORY_PER_NODE;
		amount[AMOUNT_MEMORY] = resolved->memory.mb;
	}
	if (candidate->memory_kind == PARTCAP_MEMORY_PER_NODE && !candidate->memory_per_gpu)
		amount[AMOUNT_MEMORY] =
			div_up(times(amount[AMOUNT_MEMORY], resolved->min_nodes), nodes);
}
