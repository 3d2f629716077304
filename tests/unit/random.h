/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Seeded numbers and requests, for the tests and the benchmark. SEED in the environment picks
 * others. */
#ifndef PARTCAP_TEST_RANDOM_H
#define PARTCAP_TEST_RANDOM_H

#include <stddef.h>
#include <stdint.h>

/* Each `index` has a sequence of its own. */
void random_start(int index);
/* From 0 to `count` - 1. */
uint64_t pick(uint64_t count);
/* sbatch options, for a site with partitions cpu and gpu. */
void random_options(char *options, size_t size);

#endif
