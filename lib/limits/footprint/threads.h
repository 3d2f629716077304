/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The fewest and the most threads that Slurm gives a job on one node. Private to
 * footprint_compute(). */
#ifndef PARTCAP_THREADS_H
#define PARTCAP_THREADS_H

#include "footprint/node_footprint.h"

/* Sets the tasks, the threads, how they lie on cores and `counted`, from `resolved` and `group`. */
void threads_count(struct node_footprint *footprint);

#endif
