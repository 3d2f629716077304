/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "replay/timeline.h"

#include "base/arith.h"
#include "schedule/gpus.h"

struct node_alloc timeline_alloc(const struct timeline *timeline, const partcap_ledger *ledger,
				 uint32_t job, uint32_t host)
{
	const struct history_job *past = &timeline->history->jobs[job];
	const struct ledger_node *node = &ledger->nodes[timeline_node(timeline, job, host)];
	struct node_alloc alloc = {
		.job_id = job, .host = host, .standing = timeline->judged[job].standing};
	uint64_t gpus = or_else(past->total[PARTCAP_GPUS], past->gpus_asked);

	for (int r = 0; r < PARTCAP_RESOURCES; r++)
		alloc.amounts[r] = clamp_u32(past->total[r] / past->nodes);
	if (past->gpus_asked)
		alloc_add_gpus(&alloc, node, past->total[PARTCAP_GPUS] ? GPU_WHOLE : past->unit,
			       past->type_held, div_up(gpus, past->nodes));
	return alloc;
}
