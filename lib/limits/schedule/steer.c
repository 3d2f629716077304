/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "schedule/steer.h"

static int64_t thousandths(double gpus)
{
	return (int64_t)(gpus * 1000 + (gpus < 0 ? -0.5 : 0.5));
}

struct steer_score steer_score(const struct ledger_node *node, const struct node_alloc *alloc)
{
	struct gpu_count before;

	if (!node->shape->gpus)
		return (struct steer_score){0, -1};
	before = gpus_count(node, NULL);
	return (struct steer_score){thousandths(gpus_count(node, alloc).stranded - before.stranded),
				    thousandths(before.free)};
}
