/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Slurm's internal headers, and every difference between its releases from 22.05 to 26.05. */
#ifndef PARTCAP_COMPAT_H
#define PARTCAP_COMPAT_H

#include "config.h"

/* First: it gives library functions the names under which slurmctld exports them. */
#include "src/common/slurm_xlator.h"

#include "slurm/slurm.h"
#include "slurm/slurm_errno.h"
#include "src/common/assoc_mgr.h"
#include "src/common/read_config.h"
#include "src/common/xmalloc.h"
#include "src/common/xstring.h"
#include "src/slurmctld/reservation.h"
#include "src/slurmctld/slurmctld.h"

#include "syntax/slurm_values.h"

/* Up to 24.11 every client of Slurm loads the wrapper too, and may have none of these. */
#pragma weak active_node_record_count
#pragma weak config_list
#pragma weak last_node_update
#pragma weak node_record_count
#pragma weak node_record_table_ptr
#pragma weak default_part_loc
#pragma weak job_list
#pragma weak last_part_update
#pragma weak part_list

#define SLURM_SINCE(major, minor) (SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(major, minor, 0))
#define SLURM_RELEASE                                                                              \
	(SLURM_VERSION_MAJOR(SLURM_VERSION_NUMBER) * 100 +                                         \
	 SLURM_VERSION_MINOR(SLURM_VERSION_NUMBER))

#if !SLURM_SINCE(22, 5)
#error "partcap needs Slurm 22.05 or later"
#endif

/* NOLINTBEGIN(misc-redundant-expression): that both sides are the same is the point. */
_Static_assert(VALUE_BAD_CPU_COUNT == ESLURM_INVALID_CPU_COUNT &&
		       VALUE_BAD_MEMORY == ESLURM_INVALID_TASK_MEMORY &&
		       VALUE_BAD_GRES == ESLURM_INVALID_GRES &&
		       VALUE_PARTITION_UNAVAILABLE == ESLURM_PARTITION_NOT_AVAIL &&
		       VALUE_TASKS_SET == JOB_NTASKS_SET && VALUE_SPREAD == SPREAD_JOB &&
		       VALUE_BIND_GRES == GRES_ENFORCE_BIND && VALUE_PER_CPU == MEM_PER_CPU,
	       "this Slurm's numbers differ from those in slurm_values.h");
/* NOLINTEND(misc-redundant-expression) */

typedef __typeof__(*((job_record_t *)0)->details) details_t;

#if SLURM_SINCE(23, 2)
#define MODIFY_MESSAGE_PARAMETER , char **err_msg
#define MODIFY_MESSAGE err_msg
#define PREP_HEADER "src/interfaces/prep.h"
#define SELECT_HEADER "src/interfaces/select.h"
#define LISTS_NODE_COUNTS(desc) ((desc)->job_size_str != NULL)
/* Changes when a node is added. node_record_count does not, where MaxNodeCount is set. */
#define NODE_TALLY active_node_record_count
#define MAX_CPUS_PER_SOCKET(partition) ((partition)->max_cpus_per_socket)
#else
#define NODE_TALLY (config_list ? list_count(config_list) : 0)
#define MODIFY_MESSAGE_PARAMETER
#define MAX_CPUS_PER_SOCKET(partition) 0
#define MODIFY_MESSAGE NULL
#define PREP_HEADER "src/common/prep.h"
#define SELECT_HEADER "src/common/select.h"
#define LISTS_NODE_COUNTS(desc) false
#endif

#if SLURM_SINCE(24, 5)
#define SEGMENT_SIZE(job) ((job)->segment_size)
#define RESTRICTED_CORES(node) ((node)->res_cores_per_gpu)
#define TAKES_WHOLE_NODES(details) ((details)->whole_node & WHOLE_NODE_REQUIRED)
#else
#define SEGMENT_SIZE(job) 0
#define RESTRICTED_CORES(node) 0
#define TAKES_WHOLE_NODES(details) ((details)->whole_node == WHOLE_NODE_REQUIRED)
#define CONF_FLAG_ASRU CTL_CONF_ASRU
#endif

#if SLURM_SINCE(24, 11)
#define QOS_LIST(details) ((details)->qos_req)
#else
#define QOS_LIST(details) NULL
#endif

#if SLURM_SINCE(25, 5)
#define SELECT_INIT() select_g_init()
#else
#define SELECT_INIT() select_g_init(false)
#endif

#if SLURM_SINCE(25, 11)
#define FINI_TYPE void
#define FINI_RESULT
#else
#define FINI_TYPE int
#define FINI_RESULT SLURM_SUCCESS
#endif

#ifdef PRIORITY_FLAGS_MAX_TRES_GRES
#define BILLS_LARGEST (PRIORITY_FLAGS_MAX_TRES | PRIORITY_FLAGS_MAX_TRES_GRES)
#else
#define BILLS_LARGEST PRIORITY_FLAGS_MAX_TRES
#endif

#define EXPORTED __attribute__((visibility("default")))
/* What Slurm looks for in any plugin. */
#define PLUGIN(type)                                                                               \
	EXPORTED const char plugin_name[] = "partcap " PARTCAP_VERSION;                            \
	EXPORTED const char plugin_type[] = type;                                                  \
	EXPORTED const uint32_t plugin_version = SLURM_VERSION_NUMBER;                             \
	EXPORTED int init(void);                                                                   \
	EXPORTED FINI_TYPE fini(void)

/*
 * Records have changed within a release, which Slurm's version check misses. Its allocator
 * knows each one's true size, so compare that before reading any field.
 */
#define LAYOUT_AGREES(record) (xsize((void *)(record)) == sizeof(*(record)))
#define LAYOUT_FAULT(kind)                                                                         \
	"this slurmctld lays out its " kind " records differently from the source that the "       \
	"plugin was built with; rebuild the plugin from the source of this very Slurm"

#endif
