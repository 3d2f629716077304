/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The select interface, and every difference in it between Slurm's releases from 22.05 to 26.05. */
#ifndef PARTCAP_SELECT_COMPAT_H
#define PARTCAP_SELECT_COMPAT_H

#include "controller/compat.h"

#if SLURM_SINCE(23, 2)
#include "src/interfaces/gres.h"
#include "src/interfaces/preempt.h"
#include "src/interfaces/select.h"
#include "src/interfaces/topology.h"
#else
#include "src/common/gres.h"
#include "src/common/select.h"
#include "src/common/slurm_topology.h"
#include "src/slurmctld/preempt.h"
#endif
#include "src/slurmctld/acct_policy.h"

#pragma weak last_job_update
#pragma weak resv_list
#pragma weak slurmctld_diag_stats
#pragma weak up_node_bitmap

typedef __typeof__(job_list) job_list_t;

#if SLURM_SINCE(23, 11)
typedef resv_exc_t excluded_t;
#define EXCLUDES_CORES(excluded) ((excluded) && (excluded)->exc_cores)
#define NODE_ADDRESS topology_g_get_node_addr
#else
typedef bitstr_t excluded_t;
#define EXCLUDES_CORES(excluded) ((excluded) != NULL)
#define NODE_ADDRESS slurm_topo_get_node_addr
#endif

#if SLURM_SINCE(24, 11)
typedef will_run_data_t window_t;
#define WINDOW_PARAMETER , window_t *window
#define WINDOW_ARGUMENT(value) , value
#define WINDOW_GIVEN window
#else
typedef struct {
	time_t start, end;
} window_t;
#define WINDOW_PARAMETER
#define WINDOW_ARGUMENT(value)
#define WINDOW_GIVEN NULL
#endif

#if SLURM_SINCE(24, 5)
#include "src/common/job_state_reason.h"
#define IS_HELD_BY_LIMIT(job) job_state_reason_check((job)->state_reason, JSR_QOS_ASSOC)
#define CORES_OF_JOBS_WITHOUT_GPU(node) ((node)->gpu_spec_bitmap)
#define JOB_TAKES_WHOLE_BLOCKS(job) IS_JOB_WHOLE_TOPO(job)
#define IS_EXCLUSIVE_BY_OWNER(details) ((details)->whole_node & (WHOLE_NODE_USER | WHOLE_NODE_MCS))
#else
#define IS_HELD_BY_LIMIT(job) (!acct_policy_job_runnable_state(job))
#define CORES_OF_JOBS_WITHOUT_GPU(node) ((bitstr_t *)NULL)
#define JOB_TAKES_WHOLE_BLOCKS(job) false
#define IS_EXCLUSIVE_BY_OWNER(details) ((details)->whole_node > WHOLE_NODE_REQUIRED)
#endif

/* The answer of a select plugin after which _schedule() goes on with other jobs. */
#if SLURM_SINCE(23, 2)
#define MAIN_SCHEDULER_GOES_ON true
#define LACKS_LICENSES ESLURM_LICENSES_UNAVAILABLE
#else
#define MAIN_SCHEDULER_GOES_ON false
#define LACKS_LICENSES SLURM_ERROR
#endif

#define MIXED_NODES_ARE_PLANNED SLURM_SINCE(24, 11)

#if SLURM_SINCE(25, 5)
#define HAS_OWN_TOPOLOGY(partition) ((partition)->topology_idx != 0)
#else
#define HAS_OWN_TOPOLOGY(partition) false
#endif

#ifndef CR_LLN
#define CR_LLN SELECT_LLN
#endif

/* Adds the other nodes of each one's block, in the topology of the job's partition. */
static inline void widen_to_blocks(bitstr_t *nodes, const job_record_t *job)
{
	(void)nodes;
	(void)job;
#if SLURM_SINCE(25, 5)
	if (topology_g_whole_topo_enabled(job->part_ptr->topology_idx))
		topology_g_whole_topo(nodes, job->part_ptr->topology_idx);
#elif SLURM_SINCE(24, 5)
	if (xstrstr(slurm_conf.topology_plugin, "block"))
		topology_g_whole_topo(nodes);
#endif
}

static inline bool scheduler_is_builtin(void)
{
	return xstrstr(slurm_conf.schedtype, "builtin") != NULL;
}

/* The bitmap with the node's cores that reservations keep from a job, from `*offset` on; or NULL.
 */
static inline bitstr_t *excluded_cores(excluded_t *excluded, const node_record_t *node,
				       bitoff_t *offset)
{
#if SLURM_SINCE(23, 11)
	*offset = 0;
	return excluded && excluded->exc_cores ? excluded->exc_cores[node->index] : NULL;
#else
	*offset = excluded ? cr_get_coremap_offset(node->index) : 0;
	return excluded;
#endif
}

/* The first node of `nodes` from `*index` on, or NULL. */
static inline node_record_t *next_node_in(bitstr_t *nodes, int *index)
{
#if SLURM_SINCE(23, 2)
	return next_node_bitmap(nodes, index);
#else
	for (bitoff_t end = MIN(bit_size(nodes), node_record_count); *index < end; ++*index)
		if (bit_test(nodes, *index) && node_record_table_ptr[*index])
			return node_record_table_ptr[*index];
	return NULL;
#endif
}

#endif
