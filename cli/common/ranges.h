/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Lists of numbers as Slurm prints them: 0-2,5 for CPUs and GPUs, and 1-9:2 for array tasks. */
#ifndef PARTCAP_RANGES_H
#define PARTCAP_RANGES_H

#include <stdbool.h>
#include <stdint.h>

/* A list ends where the text does, or at the first character that cannot belong to it. */
bool ranges_have(const char *list, uint64_t number);
uint64_t ranges_count(const char *list);
/* A bit for each number below 64. */
uint64_t ranges_bits(const char *list);

#endif
