/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "translate.h"

#include "syntax/sharing_flags.h"

static uint32_t flag_if(bool condition, uint32_t flag)
{
	return condition ? flag : 0;
}

static uint32_t placement_flags(uint64_t bitflags, uint32_t distribution)
{
	distribution &= SLURM_DIST_STATE_BASE;
	return flag_if(bitflags & SPREAD_JOB, PARTCAP_SPREAD) |
	       flag_if(bitflags & GRES_ENFORCE_BIND, PARTCAP_BIND_GPUS) |
	       flag_if(distribution == SLURM_DIST_PLANE, PARTCAP_PLANE) |
	       flag_if(distribution == SLURM_DIST_ARBITRARY, PARTCAP_ARBITRARY);
}

/* `zero` stands for a count that is given as 0. */
static void read_descriptor(const job_desc_msg_t *desc, uint32_t zero, partcap_request *request)
{
	*request = (partcap_request){
		.partition = desc->partition,
		.flags = sharing_flags(desc->shared) |
			 flag_if(value_count16(desc->contiguous, 0), PARTCAP_CONTIGUOUS) |
			 flag_if(desc->core_spec != NO_VAL16, PARTCAP_CORE_SPEC),
		.min_nodes = value_count32(desc->min_nodes, zero),
		.max_nodes = value_count32(desc->max_nodes, zero),
		.tasks = value_count32(desc->num_tasks, zero),
		.tasks_per_node = value_amount16(desc->ntasks_per_node, zero),
		.tasks_per_socket = value_count16(desc->ntasks_per_socket, zero),
		.tasks_per_core = value_count16(desc->ntasks_per_core, 0),
		.tasks_per_gpu = value_amount16(desc->ntasks_per_tres, 0),
		.cpus_per_task = value_amount16(desc->cpus_per_task, zero),
		.cpus_per_node = value_amount16(desc->pn_min_cpus, 0),
		.min_cpus = value_count32(desc->min_cpus, zero),
		.max_cpus = value_count32(desc->max_cpus, zero),
		.sockets_per_node = value_count16(desc->sockets_per_node, zero),
		.cores_per_socket = value_count16(desc->cores_per_socket, zero),
		.threads_per_core = value_amount16(desc->threads_per_core, zero),
		.memory = value_memory(desc->pn_min_memory),
		.tres_per_job = desc->tres_per_job,
		.tres_per_node = desc->tres_per_node,
		.tres_per_socket = desc->tres_per_socket,
		.tres_per_task = desc->tres_per_task,
		.cpus_per_tres = desc->cpus_per_tres,
		.memory_per_tres = desc->mem_per_tres,
		.nodes = desc->req_nodes,
		.exclude = desc->exc_nodes,
		.constraint = desc->features,
		.prefer = desc->prefer,
		.licenses = desc->licenses,
		.account = desc->account,
		.qos = desc->qos,
		.reservation = desc->reservation,
		.time = time(NULL),
		.user = desc->user_id,
		.group = desc->group_id,
		.has_group = true,
		.name = desc->name,
	};
}

char **translate_find_variable(const job_desc_msg_t *desc, const char *name)
{
	size_t length = strlen(name);

	for (uint32_t i = 0; desc->environment && i < desc->env_size; i++) {
		char **entry = &desc->environment[i];

		if (*entry && !strncmp(*entry, name, length) && (*entry)[length] == '=')
			return entry;
	}
	return NULL;
}

const char *translate_submission(const job_desc_msg_t *desc, partcap_request *request)
{
	const slurmctld_resv_t *reservation;
	char **hint = translate_find_variable(desc, "SLURM_HINT");
	/*
	 * Of a batch het job only the first component carries the script. With --test-only, sbatch
	 * sends each component alone, and Slurm sets no het_job_offset.
	 */
	bool lacks_script = desc->env_size && !desc->script;

	read_descriptor(desc, 0, request);
	request->client = partcap_infer_client(desc->script || lacks_script, desc->argc, desc->name,
					       desc->submit_line);
	request->segment = value_count16(SEGMENT_SIZE(desc), 0);
	request->plane_size = value_count16(desc->plane_size, 0);
	/* Slurm makes a job that reboots its nodes exclusive, after this hook. */
	request->flags |=
		flag_if(value_count16(desc->reboot, 0), PARTCAP_EXCLUSIVE | PARTCAP_REBOOT) |
		flag_if(desc->overcommit && desc->overcommit != NO_VAL8, PARTCAP_OVERCOMMIT) |
		flag_if(LISTS_NODE_COUNTS(desc), PARTCAP_NODE_STEPS) |
		flag_if(lacks_script || value_count32(desc->het_job_offset, 0),
			PARTCAP_HET_FOLLOWER) |
		placement_flags(desc->bitflags, desc->task_dist);
	partcap_infer_steps(request, desc->script, hint ? strchr(*hint, '=') + 1 : NULL);
	if (desc->partition || !desc->reservation || !desc->reservation[0])
		return NULL;
	reservation = find_resv_name(desc->reservation);
	if (reservation && !LAYOUT_AGREES(reservation))
		return LAYOUT_FAULT("reservation");
	if (reservation && reservation->part_ptr)
		request->partition = reservation->partition;
	return NULL;
}

/* From 24.05 whole_node is a set of bits; before, it holds one of the values. */
static uint32_t keeps_others_off(uint8_t whole_node)
{
#if SLURM_SINCE(24, 5)
	return flag_if(whole_node & WHOLE_NODE_USER, PARTCAP_EXCLUSIVE_USER) |
	       flag_if(whole_node & WHOLE_NODE_MCS, PARTCAP_EXCLUSIVE_MCS) |
	       flag_if(whole_node & WHOLE_TOPO, PARTCAP_EXCLUSIVE_TOPO);
#else
	return flag_if(whole_node == WHOLE_NODE_USER, PARTCAP_EXCLUSIVE_USER) |
	       flag_if(whole_node == WHOLE_NODE_MCS, PARTCAP_EXCLUSIVE_MCS);
#endif
}

/* The live counts are the ones that Slurm has raised; it starts from the orig_ ones each time. */
static void read_details(const job_record_t *job, partcap_request *request)
{
	const details_t *details = job->details;
	const multi_core_data_t *cores = details->mc_ptr;

	request->flags |= flag_if(TAKES_WHOLE_NODES(details), PARTCAP_EXCLUSIVE) |
			  keeps_others_off(details->whole_node) |
			  flag_if(details->share_res == 1, PARTCAP_OVERSUBSCRIBE) |
			  flag_if(details->overcommit, PARTCAP_OVERCOMMIT) |
			  flag_if(details->contiguous, PARTCAP_CONTIGUOUS) |
			  placement_flags(job->bit_flags, details->task_dist);
	request->min_nodes = value_count32(details->min_nodes, 0);
	request->max_nodes = value_count32(details->max_nodes, 0);
	request->segment = value_count16(SEGMENT_SIZE(details), 0);
	request->tasks = value_count32(details->num_tasks, 0);
	request->flags |= flag_if(request->tasks && !(job->bit_flags & JOB_NTASKS_SET),
				  PARTCAP_TASKS_IMPLIED);
	request->tasks_per_node = value_amount16(details->ntasks_per_node, 0);
	request->tasks_per_gpu = value_amount16(details->ntasks_per_tres, 0);
	request->cpus_per_task = value_amount16(details->orig_cpus_per_task, 0);
	request->cpus_per_node = value_count32(details->orig_pn_min_cpus, 0);
	request->min_cpus = value_count32(details->orig_min_cpus, 0);
	request->max_cpus = value_count32(details->orig_max_cpus, 0);
	request->nodes = details->req_nodes;
	request->exclude = details->exc_nodes;
	request->constraint = details->features;
	request->prefer = details->prefer;
	request->qos = QOS_LIST(details) ? QOS_LIST(details) : request->qos;
	if (job->bit_flags & JOB_MEM_SET)
		request->memory = value_memory(details->orig_pn_min_memory);
	if (!cores)
		return;
	request->plane_size = value_count16(cores->plane_size, 0);
	request->tasks_per_socket = value_count16(cores->ntasks_per_socket, 0);
	request->tasks_per_core = value_count16(cores->ntasks_per_core, 0);
	request->sockets_per_node = value_count16(cores->sockets_per_node, 0);
	request->cores_per_socket = value_count16(cores->cores_per_socket, 0);
	request->threads_per_core = value_count16(cores->threads_per_core, 0);
}

const char *translate_job(const job_record_t *job, partcap_request *request)
{
	*request = (partcap_request){0};
	if (!LAYOUT_AGREES(job) || (job->details && !LAYOUT_AGREES(job->details)) ||
	    (job->details && job->details->mc_ptr && !LAYOUT_AGREES(job->details->mc_ptr)))
		return LAYOUT_FAULT("job");
	*request = (partcap_request){
		.partition = job->partition,
		.flags = flag_if(!IS_JOB_PENDING(job) || !job->details, PARTCAP_STARTED),
		.tres_per_job = job->tres_per_job,
		.tres_per_node = job->tres_per_node,
		.tres_per_socket = job->tres_per_socket,
		.tres_per_task = job->tres_per_task,
		.cpus_per_tres = job->cpus_per_tres,
		.memory_per_tres = job->mem_per_tres,
		.licenses = job->licenses,
		.account = job->account,
		.qos = job->qos_ptr ? job->qos_ptr->name : NULL,
		.reservation = job->resv_name,
		.time = time(NULL),
		.user = job->user_id,
		.group = job->group_id,
		.has_group = true,
		.job_id = job->job_id,
		.name = job->name,
		.note = job->admin_comment,
	};
	if (job->details)
		read_details(job, request);
	return NULL;
}

/* The fields that Slurm handles, and may refuse, in between those that concern resources. */
static bool has_other_fields(const job_desc_msg_t *desc)
{
	return desc->time_limit != NO_VAL || desc->time_min != NO_VAL || desc->end_time ||
	       desc->deadline || desc->delay_boot != NO_VAL || desc->requeue != NO_VAL16 ||
	       desc->priority != NO_VAL || desc->nice != NO_VAL ||
	       desc->pn_min_tmp_disk != NO_VAL || desc->shared != NO_VAL16 ||
	       desc->contiguous != NO_VAL16 || desc->features || desc->prefer ||
	       desc->cluster_features || desc->clusters || LISTS_NODE_COUNTS(desc);
}

void translate_update(const job_desc_msg_t *desc, const job_record_t *job, partcap_request *change)
{
	read_descriptor(desc, PARTCAP_CLEARED, change);
	change->flags |= flag_if(has_other_fields(desc), PARTCAP_MAY_STOP);
	if (!job || !job->details)
		return;
	/* Slurm skips a value that equals the live one, and the orig_ value then stays. */
	if (desc->pn_min_memory == job->details->pn_min_memory)
		change->memory = value_memory(NO_VAL64);
	if (desc->cpus_per_task == job->details->cpus_per_task)
		change->cpus_per_task = 0;
	if (desc->min_cpus == job->details->min_cpus &&
	    desc->min_cpus != job->details->orig_min_cpus)
		change->min_cpus = value_count32(job->details->orig_min_cpus, 0);
}
