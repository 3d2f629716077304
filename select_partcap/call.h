/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One call of select_p_job_test(), and how to hand it on to cons_tres. */
#ifndef PARTCAP_CALL_H
#define PARTCAP_CALL_H

#include "cons_tres.h"
#include "schedule/loan.h"
#include "tracking.h"

struct call {
	job_record_t *job;
	bitstr_t *nodes; /* those on offer, and then those that were chosen */
	uint32_t min_nodes, max_nodes, wanted_nodes;
	job_list_t candidates, *victims;
	excluded_t *excluded;
	window_t *window;
	/* Only once the ledger is there: */
	const struct partition *partition;
	struct standing standing;
	bool is_exempt, is_exclusive, takes_all_memory;
	bool is_new; /* Slurm has not accepted the job yet */
	/* The shares that this call enforces: its partition's, and that of all CPU jobs. */
	bool limited_by_partition, limited_as_cpu_job;
	bitstr_t *lendable; /* the nodes on which a loan would delay no plan; NULL for none */
	uint64_t memory;    /* pn_min_memory, to which cons_tres writes */
	bool takes_loans;   /* for the length of the search for one */
	enum core_choice cores;
	bool hides_task_slots; /* those of --ntasks-per-node that the job has no tasks for */
	/* Why it cannot start now: */
	uint32_t short_nodes[PARTCAP_RESOURCES];
	int short_side;
	enum loan refused_loan;
	bool is_too_large;   /* for its share of idle nodes */
	bool is_untested;    /* this call has learnt nothing of that */
	const char *comment; /* a SystemComment that says more than those, or NULL */
};

static inline bool call_is_limited(const struct call *call)
{
	return call->limited_by_partition || call->limited_as_cpu_job;
}

static inline bool call_may_borrow(const struct call *call)
{
	return call->limited_as_cpu_job && call->lendable;
}

static inline bool call_has_victims(const struct call *call)
{
	return call->victims && *call->victims && list_count(*call->victims);
}

/* Frees the call from the share of CPU jobs. Its partition's share still holds. */
static inline void call_release(struct call *call)
{
	call->limited_as_cpu_job = false;
}

/* `nodes` are those on offer; the result is in the call's own. */
static inline int call_cons_tres(const struct call *call, bitstr_t *nodes, uint16_t mode,
				 job_list_t candidates)
{
	if (nodes != call->nodes)
		bit_copybits(call->nodes, nodes);
	return cons_tres.job_test(call->job, call->nodes, call->min_nodes, call->max_nodes,
				  call->wanted_nodes, mode, candidates, call->victims,
				  call->excluded WINDOW_ARGUMENT(call->window));
}

/* False where cons_tres is sure to find too few among them. */
static inline bool call_has_nodes(const struct call *call, bitstr_t *nodes)
{
	bitstr_t *required = call->job->details->req_node_bitmap;

	return (uint32_t)bit_set_count(nodes) >= MAX(call->min_nodes, 1U) &&
	       (!required || bit_super_set(required, nodes));
}

#endif
