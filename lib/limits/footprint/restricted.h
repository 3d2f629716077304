/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The GPUs that a job can get without asking, on nodes with RestrictedCoresPerGPU. */
#ifndef PARTCAP_RESTRICTED_H
#define PARTCAP_RESTRICTED_H

#include "footprint/node_footprint.h"

struct restricted_gpus {
	uint64_t count;	    /* in all, whatever it asks for; 0 if it gets only that */
	const char *option; /* the cause, or NULL where that is a count of GPUs for each node */
};

struct restricted_gpus restricted_gpus(const struct node_footprint *footprint);

#endif
