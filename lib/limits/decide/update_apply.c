/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "decide/update_apply.h"

#include "base/arith.h"
#include "syntax/hostlist.h"
#include "syntax/release.h"

#define SHARING_FLAGS                                                                              \
	(PARTCAP_EXCLUSIVE | KEEPS_OTHERS_OFF | PARTCAP_OVERSUBSCRIBE | PARTCAP_CORE_SPEC)

static bool set_count(uint32_t *field, uint32_t value)
{
	if (value)
		*field = value == PARTCAP_CLEARED ? 0 : value;
	return value != 0;
}

static bool set_text(const char **field, const char *value)
{
	if (value)
		*field = value;
	return value != NULL;
}

static unsigned set_texts(const char **first, const char *one, const char **second,
			  const char *other)
{
	bool set = set_text(first, one);

	return set_text(second, other) || set;
}

static bool set_gpus(partcap_request *job, const partcap_request *change)
{
	bool set = set_text(&job->tres_per_job, change->tres_per_job);

	set |= set_text(&job->tres_per_node, change->tres_per_node);
	set |= set_text(&job->tres_per_socket, change->tres_per_socket);
	set |= set_text(&job->tres_per_task, change->tres_per_task);
	set |= set_text(&job->cpus_per_tres, change->cpus_per_tres);
	set |= set_text(&job->memory_per_tres, change->memory_per_tres);
	return set;
}

static bool set_pair(uint32_t *first, uint32_t one, uint32_t *second, uint32_t other)
{
	bool set = set_count(first, one);

	return set_count(second, other) || set;
}

static bool gpus_give_node_count(const struct gpu_request *gpus)
{
	for (size_t i = 0; i < gpus->count; i++)
		if (gpus->asks[i].count[PER_JOB] && gpus->asks[i].count[PER_NODE])
			return true;
	return false;
}

static bool set_threads(partcap_request *job, const partcap_request *change)
{
	bool cores = set_count(&job->cores_per_socket, change->cores_per_socket);

	return set_pair(&job->sockets_per_node, change->sockets_per_node, &job->threads_per_core,
			change->threads_per_core) ||
	       cores;
}

bool change_apply(partcap_request *job, const partcap_request *change, enum stage stage)
{
	switch (stage) {
	case STAGE_PARTITION:
		return set_texts(&job->partition, change->partition, &job->account,
				 change->account) |
		       set_texts(&job->qos, change->qos, &job->reservation, change->reservation);
	case STAGE_LICENSES:
		return set_text(&job->licenses, change->licenses);
	case STAGE_NODE_LISTS:
		job->flags |= change->flags & PARTCAP_CONTIGUOUS;
		return set_texts(&job->nodes, change->nodes, &job->exclude, change->exclude);
	case STAGE_CONSTRAINT:
		return set_texts(&job->constraint, change->constraint, &job->prefer,
				 change->prefer);
	case STAGE_TOTAL_CPUS:
		return set_pair(&job->min_cpus, change->min_cpus, &job->max_cpus, change->max_cpus);
	case STAGE_CPUS_PER_NODE:
		return change->cpus_per_node != PARTCAP_CLEARED &&
		       set_count(&job->cpus_per_node, change->cpus_per_node);
	case STAGE_CPUS_PER_TASK:
		return set_count(&job->cpus_per_task, change->cpus_per_task);
	case STAGE_NODES:
		return set_pair(&job->min_nodes, change->min_nodes, &job->max_nodes,
				change->max_nodes);
	case STAGE_TASKS:
		if (change->tasks)
			job->flags = (job->flags & ~(uint32_t)PARTCAP_TASKS_IMPLIED) |
				     (change->flags & PARTCAP_TASKS_IMPLIED);
		return set_pair(&job->tasks, change->tasks, &job->tasks_per_gpu,
				change->tasks_per_gpu);
	case STAGE_MEMORY:
		if (change->memory.kind)
			job->memory = change->memory;
		return change->memory.kind;
	case STAGE_THREADS:
		return set_threads(job, change);
	case STAGE_SHARING:
		job->flags |= change->flags & SHARING_FLAGS;
		return change->flags & SHARING_FLAGS;
	case STAGE_GPUS:
		return set_gpus(job, change);
	default:
		return set_pair(&job->tasks_per_node, change->tasks_per_node,
				&job->tasks_per_socket, change->tasks_per_socket);
	}
}

bool partcap_update_matters(const partcap_request *change)
{
	partcap_request scratch = {0};

	for (enum stage stage = STAGE_TOTAL_CPUS; stage < STAGE_LICENSES; stage++)
		if (stage != STAGE_CONSTRAINT && change_apply(&scratch, change, stage))
			return true;
	return change->partition != NULL;
}

/* A new node count raises the job's CPUs to what `sized` needs, unless that is NULL. */
static partcap_request with_side_effects(const partcap_request *job, const partcap_request *change,
					 const struct partition *partition,
					 const partcap_request *sized)
{
	partcap_request merged = *job, full = *change;
	struct resolved_request resolved;
	struct slice bad;
	uint64_t nodes, needed = 0;

	for (enum stage stage = 0; stage < STAGES; stage++)
		change_apply(&merged, change, stage);
	if (set_gpus(&merged, change) &&
	    request_resolve(&merged, partition, SUBMITTED, RAISE_NONE, &resolved, &bad) &&
	    gpus_give_node_count(&resolved.gpus))
		merged.min_nodes = full.min_nodes = full.max_nodes = clamp_u32(resolved.min_nodes);
	nodes = or_else(merged.min_nodes, 1);
	if (!change->tasks && (full.min_nodes || change->tasks_per_node || change->tasks_per_gpu)) {
		uint64_t each = or_else(change->tasks_per_gpu, change_recounts_to(&merged));

		if (each || (merged.tasks && merged.tasks < nodes))
			merged.tasks = full.tasks = clamp_u32(nodes * or_else(each, 1));
		if (!job->tasks || job->flags & PARTCAP_TASKS_IMPLIED)
			full.flags |= PARTCAP_TASKS_IMPLIED;
	}
	if (sized && full.min_nodes)
		needed = max_of(
			nodes * or_else(change->cpus_per_node, sized->cpus_per_node),
			max_of(merged.tasks, nodes) *
				or_else(or_else(change->cpus_per_task, sized->cpus_per_task), 1));
	if (needed > merged.min_cpus)
		full.min_cpus = clamp_u32(needed);
	else if (!change->min_cpus)
		full.min_cpus = change->cpus_per_node ? clamp_u32(nodes * merged.cpus_per_node)
						      : full.tasks;
	return full;
}

void change_outcomes(const partcap_request *job, const partcap_request *change,
		     const struct partition *partition, partcap_request outcomes[CHANGE_OUTCOMES])
{
	partcap_request raised = *job;
	struct resolved_request resolved;
	struct slice bad;

	/* Slurm works from counts that it may have raised for MaxMemPerCPU. */
	if (request_resolve(job, partition, RECORDED, raise_of_release(partition), &resolved,
			    &bad)) {
		raised.cpus_per_task = clamp_u32(resolved.cpus_per_task);
		raised.cpus_per_node = clamp_u32(resolved.cpus_per_node);
	}
	outcomes[0] = with_side_effects(job, change, partition, job);
	outcomes[1] = with_side_effects(job, change, partition, &raised);
	outcomes[2] = with_side_effects(job, change, partition, NULL);
	outcomes[3] = *change;
}

bool change_adds_nodes(const partcap_request *job, const partcap_request *change, uint32_t release)
{
	uint64_t named;

	return release < RELEASE_NODELIST_CHOOSES && change->nodes &&
	       hostlist_size(change->nodes, &named) && named > or_else(job->min_nodes, 1);
}

bool change_may_stop_midway(const partcap_request *job, const partcap_request *change)
{
	uint32_t max_cpus = change->max_cpus ? change->max_cpus : job->max_cpus;
	uint32_t max_nodes = change->max_nodes ? change->max_nodes : job->max_nodes;

	return change->flags & (PARTCAP_MAY_STOP | SHARING_FLAGS) ||
	       job->flags & PARTCAP_ARBITRARY || change->min_cpus == PARTCAP_CLEARED ||
	       change->cpus_per_task == PARTCAP_CLEARED || change->min_nodes == PARTCAP_CLEARED ||
	       change->tasks == PARTCAP_CLEARED ||
	       (max_cpus && max_cpus < or_else(change->min_cpus, job->min_cpus)) ||
	       (max_nodes && max_nodes < or_else(change->min_nodes, job->min_nodes));
}
