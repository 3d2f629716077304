/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A request with its fault, and the phrases that rewrites and refusals both use for it. */
#ifndef PARTCAP_FAULT_CONTEXT_H
#define PARTCAP_FAULT_CONTEXT_H

#include "base/text.h"
#include "check/check.h"

struct fault_context {
	const char *partition;
	struct word holder; /* whose share it is: "partition cpu", or "jobs without a GPU" */
	const struct fault *fault;
	const struct resolved_request *resolved;
	const struct node_footprint *footprint; /* on the group at fault, without Slurm's raise */
	partcap_resource
		needed_for; /* what the missing CPUs are for; PARTCAP_CPUS for nothing else */
	struct node_footprint space;
	struct resolved_request as_cpu_job;
};

/* False where the fault is on no node. */
bool fault_context_open(struct fault_context *context, const struct check *found);

/* The option, or the default, that sets the job's memory. */
struct word word_memory_source(const struct resolved_request *resolved);
/* What gives the job its nodes to itself, such as "--exclusive"; NULL if nothing does. */
const char *exclusive_cause(const struct resolved_request *resolved);
/* "gives 4G a CPU" */
struct word word_rate(const struct partition *partition, const struct node_group *group,
		      partcap_resource resource);
/* What the missing CPUs are needed for. */
struct word word_needed_for(const struct fault_context *context);

/* Says why the job counts as holding more GPUs than it asks for, if it does. */
void say_restricted_gpus(partcap_verdict *verdict, const struct node_footprint *footprint);

#endif
