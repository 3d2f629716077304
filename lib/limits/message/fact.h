/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The command's results are JSON documents. These build and read their parts. */
#ifndef PARTCAP_FACT_H
#define PARTCAP_FACT_H

#include "base/document.h"
#include "site/cluster.h"

/* "cpus", "memory_mb", "gpus" */
extern const char *const resource_keys[PARTCAP_RESOURCES];

json_t *fact_count(uint64_t count);
/* Rounded to two decimals. */
json_t *fact_hours(double seconds);
PRINTF_LIKE(1) json_t *fact_format(const char *format, ...);
/* An amount for each resource; null where it is PARTCAP_UNCAPPED. */
json_t *fact_amounts(const uint64_t *amounts);
/* Nodes by number, as a host list. */
json_t *fact_nodes(const partcap_cluster *cluster, const uint32_t *numbers, size_t count);

/* "" and 0 where the member is absent. */
const char *fact_text_at(const json_t *object, const char *key);
uint64_t fact_count_at(const json_t *object, const char *key);
double fact_number_at(const json_t *object, const char *key);
bool fact_true_at(const json_t *object, const char *key);
void fact_amounts_at(const json_t *object, const char *key, uint64_t *amounts);

/* Adds to a count in an object, which starts at 0. */
void fact_add(json_t *object, const char *key, uint64_t count);
/* Orders objects by one of their numbers, largest first; equal ones keep their order. */
void fact_sort(json_t *array, const char *key);

/* "152 CPUs, 608G, 0 GPUs", less what is uncapped. */
struct word word_amounts(const uint64_t *amounts);

#endif
