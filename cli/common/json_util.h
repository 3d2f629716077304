/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The command's results are JSON documents. These build and read their parts. */
#ifndef PARTCAP_JSON_UTIL_H
#define PARTCAP_JSON_UTIL_H

#include "base/document.h"
#include "site/cluster.h"

/* Rounded to two decimals. */
json_t *json_of_hours(double seconds);
/* `part` as a percentage of `whole`, to two decimals; 0 of nothing. */
json_t *json_of_percent(double part, double whole);
PRINTF_LIKE(1) json_t *json_of_format(const char *format, ...);
/* An amount for each resource; null where it is PARTCAP_UNCAPPED. */
json_t *json_of_amounts(const uint64_t *amounts);
/* Nodes by number, as a host list. */
json_t *json_of_nodes(const partcap_cluster *cluster, const uint32_t *numbers, size_t count);

/* "" and 0 where the member is absent. */
const char *member_text(const json_t *object, const char *key);
uint64_t member_count(const json_t *object, const char *key);
double member_number(const json_t *object, const char *key);
bool member_is_true(const json_t *object, const char *key);
void member_amounts(const json_t *object, const char *key, uint64_t *amounts);

/* Adds to a count in an object, which starts at 0. */
void member_add(json_t *object, const char *key, uint64_t count);
/* Orders objects by one of their numbers, largest first; equal ones keep their order. */
void sort_by_member(json_t *array, const char *key);

/* "152 CPUs, 608G, 0 GPUs", less what is uncapped. */
struct word word_amounts(const uint64_t *amounts);

#endif
