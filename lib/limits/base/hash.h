/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Hashes wide enough to stand for what they were made from, among millions of jobs. */
#ifndef PARTCAP_HASH_H
#define PARTCAP_HASH_H

#include <string.h>

#include "base/arith.h"
#include "base/text.h"

static inline uint64_t hash_number(uint64_t hash, uint64_t number)
{
	hash = (hash ^ number) * 0x9e3779b97f4a7c15U + 1;
	hash = (hash ^ hash >> 32) * 0xd6e8feb86659fd93U;
	return hash ^ hash >> 32;
}

static inline uint64_t hash_text(uint64_t hash, struct slice text)
{
	for (size_t at = 0; at < text.length; at += sizeof(uint64_t)) {
		uint64_t word = 0;

		memcpy(&word, text.start + at, min_of(text.length - at, sizeof(word)));
		hash = hash_number(hash, word);
	}
	return hash_number(hash, text.length);
}

#endif
