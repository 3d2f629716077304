/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The ways to print what activity_status() returns. */
#ifndef PARTCAP_STATUS_H
#define PARTCAP_STATUS_H

#include <stdio.h>

#include "common/json_util.h"

struct flag_kind {
	const char *code, *title;
};

#define FLAG_KINDS 5
extern const struct flag_kind flag_kinds[FLAG_KINDS];

size_t status_count_flags(const json_t *status, const char *code);
void status_print(const json_t *status, bool all);
void status_write_metrics(const json_t *status, FILE *out);

#endif
