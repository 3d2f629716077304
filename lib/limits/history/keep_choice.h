/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Chooses the keep for one type of GPU: from past jobs, or else from the site's own settings. */
#ifndef PARTCAP_KEEP_CHOICE_H
#define PARTCAP_KEEP_CHOICE_H

#include "history/sizing.h"
#include "site/site.h"

/* The first of these that gives a number is the source. */
enum keep_source {
	KEEP_UNTRACKED, /* Slurm does not allocate that resource, so none is kept */
	KEEP_GIVEN,
	KEEP_FROM_JOBS,
	KEEP_FROM_CAP,	      /* what the site's cap on CPU jobs leaves */
	KEEP_FROM_RESTRICTED, /* RestrictedCoresPerGPU */
	KEEP_FROM_DEFAULT,    /* DefCpuPerGPU, DefMemPerGPU */
	KEEP_GUESSED,
	/* These replace a number that is too small or too large: */
	KEEP_RAISED_TO_RESTRICTED,
	KEEP_RAISED_TO_DEFAULT_JOB,
	KEEP_LOWERED_TO_NODE,
	KEEP_SOURCES,
};

struct keep_question {
	const partcap_site *site;
	/* The GPUs of that type; or with an empty one, whole cards on nodes of that shape. */
	struct slice type;
	const struct shape *shape;
	uint64_t given[PARTCAP_GPUS]; /* for a whole card, or 0 */
	const struct gpu_use *own;    /* of that type; NULL if it is not known */
	const struct gpu_use *all;    /* of all cards; the same */
	const struct amounts *caps;   /* by shape: what Slurm lets CPU jobs hold, or 0 */
};

struct keep_choice {
	uint64_t amount[PARTCAP_GPUS];
	enum keep_source source[PARTCAP_GPUS];
};

struct keep_choice keep_choose(const struct keep_question *question);
/* Of a node's CPUs or memory, for each of its whole cards. */
uint64_t shape_even_part(const struct shape *shape, partcap_resource resource);
/* False where Slurm allocates no memory, or the nodes with GPUs have no RealMemory. */
bool site_counts_memory(const partcap_site *site);

#endif
