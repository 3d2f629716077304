/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Short strings that are returned by value, so that several can stand in one printf. */
#ifndef PARTCAP_WORD_H
#define PARTCAP_WORD_H

#include "base/slice.h"
#include "partcap.h"

struct word {
	char text[136];
};

/* In JSON and Lua: "cpus", "memory_mb", "gpus". */
extern const char *const resource_keys[PARTCAP_RESOURCES];

/* As an option takes it: 608G, 5000M. */
struct word word_size(uint64_t mb);
/* For people: 9.97G. */
struct word word_size_rough(uint64_t mb);
/* "1 CPU", "2 CPUs". */
struct word word_count(uint64_t count, const char *noun);
struct word word_amount(partcap_resource resource, uint64_t amount);
/* Somebody's text, shortened and without control characters. */
struct word word_safe(struct slice value);

#endif
