/* SPDX-License-Identifier: GPL-2.0-or-later */
/* salloc, srun and batch scripts keep their own idea of the job, which no plugin can edit. */
#ifndef PARTCAP_STEPS_H
#define PARTCAP_STEPS_H

#include "sbatch/steps.h"
#include "site/site.h"

/* Its steps inherit options from the client, out of a submit plugin's reach. */
static inline bool is_interactive(const partcap_request *request)
{
	return request->client == PARTCAP_CLIENT_SALLOC || request->client == PARTCAP_CLIENT_SRUN;
}

/* What a rewrite would do to the job's steps. */
enum step_harm {
	STEPS_UNHARMED,
	STEPS_MULTIPLY,		 /* srun divides the job's CPUs by its own -c */
	STEPS_KEEP_THREADS,	 /* salloc or srun keeps its one thread a core */
	STEP_TAKES_ALL_CPUS,	 /* srun asks for a core for each CPU that the job got */
	UNSEEN_STEP_NEEDS_CORES, /* as the next, for a step that may be in another file */
	STEP_NEEDS_CORES,	 /* a step asks for a core for each of the job's CPUs a task */
	STEP_LOSES_CORES,	 /* a step's own -c would count threads, where it counted cores */
	STEP_NEEDS_MEMORY,	 /* a step multiplies its own --mem-per-cpu by the new CPUs */
	STEPS_LOSE_MEMORY,	 /* side by side, they would each get less or wait for each other */
};

enum step_harm steps_harm(const partcap_request *before, const partcap_request *after,
			  const struct partition *partition);

/* Whether it lies in the script, so that no other options would mend it. */
static inline bool step_harm_is_in_script(enum step_harm harm)
{
	return harm >= STEP_NEEDS_CORES;
}

/* Whether a step with no -c of its own gets the job's CPUs a task. */
bool steps_inherit_cpus(const partcap_request *request, uint32_t release);
/* Whether a step may ask for its old CPUs, and so get less if each CPU brings less memory. */
bool steps_may_keep_cpus(const partcap_request *request, uint32_t release);

#endif
