/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Whether any number of jobs like a request can run without exceeding a share. */
#ifndef PARTCAP_RULES_H
#define PARTCAP_RULES_H

#include "footprint/reach.h"

/* In the order in which they are looked for. */
enum trouble {
	SAFE,
	UNREADABLE,  /* a TRES string that cannot be accounted for */
	NO_GPU,	     /* require_gpu */
	SHARES_CPUS, /* --oversubscribe where the partition allows it */
	TASKLESS,    /* a node on which Slurm may put no task */
	UNDERPAID,   /* too few CPUs for its memory or GPUs */
	UNCOUNTED,   /* CPUs that MaxCPUsPerNode does not see */
	OVER,	     /* more than a share, all by itself */
	STRANDS,     /* more than its GPUs allow */
	UNCHARGED,   /* a queued job with fewer tokens than it can hold */
	UNDEFAULTED, /* it names no CPUs or memory, and per_gpu has a default */
};

struct fault {
	enum trouble trouble;
	partcap_resource resource;
	const struct group *group;
	uint64_t cpus_per_task; /* UNDERPAID: no fewer can mend it */
	uint64_t held, allowed; /* STRANDS */
	struct slice item;	/* UNREADABLE */
	bool lands;		/* on some shape; otherwise all shapes were judged */
};

/* The fewest CPUs that a job must hold on a node to hold `amount` there. */
uint64_t price_of(const struct group *group, partcap_resource resource, uint64_t amount);
/* The most memory a CPU that is paid for on every shape; UINT64_MAX if memory is free. */
uint64_t paid_memory_per_cpu(const struct queue *queue);
/* The same, and no more than Slurm gives a CPU before it adds others. */
uint64_t unraised_memory_per_cpu(const struct queue *queue);
/* The paid proportion, also where tokens keep the totals. */
uint64_t fair_memory_per_cpu(const struct queue *queue);

/* The per_gpu default that a request is due on a group, or 0. */
uint64_t fallback_due(const struct demand *demand, const struct group *group,
		      partcap_resource resource);

/* If not, `fault` says why. */
bool load_is_safe(const struct load *load, struct fault *fault);
#endif
