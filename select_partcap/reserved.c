/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "reserved.h"

struct reserving {
	const struct call *call;
	bitstr_t *nodes;
};

/* A reservation is for CPU jobs unless it has GPUs, or its partition takes only GPU jobs. */
static struct standing standing_of_reservation(const slurmctld_resv_t *reservation)
{
	const partcap_site *site = tracking.view.site;
	const struct partition *partition = site_find(site, slice_of(reservation->partition));
	bool has_gpus = xstrstr(reservation->tres_fmt_str, "gres/gpu") ||
			(partition && partition->requires_gpu);
	struct standing standing = standing_of(site, partition, has_gpus, false);

	/* Slurm preempts no reservation. */
	standing.borrows = false;
	return standing;
}

/* job_test_resv() has put in `excluded` only the reservations that overlap the job's time. */
static struct cores idle_reserved_cores(const struct call *call,
					const slurmctld_resv_t *reservation,
					const node_record_t *record, const struct ledger_node *node,
					struct standing standing)
{
	bitoff_t offset;
	bitstr_t *excluded = excluded_cores(call->excluded, record, &offset);
	struct cores kept = translate_cores(excluded, offset, record->tot_cores);
	struct cores cores = translate_cores(
		reservation->core_bitmap, cr_get_coremap_offset(record->index), record->tot_cores);

	cores_keep_only(&cores, &kept);
	for (const struct node_alloc *alloc = node->allocs;
	     alloc && alloc < node->allocs + node->alloc_count; alloc++)
		if ((standing.cpu_job && alloc->standing.cpu_job) ||
		    (standing.share != SIDE_REST && alloc_counts_in(alloc, standing.share)))
			cores_remove_all(&cores, &alloc->cores);
	return cores;
}

static int add_reservation(void *item, void *argument)
{
	const slurmctld_resv_t *reservation = item;
	struct reserving *reserving = argument;
	const struct call *call = reserving->call;
	struct node_alloc alloc = {.job_id = NO_JOB};
	node_record_t *record;

	if (!LAYOUT_AGREES(reservation) || !reservation->core_bitmap || !reservation->node_bitmap ||
	    reservation == call->job->resv_ptr)
		return 0;
	alloc.standing = standing_of_reservation(reservation);
	alloc.ends = reservation->end_time;
	if (!alloc.standing.cpu_job && alloc.standing.share == SIDE_REST)
		return 0;
	for (int i = 0; (record = next_node_in(reservation->node_bitmap, &i)); i++) {
		struct ledger_node *node = tracking_node(record);

		if (!node || !node->is_split)
			continue;
		alloc.cores = idle_reserved_cores(call, reservation, record, node, alloc.standing);
		alloc.amounts[PARTCAP_CPUS] =
			times(cores_count(&alloc.cores, 0, MAX_CORES), record->tpc);
		if (!alloc.amounts[PARTCAP_CPUS] || !ledger_add(node, &alloc))
			continue;
		if (!reserving->nodes)
			reserving->nodes = bit_alloc(node_record_count);
		bit_set(reserving->nodes, i);
		tracking.changes++;
	}
	return 0;
}

bitstr_t *reserved_add(const struct call *call)
{
	struct reserving reserving = {call, NULL};

	if (call_is_limited(call) && EXCLUDES_CORES(call->excluded) && resv_list)
		list_for_each_ro(resv_list, add_reservation, &reserving);
	return reserving.nodes;
}

void reserved_remove(bitstr_t *nodes)
{
	for (int i = 0; nodes && next_node_in(nodes, &i); i++) {
		partcap_ledger_remove(tracking.ledger, NO_JOB, tracking.numbers[i]);
		tracking.changes++;
	}
	FREE_NULL_BITMAP(nodes);
}
