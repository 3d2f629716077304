/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "lending.h"

static struct gpu_supply supply;
static struct {
	time_t time; /* 0 if the supply has expired */
	uint64_t ledger_changes;
	int jobs;
} counted;

bool lending_is_on(void)
{
	const struct gpu_nodes_policy *gpu_nodes = tracking.view.policy->gpu_nodes;

	return gpu_nodes && gpu_nodes->lends;
}

/* Not by avail_node_bitmap: _schedule() takes a blocked partition's nodes out of it for a pass. */
static bool is_up(const node_record_t *node)
{
	/* A node that saves power does not respond until a job has had it powered up. */
	bool saves_power = IS_NODE_POWERING_UP(node) || IS_NODE_POWERED_DOWN(node) ||
			   IS_NODE_POWERING_DOWN(node);

	return !IS_NODE_DOWN(node) && !IS_NODE_DRAIN(node) && !IS_NODE_FAIL(node) &&
	       !IS_NODE_FUTURE(node) && !IS_NODE_MAINT(node) &&
	       (saves_power || !IS_NODE_NO_RESPOND(node));
}

/* An array's waiting tasks are one record. Those past its limit of running tasks cannot start. */
static uint64_t waiting_tasks(const job_record_t *job)
{
	const job_array_struct_t *array = job->array_recs;

	if (!array || !array->task_cnt)
		return 1;
	return array->max_run_tasks
		       ? min_of(array->task_cnt, minus(array->max_run_tasks, array->tot_run_tasks))
		       : array->task_cnt;
}

static int add_wanted_gres(void *item, void *argument)
{
	const job_record_t *job = argument;
	const details_t *details = job->details;
	const gres_state_t *gres = item;
	const gres_job_state_t *asked = gres->gres_data;
	uint64_t nodes = or_else(details->min_nodes, 1);
	uint64_t tasks =
		or_else(details->num_tasks, times(nodes, or_else(details->ntasks_per_node, 1)));
	uint64_t sockets =
		details->mc_ptr ? value_count16(details->mc_ptr->sockets_per_node, 1) : 1;
	uint64_t count;

	if (!gres_is_gpu(gres) && !gres_is_part_of_gpu(gres))
		return 0;
	count = times(nodes, max_of(asked->gres_per_node, times(asked->gres_per_socket, sockets)));
	count = max_of(count, max_of(asked->gres_per_job, times(asked->gres_per_task, tasks)));
	supply_add_wanted(&supply, gres_unit(gres), slice_of(asked->type_name),
			  times(or_else(count, nodes), waiting_tasks(job)));
	return 0;
}

static int add_wanted(void *item, void *unused)
{
	job_record_t *job = item;

	(void)unused;
	if (IS_JOB_PENDING(job) && job->gres_list_req && !job->resv_name &&
	    job_waits_for_nodes(job) && job_asked_for_gpus(job))
		list_for_each_ro(job->gres_list_req, add_wanted_gres, job);
	return 0;
}

const struct gpu_supply *lending_supply(void)
{
	node_record_t *record;

	if (counted.time == time(NULL) && counted.ledger_changes == tracking.changes &&
	    counted.jobs == list_count(job_list))
		return &supply;
	counted = (__typeof__(counted)){time(NULL), tracking.changes, list_count(job_list)};
	supply_open(&supply, tracking.view.policy);
	for (int i = 0; (record = next_node(&i)); i++) {
		const struct ledger_node *node = tracking_node(record);

		if (node)
			supply_add_node(&supply, node, is_up(record));
	}
	list_for_each_ro(job_list, add_wanted, NULL);
	return &supply;
}

void lending_expire(void)
{
	counted.time = 0;
}

enum loan lending_judge(const struct ledger_node *node, const struct node_alloc *alloc)
{
	if (!node_has_room(node, alloc, true))
		return LOAN_NO_ROOM;
	return loan_is_harmless(node, alloc) ? LOAN_GRANTED
					     : loan_judge(lending_supply(), node, alloc);
}
