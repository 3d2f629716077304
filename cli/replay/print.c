/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A replay as text. */

#include "base/arith.h"
#include "replay/summary.h"

static void print_hours(const json_t *policy)
{
	const json_t *total = json_object_get(policy, "total");

	if (member_count(total, "rewrite"))
		printf("  Rewrites add %s CPU-hours: %s in all.\n",
		       word_at(total, "added_cpu_hours").text,
		       word_of_cpu_hours(policy, total, "added_cpu_hours").text);
	if (member_count(total, "reject"))
		printf("  Rejected jobs ran for %s CPU-hours: %s.\n",
		       word_at(policy, "cpu_hours_rejected").text,
		       word_of_cpu_hours(policy, policy, "cpu_hours_rejected").text);
	if (member_number(policy, "cpu_hours_from_past_rewrites") > 0)
		printf("  %s of the CPU-hours were added by partcap's rewrites at the time; exact "
		       "totals would add none.\n",
		       word_at(policy, "cpu_hours_from_past_rewrites").text);
	if (json_object_get(policy, "cpu_hours_saved_over_ratio"))
		printf("  %s save %s CPU-hours that the same shares would add under ratio.\n",
		       member_is_true(policy, "has_exact_totals") ? "Exact totals" : "Tokens",
		       word_at(policy, "cpu_hours_saved_over_ratio").text);
	if (member_number(policy, "cpu_hours_lent") > 0)
		printf("  %s CPU-hours were lent to partitions that borrow.\n",
		       word_at(policy, "cpu_hours_lent").text);
}

static void print_policy(const json_t *policy)
{
	const json_t *examples = json_object_get(policy, "examples");
	json_t *rows = excess_rows(json_object_get(policy, "exceeded"));
	json_t *costs = cost_rows(json_object_get(policy, "cpu_jobs"));
	const json_t *total = json_object_get(policy, "total");

	putchar('\n');
	print_line(BOLD, "Under %s, enforced", member_text(policy, "policy"));
	printf("  %s.\n", word_outcomes(total).text);
	if (json_object_get(policy, "cpu_hours"))
		print_hours(policy);
	if (json_array_size(costs))
		putchar('\n');
	print_table(cost_columns, costs, SIZE_MAX);
	json_decref(costs);
	if (member_count(total, "accept") < member_count(total, "jobs"))
		summary_print(policy);
	if (json_array_size(examples))
		putchar('\n');
	print_table(example_columns, examples, SIZE_MAX);
	if (json_is_array(rows)) {
		putchar('\n');
		print_line(BOLD, "As the jobs really ran");
		puts(json_array_size(rows) ? "  These shares were exceeded:\n"
					   : "  No share was exceeded.");
		print_table(excess_columns, rows, SIZE_MAX);
	}
	json_decref(rows);
}

static void print_loss(const json_t *loss)
{
	json_t *rows = loss_rows(loss), *period = loss_period(loss);

	print_wrapped("", slice_of(json_string_value(period)).start);
	putchar('\n');
	print_line(BOLD, "GPUs that were free while a job waited for them");
	print_table(loss_columns, rows, SIZE_MAX);
	putchar('\n');
	print_wrapped("  ", loss_assumptions);
	json_decref(rows);
	json_decref(period);
}

void replay_print(const json_t *result)
{
	static const char *const others[][2] = {{"steps", "steps"},
						{"repeats", "repeated jobs"},
						{"continued", "further lines of names or commands"},
						{"titles", "lines above the header"},
						{"unreadable", "UNREADABLE rows"}};
	const json_t *lines = json_object_get(result, "lines");
	const json_t *changes = json_object_get(result, "changes");

	print_wrapped("", member_text(result, "conclusion"));
	printf("\nJobs read: %s", word_at(lines, "jobs").text);
	for (size_t i = 0; i < COUNT_OF(others); i++)
		if (member_count(lines, others[i][0]))
			printf("; %s: %s", others[i][1], word_at(lines, others[i][0]).text);
	puts(".");
	if (!member_count(lines, "jobs"))
		return;
	if (json_is_object(json_object_get(result, "loss")))
		print_loss(json_object_get(result, "loss"));
	if (json_object_get(result, "total"))
		print_policy(result);
	if (changes) {
		print_policy(json_object_get(result, "compared"));
		putchar('\n');
		print_line(BOLD, "%s",
			   json_array_size(changes) ? "Where the verdicts differ"
						    : "No verdict differs.");
		print_table(change_columns, changes, SIZE_MAX);
	}
	print_notes("What it assumed or left out", json_object_get(result, "guesses"));
	print_notes("Rows that could not be read", json_object_get(lines, "faults"));
}
