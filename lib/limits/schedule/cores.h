/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Sets of one node's cores, numbered socket by socket as Slurm does. */
#ifndef PARTCAP_CORES_H
#define PARTCAP_CORES_H

#include "base/arith.h"
#include <stdbool.h>

/* On a larger node the wrapper counts cores, but does not choose them. */
#define MAX_CORES 1024
#define MAX_SOCKETS 64
#define CORE_WORDS (MAX_CORES / 64)

struct cores {
	uint64_t words[CORE_WORDS];
};

static inline bool cores_have(const struct cores *set, uint32_t core)
{
	return set->words[core / 64] >> core % 64 & 1;
}

static inline void cores_add(struct cores *set, uint32_t core)
{
	set->words[core / 64] |= (uint64_t)1 << core % 64;
}

static inline void cores_add_all(struct cores *set, const struct cores *more)
{
	for (int i = 0; i < CORE_WORDS; i++)
		set->words[i] |= more->words[i];
}

static inline void cores_remove_all(struct cores *set, const struct cores *less)
{
	for (int i = 0; i < CORE_WORDS; i++)
		set->words[i] &= ~less->words[i];
}

static inline void cores_keep_only(struct cores *set, const struct cores *kept)
{
	for (int i = 0; i < CORE_WORDS; i++)
		set->words[i] &= kept->words[i];
}

/* The bits of word number `word` that stand for the cores from `first` up to `end`. */
static inline uint64_t cores_range_bits(uint32_t word, uint32_t first, uint32_t end)
{
	uint64_t base = (uint64_t)word * 64, from = minus(first, base), to = min_of(end - base, 64);

	return (to < 64 ? ((uint64_t)1 << to) - 1 : UINT64_MAX) >> from << from;
}

static inline uint32_t cores_count(const struct cores *set, uint32_t first, uint32_t end)
{
	uint32_t count = 0;

	for (uint32_t word = first / 64; word * 64 < end; word++)
		count += (uint32_t)__builtin_popcountll(set->words[word] &
							cores_range_bits(word, first, end));
	return count;
}

/* Adds the lowest `most` cores of `from` in that range to `set`. Returns how many there were. */
static inline uint32_t cores_take(struct cores *set, const struct cores *from, uint32_t first,
				  uint32_t end, uint32_t most)
{
	uint32_t taken = 0;

	for (uint32_t word = first / 64; word * 64 < end && taken < most; word++) {
		uint64_t all = from->words[word] & ~set->words[word] &
			       cores_range_bits(word, first, end),
			 left = all;

		for (; left && taken < most; taken++)
			left &= left - 1;
		set->words[word] |= all & ~left;
	}
	return taken;
}

#endif
