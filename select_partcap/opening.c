/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "opening.h"

#include "schedule/opening.h"
#include "share.h"

/* In seconds. A plan that is later by less falls into the same or the next step of backfill. */
#define LEAST_LATENESS 60

static int oversubscribes(void *item, void *unused)
{
	(void)unused;
	return (((part_record_t *)item)->max_share & ~SHARED_FORCE) > 1;
}

/* Sums say nothing where jobs can run on the same cores, or make way for each other. */
static bool sums_hold(const struct call *call)
{
	return !(call->candidates && list_count(call->candidates)) &&
	       !(slurm_conf.preempt_mode & PREEMPT_MODE_GANG) &&
	       call->job->details->core_spec == NO_VAL16 &&
	       !list_find_first(part_list, oversubscribes, NULL);
}

static int note_gpus(void *item, void *most)
{
	const gres_job_state_t *asked = ((gres_state_t *)item)->gres_data;

	if (gres_is_gpu(item))
		*(uint64_t *)most = max_of(*(uint64_t *)most, asked->gres_per_job);
	return 0;
}

static struct demand demand_of(const struct call *call)
{
	const job_record_t *job = call->job;
	struct demand demand = {
		.shares = {call->limited_by_partition ? call->standing.share : SIDE_REST,
			   call->limited_as_cpu_job ? SIDE_CPU_JOBS : SIDE_REST},
		.takes_whole_nodes = job_takes_whole_nodes(job) || !job->part_ptr->max_share,
		.each = translate_least(job),
		.cpus = job->details->overcommit ? 0 : job->details->min_cpus,
		.min_nodes = call->min_nodes,
		.max_nodes = MAX(call->max_nodes, call->wanted_nodes)};

	if (job->gres_list_req)
		list_for_each_ro(job->gres_list_req, note_gpus, &demand.gpus);
	/* cons_tres gives each node of such a job a GPU. */
	if (demand.gpus)
		demand.each.of[PARTCAP_GPUS] = or_else(demand.each.of[PARTCAP_GPUS], 1);
	if (call->partition->defaults.memory_untracked)
		demand.each.of[PARTCAP_MEMORY] = 0;
	return demand;
}

/* False where no node is split, since all must then be as on stock Slurm, or one is unknown. */
static bool list_nodes(const struct call *call, const struct detour *detour, struct demand *demand)
{
	bitstr_t *required = call->job->details->req_node_bitmap;
	bool has_split_node = false;
	node_record_t *record;

	demand->nodes = xcalloc((size_t)bit_set_count(call->nodes) + 1, sizeof(*demand->nodes));
	for (int i = 0; (record = next_node_in(call->nodes, &i)); i++) {
		const struct ledger_node *node = tracking_node(record);

		if (!node)
			return false;
		has_split_node |= node->is_split;
		demand->nodes[demand->node_count++] =
			(struct offered_node){node, detour ? detour->crosses_from[i] : 0, i,
					      required && bit_test(required, i), false};
	}
	return has_split_node || detour;
}

/* Offers the nodes that had room at the last look. Returns how many they are. */
static size_t offer(const struct demand *demand, bitstr_t *nodes)
{
	size_t count = 0;

	bit_clear_all(nodes);
	for (size_t i = 0; i < demand->node_count; i++) {
		if (demand->nodes[i].has_room) {
			bit_set(nodes, demand->nodes[i].index);
			count++;
		}
	}
	return count;
}

/* From 24.11 cons_tres can be told to skip the time before `opening`. */
static int ask(struct call *call, int64_t opening, int64_t from)
{
	window_t *given = call->window, window = given ? *given : (window_t){0};
	bool skips = given && opening > from;
	int status;

	/* _will_run_test() takes a job for ended only after the job's last second. */
	if (skips)
		window.start = opening + 1;
	call->window = given ? &window : NULL;
	status = share_test(call, SELECT_MODE_WILL_RUN);
	call->window = given;
	if (!status && opening > from)
		call->job->start_time = MAX(call->job->start_time, opening);
	return status;
}

static int search(struct call *call, const struct demand *demand, time_t earliest, time_t *found)
{
	const job_record_t *job = call->job;
	int64_t from = MAX(time(NULL), call->window ? call->window->start : 0);
	int64_t until = OPENING_NEVER - 1, opening;
	struct look look;
	bitstr_t *more;
	size_t count;
	int status;

	/* After the window's end backfill has more nodes to offer, and asks again. */
	if (job->bit_flags & TEST_NOW_ONLY)
		until = from;
	else if (call->window && call->window->end)
		until = MAX(call->window->end, from);
	opening =
		earliest > until ? OPENING_NEVER : opening_find(demand, MAX(from, earliest), until);
	if (opening == OPENING_NEVER)
		return SLURM_ERROR;
	*found = opening;
	look = opening_look(demand, opening);
	count = offer(demand, call->nodes);
	status = ask(call, opening, from);
	if (!status && job->start_time < MAX(look.next_end, opening + LEAST_LATENESS))
		return status;
	/*
	 * If a job on another node ends together with one on these, _will_run_test() goes on to the
	 * next end on these, however late. So ask about all nodes, as stock Slurm does.
	 */
	if (!status && !demand->width) {
		for (size_t i = 0; i < demand->node_count; i++)
			bit_set(call->nodes, demand->nodes[i].index);
		return ask(call, opening, from);
	}
	/* The sums hoped for too much. Other nodes may have room before the time that it gave. */
	opening_look(demand, status ? until : job->start_time);
	more = bit_alloc(bit_size(call->nodes));
	if (offer(demand, more) > count) {
		bit_copybits(call->nodes, more);
		status = ask(call, opening, from);
	}
	FREE_NULL_BITMAP(more);
	return status;
}

int opening_test(struct call *call, const struct detour *detour, time_t *opening)
{
	bool counts = sums_hold(call);
	struct demand demand = {.shares = {SIDE_REST, SIDE_REST}, .min_nodes = call->min_nodes};
	int status;

	if (counts)
		demand = demand_of(call);
	demand.width = detour ? &detour->width : NULL;
	*opening = 0;
	status = (counts || detour) && list_nodes(call, detour, &demand)
			 ? search(call, &demand, detour ? detour->earliest : 0, opening)
			 : share_test(call, SELECT_MODE_WILL_RUN);
	xfree(demand.nodes);
	return status;
}
