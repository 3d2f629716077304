/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The check of the real allocation is what keeps a share. The masks only lead cons_tres to an
 * allocation that passes it, so a mask that is wrong can delay a job but never exceed a share.
 */
#include "share.h"

#include "apply_mask.h"
#include "schedule/sockets.h"

/* Each try drops the nodes where the one before went past the share. */
#define MAX_TRIES 8

/* Clears from `nodes`, unless that is NULL, each node where the allocation is too much. */
static bool check_allocation(struct call *call, bitstr_t *nodes)
{
	struct allocation allocation = allocation_open(call->job, false);
	struct ledger_node *node;
	bool holds = true;

	while ((node = tracking_next_hold(&allocation, call->standing))) {
		partcap_resource excess =
			ledger_excess(node, call->standing.share, &allocation.hold);

		if (excess == PARTCAP_RESOURCES && call->cores == CORES_BESIDE_GPUS &&
		    !sockets_allow(node, &allocation.hold))
			excess = PARTCAP_CPUS;
		if (excess == PARTCAP_RESOURCES)
			continue;
		holds = false;
		call->short_nodes[excess]++;
		if (nodes)
			bit_clear(nodes, allocation.node->index);
	}
	return holds;
}

bool fits_share(struct call *call)
{
	call->cores = CORES_ALL;
	return !call_is_limited(call) || check_allocation(call, NULL);
}

static void discard(const struct call *call)
{
	free_job_resources(&call->job->job_resrcs);
	call->job->details->pn_min_memory = call->memory;
}

/* Clears the nodes whose share is too small for the least that the job holds; `now`, or ever. */
static void drop_full_nodes(struct call *call, bitstr_t *nodes, bool now)
{
	struct hold least = {.standing = call->standing};
	const struct amounts asked = translate_least(call->job);
	bool whole = job_takes_whole_nodes(call->job), wants_gpus = job_wants_gpus(call->job);
	node_record_t *record;

	memcpy(least.amounts, asked.of, sizeof(least.amounts));
	for (int i = 0; (record = next_node_in(nodes, &i)); i++) {
		struct ledger_node *node = tracking_node(record), empty;
		const struct node_side *side =
			node ? ledger_find_side(node, call->standing.share) : NULL;
		partcap_resource excess = PARTCAP_GPUS;

		/* The site learns of a new node within a second, and until then it has no share. */
		if (!side) {
			if (now)
				bit_clear(nodes, i);
			continue;
		}
		if (whole) {
			least.amounts[PARTCAP_CPUS] = node->shape->first.cpus;
			least.amounts[PARTCAP_GPUS] = node->shape->gpus;
		}
		empty = (struct ledger_node){
			.shape = node->shape, .sides = node->sides, .side_count = node->side_count};
		if (!wants_gpus || ledger_limit(node, side->side, PARTCAP_GPUS))
			excess = ledger_excess(now ? node : &empty, side->side, &least);
		if (excess == PARTCAP_RESOURCES)
			continue;
		call->short_nodes[excess]++;
		bit_clear(nodes, i);
	}
}

static int try_masked(const struct call *call, bitstr_t *nodes, uint16_t mode,
		      job_list_t candidates, enum horizon horizon)
{
	call->job->details->pn_min_memory = call->memory;
	if (!call_has_nodes(call, nodes))
		return SLURM_ERROR;
	return call_with_masks(call, nodes, mode, candidates, horizon);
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
	while ((status = try_masked(call, nodes, SELECT_MODE_TEST_ONLY, NULL, HORIZON_EMPTY)) &&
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

/* Masked, until an allocation passes the check. It may clear some of `nodes`. */
static int start_masked(struct call *call, bitstr_t *nodes, job_list_t candidates)
{
	for (int tried = 0; tried < MAX_TRIES; tried++) {
		int status = try_masked(call, nodes, SELECT_MODE_RUN_NOW, candidates, HORIZON_NOW);

		/* With victims there is no allocation yet: the job comes back once they have ended.
		 */
		if (status || check_allocation(call, nodes))
			return status;
		discard(call);
	}
	return SLURM_ERROR;
}

/* Unmasked first, so that a job that fits gets what stock Slurm gives it. */
static int start_on_free(struct call *call, bitstr_t *offered)
{
	bitstr_t *nodes = bit_copy(offered), *chosen = NULL;
	int status = SLURM_ERROR;

	drop_full_nodes(call, nodes, true);
	call->job->details->pn_min_memory = call->memory;
	if (call_has_nodes(call, nodes))
		status = call_cons_tres(call, nodes, SELECT_MODE_RUN_NOW, NULL);
	if (!status && !check_allocation(call, NULL)) {
		discard(call);
		/* Mostly the same nodes will do, and they are far fewer to mask. */
		chosen = bit_copy(call->nodes);
		status = start_masked(call, chosen, NULL);
		if (status)
			status = start_masked(call, nodes, NULL);
	} else if (status && call->hides_task_slots) {
		/* Its estimate was made without those slots, so it must start without them too. */
		status = start_masked(call, nodes, NULL);
	}
	FREE_NULL_BITMAP(chosen);
	FREE_NULL_BITMAP(nodes);
	return status;
}

static bool can_preempt(const struct call *call)
{
	return call->candidates && list_count(call->candidates);
}

/* When the first job of its side ends on those nodes; 0 if there is none. */
static time_t first_end(const struct call *call, bitstr_t *nodes)
{
	int side = call->standing.share;
	node_record_t *record;
	time_t first = 0;

	for (int i = 0; (record = next_node_in(nodes, &i)); i++) {
		const struct ledger_node *node = tracking_node(record);

		for (size_t k = 0; node && k < node->hold_count; k++)
			if (hold_counts_in(&node->holds[k], side) &&
			    (!first || node->holds[k].ends < first))
				first = node->holds[k].ends;
	}
	return first;
}

static bool was_short(const struct call *call)
{
	return call->short_nodes[PARTCAP_CPUS] || call->short_nodes[PARTCAP_MEMORY] ||
	       call->short_nodes[PARTCAP_GPUS];
}

/* "Now" must be what the check says, or backfill keeps the nodes for a job that does not start. */
static int confirm_now(struct call *call, bitstr_t *offered)
{
	job_record_t *job = call->job;
	bitstr_t *planned = bit_copy(call->nodes);
	uint32_t cpus = job->total_cpus;
	int status = SLURM_SUCCESS;

	memset(call->short_nodes, 0, sizeof(call->short_nodes));
	if (start_on_free(call, planned) && (!was_short(call) || start_on_free(call, offered))) {
		time_t end = first_end(call, planned);

		bit_copybits(call->nodes, planned);
		job->total_cpus = cpus;
		if (was_short(call) && end)
			job->start_time = MAX(end, time(NULL) + 2);
		else if (was_short(call))
			status = SLURM_ERROR;
	}
	discard(call);
	FREE_NULL_BITMAP(planned);
	return status;
}

static int estimate(struct call *call, bitstr_t *offered)
{
	job_record_t *job = call->job;
	time_t before = job->start_time;
	bool is_later = call->window && call->window->start > time(NULL);
	int status;

	status = try_masked(call, offered, SELECT_MODE_WILL_RUN, call->candidates, HORIZON_LATER);
	if (!status && !is_later && job->start_time <= time(NULL) && !can_preempt(call))
		status = confirm_now(call, offered);
	if (status)
		job->start_time = before;
	return status;
}

bool share_probe(struct call *call)
{
	bitstr_t *offered = bit_copy(call->nodes);
	job_list_t candidates = call->candidates;
	int status;

	call->candidates = NULL;
	status = share_test(call, SELECT_MODE_RUN_NOW);
	call->candidates = candidates;
	discard(call);
	if (status)
		bit_copybits(call->nodes, offered);
	FREE_NULL_BITMAP(offered);
	return !status;
}

int share_test(struct call *call, uint16_t mode)
{
	bitstr_t *offered;
	int status = SLURM_ERROR;

	/* sched/builtin asks for estimates with only a read lock on the nodes: others would see
	 * masks. */
	if (!call_is_limited(call) || (mode == SELECT_MODE_WILL_RUN && scheduler_is_builtin()))
		return call_cons_tres(call, call->nodes, mode, call->candidates);
	offered = bit_copy(call->nodes);
	drop_full_nodes(call, offered, false);
	memset(call->short_nodes, 0, sizeof(call->short_nodes));
	call->cores = CORES_BESIDE_GPUS;
	call->hides_task_slots = false;
	if (mode == SELECT_MODE_TEST_ONLY || minds_sockets(call) ||
	    job_has_spare_task_slots(call->job))
		status = test_idle(call, offered);
	if (mode == SELECT_MODE_WILL_RUN) {
		status = estimate(call, offered);
	} else if (mode == SELECT_MODE_RUN_NOW) {
		status = start_on_free(call, offered);
		if (status && can_preempt(call))
			status = start_masked(call, offered, call->candidates);
	}
	FREE_NULL_BITMAP(offered);
	return status;
}
