/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The tables of a tally, which `replay`, its page and `report` share. */
#ifndef PARTCAP_SUMMARY_H
#define PARTCAP_SUMMARY_H

#include <stdio.h>

#include "common/print.h"

#define SUMMARY_ROWS 12

struct summary_table {
	const char *title, *key;
	struct column columns[7];
};

#define SUMMARY_TABLES 4
/* Without hours, it lacks their column. */
struct summary_table summary_table(size_t index, const json_t *tally);
/* "12 accepted (80.0%), 2 rewritten ..." */
struct word word_outcomes(const json_t *total);
struct word word_percent(const json_t *total, const char *key);
/* Like word_at(), but a small amount keeps two decimals. */
struct word word_hours(const json_t *object, const char *key);
void summary_print(const json_t *tally);

extern const struct column excess_columns[], change_columns[], example_columns[];
/* "3.5% of 345": a replay's `hours` beside its "cpu_hours". */
struct word word_of_cpu_hours(const json_t *policy, const json_t *object, const char *hours);
/* Rows with a "resource", whose amounts are then as people write them. The caller releases it. */
json_t *excess_rows(const json_t *given);

extern const struct column loss_columns[], cost_columns[];
extern const char loss_assumptions[];
/* Rows for those columns, of a replay's "loss" and "cpu_jobs". The caller releases them. */
json_t *loss_rows(const json_t *loss);
json_t *cost_rows(const json_t *cost);
/* "From 2026-01-01 to 2026-01-31, jobs used ..." */
json_t *loss_period(const json_t *loss);

void replay_print(const json_t *result);
void replay_write_page(const json_t *result, FILE *out);

#endif
