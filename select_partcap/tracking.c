/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "tracking.h"

#include <stdatomic.h>

#include "controller/state.h"
#include "schedule/gpus.h"

/* A recount takes about a microsecond a job, so this keeps it to a thousandth of the time. */
#define JOBS_PER_SECOND 1000

struct tracking tracking;

static atomic_bool expired, failed;
static time_t recount_at;

void tracking_expire(void)
{
	expired = true;
}

void tracking_hasten(void)
{
	recount_at = 0;
}

bool tracking_has_failed(void)
{
	return failed;
}

static bool fail(const char *cause)
{
	if (!atomic_exchange(&failed, true)) {
		log_line(PARTCAP_LOG_ERROR, cause, NULL);
		log_line(PARTCAP_LOG_ERROR,
			 "exact totals do not hold: all jobs are placed as on stock Slurm", NULL);
	}
	return false;
}

bool tracking_can_read(job_record_t *job)
{
	return !failed && (job_is_readable(job) || fail(LAYOUT_FAULT("job")));
}

static int is_unreadable(void *job, void *unused)
{
	(void)unused;
	return !tracking_can_read(job);
}

bool tracking_can_read_all(void)
{
	node_record_t *record;

	for (int i = 0; (record = next_node(&i)); i++)
		if (!node_is_readable(record))
			return fail(LAYOUT_FAULT("node"));
	return !list_find_first(job_list, is_unreadable, NULL);
}

const struct partition *tracking_partition(const job_record_t *job)
{
	return job->part_ptr ? site_find(tracking.view.site, slice_of(job->part_ptr->name)) : NULL;
}

struct standing tracking_standing(const job_record_t *job, const part_record_t *record)
{
	const partcap_site *site = tracking.view.site;

	return standing_of(site, record ? site_find(site, slice_of(record->name)) : NULL,
			   job_asked_for_gpus(job),
			   job->qos_ptr && policy_qos_borrows(site->policy, job->qos_ptr->name));
}

struct ledger_node *tracking_node(const node_record_t *node)
{
	uint32_t number = node->index < (uint32_t)tracking.index_count
				  ? tracking.numbers[node->index]
				  : NO_NODE;

	return number == NO_NODE ? NULL : &tracking.ledger->nodes[number];
}

void tracking_widen(struct node_alloc *alloc, const job_record_t *job,
		    const struct ledger_node *node)
{
	const struct shape *shape = node->shape;

	/* Where there is no GPU, a job that keeps only other users off does no harm. */
	alloc->is_exclusive = shape->gpus && job_is_exclusive(job);
	if (!job->details || !job_takes_whole_nodes(job) || !IS_JOB_PENDING(job))
		return;
	/* select_nodes() adds the node's other GPUs only when it starts the job. */
	alloc->amounts[PARTCAP_CPUS] = shape->first.cpus;
	alloc->amounts[PARTCAP_GPUS] = shape->gpus;
	alloc->shared_gpus = 0;
	for (size_t i = 0; !alloc->standing.cpu_job && i < shape->kind_count; i++)
		if (shape->kinds[i].unit == GPU_WHOLE)
			alloc->gpus_by_kind[i] = (float)shape->kinds[i].count;
}

bool tracking_move_alloc(struct node_alloc *alloc, const struct allocation *allocation,
			 const struct ledger_node *node)
{
	bool has_gpus = true;

	memset(alloc->gpus_by_kind, 0, sizeof(alloc->gpus_by_kind));
	for (size_t i = 0; !alloc->standing.cpu_job && i < allocation->gpu_count; i++)
		has_gpus &= alloc_add_gpus(alloc, node, allocation->gpus[i].unit,
					   allocation->gpus[i].type, allocation->gpus[i].count);
	tracking_widen(alloc, allocation->job, node);
	return has_gpus;
}

struct ledger_node *tracking_next_alloc(struct allocation *allocation, struct standing standing)
{
	while (allocation_next(allocation)) {
		struct ledger_node *node = tracking_node(allocation->node);

		if (!node)
			continue;
		allocation->alloc.standing = standing;
		tracking_move_alloc(&allocation->alloc, allocation, node);
		return node;
	}
	return NULL;
}

static bool add_job(const job_record_t *job)
{
	const struct standing standing = tracking_standing(job, job->part_ptr);
	struct allocation allocation = allocation_open(job, true);
	struct ledger_node *node;

	while ((node = tracking_next_alloc(&allocation, standing)))
		if (!ledger_add(node, &allocation.alloc))
			return false;
	return true;
}

/* A suspended job keeps its memory and GPUs, and can be resumed at any time. */
static bool holds_nodes(const job_record_t *job)
{
	return IS_JOB_RUNNING(job) || IS_JOB_SUSPENDED(job);
}

void tracking_remove(const job_record_t *job)
{
	bitstr_t *nodes = job->job_resrcs ? job->job_resrcs->node_bitmap : NULL;

	tracking.changes++;
	if (!tracking.ledger || expired)
		return;
	if (!nodes)
		expired = true;
	for (int i = 0; nodes && i < tracking.index_count && next_node_in(nodes, &i); i++)
		partcap_ledger_remove(tracking.ledger, job->job_id,
				      i < tracking.index_count ? tracking.numbers[i] : NO_NODE);
}

void tracking_add(const job_record_t *job)
{
	tracking_remove(job);
	if (tracking.ledger && !expired && holds_nodes(job) && !add_job(job))
		expired = true;
}

static int count_job(void *item, void *unused)
{
	job_record_t *job = item;

	(void)unused;
	return !holds_nodes(job) || add_job(job) ? 0 : -1;
}

static bool map_nodes(void)
{
	const partcap_cluster *cluster = tracking.view.site->cluster;
	node_record_t *record;

	free(tracking.numbers);
	free(tracking.indexes);
	tracking.numbers = malloc(((size_t)node_record_count + 1) * sizeof(*tracking.numbers));
	tracking.indexes = calloc(cluster->node_count + 1, sizeof(*tracking.indexes));
	tracking.index_count = tracking.numbers && tracking.indexes ? node_record_count : 0;
	if (!tracking.index_count)
		return false;
	memset(tracking.numbers, 0xff, (size_t)node_record_count * sizeof(*tracking.numbers));
	for (int i = 0; (record = next_node(&i)); i++) {
		int64_t number;

		if (!node_is_readable(record))
			return fail(LAYOUT_FAULT("node"));
		number = cluster_find_node(cluster, slice_of(record->name));
		if (number < 0)
			continue;
		tracking.numbers[i] = (uint32_t)number;
		tracking.indexes[number] = i;
		translate_node(record, &tracking.ledger->nodes[number]);
	}
	return true;
}

/* The hooks should have missed nothing. If they have, an admin should hear of it. */
static void compare(const partcap_ledger *kept)
{
	const partcap_cluster *cluster = tracking.view.site->cluster;

	for (size_t i = 0; i < cluster->node_count; i++) {
		char line[300];
		struct text text;

		if (ledger_agrees(&kept->nodes[i], &tracking.ledger->nodes[i]))
			continue;
		text = text_open(line, sizeof(line));
		text_add(&text,
			 "the ledger differed from a recount on node %s, and was corrected; please "
			 "report this, as CONTRIBUTING.md says",
			 word_safe(slice_of(cluster->nodes[i].name)).text);
		log_line(PARTCAP_LOG_ERROR, line, NULL);
		return;
	}
}

/* It also picks up the time limits that have changed. */
static void recount(bool should_agree)
{
	partcap_ledger *kept = tracking.ledger;

	tracking.changes++;
	tracking.ledger = partcap_ledger_create(tracking.view.site);
	if (!tracking.ledger || !map_nodes() || list_for_each_ro(job_list, count_job, NULL) < 0) {
		partcap_ledger_destroy(tracking.ledger);
		tracking.ledger = NULL;
		tracking.view.fault = "out of memory";
	} else if (kept && should_agree) {
		compare(kept);
	}
	partcap_ledger_destroy(kept);
	recount_at = time(NULL) + 1 + list_count(job_list) / JOBS_PER_SECOND;
}

bool tracking_refresh(partcap_view view)
{
	bool same_site =
		view.generation == tracking.view.generation && view.site == tracking.view.site;
	bool was_kept = !atomic_exchange(&expired, false) && same_site;
	int first = 0;
	node_record_t *node = next_node(&first);

	tracking.view = view;
	/* Waiting jobs may fit the new policy, but _more_work() lets backfill rest until a change.
	 */
	if (!same_site)
		last_job_update = time(NULL);
	if (!view.site) {
		partcap_ledger_destroy(tracking.ledger);
		tracking.ledger = NULL;
		return node && !node_is_readable(node) && fail(LAYOUT_FAULT("node"));
	}
	if (!was_kept || !tracking.ledger || time(NULL) >= recount_at)
		recount(was_kept);
	return tracking.ledger != NULL;
}

void tracking_close(void)
{
	partcap_ledger_destroy(tracking.ledger);
	free(tracking.numbers);
	free(tracking.indexes);
	tracking = (struct tracking){0};
}
