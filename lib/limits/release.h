/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The Slurm releases at which behaviour that matters to a verdict changes. */
#ifndef PARTCAP_RELEASE_H
#define PARTCAP_RELEASE_H

enum {
	/* TRES strings say gres/gpu; before, gres:gpu. */
	RELEASE_GRES_SLASH = 2311,
	/* srun lets slurmctld count its tasks; before, it divides the allocation by its own -c. */
	RELEASE_SRUN_ASKS = 2405,
	/* The MaxMemPerCPU raise goes into cpus_per_task, and a missing min_cpus is derived. */
	RELEASE_DERIVES_CPUS = 2411,
	/* salloc and srun take cpus_per_task from the allocation, but not threads_per_core. */
	RELEASE_CLIENT_ADOPTS_CPUS = 2505,
};

#endif
