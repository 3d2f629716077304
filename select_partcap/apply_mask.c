/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "apply_mask.h"

#include "admit.h"

/* A field of one of Slurm's records, and what it held. One of the two is set. */
struct change {
	uint64_t *number;
	bitstr_t **bitmap;
	uint64_t old_number;
	bitstr_t *old_bitmap;
};

struct victim_turn {
	uint32_t job_id;
	int64_t turn;
};

/* Slurm's allocator ends the process where it fails, so a mask is never half written. */
static struct change *changes;
static size_t change_count, change_room;

static void remember(struct change change)
{
	if (change_count == change_room) {
		change_room = 2 * change_room + 64;
		xrecalloc(changes, change_room, sizeof(*changes));
	}
	changes[change_count++] = change;
}

static void set_number(uint64_t *field, uint64_t value)
{
	remember((struct change){.number = field, .old_number = *field});
	*field = value;
}

/* Takes over `value`. */
static void set_bitmap(bitstr_t **field, bitstr_t *value)
{
	remember((struct change){.bitmap = field, .old_bitmap = *field});
	*field = value;
}

static void undo_changes(void)
{
	while (change_count) {
		const struct change *change = &changes[--change_count];

		if (change->number) {
			*change->number = change->old_number;
		} else {
			FREE_NULL_BITMAP(*change->bitmap);
			*change->bitmap = change->old_bitmap;
		}
	}
}

void masks_close(void)
{
	xfree(changes);
	change_room = 0;
}

struct masking {
	const struct call *call;
	enum horizon horizon;
	bool wants_gpus;
	uint64_t stated_memory; /* what the job asks for in place of --mem=0, or 0 */
	struct victim_turn *candidates;
	size_t candidate_count;
};

static int add_candidate(void *item, void *argument)
{
	struct masking *masking = argument;

	if (!preemption_ends(item))
		return 0;
	masking->candidates[masking->candidate_count] = (struct victim_turn){
		((job_record_t *)item)->job_id, (int64_t)masking->candidate_count + 1};
	masking->candidate_count++;
	return 0;
}

static int by_job_id(const void *left, const void *right)
{
	const struct victim_turn *one = left, *other = right;

	return (one->job_id > other->job_id) - (one->job_id < other->job_id);
}

/* Candidates end first, in the order of slurm_find_preemptable_jobs(). That lists a het job by its
 * first component alone. */
static void set_releases(const struct masking *masking, struct ledger_node *node)
{
	for (struct node_alloc *alloc = node->allocs;
	     alloc && alloc < node->allocs + node->alloc_count; alloc++) {
		struct victim_turn key = {alloc->het_job_id ? alloc->het_job_id : alloc->job_id, 0};
		const struct victim_turn *found =
			masking->candidate_count
				? bsearch(&key, masking->candidates, masking->candidate_count,
					  sizeof(key), by_job_id)
				: NULL;

		if (alloc->job_id == NO_JOB)
			continue;
		alloc->release = found ? found->turn
				 : masking->horizon == HORIZON_LATER
					 ? MAX(alloc->ends, INT32_MAX / 2)
					 : 0;
	}
}

static struct cores unusable_cores(const struct masking *masking, const node_record_t *record,
				   const struct ledger_node *node)
{
	bitstr_t *allowed = masking->wants_gpus ? NULL : CORES_OF_JOBS_WITHOUT_GPU(record);
	bitoff_t offset;
	bitstr_t *reserved =
		excluded_cores(masking->horizon == HORIZON_EMPTY ? NULL : masking->call->excluded,
			       record, &offset);
	struct cores unusable = translate_cores(reserved, offset, record->tot_cores);

	if (allowed) {
		struct cores restricted = node->usable,
			     others = translate_cores(allowed, 0, record->tot_cores);

		cores_remove_all(&restricted, &others);
		cores_add_all(&unusable, &restricted);
	}
	return unusable;
}

/* Each mask chooses among the cores that the one before shows. False if none hides any. */
static bool choose_cores(const struct masking *masking, const struct mask *masks, size_t count,
			 const node_record_t *record, struct cores *visible)
{
	struct cores unusable = unusable_cores(masking, record, masks->node);
	bool hides = false;

	for (size_t i = 0; i < count; i++) {
		if (!mask_cores(&masks[i], masking->call->cores, masking->wants_gpus, &unusable,
				visible))
			continue;
		unusable = masks->node->usable;
		cores_remove_all(&unusable, visible);
		hides = true;
	}
	return hides;
}

/* cons_tres leaves a node's specialised cores alone in every mode. */
static void hide_cores(const struct masking *masking, const struct mask *masks, size_t count,
		       node_record_t *record)
{
	struct cores visible;
	bitstr_t *shown;

	if (!choose_cores(masking, masks, count, record, &visible))
		return;
	shown = bit_alloc(record->tot_cores);
	for (uint32_t first = 0, end; first < MIN(record->tot_cores, MAX_CORES); first = end + 1) {
		for (end = first;
		     end < MIN(record->tot_cores, MAX_CORES) && cores_have(&visible, end);)
			end++;
		if (end > first)
			bit_nset(shown, first, end - 1);
	}
	set_bitmap(&record->node_spec_bitmap, shown);
}

static void set_freed_memory(const struct node_alloc *alloc, uint64_t memory, void *unused)
{
	const job_record_t *job = find_job_record(alloc->job_id);
	job_resources_t *given = job ? job->job_resrcs : NULL;

	(void)unused;
	if (given && given->memory_allocated && alloc->host < given->nhosts &&
	    given->memory_allocated[alloc->host] == alloc->amounts[PARTCAP_MEMORY])
		set_number(&given->memory_allocated[alloc->host], memory);
}

static void hide_more_memory(node_record_t *record, uint64_t memory)
{
	uint64_t hidden = min_of(memory, minus(record->real_memory, record->mem_spec_limit));

	if (hidden)
		set_number(&record->mem_spec_limit, record->mem_spec_limit + hidden);
}

/* `already` is what an earlier mask has hidden. */
static void hide_memory(const struct mask *mask, node_record_t *record, uint64_t already)
{
	hide_more_memory(record, minus(mask_amount(mask, PARTCAP_MEMORY), already));
	mask_freed_memory(mask, set_freed_memory, NULL);
}

struct gpu_masking {
	const struct mask *mask;
	uint64_t visible;
	bool empty;
};

/*
 * A busy device keeps its count and loses its bit, so that cons_tres does not take it for free once
 * its job has ended.
 */
static void hide_devices(const struct gpu_masking *masking, gres_node_state_t *has, int entry)
{
	uint64_t devices = translate_devices(has->topo_gres_bitmap[entry]);
	uint64_t hidden = devices & ~masking->visible;
	uint64_t idle = hidden & ~(masking->empty ? 0 : translate_devices(has->gres_bit_alloc));
	bitstr_t *shown;

	if (devices && !(devices & masking->visible)) {
		set_number(&has->topo_gres_cnt_avail[entry], 0);
	} else if (hidden) {
		set_number(&has->topo_gres_cnt_avail[entry],
			   minus(has->topo_gres_cnt_avail[entry],
				 (uint64_t)__builtin_popcountll(idle)));
		shown = bit_copy(has->topo_gres_bitmap[entry]);
		for (; hidden; hidden &= hidden - 1)
			bit_clear(shown, __builtin_ctzll(hidden));
		set_bitmap(&has->topo_gres_bitmap[entry], shown);
	}
}

static int hide_gres(void *item, void *argument)
{
	const struct gpu_masking *masking = argument;
	gres_node_state_t *has = ((gres_state_t *)item)->gres_data;
	uint64_t idle = minus(has->gres_cnt_avail, masking->empty ? 0 : has->gres_cnt_alloc);

	if (!gres_is_gpu(item) && !gres_is_part_of_gpu(item))
		return 0;
	for (int entry = 0; has->topo_gres_bitmap && entry < has->topo_cnt; entry++)
		hide_devices(masking, has, entry);
	/* A node that has never registered has only counts. */
	if (!has->topo_cnt && gres_is_gpu(item)) {
		set_number(&has->gres_cnt_avail,
			   has->gres_cnt_avail -
				   min_of(mask_amount(masking->mask, PARTCAP_GPUS), idle));
	}
	return 0;
}

static void hide_gpus(const struct masking *masking, const struct mask *mask, node_record_t *record)
{
	struct gpu_want wants[MAX_WANTS];
	size_t count = translate_wants(masking->call->job, record, wants);
	struct gpu_masking gpus = {mask, mask_gpus(mask, wants, count),
				   masking->horizon == HORIZON_EMPTY};

	if (record->gres_list)
		list_for_each_ro(record->gres_list, hide_gres, &gpus);
}

/* One for each share that the call must stay within. */
static size_t open_masks(const struct masking *masking, struct ledger_node *node,
			 struct mask *masks)
{
	int sides[2];
	size_t side_count = call_sides(masking->call, sides), count = 0;

	for (size_t i = 0; i < side_count; i++) {
		const struct node_side *side = ledger_find_side(node, sides[i]);

		if (!side || (sides[i] == SIDE_CPU_JOBS && masking->call->takes_loans))
			continue;
		if (!count && masking->horizon != HORIZON_EMPTY)
			set_releases(masking, node);
		masks[count++] = mask_open(node, side, masking->horizon == HORIZON_EMPTY);
	}
	return count;
}

static void hide_node(const struct masking *masking, node_record_t *record)
{
	struct ledger_node *node = tracking_node(record);
	struct mask masks[2];
	size_t count = node ? open_masks(masking, node, masks) : 0;
	uint64_t specialised = record->mem_spec_limit;

	if (count)
		hide_cores(masking, masks, count, record);
	for (const struct mask *mask = masks; mask < masks + count; mask++) {
		if (ledger_caps(node, mask->side->side, PARTCAP_MEMORY))
			hide_memory(mask, record, record->mem_spec_limit - specialised);
		if (ledger_caps(node, mask->side->side, PARTCAP_GPUS) && masking->wants_gpus)
			hide_gpus(masking, mask, record);
	}
	if (node && masking->stated_memory)
		hide_more_memory(record, minus(call_all_memory(masking->call, node),
					       masking->stated_memory));
}

/* cons_tres wants room on each node for all of --ntasks-per-node, even where there are fewer tasks.
 */
static int call_without_spare_slots(const struct call *call, bitstr_t *nodes, uint16_t mode,
				    job_list_t candidates)
{
	details_t *details = call->job->details;
	uint16_t slots = details->ntasks_per_node;
	uint32_t cpus = details->pn_min_cpus;
	int status;

	details->ntasks_per_node = job_task_slots_needed(call->job);
	if (cpus == (uint32_t)slots * details->cpus_per_task)
		details->pn_min_cpus = (uint32_t)details->ntasks_per_node * details->cpus_per_task;
	status = call_cons_tres(call, nodes, mode, candidates);
	details->ntasks_per_node = slots;
	details->pn_min_cpus = cpus;
	return status;
}

/*
 * _verify_node_state() gives --mem=0 only a node on which no job has memory. So where a share caps
 * memory, the job asks for the smallest share among the nodes, and each node hides as much more as
 * its own is larger. 0 if the job can ask as it is.
 */
static uint64_t state_memory(const struct call *call, bitstr_t *nodes)
{
	uint64_t least = UINT64_MAX;
	node_record_t *record;
	bool is_capped = false;

	for (int i = 0; call->takes_all_memory && (record = next_node_in(nodes, &i)); i++) {
		const struct ledger_node *node = tracking_node(record);
		uint64_t memory = node ? call_all_memory(call, node) : UINT64_MAX;

		least = min_of(least, or_else(memory, 1));
		is_capped |= node && memory < node->shape->first.memory;
	}
	return is_capped ? least : 0;
}

/* The masks have made sure that each of the job's nodes has that much free. */
static void give_all_memory(const struct call *call)
{
	struct allocation allocation = allocation_open(call->job, false);
	const struct ledger_node *node;

	while ((node = tracking_next_alloc(&allocation, call->standing)))
		call->job->job_resrcs->memory_allocated[allocation.alloc.host] =
			or_else(call_all_memory(call, node), 1);
}

int call_with_masks(const struct call *call, bitstr_t *nodes, uint16_t mode, job_list_t candidates,
		    enum horizon horizon)
{
	struct masking masking = {
		call, horizon, job_wants_gpus(call->job), state_memory(call, nodes), NULL, 0};
	node_record_t *record;
	int status;

	call->job->details->pn_min_memory = call->memory;
	if (!call_has_nodes(call, nodes))
		return SLURM_ERROR;
	if (candidates && list_count(candidates)) {
		masking.candidates =
			xcalloc((size_t)list_count(candidates), sizeof(struct victim_turn));
		list_for_each_ro(candidates, add_candidate, &masking);
		qsort(masking.candidates, masking.candidate_count, sizeof(struct victim_turn),
		      by_job_id);
	}
	for (int i = 0; (record = next_node_in(nodes, &i)); i++)
		hide_node(&masking, record);
	xfree(masking.candidates);
	if (masking.stated_memory)
		set_number(&call->job->details->pn_min_memory, masking.stated_memory);
	status = call->hides_task_slots ? call_without_spare_slots(call, nodes, mode, candidates)
					: call_cons_tres(call, nodes, mode, candidates);
	undo_changes();
	if (!status && masking.stated_memory && mode == SELECT_MODE_RUN_NOW)
		give_all_memory(call);
	return status;
}
