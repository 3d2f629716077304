/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "steering.h"

#include "admit.h"
#include "base/hash.h"
#include "schedule/steer.h"
#include "start.h"

/* So many nodes are tried one by one. Then cons_tres chooses among all other better ones. */
#define MAX_SINGLE_TRIES 4
/* From 25.05 an admin can move a node to another switch without a reconfiguration. */
#define SECONDS_TO_KEEP_SWITCHES 60

static struct {
	uint64_t *of; /* by the node's index: a hash of its address, or 0 */
	int count;
	uint64_t generation;
	time_t read_at;
} switches;

void steering_close(void)
{
	xfree(switches.of);
	switches.count = 0;
}

static void expire_switches(void)
{
	if (switches.count == node_record_count &&
	    switches.generation == tracking.view.generation &&
	    time(NULL) < switches.read_at + SECONDS_TO_KEEP_SWITCHES)
		return;
	steering_close();
	switches = (__typeof__(switches)){xcalloc((size_t)node_record_count, sizeof(*switches.of)),
					  node_record_count, tracking.view.generation, time(NULL)};
}

/* A node's address is its switches or its block, if it has any, and then its name. */
static uint64_t switch_of(node_record_t *record)
{
	char *address = NULL, *pattern = NULL;
	struct slice path;

	if (switches.of[record->index])
		return switches.of[record->index];
	NODE_ADDRESS(record->name, &address, &pattern);
	path = slice_of(address);
	path.length = minus(path.length, strlen(record->name));
	switches.of[record->index] = hash_text(0, path) | 1;
	xfree(address);
	xfree(pattern);
	return switches.of[record->index];
}

bool steering_applies(const struct call *call)
{
	const struct gpu_nodes_policy *gpu_nodes = tracking.view.policy->gpu_nodes;
	const job_record_t *job = call->job;

	return gpu_nodes && gpu_nodes->steers && gpu_nodes->rules.mode == PARTCAP_MODE_ENFORCE &&
	       call->min_nodes <= 1 && !job->details->req_node_bitmap &&
	       !(job->part_ptr->flags & PART_FLAG_LLN) &&
	       !(slurm_conf.select_type_param & CR_LLN) && !HAS_OWN_TOPOLOGY(job->part_ptr) &&
	       !(job->details->min_cpus == 1 &&
		 xstrcasestr(slurm_conf.sched_params, "pack_serial_at_end"));
}

struct better_node {
	struct steer_score score;
	int index;
};

/* Those of `offered` that suit the allocation better than its own node, and have room for it. */
static size_t find_better(struct call *call, const struct allocation *allocation, bitstr_t *offered,
			  struct better_node *better)
{
	node_record_t *chosen = allocation->node, *record;
	const struct steer_score own = steer_score(tracking_node(chosen), &allocation->alloc);
	struct node_alloc alloc = allocation->alloc;
	size_t count = 0;

	expire_switches();
	for (int i = 0; (record = next_node_in(offered, &i)); i++) {
		const struct ledger_node *node = tracking_node(record);

		/* cons_tres writes the lowest byte. The others have Weight and the power state. */
		if (!node || record->sched_weight >> 8 != chosen->sched_weight >> 8 ||
		    !tracking_move_alloc(&alloc, allocation, node) ||
		    !node_has_room(node, &alloc, false))
			continue;
		better[count] = (struct better_node){steer_score(node, &alloc), i};
		count += steer_prefers(better[count].score, own) &&
			 switch_of(record) == switch_of(chosen) &&
			 admit_alloc(call, record, &alloc);
	}
	return count;
}

/* Takes the best out of `better`, whose nodes stay in the order of their indexes. */
static int take_best(struct better_node *better, size_t *count)
{
	size_t best = 0;
	int index;

	for (size_t i = 1; i < *count; i++)
		if (steer_prefers(better[i].score, better[best].score))
			best = i;
	index = better[best].index;
	memmove(&better[best], &better[best + 1], (--*count - best) * sizeof(*better));
	return index;
}

/* The last try is on the node that the job has now. */
static bool move_job(struct call *call, struct better_node *better, size_t count)
{
	bitstr_t *own = bit_copy(call->nodes), *nodes = bit_copy(call->nodes);
	int status = SLURM_ERROR;

	call->max_nodes = call->wanted_nodes = 1;
	for (int tried = 0; status && count; tried++) {
		bit_clear_all(nodes);
		if (tried < MAX_SINGLE_TRIES)
			bit_set(nodes, take_best(better, &count));
		while (tried == MAX_SINGLE_TRIES && count)
			bit_set(nodes, better[--count].index);
		start_discard(call);
		status = start_now(call, nodes);
	}
	if (status)
		status = start_now(call, own);
	FREE_NULL_BITMAP(own);
	FREE_NULL_BITMAP(nodes);
	return !status;
}

bool steer(struct call *call, bitstr_t *offered)
{
	struct allocation allocation = allocation_open(call->job, false);
	/* A copy, so that what was short on other nodes is no reason for which the job waits. */
	struct call trial = *call;
	struct better_node *better;
	size_t count;
	bool is_placed;

	if (!call->job->job_resrcs || call->job->job_resrcs->nhosts != 1 ||
	    !tracking_next_alloc(&allocation, call->standing))
		return true;
	better = xcalloc((size_t)bit_set_count(offered) + 1, sizeof(*better));
	trial.takes_loans = call_may_borrow(call);
	count = find_better(&trial, &allocation, offered, better);
	trial.takes_loans = false;
	is_placed = !count || move_job(&trial, better, count);
	xfree(better);
	return is_placed;
}
