/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The select interface, and every difference in it between Slurm's releases from 22.05 to 26.05. */
#ifndef PARTCAP_SELECT_COMPAT_H
#define PARTCAP_SELECT_COMPAT_H

#include "controller/compat.h"

#if SLURM_SINCE(23, 2)
#include "src/interfaces/gres.h"
#include "src/interfaces/select.h"
#else
#include "src/common/gres.h"
#include "src/common/select.h"
#endif
#include "src/slurmctld/acct_policy.h"

typedef __typeof__(job_list) job_list_t;

#if SLURM_SINCE(23, 11)
typedef resv_exc_t excluded_t;
#else
typedef bitstr_t excluded_t;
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
#else
#define IS_HELD_BY_LIMIT(job) (!acct_policy_job_runnable_state(job))
#define CORES_OF_JOBS_WITHOUT_GPU(node) ((bitstr_t *)NULL)
#endif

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
