/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The site's own limits. A proposal lifts one only where its policy has an equal one. */
#ifndef PARTCAP_INIT_LIMITS_H
#define PARTCAP_INIT_LIMITS_H

#include "usage/usage.h"

struct lifted_limit {
	enum limit_setting {
		MAX_CPUS_PER_NODE,
		MAX_CPUS_PER_SOCKET,
		MAX_MEM_PER_CPU,
		LIMIT_SETTINGS,
	} setting;
	const struct partition *partition; /* NULL for the cluster's own line */
};

/* Whether a line for slurm.conf lifts a limit. */
bool limit_read_lifted(const partcap_site *site, struct slice line, struct lifted_limit *limit);
/* Whether, without that limit, the policy lets no partition hold more of a node than it can now. */
bool limit_has_equal(const partcap_site *site, const struct lifted_limit *limit);
/* "MaxCPUsPerNode of partition test" */
struct word limit_name(const struct lifted_limit *limit);
/* Where a finding's `fix` lifts a cap on CPUs, gives the plan one no looser. False if it did not.
 */
bool limit_move_to_plan(json_t *plan, const struct cluster_usage *usage, const char *fix);

/* Whether MaxCPUsPerNode or MaxCPUsPerSocket leaves less than the shape has; if so that, else 0. */
uint64_t limit_cpu_cap(const struct partition *partition, const struct shape *shape);

#endif
