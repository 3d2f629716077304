/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the parts of `status` share. */
#ifndef PARTCAP_STATUS_H
#define PARTCAP_STATUS_H

#include <stdio.h>

#include "usage/activity.h"

struct flag_kind {
	const char *code, *title;
	bool is_single; /* it is about the whole cluster */
};

/* As the name of a partition, this stands for the share of gpu_nodes. */
#define ALL_PARTITIONS "*"

#define FLAG_KINDS 7
extern const struct flag_kind flag_kinds[FLAG_KINDS];

/*
 * For each node, a waiting job that its idle GPUs would do for, or NULL; after activity_count().
 * The caller frees the array.
 */
const json_t **activity_find_gpu_waits(const json_t *activity, const struct cluster_usage *usage);
/* What `status` prints. `usage` must be empty. */
json_t *activity_status(const json_t *activity, struct cluster_usage *usage);

size_t status_count_flags(const json_t *status, const char *code);
void status_print(const json_t *status, bool all);
void status_write_metrics(const json_t *status, FILE *out);

#endif
