/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "rules/plan.h"

#include "base/arith.h"

static void clear_room(struct plan *plan)
{
	plan->nodes = plan->cpus = 0;
	plan->gpus_needed_nodes = UNBOUNDED;
	plan->widest_core = 1;
}

void plan_survey(struct plan *plan, const struct draft *base, const struct assessment *found)
{
	const struct gpu_request *gpus = &found->stock.gpus;

	plan->base = base;
	plan->found = found;
	plan->queue = found->queue;
	plan->stock = &found->stock;
	plan->lands = false;

	clear_room(plan);
	for (struct load space = {0}, *load = &space; load_next(&found->stock, load);) {
		const struct shape *shape = load->group->shape;
		uint64_t nodes = 1;

		if (plan->lands && !load->lands)
			continue;
		/* The shapes so far counted only for want of one that it lands on. */
		if (load->lands && !plan->lands) {
			plan->lands = true;
			clear_room(plan);
		}
		for (const struct gpu_ask *ask = gpus->asks; ask < gpus->asks + gpus->count; ask++)
			nodes = max_of(nodes,
				       div_up(ask->count[PER_JOB],
					      or_else(shape_stock(shape, ask->unit, ask->type),
						      UNBOUNDED)));
		plan->gpus_needed_nodes = min_of(plan->gpus_needed_nodes, nodes);
		plan->nodes += load->group->node_count;
		plan->cpus = max_of(plan->cpus, load->group->currency);
		plan->widest_core = max_of(plan->widest_core, shape->first.threads);
	}
}

const struct plan *plan_open(struct plan_space *space, const struct draft *in,
			     const struct assessment *found)
{
	if (slice_of(in->request.tres_per_node).length > TRES_SIZE - 200 ||
	    slice_of(in->request.tres_per_task).length > TRES_SIZE - 200)
		return NULL;
	if (repair_options(in, found, &space->mended)) {
		in = &space->mended;
		rules_assess(&in->request, found->queue, SUBMITTED, &space->found);
		found = &space->found;
	}
	if (found->fault.trouble == UNREADABLE || found->fault.trouble == NO_GPU)
		return NULL;
	plan_survey(&space->plan, in, found);
	return &space->plan;
}
