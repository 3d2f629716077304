/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The check of the real allocation is what keeps a share. The masks only lead cons_tres to an
 * allocation that passes it, so a mask that is wrong can delay a job but never exceed a share.
 */
#include "share.h"

#include "admit.h"
#include "apply_mask.h"
#include "lending.h"
#include "start.h"
#include "steering.h"

/* The allocation that share_test() last returned for a start, if "ready" covers it. */
static struct {
	const job_record_t *job;
	const job_resources_t *allocation;
} lent;

bool share_was_lent(const job_record_t *job)
{
	return lent.job == job && lent.allocation == job->job_resrcs;
}

void share_forget_loan(void)
{
	lent.job = NULL;
}

bool fits_share(struct call *call)
{
	if (share_was_lent(call->job))
		call_release(call);
	call->cores = CORES_ALL;
	return !call_is_limited(call) || admit_allocation(call, NULL);
}

static int has_sockets(void *item, void *unused)
{
	(void)unused;
	return ((gres_job_state_t *)((gres_state_t *)item)->gres_data)->gres_per_socket > 0;
}

/*
 * These want to see more cores of a socket than they take. And on 24.11 _allocate_sc() counts
 * hidden cores against the partition's own caps.
 */
static bool may_need_all_cores(const struct call *call)
{
	const multi_core_data_t *asked = call->job->details->mc_ptr;

	return call->partition->conf->max_cpus_per_node ||
	       call->partition->conf->max_cpus_per_socket ||
	       (asked && (value_count16(asked->sockets_per_node, 0) ||
			  value_count16(asked->cores_per_socket, 0)));
}

static bool minds_sockets(const struct call *call)
{
	const job_record_t *job = call->job;

	return may_need_all_cores(call) || call->partition->defaults.unit == PARTCAP_UNIT_SOCKET ||
	       job->bit_flags & GRES_ENFORCE_BIND ||
	       (job->details->mc_ptr &&
		value_count16(job->details->mc_ptr->ntasks_per_socket, 0)) ||
	       (job->gres_list_req && list_find_first(job->gres_list_req, has_sockets, NULL));
}

/* Leaves `call->cores` at the first choice with which the job fits idle nodes, or else the last. */
static int choose_cores(struct call *call, bitstr_t *nodes)
{
	enum core_choice last = may_need_all_cores(call) ? CORES_ALL
				: minds_sockets(call)	 ? CORES_PACKED
							 : CORES_BESIDE_GPUS;
	int status;

	call->cores = call->partition->defaults.unit == PARTCAP_UNIT_SOCKET ? CORES_PACKED
									    : CORES_BESIDE_GPUS;
	while ((status =
			call_with_masks(call, nodes, SELECT_MODE_TEST_ONLY, NULL, HORIZON_EMPTY)) &&
	       call->cores < last)
		call->cores++;
	return status;
}

static int test_idle(struct call *call, bitstr_t *nodes)
{
	int status = choose_cores(call, nodes);

	call->hides_task_slots = status && job_has_spare_task_slots(call->job);
	return call->hides_task_slots ? choose_cores(call, nodes) : status;
}

static bool can_preempt(const struct call *call)
{
	return call->candidates && list_count(call->candidates);
}

/* When the first job of the side that was short ends on those nodes; 0 if there is none. */
static time_t first_end(const struct call *call, bitstr_t *nodes)
{
	node_record_t *record;
	time_t first = 0;

	for (int i = 0; (record = next_node_in(nodes, &i)); i++) {
		const struct ledger_node *node = tracking_node(record);

		for (size_t k = 0; node && k < node->alloc_count; k++)
			if (alloc_counts_in(&node->allocs[k], call->short_side) &&
			    (!first || node->allocs[k].ends < first))
				first = node->allocs[k].ends;
	}
	return first;
}

static bool was_short(const struct call *call)
{
	return call->short_nodes[PARTCAP_CPUS] || call->short_nodes[PARTCAP_MEMORY] ||
	       call->short_nodes[PARTCAP_GPUS];
}

/*
 * WILL_RUN has said "now", but cons_tres frees that allocation before the wrapper can check it. So
 * try a real one, and give a later time if it exceeds a share. Otherwise _attempt_backfill() keeps
 * the nodes for a job that does not start.
 */
static int confirm_now(struct call *call, bitstr_t *offered)
{
	job_record_t *job = call->job;
	bitstr_t *planned = bit_copy(call->nodes);
	uint32_t cpus = job->total_cpus;
	int status = SLURM_SUCCESS;

	memset(call->short_nodes, 0, sizeof(call->short_nodes));
	if (start_within_shares(call, planned) &&
	    (!was_short(call) || start_within_shares(call, offered))) {
		time_t end = first_end(call, planned);

		bit_copybits(call->nodes, planned);
		job->total_cpus = cpus;
		if (was_short(call) && end)
			job->start_time = MAX(end, time(NULL) + 2);
		else if (was_short(call))
			status = SLURM_ERROR;
	}
	start_discard(call);
	FREE_NULL_BITMAP(planned);
	return status;
}

/*
 * A mask shows the cores that the share's jobs hold now. Where a job's layout does not fit those,
 * _will_run_test() finds no start, though the job fits other cores once those jobs have ended.
 */
static int find_start(struct call *call, bitstr_t *offered)
{
	enum core_choice chosen = call->cores;
	int status = call_with_masks(call, offered, SELECT_MODE_WILL_RUN, call->candidates,
				     HORIZON_LATER);

	if (!status || chosen == CORES_ALL || !minds_sockets(call) ||
	    call_with_masks(call, offered, SELECT_MODE_TEST_ONLY, NULL, HORIZON_EMPTY))
		return status;
	call->cores = CORES_ALL;
	status = call_with_masks(call, offered, SELECT_MODE_WILL_RUN, call->candidates,
				 HORIZON_LATER);
	call->cores = chosen;
	return status;
}

static int estimate(struct call *call, bitstr_t *offered)
{
	job_record_t *job = call->job;
	time_t before = job->start_time;
	bool is_later = call->window && call->window->start > time(NULL);
	int status = find_start(call, offered);

	if (!status && !is_later && job->start_time <= time(NULL) && !can_preempt(call))
		status = confirm_now(call, offered);
	if (status)
		job->start_time = before;
	return status;
}

/* The nodes on offer whose shares can ever take the job. It also chooses the call's masks. */
static bitstr_t *prepare(struct call *call)
{
	bitstr_t *nodes = bit_copy(call->nodes);

	admit_nodes_ever(call, nodes);
	call->cores = CORES_BESIDE_GPUS;
	call->hides_task_slots = false;
	if (minds_sockets(call) || job_has_spare_task_slots(call->job))
		test_idle(call, nodes);
	/* Nodes that are always too small are no reason to wait, unless there are no others. */
	if (call_has_nodes(call, nodes))
		memset(call->short_nodes, 0, sizeof(call->short_nodes));
	return nodes;
}

static int test_fit(struct call *call)
{
	bitstr_t *nodes = bit_copy(call->nodes);
	int status;

	admit_nodes_ever(call, nodes);
	call->hides_task_slots = false;
	status = test_idle(call, nodes);
	FREE_NULL_BITMAP(nodes);
	return status;
}

bool share_fits_idle(const struct call *call)
{
	job_record_t *job = call->job;
	struct call idle = *call;
	bool fits;

	idle.nodes = bit_copy(job->part_ptr->node_bitmap);
	idle.window = NULL;
	bit_and(idle.nodes, up_node_bitmap);
	if (job->resv_ptr && job->resv_ptr->node_bitmap &&
	    !(job->resv_ptr->flags & (RESERVE_FLAG_FLEX | RESERVE_FLAG_ANY_NODES)))
		bit_and(idle.nodes, job->resv_ptr->node_bitmap);
	job_req_node_filter(job, idle.nodes, true);
	if (job->details->exc_node_bitmap)
		bit_and_not(idle.nodes, job->details->exc_node_bitmap);
	fits = !test_fit(&idle);
	job->details->pn_min_memory = call->memory;
	FREE_NULL_BITMAP(idle.nodes);
	return fits;
}

/*
 * Where TEST_ONLY fails, job_allocate() refuses a new job. But _schedule() holds a queued one until
 * an admin releases it, unless the job lists other partitions. A share can grow again, so such a
 * job gets the answer of cons_tres alone, and waits.
 */
static int test_ever(struct call *call)
{
	bitstr_t *offered = bit_copy(call->nodes);
	int status = test_fit(call);

	if (status && !call->is_new && !call->job->part_ptr_list) {
		call->job->details->pn_min_memory = call->memory;
		status = call_cons_tres(call, offered, SELECT_MODE_TEST_ONLY, call->candidates);
		call->is_too_large = !status;
	}
	FREE_NULL_BITMAP(offered);
	return status;
}

static int test_later(struct call *call)
{
	bitstr_t *nodes = prepare(call);
	int status = estimate(call, nodes);

	FREE_NULL_BITMAP(nodes);
	return status;
}

/* `offered` is a copy of the call's nodes. */
static int place(struct call *call, bitstr_t *offered, bool preempts)
{
	bitstr_t *nodes;
	int status;

	call->job->details->pn_min_memory = call->memory;
	if (!call_is_limited(call))
		return call_cons_tres(call, offered, SELECT_MODE_RUN_NOW,
				      preempts ? call->candidates : NULL);
	bit_copybits(call->nodes, offered);
	nodes = prepare(call);
	status = start_now(call, call_may_borrow(call) ? offered : nodes);
	if (status && preempts && can_preempt(call))
		status = start_by_preempting(call, nodes);
	FREE_NULL_BITMAP(nodes);
	return status;
}

bool share_probe(struct call *call)
{
	bitstr_t *offered = bit_copy(call->nodes);
	int status = place(call, offered, false);

	start_discard(call);
	if (status)
		bit_copybits(call->nodes, offered);
	FREE_NULL_BITMAP(offered);
	return !status;
}

static bool may_pass_share(const struct call *call)
{
	return lending_is_on() && call->standing.cpu_job && !call->is_exempt &&
	       policy_gpu_nodes_mode(tracking.view.policy) == PARTCAP_MODE_ENFORCE &&
	       (call->lendable || !call->limited_as_cpu_job);
}

static int test_now(struct call *call)
{
	bitstr_t *offered = bit_copy(call->nodes);
	int status;

	lending_expire();
	status = place(call, offered, true);
	if (!status && !call_has_victims(call) && steering_applies(call) && !steer(call, offered))
		status = place(call, offered, true);
	share_forget_loan();
	if (!status && may_pass_share(call))
		lent = (__typeof__(lent)){call->job, call->job->job_resrcs};
	FREE_NULL_BITMAP(offered);
	return status;
}

/* With "ready" a job that fits no share starts by a loan, or when it is released from the share. */
static int test_later_or_released(struct call *call)
{
	bitstr_t *offered = bit_copy(call->nodes);
	int status = test_later(call);

	if (status) {
		call_release(call);
		bit_copybits(call->nodes, offered);
		call->job->details->pn_min_memory = call->memory;
		status = call_is_limited(call) ? test_later(call)
					       : call_cons_tres(call, offered, SELECT_MODE_WILL_RUN,
								call->candidates);
	}
	FREE_NULL_BITMAP(offered);
	return status;
}

int share_test(struct call *call, uint16_t mode)
{
	if (mode == SELECT_MODE_RUN_NOW)
		return test_now(call);
	if (mode == SELECT_MODE_TEST_ONLY && lending_is_on())
		call_release(call);
	/* sched/builtin asks for estimates under a read lock, so other threads would see masks. */
	if (!call_is_limited(call) || (mode == SELECT_MODE_WILL_RUN && scheduler_is_builtin()))
		return call_cons_tres(call, call->nodes, mode, call->candidates);
	if (mode == SELECT_MODE_TEST_ONLY)
		return test_ever(call);
	if (call->limited_as_cpu_job && lending_is_on() && !(call->job->bit_flags & BACKFILL_TEST))
		return test_later_or_released(call);
	return test_later(call);
}
