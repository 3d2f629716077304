/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "translate_width.h"

#include "tracking.h"

#define BF_RESOLUTION 60

bool job_gets_plan(job_record_t *job)
{
	if (job->state_reason == WAIT_LICENSES && !scheduler_has("bf_licenses"))
		return false;
	return job_waits_for_nodes(job) ||
	       (IS_JOB_PENDING(job) && job->priority && job->details && IS_HELD_BY_LIMIT(job) &&
		scheduler_has("assoc_limit_stop"));
}

struct rank translate_rank(const job_record_t *job)
{
	return (struct rank){.in_reservation = job->resv_id != 0,
			     .tier = job->part_ptr ? job->part_ptr->priority_tier : 0,
			     .priority = job->priority,
			     .submitted = job->details->submit_time,
			     .job_id = job->array_job_id ? job->array_job_id : job->job_id};
}

int64_t translate_length(const job_record_t *job)
{
	return 60 * (int64_t)MIN(MIN(job->time_limit, job->part_ptr->max_time), YEAR_MINUTES);
}

int64_t translate_claim(const job_record_t *job)
{
	return translate_length(job) +
	       (int64_t)scheduler_option(slurm_conf.sched_params, "bf_resolution", BF_RESOLUTION);
}

static int add_gres(void *item, void *argument)
{
	const gres_state_t *gres = item;
	const gres_job_state_t *asked = gres->gres_data;
	struct gres_bits *bits = argument;
	/* Two GRES with the same bit only make a job wide that need not be. */
	uint64_t bit = gres_is_gpu(gres) || gres_is_part_of_gpu(gres)
			       ? 1
			       : (uint64_t)2 << gres->plugin_id % 61;

	bits->all |= bit;
	if (!gres_is_gpu(gres) || asked->type_name)
		bits->uncounted |= bit;
	bits->is_by_socket |= asked->gres_per_socket > 0;
	return 0;
}

struct gres_bits translate_gres(const job_record_t *job)
{
	struct gres_bits bits = {0};

	if (job->gres_list_req)
		list_for_each_ro(job->gres_list_req, add_gres, &bits);
	return bits;
}

/* Jobs of the other side may hold the cores that it wants on a socket. */
static void add_layout(struct width *width, const job_record_t *job, uint32_t node_count,
		       const struct partition *partition)
{
	const multi_core_data_t *asked = job->details->mc_ptr;
	uint64_t tasks = translate_tasks(job, node_count), sockets, cores, most_tasks;

	if (!asked)
		return;
	sockets = value_count16(asked->sockets_per_node, 0);
	cores = value_count16(asked->cores_per_socket, 0);
	most_tasks = min_of(value_count16(asked->ntasks_per_socket, 0), tasks);
	if (sockets <= 1 && cores <= 1 && !most_tasks)
		return;
	width->sockets = max_of(sockets, most_tasks ? div_up(tasks, most_tasks) : 1);
	width->socket_cpus = max_of(times(cores, partition->widest_core),
				    div_up(times(width->need.of[PARTCAP_CPUS], most_tasks), tasks));
	/* Its GRES may be bound to sockets, and then not any socket will do. */
	width->is_wide |= translate_gres(job).all != 0;
}

static bool is_exclusive(const job_record_t *job, const part_record_t *record)
{
	return job->details->whole_node || job_is_exclusive(job) || !record->max_share ||
	       record->flags & (VALUE_EXCLUSIVE_USER | VALUE_EXCLUSIVE_TOPO);
}

static bool is_exempt(const job_record_t *job, const struct partition *partition)
{
	const partcap_request owner = translate_owner(job);

	return exemption_find(tracking.view.policy, partition->settings, &owner,
			      partition->conf->name) != NULL;
}

struct width translate_width(const job_record_t *job, const part_record_t *record,
			     uint32_t node_count)
{
	const struct partition *partition = site_find(tracking.view.site, slice_of(record->name));
	struct width width = {.standing = tracking_standing(job, record), .is_wide = true};

	if (!partition)
		return width;
	/* Backfill plans a het job's components together, and licenses in the same table as nodes.
	 */
	width.is_wide = job->het_job_id || (job->license_list && scheduler_has("bf_licenses")) ||
			is_exclusive(job, record) || translate_gres(job).is_by_socket ||
			partition->defaults.unit == PARTCAP_UNIT_SOCKET ||
			(width.standing.side != SIDE_REST && is_exempt(job, partition));
	width.is_bound = job->bit_flags & GRES_ENFORCE_BIND;
	width.need = translate_need(job, node_count, partition->widest_core);
	add_layout(&width, job, node_count, partition);
	if (job_takes_all_memory(job))
		width.need.of[PARTCAP_MEMORY] = NEED_ALL;
	return width;
}

uint64_t translate_reserved_cpus(excluded_t *excluded, const node_record_t *record)
{
	bitoff_t offset;
	bitstr_t *cores = excluded_cores(excluded, record, &offset);
	bitoff_t end = cores ? MIN(offset + record->tot_cores, bit_size(cores)) : 0;

	if (end <= offset)
		return 0;
	return (uint64_t)bit_set_count_range(cores, (int32_t)offset, (int32_t)end) * record->tpc;
}
