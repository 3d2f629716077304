/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A request with its fault, and the phrases that rewrites and refusals both use for it. */
#ifndef PARTCAP_CASE_FILE_H
#define PARTCAP_CASE_FILE_H

#include "base/text.h"
#include "rules/assess.h"

struct case_file {
	const char *partition;
	const struct fault *fault;
	const struct demand *demand;
	const struct load *load; /* on the group at fault, without Slurm's raise */
	partcap_resource bought; /* what the missing CPUs are for; PARTCAP_CPUS for nothing else */
	struct load space;
};

/* False where the fault is on no node. */
bool case_open(struct case_file *file, const struct assessment *found);

/* The option, or the default, that sets the job's memory. */
struct word case_memory_source(const struct demand *demand);
/* "gives 4G a CPU" */
struct word case_rate(const struct queue *queue, const struct group *group,
		      partcap_resource resource);
/* What the missing CPUs pay for. */
struct word case_goods(const struct case_file *file);

#endif
