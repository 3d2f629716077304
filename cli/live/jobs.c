/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The jobs that slurmctld knows: what each asks for, or what it holds of each node. */
#include "live/activity.h"

#ifdef HAVE_LIBSLURM

#include <slurm/slurm.h>
#include <stdlib.h>
#include <string.h>

#include "base/arith.h"
#include "common/cli.h"
#include "live/live.h"
#include "syntax/hostlist.h"
#include "syntax/slurm_values.h"
#include "syntax/token_list.h"
#include "common/tres_list.h"
#include "usage/activity.h"
#include "usage/room.h"

/* libslurm exports one of these, by release, and declares neither in a public header. */
extern const char *slurm_job_state_reason_string(int reason) __attribute__((weak));
extern const char *slurm_job_reason_string(int reason) __attribute__((weak));

/* These are exported too, and in no public header. */
extern int64_t slurm_bit_size(void *bits);
extern int32_t slurm_bit_set_count_range(void *bits, int32_t start, int32_t end);

/*
 * No public call gives a job's memory on each node, and from 25.05 none gives its CPUs. This is
 * how job_resources_t begins from 22.05 to 26.05. With a later Slurm the totals are spread evenly.
 */
#define KNOWS_RESOURCES (SLURM_VERSION_NUMBER < SLURM_VERSION_NUM(26, 6, 0))
#define SELECTS_CPUS 0x1

struct resources_head {
	void *cores, *cores_used; /* a bit for each core of each of the job's nodes */
	uint32_t cpu_array_count;
	void *cpu_arrays[2];
	uint16_t *cpus;
	void *cpus_used_and_cores[2];
	uint16_t select_type;
	uint64_t *memory;
};

/* Makes a request from libslurm's list of jobs into the one that was submitted. */
static void infer_from_listing(partcap_request *request, bool tasks_given)
{
	/* A count that was not given is Slurm's estimate. */
	if (!tasks_given && (request->tasks_per_node ||
			     (request->tasks == 1 && request->min_cpus > request->cpus_per_task)))
		request->tasks = 0;
	/* Nothing but --overcommit leaves fewer CPUs than tasks. */
	if (request->tasks > request->min_cpus)
		request->flags |= PARTCAP_OVERCOMMIT;
}

struct listed_job {
	const slurm_job_info_t *job;
	const struct resources_head *exact;
	struct tres_list total;
	uint64_t node_count;
	json_t *holds;
	const partcap_cluster *cluster;
};

static const partcap_node *node_of(const partcap_cluster *cluster, const json_t *hold)
{
	int64_t node = cluster_find_node(cluster, slice_of(member_text(hold, "node")));

	return node < 0 ? NULL : &cluster->shapes[cluster->nodes[node].shape].first;
}

static void put_cores(const struct listed_job *listed)
{
	void *bits = listed->exact->cores;
	int32_t first = 0;
	uint64_t count = 0;
	size_t index;
	json_t *hold;

	/* A snapshot may differ from the nodes that slurmctld has now. */
	json_array_foreach(listed->holds, index, hold) {
		const partcap_node *node = node_of(listed->cluster, hold);

		count = plus(count, node ? (uint64_t)node->sockets * node->cores : UINT64_MAX);
	}
	if (!bits || count != (uint64_t)slurm_bit_size(bits))
		return;
	json_array_foreach(listed->holds, index, hold) {
		const partcap_node *node = node_of(listed->cluster, hold);
		json_t *cores = json_array();

		for (uint32_t socket = 0; socket < node->sockets;
		     socket++, first += (int32_t)node->cores)
			json_array_append_new(cores,
					      json_integer(slurm_bit_set_count_range(
						      bits, first, first + (int32_t)node->cores)));
		json_object_set_new(hold, "cores_by_socket", cores);
	}
}

static bool add_hold(const char *node, void *context)
{
	struct listed_job *listed = context;
	const struct resources_head *exact = listed->exact;
	const slurm_job_info_t *job = listed->job;
	size_t at = json_array_size(listed->holds);
	uint64_t cpus = div_down(listed->total.amount[PARTCAP_CPUS], listed->node_count);
	uint64_t memory = div_down(listed->total.amount[PARTCAP_MEMORY], listed->node_count);
	bool suspended = (job->job_state & JOB_STATE_BASE) == JOB_SUSPENDED;
	uint32_t per_core = 0;

	if (exact) {
		cpus = exact->cpus[at];
		memory = exact->memory ? exact->memory[at] : 0;
	}
	/* With CR_CPU that count leaves out the threads that the job keeps idle. */
	if (exact && exact->select_type & SELECTS_CPUS)
		per_core = value_count16(job->threads_per_core, 0);
	/* A suspended job gives up its CPUs and keeps the rest. */
	return !json_array_append_new(
		listed->holds,
		json_pack("{s:o, s:o*, s:o, s:o*, s:o*, s:o, s:s*}", "node", document_text(node),
			  "threads_per_core", per_core ? json_of_count(per_core) : NULL, "cpus",
			  json_of_count(suspended ? 0 : cpus), "suspended_cpus",
			  suspended ? json_of_count(cpus) : NULL, "enforces_binding",
			  job->bitflags & GRES_ENFORCE_BIND ? json_true() : NULL, "memory_mb",
			  json_of_count(memory), "gres",
			  at < job->gres_detail_cnt ? job->gres_detail_str[at] : NULL));
}

static void put_holds(json_t *object, const slurm_job_info_t *job, const partcap_cluster *cluster)
{
	struct listed_job listed = {.job = job, .holds = json_array(), .cluster = cluster};
	const struct resources_head *head = (const void *)job->job_resrcs;

	if (hostlist_size(job->nodes, &listed.node_count) &&
	    tres_list_parse(slice_of(job->tres_alloc_str), &listed.total)) {
		if (KNOWS_RESOURCES && head && head->cpus && listed.node_count == job->num_nodes)
			listed.exact = head;
		hostlist_each(job->nodes, add_hold, &listed);
	}
	if (listed.exact && (job->job_state & JOB_STATE_BASE) == JOB_RUNNING)
		put_cores(&listed);
	json_object_set_new(object, "holds", listed.holds);
	if (!listed.exact && listed.node_count > 1)
		json_object_set_new(object, "estimated", json_true());
}

/*
 * gres_select_util_job_set_defs() writes DefCpuPerGPU and DefMemPerGPU into the job as gpu:N, even
 * where the job has a -c or --mem that replaces them. What a user gave starts with "gres".
 */
static const char *given_per_gpu(const char *list)
{
	return list && strncmp(list, "gpu:", 4) != 0 ? list : NULL;
}

static uint32_t sharing_flags(const slurm_job_info_t *job)
{
	switch (job->shared) {
	case JOB_SHARED_NONE:
		return PARTCAP_EXCLUSIVE;
	case JOB_SHARED_OK:
		return PARTCAP_OVERSUBSCRIBE;
	case JOB_SHARED_USER:
		return PARTCAP_EXCLUSIVE_USER;
	case JOB_SHARED_MCS:
		return PARTCAP_EXCLUSIVE_MCS;
	default:
		return 0;
	}
}

/*
 * Where a job has DefMemPerGPU, libslurm's _set_min_memory_tres() writes that over the job's own
 * --mem or --mem-per-cpu. ReqTRES still has their total. For tasks that can spread, take the
 * reading that needs less of a node.
 */
static partcap_memory memory_of_total(const partcap_request *request, const struct tres_list *asked)
{
	uint64_t total = asked->amount[PARTCAP_MEMORY];

	if (request->tasks > request->min_nodes && request->max_nodes != request->min_nodes)
		return (partcap_memory){PARTCAP_MEMORY_PER_CPU,
					div_up(total, max_of(request->min_cpus, 1))};
	return (partcap_memory){PARTCAP_MEMORY_PER_NODE, total / max_of(request->min_nodes, 1)};
}

static partcap_request request_of(const slurm_job_info_t *job)
{
	partcap_request request = {
		.flags = sharing_flags(job) |
			 (job->bitflags & GRES_ENFORCE_BIND ? PARTCAP_BIND_GPUS : 0U),
		.min_nodes = value_count32(job->num_nodes, 0),
		.max_nodes = value_count32(job->max_nodes, 0),
		.tasks = value_count32(job->num_tasks, 0),
		.tasks_per_node = value_amount16(job->ntasks_per_node, 0),
		.tasks_per_socket = value_count16(job->ntasks_per_socket, 0),
		.tasks_per_core = value_count16(job->ntasks_per_core, 0),
		.tasks_per_gpu = value_amount16(job->ntasks_per_tres, 0),
		.cpus_per_task = value_amount16(job->cpus_per_task, 0),
		.cpus_per_node = value_amount16(job->pn_min_cpus, 0),
		.min_cpus = value_count32(job->num_cpus, 0),
		.sockets_per_node = value_count16(job->sockets_per_node, 0),
		.threads_per_core = value_count16(job->threads_per_core, 0),
		.tres_per_job = job->tres_per_job,
		.tres_per_node = job->tres_per_node,
		.tres_per_socket = job->tres_per_socket,
		.tres_per_task = job->tres_per_task,
		.cpus_per_tres = given_per_gpu(job->cpus_per_tres),
		.memory_per_tres = given_per_gpu(job->mem_per_tres),
		.nodes = job->req_nodes,
		.exclude = job->exc_nodes,
		.constraint = job->features,
		.prefer = job->prefer,
		.account = job->account,
		.qos = job->qos,
		.reservation = job->resv_name,
		.licenses = job->licenses,
		.user = job->user_id,
		.group = job->group_id,
		.has_group = true,
	};
	struct tres_list asked = {0};

	/* For a waiting job num_nodes is Slurm's estimate. */
	if (tres_list_parse(slice_of(job->tres_req_str), &asked) && asked.nodes)
		request.min_nodes = clamp_u32(asked.nodes);
	if (job->bitflags & JOB_MEM_SET)
		request.memory = job->mem_per_tres ? memory_of_total(&request, &asked)
						   : value_memory(job->pn_min_memory);
	infer_from_listing(&request, job->bitflags & JOB_NTASKS_SET);
	/* Slurm shows 1 for a job with no -c, and such a job gets DefCpuPerGPU. */
	if (!(job->bitflags & JOB_CPUS_SET) && request.cpus_per_task == 1 &&
	    request_asks_for_gpus(&request))
		request.cpus_per_task = 0;
	return request;
}

static const char *reason_of(const slurm_job_info_t *job)
{
	if (job->state_desc)
		return job->state_desc;
	if (slurm_job_state_reason_string)
		return slurm_job_state_reason_string((int)job->state_reason);
	return slurm_job_reason_string ? slurm_job_reason_string((int)job->state_reason) : "";
}

/* As squeue shows a member of an array or a het job. */
static json_t *label_json(const slurm_job_info_t *job)
{
	if (job->array_task_str)
		return json_of_format("%" PRIu32 "_[%.*s]", job->array_job_id,
				      (int)strcspn(job->array_task_str, "%"), job->array_task_str);
	if (job->array_job_id && job->array_task_id != NO_VAL)
		return json_of_format("%" PRIu32 "_%" PRIu32, job->array_job_id,
				      job->array_task_id);
	if (job->het_job_id)
		return json_of_format("%" PRIu32 "+%" PRIu32, job->het_job_id, job->het_job_offset);
	return NULL;
}

static void put_text(json_t *object, const char *key, const char *text)
{
	if (text && *text)
		json_object_set_new(object, key, document_text(text));
}

static void put_tokens(json_t *object, const slurm_job_info_t *job)
{
	char given[1024], unmasked[sizeof(given)];
	struct text text = text_open(given, sizeof(given));

	tokens_copy(&text, job->tres_per_node, GRES_SEPARATORS, true);
	tokens_copy(&text, job->licenses, LICENSE_SEPARATORS, true);
	text = text_open(unmasked, sizeof(unmasked));
	tokens_mask(&text, given, false);
	put_text(object, "tokens", unmasked);
}

static void put_waiting(json_t *object, const slurm_job_info_t *job)
{
	partcap_request request = request_of(job);

	json_object_set_new(object, "request", activity_request_json(&request));
	json_object_set_new(object, "priority", json_integer(job->priority));
	json_object_set_new(object, "submit_time", json_integer(job->submit_time));
	if (value_count32(job->time_limit, 0))
		json_object_set_new(object, "time_limit_minutes", json_integer(job->time_limit));
	if (job->start_time)
		json_object_set_new(object, "planned_start", json_integer(job->start_time));
	put_text(object, "planned_nodes", job->sched_nodes);
	put_text(object, "system_comment", job->system_comment);
}

static void put_running(json_t *object, const slurm_job_info_t *job, const partcap_cluster *cluster)
{
	partcap_request request = request_of(job);

	put_holds(object, job, cluster);
	put_tokens(object, job);
	put_text(object, "qos", job->qos);
	if (request.flags & (PARTCAP_EXCLUSIVE_USER | PARTCAP_EXCLUSIVE_MCS))
		json_object_set_new(object, "exclusive", json_true());
	/* Slurm gives an exclusive job all GPUs of its nodes. */
	if (request.flags & PARTCAP_EXCLUSIVE && !request_asks_for_gpus(&request))
		json_object_set_new(object, "asks_for_no_gpu", json_true());
}

static json_t *job_json(const slurm_job_info_t *job, const partcap_cluster *cluster)
{
	static const char *const states[] = {[JOB_PENDING] = "PENDING",
					     [JOB_RUNNING] = "RUNNING",
					     [JOB_SUSPENDED] = "SUSPENDED"};
	uint32_t state = job->job_state & JOB_STATE_BASE;
	json_t *object =
		json_pack("{s:o, s:o*, s:o, s:o, s:o, s:s, s:o}", "id",
			  json_of_format("%" PRIu32, job->job_id), "label", label_json(job), "name",
			  document_text(slice_of(job->name).start), "user",
			  document_text(cli_user_name(job->user_id).text), "partition",
			  document_text(slice_of(job->partition).start), "state",
			  state < COUNT_OF(states) ? states[state] : "ENDED", "reason",
			  document_text(reason_of(job)));

	put_text(object, "admin_comment", job->admin_comment);
	/* In a federation, this copy stays PENDING once another cluster has started the job. */
	if (job->job_state & JOB_REVOKED)
		json_object_set_new(object, "state", json_string("REVOKED"));
	else if (state == JOB_PENDING)
		put_waiting(object, job);
	else if (state < COUNT_OF(states) && job->nodes)
		put_running(object, job, cluster);
	return object;
}

json_t *live_read_jobs(const partcap_cluster *cluster, partcap_error *error)
{
	job_info_msg_t *jobs = NULL;
	json_t *list;

	/* Else libslurm cuts a long list of array tasks short. */
	setenv("SLURM_BITSTR_LEN", "0", true);
	if (slurm_load_jobs(0, &jobs, SHOW_ALL | SHOW_DETAIL | SHOW_LOCAL)) {
		live_fail(error, "the jobs");
		return NULL;
	}
	list = json_array();
	for (uint32_t i = 0; i < jobs->record_count; i++)
		json_array_append_new(list, job_json(&jobs->job_array[i], cluster));
	slurm_free_job_info_msg(jobs);
	return list;
}

#endif
