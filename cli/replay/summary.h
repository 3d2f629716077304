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
void summary_print(const json_t *tally);

extern const struct column excess_columns[], change_columns[], example_columns[];
/* "3.5% of 345": a replay's `hours` beside its "cpu_hours". */
struct word word_of_cpu_hours(const json_t *policy, const json_t *object, const char *hours);
/* Rows with a "resource", whose amounts are then as people write them. The caller releases it. */
json_t *excess_rows(const json_t *given);

void replay_print(const json_t *result);
void replay_write_page(const json_t *result, FILE *out);

#endif
