/* SPDX-License-Identifier: GPL-2.0-or-later */
/* _set_res_core_bits() gives a job each GPU whose restricted cores it holds. */
#include "footprint/restricted.h"

/* With these, gres_filter_sock_core() and eval_nodes_block() leave it the cores of any GPU. */
static const char *option_that_takes_all(const struct resolved_request *resolved)
{
	if (gpus_are_per(&resolved->gpus, PER_SOCKET))
		return "--gpus-per-socket";
	if (resolved->request->tasks_per_socket)
		return "--ntasks-per-socket";
	if (resolved->request->segment)
		return "--segment";
	return resolved->cpus_per_gpu ? "--cpus-per-gpu" : NULL;
}

/* The wrapper counts real GPUs, and under per_gpu each further GPU brings its allowance. */
static bool share_is_at_risk(const struct node_footprint *footprint)
{
	const bool *capped = footprint->group->capped;

	return footprint->resolved->partition->totals != TOTALS_EXACT &&
	       (capped[PARTCAP_GPUS] ||
		(capped[PARTCAP_MEMORY] && footprint->resolved->memory_per_gpu));
}

struct restricted_gpus restricted_gpus(const struct node_footprint *footprint)
{
	const struct resolved_request *resolved = footprint->resolved;
	const struct shape *shape = footprint->group->shape;
	const char *option;

	if (!shape->first.restricted_cores_per_gpu || !resolved->gpus.count ||
	    !share_is_at_risk(footprint))
		return (struct restricted_gpus){0};
	option = option_that_takes_all(resolved);
	if (option)
		return (struct restricted_gpus){shape->gpus, option};
	/*
	 * Once one socket has no free GPU, gres_filter_sock_core() loses count of the others'
	 * cores. For GPUs by the job or the task, eval_nodes_gres() counts them again.
	 */
	if (shape->first.sockets > 1 && gpus_are_per(&resolved->gpus, PER_NODE) &&
	    resolved->partition->settings->release < RELEASE_COUNTS_RESTRICTED_CORES)
		return (struct restricted_gpus){shape->gpus - shape->socket_gpus, NULL};
	return (struct restricted_gpus){0};
}
