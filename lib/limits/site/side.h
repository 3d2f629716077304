/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The sides into which a policy splits nodes, and where a job counts. */
#ifndef PARTCAP_SITE_SIDE_H
#define PARTCAP_SITE_SIDE_H

#include "site/site.h"

/* A partition's share is numbered by the place of its owner in the policy. The other sides: */
#define SIDE_REST (-1)	    /* what the shares leave, with the GPUs */
#define SIDE_BORROWERS (-2) /* jobs that Slurm preempts for all others; they have no share */
#define SIDE_CPU_JOBS (-3)  /* the share of gpu_nodes: all jobs that ask for no GPU */

struct side {
	const struct partition_policy *owner; /* NULL unless it is a partition's share */
	partcap_mode mode;		      /* of its share; off if it has none */
	bool for_cpu_jobs;		      /* so it leaves the cores that are kept beside GPUs */
};

/* How the wrapper's SystemComments begin. COMMENT_WAITS goes on with side_add_share(). */
#define COMMENT_PREFIX "partcap: "
#define COMMENT_WAITS "waits for "
#define COMMENT_TOO_LARGE "waits, since it needs more than "

struct side side_get(const partcap_site *site, int side);
/* "partition cpu", or "jobs without a GPU". */
void side_add_name(const partcap_site *site, int side, struct text *text);
/* "partition cpu's share of memory", or "the share of memory for jobs without a GPU". */
void side_add_share(const partcap_site *site, int side, partcap_resource resource,
		    struct text *text);

/* Whether the policy gives the partition a share, and whether the wrapper enforces it. */
bool partition_has_share(const struct partition *partition);
bool partition_share_is_enforced(const struct partition *partition);

/* Where a job counts. An exemption changes none of this. */
struct standing {
	int share;    /* its partition's share, or SIDE_REST */
	bool cpu_job; /* it counts in SIDE_CPU_JOBS too */
	bool borrows; /* what it holds counts as free */
	int side;     /* the one side on which it is planned */
};

/*
 * `partition` may be NULL. `asks_for_gpus` goes by the request, since an exclusive job holds GPUs
 * that it did not ask for. `qos_borrows` is what policy_qos_borrows() says of its QOS.
 */
struct standing standing_of(const partcap_site *site, const struct partition *partition,
			    bool asks_for_gpus, bool qos_borrows);

static inline bool standing_counts_in(const struct standing *standing, int side)
{
	return side == SIDE_CPU_JOBS ? standing->cpu_job : standing->share == side;
}

#endif
