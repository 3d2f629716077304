/* SPDX-License-Identifier: GPL-2.0-or-later */
/* per_gpu: the CPUs and memory that each GPU, or part of one, allows a job. */
#ifndef PARTCAP_ALLOWANCE_H
#define PARTCAP_ALLOWANCE_H

#include "site/site.h"

/* Sevenths for MIG, hundredths for MPS and most shard counts divide it. */
#define ALLOWANCE_PARTS ((uint64_t)7 * 9 * 25 * 64)

#define MIG_SLICES 7

/* 3 for 3g.40gb or h200_nvl_3g.71gb; a whole card's for any other type. */
uint64_t slices_of(struct slice type);
/* `per_card` for each GPU of the shape, with MIG slices as their fractions, rounded up. */
uint64_t shape_kept(const struct shape *shape, uint64_t per_card);

void group_set_allowance(struct node_group *group, const struct terms *terms);
/* For one of what `ask` asks for, whichever kind it gets, in ALLOWANCE_PARTS. */
uint64_t group_allowance(const struct node_group *group, partcap_resource resource,
			 const struct gpu_ask *ask);
/* For all GPUs of a node together. */
uint64_t group_allowance_total(const struct node_group *group, partcap_resource resource);

#endif
