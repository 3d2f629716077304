/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reads what a job asks for. */
#include "translate.h"

static int check_gres(void *item, void *data_size)
{
	const gres_state_t *gres = item;

	return LAYOUT_AGREES(gres) &&
			       (!gres->gres_data || xsize(gres->gres_data) == *(size_t *)data_size)
		       ? 0
		       : -1;
}

static bool gres_is_readable(job_list_t list, size_t data_size)
{
	return !list || list_for_each_ro(list, check_gres, &data_size) >= 0;
}

bool job_is_readable(job_record_t *job)
{
	return LAYOUT_AGREES(job) && (!job->part_ptr || LAYOUT_AGREES(job->part_ptr)) &&
	       (!job->job_resrcs || LAYOUT_AGREES(job->job_resrcs)) &&
	       (!job->details ||
		(LAYOUT_AGREES(job->details) &&
		 (!job->details->mc_ptr || LAYOUT_AGREES(job->details->mc_ptr)))) &&
	       gres_is_readable(job->gres_list_req, sizeof(gres_job_state_t));
}

bool node_is_readable(node_record_t *node)
{
	return LAYOUT_AGREES(node) && gres_is_readable(node->gres_list, sizeof(gres_node_state_t));
}

bool gres_is_gpu(const gres_state_t *gres)
{
	return !xstrcmp(gres->gres_name, "gpu");
}

bool gres_is_part_of_gpu(const gres_state_t *gres)
{
	return !xstrcmp(gres->gres_name, "shard") || !xstrcmp(gres->gres_name, "mps");
}

enum gpu_unit gres_unit(const gres_state_t *gres)
{
	if (gres_is_gpu(gres))
		return GPU_WHOLE;
	return xstrcmp(gres->gres_name, "mps") ? GPU_SHARD : GPU_MPS;
}

static int is_any_gpu(void *item, void *unused)
{
	(void)unused;
	return gres_is_gpu(item) || gres_is_part_of_gpu(item);
}

bool job_wants_gpus(const job_record_t *job)
{
	return job->gres_list_req && list_find_first(job->gres_list_req, is_any_gpu, NULL);
}

static int is_counted_gpu(void *item, void *unused)
{
	const gres_job_state_t *asked = ((gres_state_t *)item)->gres_data;

	return is_any_gpu(item, unused) && (asked->gres_per_job || asked->gres_per_node ||
					    asked->gres_per_socket || asked->gres_per_task);
}

/*
 * An update to gpu:0 changes the tres_per_* strings and leaves gres_list_req, so that list decides.
 * But when an exclusive job starts, select_nodes() replaces the list by all GRES of the job's
 * nodes, without counts. Only then do the strings decide.
 */
bool job_asked_for_gpus(const job_record_t *job)
{
	const partcap_request request = {.tres_per_job = job->tres_per_job,
					 .tres_per_node = job->tres_per_node,
					 .tres_per_socket = job->tres_per_socket,
					 .tres_per_task = job->tres_per_task};
	struct gpu_request gpus;
	struct slice bad;

	return job_wants_gpus(job) &&
	       (list_find_first(job->gres_list_req, is_counted_gpu, NULL) ||
		!tres_parse_request(&request, &gpus, &bad) || gpus.count ||
		(job->details && value_amount16(job->details->ntasks_per_tres, 0)));
}

uint16_t job_task_slots_needed(const job_record_t *job)
{
	const details_t *details = job->details;
	uint64_t slots = details->ntasks_per_node, tasks = details->num_tasks;

	if (!slots || !tasks)
		return details->ntasks_per_node;
	return (uint16_t)div_up(tasks, max_of(details->min_nodes, div_up(tasks, slots)));
}

bool job_has_spare_task_slots(const job_record_t *job)
{
	return job_task_slots_needed(job) < job->details->ntasks_per_node;
}

bool job_takes_whole_nodes(const job_record_t *job)
{
	/* cons_tres makes a job with --core-spec exclusive, and backfill one that may need a
	 * reboot. */
	return (TAKES_WHOLE_NODES(job->details) && !(job->bit_flags & BF_WHOLE_NODE_TEST)) ||
	       (job->details->core_spec != NO_VAL16 && slurm_conf.conf_flags & CONF_FLAG_ASRU);
}

bool job_is_exclusive(const job_record_t *job)
{
	return job->details && (job_takes_whole_nodes(job) || IS_EXCLUSIVE_BY_OWNER(job->details) ||
				JOB_TAKES_WHOLE_BLOCKS(job) ||
				(job->part_ptr && job->part_ptr->flags & PART_FLAG_EXCLUSIVE_USER));
}

bool job_waits_for_nodes(job_record_t *job)
{
	switch (job->state_reason) {
	case WAIT_DEPENDENCY:
	case WAIT_DEP_INVALID:
	case WAIT_ARRAY_TASK_LIMIT:
	case WAIT_PART_NODE_LIMIT:
	case WAIT_PART_TIME_LIMIT:
	case WAIT_PART_CONFIG:
		return false;
	default:
		return IS_JOB_PENDING(job) && !IS_JOB_REVOKED(job) && job->priority &&
		       job->details && job->details->begin_time <= time(NULL) &&
		       !IS_HELD_BY_LIMIT(job);
	}
}

bool preemption_ends(job_record_t *victim)
{
	uint16_t mode = slurm_job_preempt_mode(victim);

	return mode == PREEMPT_MODE_REQUEUE || mode == PREEMPT_MODE_CANCEL;
}

static int has_memory_per_gres(void *item, void *unused)
{
	const gres_job_state_t *asked = ((gres_state_t *)item)->gres_data;

	(void)unused;
	return asked->mem_per_gres || asked->def_mem_per_gres;
}

static bool takes_memory_by_gres(const job_record_t *job)
{
	return !(job->bit_flags & JOB_MEM_SET) && job->gres_list_req &&
	       list_find_first(job->gres_list_req, has_memory_per_gres, NULL);
}

bool job_takes_all_memory(const job_record_t *job)
{
	return !(job->details->pn_min_memory & ~MEM_PER_CPU) && !takes_memory_by_gres(job) &&
	       !value_defaults(slurm_conf.select_type_param, 0, 0).memory_untracked;
}

partcap_request translate_owner(const job_record_t *job)
{
	return (partcap_request){.account = job->account,
				 .qos = job->qos_ptr ? job->qos_ptr->name : NULL,
				 .reservation = job->resv_name,
				 .time = job->details ? job->details->submit_time : time(NULL),
				 .user = job->user_id,
				 .group = job->group_id,
				 .has_group = true,
				 .job_id = job->job_id,
				 .name = job->name};
}

struct gpu_need {
	uint64_t nodes, tasks; /* the second on each node */
	uint64_t gpus, cpus, memory;
};

static int add_gpu_need(void *item, void *argument)
{
	const gres_state_t *gres = item;
	const gres_job_state_t *asked = gres->gres_data;
	struct gpu_need *need = argument;
	uint64_t count = max_of(max_of(asked->gres_per_node, asked->gres_per_socket),
				times(asked->gres_per_task, need->tasks));

	if (!gres_is_gpu(gres))
		return 0;
	count = max_of(count, need->nodes ? div_up(asked->gres_per_job, need->nodes) : 0);
	need->gpus = plus(need->gpus, count);
	need->cpus = plus(need->cpus,
			  times(count, or_else(asked->cpus_per_gres, asked->def_cpus_per_gres)));
	need->memory = plus(need->memory,
			    times(count, or_else(asked->mem_per_gres, asked->def_mem_per_gres)));
	return 0;
}

static uint64_t memory_for(const job_record_t *job, uint64_t cpus, const struct gpu_need *gpus)
{
	partcap_memory memory = value_memory(job->details->pn_min_memory);

	if (takes_memory_by_gres(job))
		return gpus->memory;
	return memory.kind == PARTCAP_MEMORY_PER_CPU ? times(memory.mb, cpus) : memory.mb;
}

struct amounts translate_least(const job_record_t *job)
{
	const details_t *details = job->details;
	uint64_t tasks =
		or_else(details->ntasks_per_node, details->max_nodes == 1 ? details->num_tasks : 0);
	uint64_t cpus = or_else(details->cpus_per_task, 1);
	struct gpu_need gpus = {.tasks = 1};

	if (tasks && !details->overcommit && !job_has_spare_task_slots(job))
		cpus = times(cpus, tasks);
	if (job->gres_list_req)
		list_for_each_ro(job->gres_list_req, add_gpu_need, &gpus);
	return (struct amounts){{cpus, memory_for(job, cpus, &gpus), gpus.gpus}};
}

uint64_t translate_tasks(const job_record_t *job, uint32_t node_count)
{
	return or_else(job->details->ntasks_per_node,
		       or_else(div_up(job->details->num_tasks, or_else(node_count, 1)), 1));
}

struct amounts translate_need(const job_record_t *job, uint32_t node_count, uint64_t threads)
{
	const details_t *details = job->details;
	uint64_t used = details->mc_ptr ? value_count16(details->mc_ptr->threads_per_core, 0) : 0;
	uint64_t core_tasks =
		details->mc_ptr ? value_count16(details->mc_ptr->ntasks_per_core, 0) : 0;
	struct gpu_need gpus = {.nodes = or_else(node_count, 1),
				.tasks = translate_tasks(job, node_count)};
	uint64_t cpus;

	if (job->gres_list_req)
		list_for_each_ro(job->gres_list_req, add_gpu_need, &gpus);
	cpus = max_of(max_of(details->pn_min_cpus, div_up(details->min_cpus, gpus.nodes)),
		      gpus.cpus);
	/* With --ntasks-per-core a job holds the threads that its tasks leave of each core. */
	if (core_tasks && !used && !details->overcommit)
		cpus = max_of(cpus, times(div_up(gpus.tasks, core_tasks), threads));
	cpus = round_up(cpus, used ? min_of(used, threads) : threads);
	return (struct amounts){{used && used < threads ? cpus / used * threads : cpus,
				 memory_for(job, cpus, &gpus), gpus.gpus}};
}
