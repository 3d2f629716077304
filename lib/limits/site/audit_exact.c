/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds what keeps the wrapper from keeping exact totals. */
#include "site/audit.h"

void audit_exact(struct audit *audit, const struct partition *partition)
{
	const char *fault = wrapper_fault(partition->settings->wrapper);

	if (!rules_are_exact(partition->rules))
		return;
	if (partition->defaults.unit == PARTCAP_UNIT_NODE || partition->settings->uses_cons_res) {
		audit_fix(audit, "in slurm.conf set SelectType=select/cons_tres "
				 "SelectTypeParameters=CR_Core_Memory");
		audit_found(audit, BREAKS, "allocation-unit",
			    "%s select/cons_tres, and slurm.conf has select/%s",
			    partition->rules->is_gpu_nodes ? "gpu_nodes needs"
							   : "exact totals need",
			    partition->settings->uses_cons_res ? "cons_res" : "linear");
	} else if (fault) {
		audit_fix(audit, "restart slurmctld: with JobSubmitPlugins=partcap it loads the "
				 "wrapper at its start, or logs why it cannot; under Lua, first "
				 "put the wrapper's folder first in PluginDir");
		audit_found(audit, BREAKS, "wrapper-missing", "%s", fault);
	} else if (partition->settings->wrapper == PARTCAP_WRAPPER_CHECKS) {
		audit_fix(audit, "in slurm.conf set SchedulerType=sched/backfill");
		audit_found(audit, ADVICE, "wrapper-only-checks",
			    "under sched/builtin the wrapper keeps the share, but start estimates "
			    "ignore it");
	}
}
