/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "start.h"

#include "admit.h"
#include "apply_mask.h"

/* Each try drops the nodes where the one before went past the share. */
#define MAX_TRIES 8
/* Each of these costs a simulation by cons_tres. */
#define MAX_VICTIMS_TO_SPARE 16

void start_discard(const struct call *call)
{
	free_job_resources(&call->job->job_resrcs);
	call->job->details->pn_min_memory = call->memory;
}

/* Masked, until an allocation passes the check. It may clear some of `nodes`. */
static int start_masked(struct call *call, bitstr_t *nodes, job_list_t candidates)
{
	for (int tried = 0; tried < MAX_TRIES; tried++) {
		int status =
			call_with_masks(call, nodes, SELECT_MODE_RUN_NOW, candidates, HORIZON_NOW);

		/* With victims there is no allocation: Slurm asks again once they have ended. */
		if (status || admit_allocation(call, nodes))
			return status;
		start_discard(call);
	}
	return SLURM_ERROR;
}

/* Unmasked first, so that a job that fits gets what stock Slurm gives it. */
int start_within_shares(struct call *call, bitstr_t *offered)
{
	bitstr_t *nodes = bit_copy(offered), *chosen = NULL;
	int status = SLURM_ERROR;

	admit_nodes_now(call, nodes);
	call->job->details->pn_min_memory = call->memory;
	if (call_has_nodes(call, nodes))
		status = call_cons_tres(call, nodes, SELECT_MODE_RUN_NOW, NULL);
	if (!status && !admit_allocation(call, NULL)) {
		start_discard(call);
		/* Mostly the same nodes will do, and they are far fewer to mask. */
		chosen = bit_copy(call->nodes);
		status = start_masked(call, chosen, NULL);
		if (status)
			status = start_masked(call, nodes, NULL);
	} else if (status && (call->hides_task_slots || call->takes_all_memory)) {
		/* Masks make such a job smaller, so it can start where cons_tres alone says no. */
		status = start_masked(call, nodes, NULL);
	}
	FREE_NULL_BITMAP(chosen);
	FREE_NULL_BITMAP(nodes);
	return status;
}

/* While the call takes loans, only its partition's share is masked. */
static int start_with_loan(struct call *call, bitstr_t *offered)
{
	bitstr_t *nodes = bit_copy(offered);
	int status;

	call->takes_loans = true;
	admit_nodes_now(call, nodes);
	status = start_masked(call, nodes, NULL);
	call->takes_loans = false;
	FREE_NULL_BITMAP(nodes);
	return status;
}

/* Loans come last, since cons_tres packs jobs, and would fill one node with them. */
int start_now(struct call *call, bitstr_t *offered)
{
	int status;

	if (!call_is_limited(call)) {
		call->job->details->pn_min_memory = call->memory;
		return call_cons_tres(call, offered, SELECT_MODE_RUN_NOW, NULL);
	}
	status = start_within_shares(call, offered);
	return status && call_may_borrow(call) ? start_with_loan(call, offered) : status;
}

/* Whether cons_tres finds room by preempting, and the shares then have room too. */
static bool finds_victims(struct call *call, bitstr_t *offered, job_list_t candidates)
{
	bitstr_t *nodes = bit_copy(offered);
	bool found;

	if (call->victims)
		FREE_NULL_LIST(*call->victims);
	found = !start_masked(call, nodes, candidates) &&
		(!call_has_victims(call) || admit_after_victims(call, call->nodes, *call->victims));
	if (!found && call->victims)
		FREE_NULL_LIST(*call->victims);
	FREE_NULL_BITMAP(nodes);
	return found;
}

static int is_of_other_side(void *item, void *argument)
{
	const job_record_t *victim = item;
	const struct standing standing = tracking_standing(victim, victim->part_ptr);
	int sides[2];

	for (size_t i = call_sides(argument, sides); i--;)
		if (standing_counts_in(&standing, sides[i]))
			return false;
	return true;
}

static int is_same(void *item, void *other)
{
	return item == other;
}

static int prepend(void *item, void *list)
{
	list_push(list, item);
	return 0;
}

/* Takes those that `match` out of `*victims`, if the job finds room on `nodes` without them. */
static bool spare(struct call *call, bitstr_t *nodes, job_list_t *victims, ListFindF match,
		  void *key)
{
	job_list_t fewer = list_shallow_copy(*victims);
	bool is_spared = list_delete_all(fewer, match, key) && finds_victims(call, nodes, fewer);

	start_discard(call);
	if (is_spared) {
		FREE_NULL_LIST(*victims);
		*victims = list_shallow_copy(fewer);
	}
	FREE_NULL_LIST(fewer);
	return is_spared;
}

/*
 * _run_now() ends candidates in their order until the job fits, and then names all that it ended on
 * the job's nodes. Where only the share was short, the end of the other side's made no room.
 */
static bool spare_other_side(struct call *call)
{
	job_list_t victims = list_shallow_copy(*call->victims), last_first = list_create(NULL);
	bitstr_t *nodes = bit_copy(call->nodes);
	int tries = MAX_VICTIMS_TO_SPARE;
	job_record_t *victim;
	bool found;

	if (!spare(call, nodes, &victims, is_of_other_side, call))
		list_for_each_ro(victims, prepend, last_first);
	while (tries && (victim = list_pop(last_first)))
		if (is_of_other_side(victim, call)) {
			spare(call, nodes, &victims, is_same, victim);
			tries--;
		}
	found = finds_victims(call, nodes, victims);
	FREE_NULL_LIST(victims);
	FREE_NULL_LIST(last_first);
	FREE_NULL_BITMAP(nodes);
	return found;
}

int start_by_preempting(struct call *call, bitstr_t *offered)
{
	if (!finds_victims(call, offered, call->candidates))
		return SLURM_ERROR;
	if (!call_has_victims(call) || list_count(*call->victims) == 1 ||
	    !list_find_first(*call->victims, is_of_other_side, call))
		return SLURM_SUCCESS;
	return spare_other_side(call) || finds_victims(call, offered, call->candidates)
		       ? SLURM_SUCCESS
		       : SLURM_ERROR;
}
