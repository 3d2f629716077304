/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Lists of amounts as Slurm prints them: billing=4,cpu=4,gres/gpu:a100=1,mem=16G,node=1. */
#ifndef PARTCAP_TRES_LIST_H
#define PARTCAP_TRES_LIST_H

#include "base/text.h"

struct tres_list {
	uint64_t amount[PARTCAP_RESOURCES];
	bool has[PARTCAP_RESOURCES];
	uint64_t nodes;
	uint64_t shards, mps;
	struct slice gpu_type; /* where all the GPUs are of one named type */
	bool rounded;	       /* the memory was printed with too few digits */
};

/*
 * 16, 16G or 1.50T, in units of 1024 to the power `base`: 0 for a count, 2 for MB. A number that
 * was rounded reads as the least that it can have been, and sets `*rounded`.
 */
bool amount_parse(struct slice text, unsigned base, uint64_t *amount, bool *rounded);
/* The next NAME=AMOUNT. `name` is empty where the item has no "=". */
bool tres_list_next(struct slice *list, struct slice *name, struct slice *amount);
bool tres_list_parse(struct slice text, struct tres_list *list);

#endif
