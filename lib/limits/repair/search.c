/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "repair/search.h"

#include "base/arith.h"
#include "footprint/choice.h"
#include "footprint/spread.h"
#include "repair/defaults.h"
#include "repair/steps.h"

/* Leaves some of the budget to the other searches. */
#define MAX_LAYOUTS 48

static void clear_room(struct layout_search *search)
{
	search->nodes = search->cpus = 0;
	search->gpus_needed_nodes = UNBOUNDED;
	search->widest_core = 1;
}

/* A layout never gives a job less of a node, nor takes its last GPU. */
static bool least_is_within_share(const struct node_footprint *footprint)
{
	const uint64_t *least = footprint->range.least, *share = footprint->group->share;
	uint64_t gpus = max_of(least[PARTCAP_GPUS], footprint->resolved->gpus.count > 0);

	return !keeps_other_side_off(footprint->resolved, footprint->group) &&
	       least[PARTCAP_CPUS] <= share[PARTCAP_CPUS] &&
	       least[PARTCAP_MEMORY] <= share[PARTCAP_MEMORY] && gpus <= share[PARTCAP_GPUS];
}

static void search_start(struct layout_search *search, const struct draft *base,
			 const struct check *found, struct exceeded_limit *exceeded)
{
	const struct gpu_request *gpus = &found->unraised.gpus;
	struct partition_footprint overall = {0};

	search->exceeded = exceeded;

	search->base = base;
	search->found = found;
	search->partition = found->partition;
	search->unraised = &found->unraised;
	search->lands = search->can_fit = false;
	clear_room(search);
	for (struct node_footprint space = {0}, *footprint = &space;
	     footprint_next(&found->unraised, footprint);) {
		const struct shape *shape = footprint->group->shape;
		uint64_t nodes = 1;

		partition_footprint_add(&overall, footprint);
		search->can_fit |= least_is_within_share(footprint);
		if (search->lands && !footprint->lands)
			continue;
		/* The shapes so far counted only for want of one that it lands on. */
		if (footprint->lands && !search->lands) {
			search->lands = true;
			clear_room(search);
		}
		for (const struct gpu_ask *ask = gpus->asks; ask < gpus->asks + gpus->count; ask++)
			nodes = max_of(nodes,
				       div_up(ask->count[PER_JOB],
					      or_else(shape_gpu_count(shape, ask->unit, ask->type),
						      UNBOUNDED)));
		search->gpus_needed_nodes = min_of(search->gpus_needed_nodes, nodes);
		search->nodes += footprint->group->node_count;
		search->cpus = max_of(search->cpus, footprint->group->share_cpus);
		search->widest_core = max_of(search->widest_core, shape->first.threads);
	}
	search->size = job_size_of(&found->unraised, &overall);
}

static bool allows_node_count(const struct resolved_request *unraised, uint64_t nodes)
{
	const partcap_request *request = unraised->request;

	if (request->flags & PARTCAP_NODE_STEPS && nodes != unraised->min_nodes &&
	    nodes != unraised->max_nodes)
		return false;
	return request->segment < 2 || nodes < request->segment || nodes % request->segment == 0;
}

/* Tries node counts from the fewest up, since each further node costs its own --mem. */
static bool pin_fewest_nodes(const struct layout_search *search, enum means means,
			     struct draft *draft)
{
	const struct resolved_request *unraised = search->unraised;
	uint64_t tasks = unraised->overcommit ? 0 : unraised->tasks;
	uint64_t counted = min_of(spread_counted_nodes(unraised->request), unraised->max_nodes);
	uint64_t nodes = max_of(max_of(unraised->min_nodes, counted), search->gpus_needed_nodes);
	uint64_t last = unraised->max_nodes;

	last = min_of(last, max_of(or_else(unraised->tasks, UNBOUNDED), unraised->min_nodes));
	if (unraised->request->flags & PARTCAP_ARBITRARY)
		return false;
	/* Where tasks follow from nodes, another node count is another job. */
	if (!unraised->tasks && unraised->request->max_nodes > unraised->min_nodes)
		return false;
	if (!unraised->tasks || unraised->tasks_per_node)
		last = min_of(last, max_of(nodes, div_up(unraised->min_cpus, search->cpus)));
	/* --spread-job takes as many nodes as it can: fewer would defeat it. */
	if (unraised->request->flags & PARTCAP_SPREAD)
		nodes = max_of(nodes,
			       min_of(min_of(last, search->nodes), limits_most_nodes(unraised)));
	if (search->lands)
		last = min_of(last, search->nodes);
	nodes = max_of(nodes,
		       div_up(tasks, max_of(div_down(search->cpus, unraised->cpus_per_task), 1)));
	for (int tried = 0; nodes <= last && tried < MAX_LAYOUTS; tried++) {
		uint64_t each = div_up(tasks, nodes);

		if (allows_node_count(unraised, nodes) && layout_fit(search, nodes, means, draft))
			return true;
		/* The one count past a limit was tried only to name that limit. */
		if (nodes > max_of(limits_most_nodes(unraised), search->size.nodes))
			return false;
		/* On to a count that lowers the tasks a node, by larger steps where they are many.
		 */
		nodes = max_of(nodes + 1,
			       each > 1 ? div_up(tasks, each - max_of(each / 16, 1)) : 0);
	}
	return false;
}

/* Freedom of placement is worth keeping only where it costs no CPU. */
static bool pin_is_cheaper(const struct draft *pinned, const struct draft *open)
{
	return pinned->total_cpus < open->total_cpus ||
	       (pinned->total_cpus == open->total_cpus &&
		pinned->request.cpus_per_task < open->request.cpus_per_task);
}

static void fill_defaults(const struct draft *in, const struct partition *partition,
			  struct defaulted *defaulted)
{
	struct draft filled;

	draft_copy(&defaulted->draft, in);
	check_request(&defaulted->draft.request, partition, SUBMITTED, &defaulted->check);
	defaulted->edited = defaults_fill(in, &defaulted->check, &filled);
	if (!defaulted->edited)
		return;
	draft_copy(&defaulted->draft, &filled);
	check_request(&defaulted->draft.request, partition, SUBMITTED, &defaulted->check);
}

/* Whether the draft's lists have room for what a layout adds to them. */
static bool has_short_lists(const partcap_request *request)
{
	return max_of(slice_of(request->tres_per_node).length,
		      slice_of(request->tres_per_task).length) <= TRES_SIZE - 200;
}

static bool take_as_it_is(const struct defaulted *defaulted, struct draft *out)
{
	draft_copy(out, &defaulted->draft);
	out->footprint = defaulted->check.overall.range;
	return true;
}

static bool find_layout(const struct draft *in, const struct partition *partition,
			struct defaulted *defaulted, struct draft *out)
{
	const struct fault *fault = &defaulted->check.fault;
	struct layout_search search;
	struct draft pinned;
	bool open_fits, pinned_fits;

	defaulted->exceeded.source = NULL;
	fill_defaults(in, partition, defaulted);
	if (!has_short_lists(&in->request) || fault->kind == FAULT_UNREADABLE ||
	    fault->kind == FAULT_NO_GPU || fault->kind == FAULT_NEVER_FITS)
		return false;
	/* The wrapper places the job, so nothing is gained by a pin. */
	if (partition->totals == TOTALS_EXACT && fault->kind == FAULT_NONE)
		return take_as_it_is(defaulted, out);
	search_start(&search, &defaulted->draft, &defaulted->check, &defaulted->exceeded);
	/* Our own --exclude must not leave the job with no node at all. */
	if (!search.can_fit || (!search.lands && in->request.exclude == in->exclude))
		return false;
	open_fits = layout_fit(&search, 0, BY_EITHER, out);
	pinned_fits = pin_fewest_nodes(&search, BY_EITHER, &pinned);
	if (pinned_fits && (!open_fits || pin_is_cheaper(&pinned, out)))
		draft_copy(out, &pinned);
	return open_fits || pinned_fits;
}

static bool got_cpus_by_default(const partcap_request *given, const struct defaulted *defaulted)
{
	const partcap_request *filled = &defaulted->draft.request;

	return filled->cpus_per_task != given->cpus_per_task ||
	       !slice_is(slice_of(filled->cpus_per_tres), given->cpus_per_tres);
}

enum repair_result search_layouts(const struct draft *in, const struct partition *partition,
				  struct defaulted *defaulted, struct draft *out)
{
	bool fits = find_layout(in, partition, defaulted, out);
	struct draft least;

	/* A job is not refused for CPUs that it did not ask for. */
	if (!fits && got_cpus_by_default(&in->request, defaulted)) {
		draft_copy(&least, in);
		least.request.cpus_per_task = 1;
		fits = find_layout(&least, partition, defaulted, out);
		defaulted->edited = true;
	}
	/* It is safe with its defaults, and Slurm says whether it has room. */
	if (!fits && defaulted->edited && defaulted->check.fault.kind == FAULT_NONE &&
	    in->request.exclude != in->exclude)
		fits = take_as_it_is(defaulted, out);
	if (!fits)
		return NO_LAYOUT_FITS;
	return steps_harm(&in->request, &out->request, partition) ? STEPS_WOULD_BREAK : REPAIRED;
}

static bool is_offered_too_few(const struct resolved_request *resolved)
{
	const struct partition *partition = resolved->partition;

	for (size_t i = 0; i < partition->group_count; i++)
		if (spread_offers_too_few(resolved, &partition->groups[i]))
			return true;
	return false;
}

bool search_tighter(const struct draft *in, const struct partition *partition, struct draft *out)
{
	struct check found;
	struct chosen chosen;
	struct resolved_request resolved;
	const struct resolved_request *unraised = &resolved;
	struct slice bad;
	struct layout_search search;
	struct exceeded_limit exceeded = {0};
	uint64_t for_tasks;
	bool open, respells;

	partition = choice_apply(partition, &in->request, &chosen);
	if (!request_resolve(&in->request, partition, SUBMITTED, RAISE_NONE, &resolved, &bad))
		return false;
	for_tasks = unraised->cpus_per_task * or_else(unraised->tasks_per_node, 1);
	/* Beside a second GRES Slurm drops --mincpus and spreads --cpus-per-gpu over nodes. */
	respells = (partition->totals == TOTALS_GRES &&
		    (unraised->cpus_per_node > for_tasks || unraised->raised ||
		     unraised->cpus_per_gpu || is_offered_too_few(unraised))) ||
		   (unraised->cpus_per_gpu && !resolved_gpu_cpus(unraised));
	open = (unraised->tasks_least < unraised->tasks_most && !unraised->overcommit &&
		!unraised->tasks_per_node) ||
	       (in->request.flags & PARTCAP_BIND_GPUS && !unraised->tasks_per_node);
	for (size_t i = 0; i < unraised->gpus.count; i++)
		open |= unraised->max_nodes > 1 && unraised->gpus.asks[i].count[PER_JOB] &&
			!unraised->gpus.asks[i].count[PER_NODE];
	if (!open && !respells)
		return false;
	check_request(&in->request, partition, SUBMITTED, &found);
	search_start(&search, in, &found, &exceeded);
	return ((open && pin_fewest_nodes(&search, respells ? BY_CPUS : BY_EITHER, out)) ||
		(respells && layout_fit(&search, 0, BY_CPUS, out))) &&
	       !steps_harm(&in->request, &out->request, partition);
}
