/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What partcap_infer_steps() finds in a script, as the bits of PARTCAP_STEP_DETAILS. */
#ifndef PARTCAP_SBATCH_STEPS_H
#define PARTCAP_SBATCH_STEPS_H

enum {
	STEPS_UNSEEN = 1 << 24, /* it shows no step, but runs another file, which may have any */
	STEPS_SIDE_BY_SIDE = 1 << 25, /* it runs commands in the background */
	/* A step takes its memory for each CPU from the job, but not its CPUs: */
	STEP_FIXES_CPUS = 1 << 26, /* it has a -c of its own */
	STEP_IS_EXACT = 1 << 27,   /* it has --exact, and no -c */
	/* A step has its own --mem-per-cpu, and the job's CPUs a task: */
	STEP_MEMORY_INHERITS_CPUS = 1 << 28, /* by giving no -c */
	STEP_MEMORY_NAMES_CPUS = 1 << 29,    /* through SLURM_CPUS_PER_TASK */
	/* A step has a -c of its own, and takes its threads a core from the job. */
	STEP_INHERITS_THREADS = 1 << 30,
};

#endif
