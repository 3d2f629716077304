/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Counts and memory sizes as people type them. Too large a value reads as UINT64_MAX. */
#ifndef PARTCAP_SIZE_H
#define PARTCAP_SIZE_H

#include <stdbool.h>
#include <stdint.h>

#define SIZE_LIMIT ((uint64_t)1 << 30)

/* Reads the digits at `*cursor`, up to `end`, and moves past them. False if there are none. */
bool digits_parse(const char **cursor, const char *end, uint64_t *value);
/* The power of 1024 that K, M, G, T or P stands for, in either case: 1 to 5. Else 0. */
unsigned unit_power(char letter);
/* `value` times `base` to that power. */
uint64_t unit_scale(uint64_t value, uint64_t base, unsigned power);
bool count_parse(const char *text, uint64_t *value);
/* 608G, 608g, 608GB, 608 GiB, 1.5T, 622592. Parts of an MB are dropped. */
bool size_parse(const char *text, uint64_t *mb);
/* 75%, 12.5 % */
bool percent_parse(const char *text, uint64_t *hundredths);

#endif
