/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The fewest and the most threads that Slurm gives a job on one node. Private to load_compute(). */
#ifndef PARTCAP_THREADS_H
#define PARTCAP_THREADS_H

#include "footprint/footprint.h"

/* Sets the tasks, the threads, how they lie on cores and `counted`, from `demand` and `group`. */
void threads_count(struct load *load);

#endif
