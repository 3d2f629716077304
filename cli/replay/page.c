/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A replay as one page that needs no script and no other file. */
#include <string.h>

#include "base/arith.h"
#include "common/calendar.h"
#include "replay/summary.h"

#define PAGE_ROWS 25
#define CHART_WIDTH 440.0
#define CHART_HEIGHT 150.0
#define MAX_BARS 92

static const char head[] =
	"<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
	"<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
	"<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src "
	"'unsafe-inline'\">\n<title>partcap replay</title>\n<style>\n"
	":root{color-scheme:light "
	"dark;--text:#1c2330;--soft:#5b6575;--line:#d9dee6;--card:#f4f6f9;--page:#fff;--rewrite:#"
	"d98a00;--reject:#c2362f;--to_cpu_jobs:#3b6fc4;--to_gpu_jobs:#2a9d8f}\n"
	"@media(prefers-color-scheme:dark){:root{--text:#e6e9ef;--soft:#9aa4b5;--line:#363d4a;--"
	"card:#1f242e;--page:#14171d;--reject:#ef6a62;--to_cpu_jobs:#6d9ceb}}\n"
	"body{font:16px/1.5 "
	"system-ui,sans-serif;color:var(--text);background:var(--page);max-width:62rem;margin:2rem "
	"auto;padding:0 1rem}\n"
	"h1{margin:0}h2{margin:2.5rem 0 .75rem;overflow-wrap:anywhere}h3{margin:1.75rem 0 .4rem}\n"
	"p,li,small{color:var(--soft);overflow-wrap:anywhere}\n"
	".cards{display:grid;gap:.75rem;grid-template-columns:repeat(auto-fit,minmax(10rem,"
	"1fr))}\n"
	".cards div{background:var(--card);border-radius:.5rem;padding:.75rem 1rem}\n"
	".cards b{display:block;font-size:1.4rem;overflow-wrap:anywhere}\n"
	".table{overflow-x:auto}table{border-collapse:collapse;width:100%}\n"
	"th,td{padding:.3rem .6rem;border-bottom:1px solid var(--line);text-align:left}\n"
	"th{color:var(--soft);font-weight:600}.n{text-align:right;font-variant-numeric:tabular-"
	"nums}\n"
	"svg{width:100%;max-width:34rem}svg text{fill:var(--soft);font-size:12px}svg "
	"line{stroke:var(--line)}\n"
	"i{display:inline-block;width:.7em;height:.7em;margin:0 .3em 0 .8em}\n"
	".lead{color:var(--text);font-size:1.25rem}\n</style>\n"
	"<h1>GPU time lost</h1>\n";

static void write_text(FILE *out, const char *given)
{
	char plain[2048];
	struct text line = text_open(plain, sizeof(plain));

	text_add_plain(&line, given);
	for (const char *text = plain; *text; text++) {
		if (strchr("<>&\"'", *text))
			fprintf(out, "&#%d;", *text);
		else
			fputc(*text, out);
	}
}

static void write_table(FILE *out, const char *title, const struct column *columns,
			const json_t *rows)
{
	size_t count = json_array_size(rows);

	if (!count)
		return;
	fprintf(out, "<h3>%s</h3>\n<div class=\"table\"><table>\n", title);
	for (size_t row = 0; row <= min_of(count, PAGE_ROWS); row++) {
		fputs("<tr>", out);
		for (const struct column *column = columns; column->title; column++) {
			bool number = json_is_number(
				json_object_get(json_array_get(rows, 0), column->key));
			struct word cell = word_at(json_array_get(rows, row - 1), column->key);

			fprintf(out, "<t%c%s>", row ? 'd' : 'h', number ? " class=\"n\"" : "");
			write_text(out, row ? cell.text : column->title);
		}
		fputc('\n', out);
	}
	fputs("</table></div>\n", out);
	if (count > PAGE_ROWS)
		fprintf(out, "<small>And %zu more; partcap replay --json has them all.</small>\n",
			count - PAGE_ROWS);
}

static uint64_t day_at(const json_t *rows, size_t index)
{
	uint64_t seconds = 0;

	time_parse(slice_of(member_text(json_array_get(rows, index), "day")), &seconds);
	return seconds / DAY_SECONDS;
}

struct period {
	uint64_t first, days;
};

static void write_day(FILE *out, uint64_t day)
{
	json_t *text = day_json(day);

	fputs(slice_of(json_string_value(text)).start, out);
	json_decref(text);
}

/* The least of 2, 4, 6, 8, 10, 20, 40 ... that is above `value`. */
static double round_top(double value)
{
	uint64_t unit = 1;

	while (10 * (double)unit <= value)
		unit *= 10;
	return (double)round_up((uint64_t)value + 1, 2 * unit);
}

static void write_axes(FILE *out, double top, struct period period)
{
	for (int step = 0; step <= 2; step++) {
		double y = CHART_HEIGHT * step / 2;

		fprintf(out,
			"<line x2=\"%.0f\" y1=\"%.0f\" y2=\"%.0f\"/><text x=\"-6\" y=\"%.0f\" "
			"text-anchor=\"end\">%.10g</text>\n",
			CHART_WIDTH, y, y, y + 4, top * (2 - step) / 2);
	}
	for (int last = 0; last <= (period.days > 1); last++) {
		fprintf(out, "<text x=\"%.0f\" y=\"%.0f\" text-anchor=\"%s\">", CHART_WIDTH * last,
			CHART_HEIGHT + 18, last ? "end" : "start");
		write_day(out, period.first + (last ? period.days - 1 : 0));
		fputs("</text>\n", out);
	}
}

/* Stacked bars. Each series is a key of the rows and a colour of the style sheet. */
static void write_chart(FILE *out, const char *title, const json_t *rows,
			const char *const series[2][2])
{
	struct period period = {day_at(rows, 0),
				day_at(rows, json_array_size(rows) - 1) + 1 - day_at(rows, 0)};
	uint64_t span = div_up(period.days, MAX_BARS), bars = div_up(period.days, span);
	double values[MAX_BARS][2] = {{0}}, top = 0;
	double width = CHART_WIDTH / (double)(bars > 1 ? bars : 6);

	if (!json_array_size(rows))
		return;
	for (size_t i = 0; i < json_array_size(rows); i++) {
		double *bar = values[div_down(day_at(rows, i) - period.first, span)];

		for (int s = 0; s < 2 && series[s][0]; s++)
			bar[s] += member_number(json_array_get(rows, i), series[s][0]);
		top = bar[0] + bar[1] > top ? bar[0] + bar[1] : top;
	}
	top = round_top(top);
	fprintf(out,
		"<div><h3>%s, %s%s</h3>\n<svg role=\"img\" aria-label=\"%s\" viewBox=\"-56 -10 "
		"%.0f %.0f\">\n",
		title, span > 1 ? "in spans of " : "",
		span > 1 ? word_count(span, "day").text : "by day", title, CHART_WIDTH + 60,
		CHART_HEIGHT + 34);
	write_axes(out, top, period);
	for (uint64_t bar = 0; bar < bars; bar++) {
		for (int s = 0; s < 2 && series[s][0]; s++) {
			double below = s ? values[bar][0] : 0;

			fprintf(out,
				"<rect x=\"%.1f\" y=\"%.1f\" width=\"%.1f\" height=\"%.1f\" "
				"fill=\"var(--%s)\"><title>",
				width * ((double)bar + .1),
				CHART_HEIGHT * (1 - (below + values[bar][s]) / top), width * .8,
				CHART_HEIGHT * values[bar][s] / top, series[s][0]);
			write_day(out, period.first + bar * span);
			fprintf(out, ": %.10g %s</title></rect>\n", values[bar][s], series[s][1]);
		}
	}
	fputs("</svg><br><small>", out);
	for (int s = 0; s < 2 && series[s][0]; s++)
		fprintf(out, "<i style=\"background:var(--%s)\"></i>%s", series[s][0],
			series[s][1]);
	fputs("</small></div>\n", out);
}

static void write_cards(FILE *out, const json_t *policy)
{
	static const char card[] = "<div><b>%s</b>%s<br><small>%s%s</small></div>\n";
	const json_t *total = json_object_get(policy, "total"),
		     *exceeded = json_object_get(policy, "exceeded");
	json_t *sum = json_object();

	for (size_t i = 0; i < json_array_size(exceeded); i++)
		member_add(sum, "times", member_count(json_array_get(exceeded, i), "times"));
	if (json_is_array(exceeded))
		member_add(sum, "times", 0);
	fputs("<div class=\"cards\">\n", out);
	fprintf(out, card, word_at(sum, "times").text, "times over a share",
		"as the jobs really ran", "");
	fprintf(out, card, word_at(total, "rewrite").text, "jobs rewritten",
		word_percent(total, "rewrite").text, " of all");
	fprintf(out, card, word_at(total, "reject").text, "jobs rejected",
		word_percent(total, "reject").text, " of all");
	fprintf(out, card, word_at(total, "added_cpu_hours").text, "CPU-hours added",
		word_of_cpu_hours(policy, total, "added_cpu_hours").text, " in all");
	if (json_object_get(policy, "cpu_hours_saved_over_ratio"))
		fprintf(out, card, word_at(policy, "cpu_hours_saved_over_ratio").text,
			"CPU-hours saved", "over ratio", "");
	if (member_number(policy, "cpu_hours_lent") > 0)
		fprintf(out, card, word_at(policy, "cpu_hours_lent").text, "CPU-hours lent",
			"to partitions that borrow", "");
	fputs("</div>\n", out);
	json_decref(sum);
}

static void write_policy(FILE *out, const json_t *policy)
{
	static const char *const verdicts[2][2] = {{"rewrite", "rewritten"},
						   {"reject", "rejected"}};
	const json_t *days = json_object_get(policy, "by_day");
	json_t *costs = cost_rows(json_object_get(policy, "cpu_jobs"));
	json_t *excesses = excess_rows(json_object_get(policy, "exceeded"));
	const json_t *total = json_object_get(policy, "total");

	fputs("<h2>If ", out);
	write_text(out, member_text(policy, "policy"));
	fputs(" had been enforced</h2>\n", out);
	write_cards(out, policy);
	write_table(out, "What it would have cost", cost_columns, costs);
	if (member_count(total, "accept") < member_count(total, "jobs"))
		write_chart(out, "Jobs rewritten or rejected", days, verdicts);
	write_table(out, "Shares that were exceeded", excess_columns, excesses);
	for (size_t i = 0; i < SUMMARY_TABLES; i++) {
		struct summary_table table = summary_table(i, policy);

		write_table(out, table.title, table.columns, json_object_get(policy, table.key));
	}
	write_table(out, "Example jobs", example_columns, json_object_get(policy, "examples"));
	json_decref(excesses);
	json_decref(costs);
}

static void write_list(FILE *out, const char *title, const json_t *notes)
{
	if (!json_array_size(notes))
		return;
	fprintf(out, "<h2>%s</h2>\n<ul>\n", title);
	for (size_t i = 0; i < json_array_size(notes); i++) {
		fputs("<li>", out);
		write_text(out, note_text(json_array_get(notes, i)));
		fputc('\n', out);
	}
	fputs("</ul>\n", out);
}

static void write_paragraph(FILE *out, const char *tag, const char *text)
{
	fputs(tag, out);
	write_text(out, text);
	fputs("</p>\n", out);
}

static void write_loss(FILE *out, const json_t *loss)
{
	static const char *const series[2][2] = {{"to_cpu_jobs", "to jobs without a GPU"},
						 {"to_gpu_jobs", "to other GPU jobs"}};
	json_t *rows = loss_rows(loss), *period = loss_period(loss);

	write_paragraph(out, "<p>", slice_of(json_string_value(period)).start);
	write_table(out, "GPUs that were free while a job waited for them", loss_columns, rows);
	write_chart(out, "GPU-hours lost", json_object_get(loss, "by_day"), series);
	write_paragraph(out, "<p>", loss_assumptions);
	json_decref(rows);
	json_decref(period);
}

void replay_write_page(const json_t *result, FILE *out)
{
	const json_t *lines = json_object_get(result, "lines");

	fputs(head, out);
	write_paragraph(out, "<p class=\"lead\">", member_text(result, "conclusion"));
	fprintf(out, "<p>%s past jobs, read by partcap %s.</p>\n", word_at(lines, "jobs").text,
		partcap_version());
	if (json_is_object(json_object_get(result, "loss")))
		write_loss(out, json_object_get(result, "loss"));
	if (json_object_get(result, "total"))
		write_policy(out, result);
	if (json_object_get(result, "compared"))
		write_policy(out, json_object_get(result, "compared"));
	write_table(out, "Where the verdicts differ", change_columns,
		    json_object_get(result, "changes"));
	write_list(out, "What it assumed or left out", json_object_get(result, "guesses"));
	write_list(out, "Rows that could not be read", json_object_get(lines, "faults"));
	fputs("</html>\n", out);
}
