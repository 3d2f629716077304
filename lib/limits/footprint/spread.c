/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "footprint/spread.h"

#include "base/size.h"
#include "syntax/release.h"

/*
 * Before 23.11 gres_select_filter_sock_core() fits a node's offer to the tasks of a job with GRES,
 * but by whole cores.
 */
static bool offers_by_cores(const struct resolved_request *resolved)
{
	return resolved->partition->settings->release < RELEASE_LIMITS_FIRST_NODE &&
	       resolved_has_gres(resolved);
}

/* With no upper bound eval_nodes() adds nodes only while CPUs or GPUs are missing. */
static bool fewest_nodes_suffice(const struct resolved_request *resolved)
{
	uint64_t each = or_else(resolved->tasks_per_node, 1) * resolved->cpus_per_task;
	uint64_t total = resolved->overcommit ? 0 : times(resolved->tasks, resolved->cpus_per_task);

	total = max_of(total, resolved->cpus_inflated);

	if (resolved->request->flags & (PARTCAP_SPREAD | PARTCAP_ARBITRARY))
		return false;
	for (size_t i = 0; i < resolved->gpus.count; i++) {
		const uint64_t *count = resolved->gpus.asks[i].count;
		uint64_t tasks = resolved->min_nodes * or_else(resolved->tasks_per_node, 1);

		if (count[PER_TASK] ? resolved->tasks > tasks
				    : count[PER_JOB] > resolved->min_nodes)
			return false;
	}
	if (offers_by_cores(resolved))
		each = min_of(each, resolved->cpus_per_node);
	each = max_of(each, resolved_gpu_cpus(resolved));
	return max_of(total, resolved->min_cpus) <= times(resolved->min_nodes, each);
}

/* From 24.05 --gpus can bring more nodes than there are tasks. Only observed. */
static uint64_t nodes_for_tasks(const struct resolved_request *resolved)
{
	uint64_t nodes = or_else(resolved->tasks, UNBOUNDED);

	if (resolved->partition->settings->release < RELEASE_GPUS_OUTNUMBER_TASKS)
		return nodes;
	for (size_t i = 0; i < resolved->gpus.count; i++)
		if (!resolved->gpus.asks[i].count[PER_TASK])
			nodes = max_of(nodes, resolved->gpus.asks[i].count[PER_JOB]);
	return nodes;
}

static uint64_t sum_of_counts(const char *constraint)
{
	const char *end = constraint + strlen(constraint);
	uint64_t sum = 0, count;

	for (const char *at = constraint; (at = strchr(at, '*'));) {
		at += 1 + strspn(at + 1, " \t+");
		digits_parse(&at, end, &count);
		sum = plus(sum, count);
	}
	return min_of(sum, UNBOUNDED);
}

uint64_t spread_counted_nodes(const partcap_request *request)
{
	return max_of(request->constraint ? sum_of_counts(request->constraint) : 0,
		      request->prefer ? sum_of_counts(request->prefer) : 0);
}

/*
 * _get_req_features() picks nodes for each count in a constraint by itself, enough for all of the
 * job's GPUs each time, and requires them beside those of --nodelist.
 */
static uint64_t imposed_nodes(const struct resolved_request *resolved, uint64_t named)
{
	uint64_t counted = spread_counted_nodes(resolved->request);

	if (spread_fills_gaps(resolved->request, named) &&
	    resolved->partition->settings->release < RELEASE_NODELIST_CHOOSES)
		return UNBOUNDED;
	for (size_t i = 0; counted && i < resolved->gpus.count; i++)
		if (resolved->gpus.asks[i].count[PER_JOB] > 1)
			return UNBOUNDED;
	return counted ? plus(counted, named) : 0;
}

static void bound_nodes(struct resolved_request *resolved, uint64_t named)
{
	if (resolved->partition->settings->release < RELEASE_NODELIST_CHOOSES &&
	    named <= or_else(resolved->max_nodes, UNBOUNDED - 1))
		resolved->min_nodes = max_of(resolved->min_nodes, named);
	if (resolved->tasks && resolved->tasks_per_node)
		resolved->min_nodes = max_of(resolved->min_nodes,
					     div_up(resolved->tasks, resolved->tasks_per_node));
	for (size_t i = 0; resolved->max_nodes && i < resolved->gpus.count; i++)
		resolved->max_nodes =
			min_of(resolved->max_nodes,
			       or_else(resolved->gpus.asks[i].count[PER_JOB], UNBOUNDED));
	resolved->one_node_by_request = resolved->max_nodes == 1;
	resolved->imposed_nodes =
		min_of(imposed_nodes(resolved, named), or_else(resolved->max_nodes, UNBOUNDED));
	if (!resolved->max_nodes)
		resolved->max_nodes = max_of(named, fewest_nodes_suffice(resolved) ? 0 : UNBOUNDED);
	resolved->max_nodes = min_of(resolved->max_nodes, nodes_for_tasks(resolved));
	resolved->max_nodes =
		max_of(resolved->max_nodes, max_of(resolved->min_nodes, resolved->imposed_nodes));
}

/*
 * Whether eval_nodes_cpus_to_use() sets aside all the job's CPUs on its first node, and only
 * pn_min_cpus on the others. Before 23.11 it always does; from then on, where --ntasks-per-node
 * alone does not give the CPUs.
 */
static bool fills_first_node(const struct resolved_request *resolved)
{
	return resolved->max_nodes > 1 && resolved->tasks_per_node && !resolved->overcommit &&
	       (resolved->partition->settings->release < RELEASE_LIMITS_FIRST_NODE ||
		resolved->cpus_per_gpu ||
		(resolved->tasks_per_core == 1 && resolved->cpus_per_task > 1));
}

/*
 * _compute_plane_dist() looks only at each node's CPUs. Before 24.11 it and
 * dist_tasks_compute_c_b() deal past every limit once no node has room.
 */
static bool ignores_tasks_per_node(const struct resolved_request *resolved)
{
	uint32_t release = resolved->partition->settings->release;

	if (resolved->request->flags & PARTCAP_PLANE)
		return release < RELEASE_DEALS_WITHIN_ROOM || fills_first_node(resolved);
	return release < RELEASE_DEALS_WITHIN_ROOM && fills_first_node(resolved) &&
	       resolved->cpus_per_node < resolved->tasks_per_node * resolved->cpus_per_task;
}

static void bound_tasks(struct resolved_request *resolved)
{
	uint64_t tasks = resolved->tasks, checked = or_else(resolved->tasks_per_node, 1);
	uint64_t limit = resolved->tasks_per_node;

	resolved->tasks_least = resolved->tasks_most = checked;
	resolved->uneven = ignores_tasks_per_node(resolved);
	if (resolved->uneven) {
		tasks = or_else(tasks, clamp_u32(times(limit, resolved->max_nodes)));
		limit = 0;
	}
	if (tasks) {
		resolved->tasks_most = min_of(or_else(limit, tasks),
					      max_of(minus(tasks, resolved->min_nodes - 1), 1));
		if (resolved->uneven && fills_first_node(resolved))
			resolved->tasks_most = tasks;
		resolved->tasks_least =
			minus(tasks, times(resolved->max_nodes - 1, resolved->tasks_most));
		/* With more nodes than tasks, a node can hold memory and no CPU at all. */
		resolved->tasks_least = max_of(resolved->tasks_least, tasks >= resolved->min_nodes);
	}
	if (resolved->may_overcommit)
		resolved->tasks_least = min_of(resolved->tasks_least, 1);
	/* What _can_job_run_on_node() asks of a node. */
	if (tasks && resolved->one_node_by_request && !resolved->tasks_per_node &&
	    !resolved->may_overcommit)
		checked = tasks;
	resolved->cpus_checked = checked * resolved->cpus_per_task;
	if (resolved->one_node_by_request)
		resolved->cpus_checked = max_of(resolved->cpus_checked, resolved->min_cpus);
}

/* _can_job_run_on_node() cuts a node's offer to whole tasks only under memory by the CPU. */
static bool offers_part_tasks(const struct resolved_request *resolved)
{
	return resolved->cpus_per_task > 1 &&
	       (resolved->memory.kind != PARTCAP_MEMORY_PER_CPU || resolved->memory_per_gpu ||
		resolved->partition->defaults.memory_untracked);
}

/*
 * The most nodes that eval_nodes() takes although fewer would take all tasks. A further one gets
 * some.
 */
static uint64_t forced_nodes(const struct resolved_request *resolved, uint64_t named)
{
	const partcap_request *request = resolved->request;
	uint64_t nodes = max_of(max_of(request->max_nodes, named), resolved->imposed_nodes);

	if (request->flags & PARTCAP_SPREAD ||
	    (offers_part_tasks(resolved) && !resolved->tasks_per_node) ||
	    resolved->min_cpus > times(resolved->tasks, resolved->cpus_per_task))
		return resolved->max_nodes;
	for (size_t i = 0; i < resolved->gpus.count; i++)
		if (!resolved->gpus.asks[i].count[PER_TASK])
			nodes = max_of(nodes, resolved->gpus.asks[i].count[PER_JOB]);
	return max_of(min_of(nodes, resolved->max_nodes), resolved->min_nodes);
}

void spread_bound(struct resolved_request *resolved, uint64_t named)
{
	bound_nodes(resolved, named);
	bound_tasks(resolved);
	resolved->forced_nodes =
		resolved->request->flags & PARTCAP_PLANE ? forced_nodes(resolved, named) : 0;
}

/* Before 26.05; only observed. */
bool spread_exceeds_gpus(const struct resolved_request *resolved, const struct gpu_ask *ask)
{
	return resolved->may_overcommit && resolved->max_nodes > ask->count[PER_JOB] &&
	       resolved->min_cpus > resolved->min_nodes &&
	       resolved->partition->settings->release < RELEASE_LIMITS_SPARE_GPUS;
}

/*
 * From 25.11 each node is filled to --ntasks-per-node, but with no CPU more for tasks of one. Only
 * observed.
 */
static bool lacks_cpus_for_gpu_tasks(const struct resolved_request *resolved)
{
	return gpus_are_per(&resolved->gpus, PER_TASK) && resolved->tasks &&
	       resolved->tasks < resolved->tasks_per_node * resolved->min_nodes &&
	       resolved->cpus_per_task == 1 &&
	       resolved->partition->settings->release >= RELEASE_FILLS_NODES_WITH_GPU_TASKS;
}

bool spread_offers_too_few(const struct resolved_request *resolved, const struct node_group *group)
{
	const partcap_node *node = &group->shape->first;
	uint64_t core = node->threads, needed, offer;

	if (!resolved_has_gres(resolved))
		return false;
	if (resolved_fills_cores(resolved, core) || lacks_cpus_for_gpu_tasks(resolved))
		return true;
	if (!offers_by_cores(resolved) || resolved->memory.kind != PARTCAP_MEMORY_PER_CPU ||
	    resolved->memory_per_gpu || resolved->tasks_per_core ||
	    resolved->request->threads_per_core || resolved->overcommit ||
	    (!resolved->tasks_per_node && resolved->max_nodes > 1))
		return false;
	/* _can_job_run_on_node() cuts the offer to whole tasks, which can split its last core. */
	offer = div_down(node->memory, resolved->memory.mb);
	if (resolved->partition->defaults.unit != PARTCAP_UNIT_CPU)
		offer -= offer % core;
	offer = min_of(offer, group->cpu_cap);
	offer -= offer % resolved->cpus_per_task;
	needed = or_else(resolved->tasks_per_node, resolved->tasks) * resolved->cpus_per_task;
	return needed && offer % core && offer % core < or_else(needed % core, core);
}

/*
 * eval_nodes_cpus_to_use() sets aside for the first node all of the job's CPUs but a core for each
 * other node.
 */
static uint64_t first_offer(const struct resolved_request *resolved, const struct node_group *group)
{
	uint64_t core = resolved->tasks_per_core || resolved->request->threads_per_core
				? 1
				: group->shape->first.threads;

	return minus(resolved->min_cpus, (resolved->min_nodes - 1) * core);
}

/*
 * The most tasks that _compute_plane_dist() deals, in its first round, to the nodes before the
 * last.
 */
static uint64_t first_round(const struct resolved_request *resolved, const struct node_group *group)
{
	uint64_t others = resolved->forced_nodes - 1, per_task = resolved->cpus_per_task;
	uint64_t room = plus(resolved->partition->largest_cpu_cap,
			     offers_part_tasks(resolved) ? per_task - 1 : 0);
	uint64_t each =
		min_of(or_else(resolved->request->plane_size, UNBOUNDED), div_down(room, per_task));
	uint64_t limit = min_of(each, or_else(resolved->tasks_per_node, UNBOUNDED));

	if (offers_by_cores(resolved) &&
	    (resolved->request->threads_per_core || resolved->tasks_per_core))
		limit = min_of(each, times(limit, resolved->partition->widest_core));
	if (!fills_first_node(resolved))
		return times(others, limit);
	return times(others - 1, limit) +
	       min_of(each, max_of(limit, div_up(first_offer(resolved, group), per_task)));
}

/*
 * _get_task_count() can count tasks by dividing the job's CPUs, of which an update can leave too
 * few.
 */
static bool lacks_cpus_for_tasks(const struct resolved_request *resolved)
{
	const partcap_request *request = resolved->request;
	bool plane = request->flags & PARTCAP_PLANE, divides = !resolved->tasks_per_node;

	if (resolved->cpus_per_node >= resolved->cpus_per_task ||
	    (resolved->max_nodes == 1 && !plane))
		return false;
	if (resolved->partition->settings->release < RELEASE_DEALS_GIVEN_TASKS)
		divides |= plane;
	return divides &&
	       div_down(resolved->min_cpus, resolved->cpus_per_task) < resolved->max_nodes;
}

/*
 * The tasks to which _allocate_sc() or gres_filter_sock_core() may cut a node's offer; 0 where they
 * do not.
 */
static uint64_t tasks_offered(const struct resolved_request *resolved)
{
	if (resolved->cpus_per_gpu)
		return 0;
	if (resolved->tasks_per_node)
		return resolved->tasks_per_node;
	/* With GRES a node may take a single task, and offer no more. */
	return resolved->origin == RECORDED && resolved_has_gres(resolved) &&
	       !resolved->overcommit && !resolved->raised &&
	       resolved->min_cpus > times(resolved->tasks, resolved->cpus_per_task);
}

static bool has_nodes_beyond_tasks(const struct resolved_request *resolved)
{
	uint64_t nodes = max_of(resolved->min_nodes, resolved->imposed_nodes),
		 each = tasks_offered(resolved) * resolved->cpus_per_task;

	/* An update can leave more CPUs than the tasks take, and eval_nodes() adds nodes. */
	if (each)
		nodes = max_of(nodes, min_of(div_up(resolved->min_cpus, each),
					     or_else(resolved->request->max_nodes, UNBOUNDED)));
	return resolved->tasks && resolved->tasks < nodes;
}

/*
 * _job_test() then takes the job's tasks for its CPUs, and before 24.11 _compute_plane_dist()
 * divides those to count its tasks.
 */
static bool overcommits_plane(const struct resolved_request *resolved)
{
	const partcap_request *request = resolved->request;
	bool short_of_tasks;

	if (!(request->flags & PARTCAP_PLANE) || !resolved->may_overcommit || !resolved->tasks ||
	    !resolved_has_tres_per_task(resolved) ||
	    resolved->partition->settings->release >= RELEASE_DEALS_GIVEN_TASKS)
		return false;
	short_of_tasks = resolved_is_short_of_cpus(resolved);
	if ((short_of_tasks && resolved->max_nodes > 1 && request->plane_size != 1) ||
	    (resolved->overcommit && (resolved->cpus_per_gpu || resolved->raised)))
		return true;
	return (short_of_tasks || resolved->overcommit) &&
	       resolved->tasks < times(resolved->cpus_per_task, resolved->max_nodes);
}

/*
 * So does _get_task_count() where the owner gave no count, as after an update that Slurm denied
 * halfway. _figure_out_num_tasks() makes such counts from 23.02. A plane can then leave even the
 * job's only node without a task.
 */
static bool overcommits_implied_tasks(const struct resolved_request *resolved)
{
	return resolved->request->flags & PARTCAP_TASKS_IMPLIED &&
	       resolved_asks_overcommit(resolved) && !resolved->tasks_per_node &&
	       resolved->cpus_per_task > 1 &&
	       (resolved->max_nodes > 1 || resolved->request->flags & PARTCAP_PLANE) &&
	       resolved->partition->settings->release >= RELEASE_RECOUNTS_TASKS;
}

/*
 * The clients refuse a plane that is too wide for the nodes, but MinNodes or a rewrite can add
 * nodes later. With tres_per_task, _compute_plane_dist() deals an overcommitted job's tasks like
 * any other's.
 */
static bool plane_is_too_wide(const struct resolved_request *resolved)
{
	return resolved->min_nodes > 1 && resolved_has_tres_per_task(resolved) &&
	       or_else(resolved->request->plane_size, UNBOUNDED) >
		       spread_widest_plane(resolved->tasks, resolved->min_nodes);
}

bool spread_may_skip_node(const struct resolved_request *resolved, const struct node_group *group)
{
	if (resolved->whole_node)
		return false;
	if (lacks_cpus_for_tasks(resolved) || has_nodes_beyond_tasks(resolved) ||
	    overcommits_plane(resolved) || overcommits_implied_tasks(resolved))
		return true;
	if (resolved->forced_nodes < 2 || (resolved->overcommit && !plane_is_too_wide(resolved)))
		return false;
	/* Under --segment eval_nodes_block() does not limit what it sets aside of a node. */
	if (resolved->request->segment && resolved->request->plane_size != 1)
		return true;
	/* Tasks then follow the CPUs, so it is enough that the first node is offered more. */
	if (!resolved->tasks && !resolved->tasks_per_node)
		return resolved->request->plane_size != 1 &&
		       first_offer(resolved, group) > resolved->cpus_per_node;
	return first_round(resolved, group) >=
	       or_else(resolved->tasks, resolved->forced_nodes * resolved->tasks_per_node);
}
