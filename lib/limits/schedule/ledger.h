/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What running jobs hold of each node, side by side, and whether another one fits its share. */
#ifndef PARTCAP_LEDGER_H
#define PARTCAP_LEDGER_H

#include "schedule/cores.h"
#include "site/keep.h"
#include "site/side.h"

/* One share of one node. */
struct node_side {
	int side;
	struct amounts share; /* PARTCAP_UNCAPPED where the policy names none */
	bool exact;	      /* the wrapper keeps it apart from the rest of the node */
	bool for_cpu_jobs;    /* so it leaves the cores that are kept beside the GPUs */
};

/* One job on one node. */
struct node_alloc {
	uint32_t job_id, het_job_id;
	uint32_t host; /* the node's place among the job's */
	struct standing standing;
	bool is_suspended;
	bool is_exclusive; /* it keeps other jobs off the node: all, or other users' */
	uint64_t amounts[PARTCAP_RESOURCES];
	uint64_t gpus, shared_gpus; /* a bit for each device that it has whole, or a part of */
	int64_t ends;
	int64_t release; /* for one mask: when or in which turn it ends; 0 if it stays */
	struct cores cores;
	float gpus_by_kind[MAX_GPU_KINDS]; /* in GPUs, by the shape's kinds; see alloc_add_gpus() */
};

/* What some of a node's jobs hold, added up. */
struct node_use {
	uint64_t of[PARTCAP_GPUS];
	bool closes_gpus;
	double gpus[MAX_GPU_KINDS];
};

struct ledger_node {
	const struct shape *shape;
	struct node_side *sides;
	struct node_alloc *allocs;
	size_t side_count, alloc_count;
	const struct keep *keep;	   /* NULL unless gpu_nodes gives it a share */
	struct node_use by_all, by_owners; /* the second without the borrowers */
	struct amounts by_cpu_jobs;
	bool is_split; /* it has an exact side */
	/* Only after sockets_describe(): */
	bool knows_cores;
	struct cores usable;	    /* all but the specialised ones */
	uint16_t kept[MAX_SOCKETS]; /* cores of each socket that CPU jobs leave to its GPUs */
	bool keeps_cores;
};

struct partcap_ledger {
	const partcap_site *site;
	struct ledger_node *nodes;
	size_t node_count; /* so that it can be destroyed after its site */
};

static inline bool alloc_counts_in(const struct node_alloc *alloc, int side)
{
	return standing_counts_in(&alloc->standing, side);
}

/* An exclusive CPU job keeps GPU jobs from GPUs that it does not use. */
static inline bool alloc_closes_gpus(const struct node_alloc *alloc)
{
	return alloc->standing.cpu_job && (alloc->is_exclusive || alloc->amounts[PARTCAP_GPUS]);
}

/* NULL where that side has no share of the node. */
const struct node_side *ledger_find_side(const struct ledger_node *node, int side);
/* The side's share of the node; PARTCAP_UNCAPPED where it has none. */
uint64_t ledger_limit(const struct ledger_node *node, int side, partcap_resource resource);
/* Whether that is less than the node has. */
bool ledger_caps(const struct ledger_node *node, int side, partcap_resource resource);

/* False if memory ran out. */
bool ledger_add(struct ledger_node *node, const struct node_alloc *alloc);

/* What a side's jobs hold: nothing on a copy of the node whose `alloc_count` is 0.
 * A GPU that several have shards of counts once. `with` may be NULL. */
struct amounts ledger_sum(const struct ledger_node *node, int side, const struct node_alloc *with);
/* The resource in which `alloc` would take the side past the share, or PARTCAP_RESOURCES.
 * An exclusive job needs all CPUs and GPUs, whatever it holds. */
partcap_resource ledger_excess(const struct ledger_node *node, int side,
			       const struct node_alloc *alloc);

/* Whether two ledgers of one site have the same jobs with the same amounts on a node. */
bool ledger_agrees(const struct ledger_node *one, const struct ledger_node *other);

#endif
