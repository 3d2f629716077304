/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reads what a job holds of each of its nodes. */
#include "translate.h"

uint64_t translate_devices(bitstr_t *devices)
{
	return translate_cores(devices, 0, 64).words[0];
}

struct cores translate_cores(bitstr_t *bits, bitoff_t first, uint32_t count)
{
	bitoff_t end = bits ? MIN(first + MIN(count, MAX_CORES), bit_size(bits)) : 0;
	struct cores cores = {{0}};

	for (bitoff_t bit = first; bit < end; bit++)
		if (bit_test(bits, bit))
			cores_add(&cores, (uint32_t)(bit - first));
	return cores;
}

/* Before the start a job's GRES are listed by node, and after it by the job's own hosts. */
static int add_held_gpus(void *item, void *argument)
{
	const gres_state_t *gres = item;
	const gres_job_state_t *given = gres->gres_data;
	struct allocation *allocation = argument;
	struct node_alloc *alloc = &allocation->alloc;
	uint32_t at = allocation->started ? alloc->host : (uint32_t)allocation->node->index;
	bool listed = at < (allocation->started ? given->node_cnt : given->total_node_cnt);
	const uint64_t *counts =
		allocation->started ? given->gres_cnt_node_alloc : given->gres_cnt_node_select;
	bitstr_t **bits = allocation->started ? given->gres_bit_alloc : given->gres_bit_select;
	uint64_t count = listed && counts      ? counts[at]
			 : allocation->started ? 0
					       : given->gres_per_node;
	bitstr_t *devices = listed && bits ? bits[at] : NULL;

	if (!count || count == NO_CONSUME_VAL64)
		return 0;
	if ((gres_is_gpu(gres) || gres_is_part_of_gpu(gres)) &&
	    allocation->gpu_count < MAX_GPU_KINDS)
		allocation->gpus[allocation->gpu_count++] =
			(struct node_gpus){.unit = gres_unit(gres),
					   .type = slice_of(given->type_name),
					   .count = count};
	if (gres_is_gpu(gres)) {
		alloc->amounts[PARTCAP_GPUS] += count;
		alloc->gpus |= translate_devices(devices);
	} else if (gres_is_part_of_gpu(gres)) {
		uint64_t known = translate_devices(devices);

		/* A device that has no bit here counts for each job that has a part of it. */
		alloc->shared_gpus |= known;
		alloc->amounts[PARTCAP_GPUS] +=
			minus(or_else(devices ? (uint64_t)bit_set_count(devices) : 0, 1),
			      (uint64_t)__builtin_popcountll(known));
	}
	return 0;
}

struct allocation allocation_open(const job_record_t *job, bool started)
{
	return (struct allocation){.job = job, .started = started};
}

/* By the job's own record, since a node can have changed under a job. */
static uint32_t next_core_count(struct allocation *allocation)
{
	const job_resources_t *given = allocation->job->job_resrcs;

	if (!allocation->left_in_run)
		allocation->left_in_run =
			clamp_u32(or_else(given->sock_core_rep_count[allocation->run++], 1));
	allocation->left_in_run--;
	return (uint32_t)given->sockets_per_node[allocation->run - 1] *
	       given->cores_per_socket[allocation->run - 1];
}

bool allocation_next(struct allocation *allocation)
{
	const job_record_t *job = allocation->job;
	const job_resources_t *given = job->job_resrcs;
	job_list_t gres = allocation->started ? job->gres_list_alloc : job->gres_list_req;
	struct node_alloc *alloc = &allocation->alloc;
	bitoff_t first = allocation->next_core, end;

	if (!given || !given->node_bitmap || !given->core_bitmap || !given->sock_core_rep_count ||
	    allocation->next_host >= given->nhosts)
		return false;
	allocation->node = next_node_in(given->node_bitmap, &allocation->next_index);
	if (!allocation->node)
		return false;
	allocation->next_index++;
	allocation->next_core += next_core_count(allocation);
	end = MIN(allocation->next_core, bit_size(given->core_bitmap));
	*alloc = (struct node_alloc){.job_id = job->job_id,
				     .het_job_id = job->het_job_id,
				     .host = allocation->next_host++,
				     .is_suspended = IS_JOB_SUSPENDED(job),
				     .ends = job->end_time};
	if (first < end) {
		alloc->cores = translate_cores(given->core_bitmap, first, (uint32_t)(end - first));
		alloc->amounts[PARTCAP_CPUS] =
			times((uint64_t)bit_set_count_range(given->core_bitmap, (int32_t)first,
							    (int32_t)end),
			      allocation->node->tpc);
	}
	alloc->amounts[PARTCAP_MEMORY] =
		given->memory_allocated ? given->memory_allocated[alloc->host] : 0;
	allocation->gpu_count = 0;
	if (gres)
		list_for_each_ro(gres, add_held_gpus, allocation);
	return true;
}
