/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "admit.h"

#include "lending.h"
#include "schedule/sockets.h"

size_t call_sides(const struct call *call, int sides[2])
{
	size_t count = 0;

	if (call->limited_as_cpu_job)
		sides[count++] = SIDE_CPU_JOBS;
	if (call->limited_by_partition)
		sides[count++] = call->standing.share;
	return count;
}

uint64_t call_all_memory(const struct call *call, const struct ledger_node *node)
{
	uint64_t memory = node->shape->first.memory;

	if (call->limited_by_partition)
		memory = min_of(memory, ledger_limit(node, call->standing.share, PARTCAP_MEMORY));
	if (call->limited_as_cpu_job && !call->takes_loans)
		memory = min_of(memory, ledger_limit(node, SIDE_CPU_JOBS, PARTCAP_MEMORY));
	return memory;
}

static bool refuse(struct call *call, int side, partcap_resource resource)
{
	call->short_nodes[resource]++;
	call->short_side = side;
	return false;
}

static bool fits_partition(struct call *call, const struct ledger_node *node,
			   const struct node_alloc *alloc)
{
	partcap_resource excess = call->limited_by_partition
					  ? ledger_excess(node, call->standing.share, alloc)
					  : PARTCAP_RESOURCES;

	return excess == PARTCAP_RESOURCES || refuse(call, call->standing.share, excess);
}

static partcap_resource excess_as_cpu_job(const struct call *call, const struct ledger_node *node,
					  const struct node_alloc *alloc)
{
	return call->limited_as_cpu_job ? ledger_excess(node, SIDE_CPU_JOBS, alloc)
					: PARTCAP_RESOURCES;
}

static bool may_borrow_on(const struct call *call, const node_record_t *record)
{
	return call->takes_loans && bit_test(call->lendable, record->index);
}

/* `supply` is NULL for the cluster's own. */
static bool admit(struct call *call, const node_record_t *record, const struct ledger_node *node,
		  const struct node_alloc *alloc, const struct gpu_supply *supply)
{
	partcap_resource excess;
	enum loan loan;

	if (!fits_partition(call, node, alloc))
		return false;
	excess = excess_as_cpu_job(call, node, alloc);
	if (excess == PARTCAP_RESOURCES)
		return true;
	if (!may_borrow_on(call, record))
		return refuse(call, SIDE_CPU_JOBS, excess);
	loan = supply ? loan_judge(supply, node, alloc) : lending_judge(node, alloc);
	call->refused_loan = MAX(call->refused_loan, loan);
	return loan == LOAN_GRANTED || refuse(call, SIDE_CPU_JOBS, excess);
}

bool admit_alloc(struct call *call, const node_record_t *record, const struct node_alloc *alloc)
{
	const struct ledger_node *node = tracking_node(record);

	return node && admit(call, record, node, alloc, NULL);
}

bool admit_allocation(struct call *call, bitstr_t *nodes)
{
	struct allocation allocation = allocation_open(call->job, false);
	const struct node_alloc *alloc = &allocation.alloc;
	struct gpu_supply own, *supply = NULL;
	struct ledger_node *node;
	bool admitted = true;

	/* A job of several nodes must leave the floor with all its loans together. */
	if (call->takes_loans && call->job->job_resrcs && call->job->job_resrcs->nhosts > 1) {
		own = *lending_supply();
		supply = &own;
	}
	while ((node = tracking_next_alloc(&allocation, call->standing))) {
		bool is_loan = excess_as_cpu_job(call, node, alloc) != PARTCAP_RESOURCES;
		bool fits = admit(call, allocation.node, node, alloc, supply);

		if (fits && !is_loan && call->cores == CORES_BESIDE_GPUS &&
		    !sockets_allow(node, alloc))
			fits = refuse(call,
				      call->limited_as_cpu_job ? SIDE_CPU_JOBS
							       : call->standing.share,
				      PARTCAP_CPUS);
		if (fits && supply)
			supply_take(supply, node, alloc);
		if (!fits && nodes)
			bit_clear(nodes, allocation.node->index);
		admitted &= fits;
	}
	return admitted;
}

/* The least that the job holds of any node. */
static struct node_alloc least_alloc(const struct call *call)
{
	const struct amounts asked = translate_least(call->job);
	struct node_alloc least = {.standing = call->standing};

	memcpy(least.amounts, asked.of, sizeof(least.amounts));
	return least;
}

/* `seen` is the node with those of its jobs that count. */
static bool admit_least(struct call *call, const node_record_t *record,
			const struct ledger_node *seen, struct node_alloc *least)
{
	if (call->limited_by_partition && !ledger_limit(seen, call->standing.share, PARTCAP_GPUS) &&
	    job_wants_gpus(call->job))
		return refuse(call, call->standing.share, PARTCAP_GPUS);
	/* It must get no share of no memory, which Slurm would read as no limit. */
	if (call->takes_all_memory)
		least->amounts[PARTCAP_MEMORY] = or_else(call_all_memory(call, seen), 1);
	if (call->is_exclusive)
		tracking_widen(least, call->job, seen);
	return admit(call, record, seen, least, NULL);
}

/* The site learns of a new node within a second, and until then the node has no share. */
static bool is_known(const struct call *call, const struct ledger_node *node)
{
	return node &&
	       (!call->limited_by_partition || ledger_find_side(node, call->standing.share));
}

/* With --exclusive=topo, _block_by_topology() keeps other jobs off the job's whole block. */
static void drop_shared_blocks(struct call *call, bitstr_t *nodes)
{
	const struct node_alloc whole = {.standing = call->standing, .is_exclusive = true};
	bitstr_t *barred = bit_alloc(bit_size(nodes));
	struct call within_shares = *call;
	node_record_t *record;

	within_shares.takes_loans = false;
	for (int i = 0; (record = next_node(&i)); i++) {
		const struct ledger_node *node = tracking_node(record);

		if (node && node->shape->gpus && !admit(&within_shares, record, node, &whole, NULL))
			bit_set(barred, i);
	}
	widen_to_blocks(barred, call->job);
	if (bit_overlap_any(nodes, barred))
		refuse(call, within_shares.short_side, PARTCAP_GPUS);
	bit_and_not(nodes, barred);
	FREE_NULL_BITMAP(barred);
}

void admit_nodes_now(struct call *call, bitstr_t *nodes)
{
	struct node_alloc least = least_alloc(call);
	node_record_t *record;

	for (int i = 0; (record = next_node_in(nodes, &i)); i++) {
		const struct ledger_node *node = tracking_node(record);

		if (!is_known(call, node) || !admit_least(call, record, node, &least))
			bit_clear(nodes, i);
	}
	if (JOB_TAKES_WHOLE_BLOCKS(call->job))
		drop_shared_blocks(call, nodes);
}

static struct ledger_node without_jobs(const struct ledger_node *node)
{
	return (struct ledger_node){.shape = node->shape,
				    .sides = node->sides,
				    .side_count = node->side_count,
				    .keep = node->keep};
}

void admit_nodes_ever(struct call *call, bitstr_t *nodes)
{
	struct node_alloc least = least_alloc(call);
	struct ledger_node idle = {0};
	node_record_t *record;

	for (int i = 0; (record = next_node_in(nodes, &i)); i++) {
		const struct ledger_node *node = tracking_node(record);

		if (!is_known(call, node))
			continue;
		idle = without_jobs(node);
		if (!admit_least(call, record, &idle, &least))
			bit_clear(nodes, i);
	}
	if (JOB_TAKES_WHOLE_BLOCKS(call->job))
		drop_shared_blocks(call, nodes);
}

static int ends_alloc(void *item, void *argument)
{
	job_record_t *victim = item;
	const struct node_alloc *alloc = argument;

	return victim->job_id == (alloc->het_job_id ? alloc->het_job_id : alloc->job_id) &&
	       preemption_ends(victim);
}

bool admit_after_victims(struct call *call, bitstr_t *nodes, job_list_t victims)
{
	struct node_alloc least = least_alloc(call);
	node_record_t *record;
	bool admitted = true;

	for (int i = 0; admitted && (record = next_node_in(nodes, &i)); i++) {
		const struct ledger_node *node = tracking_node(record);
		struct ledger_node after;

		if (!is_known(call, node))
			return false;
		after = without_jobs(node);
		for (size_t k = 0; admitted && k < node->alloc_count; k++)
			if (!list_find_first(victims, ends_alloc, &node->allocs[k]))
				admitted = ledger_add(&after, &node->allocs[k]);
		admitted = admitted && admit_least(call, record, &after, &least);
		free(after.allocs);
	}
	return admitted;
}
