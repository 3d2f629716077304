/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Cuts a row into its columns, even where values hold the delimiter. */
#include <string.h>

#include "replay/sacct/sacct_column.h"

#define MAX_PIECES 2048
#define MAX_STEPS 20000

/* The likeliest readings are tried first. */
enum leeway {
	USUAL_TEXT,
	ANY_TEXT,
	ANY_NAMES, /* even partitions that the cluster lacks, and commands that are not Slurm's */
};

struct column_search {
	const struct sacct_layout *layout;
	const partcap_site *site;
	enum leeway leeway;
	size_t piece_count, steps, solutions;
	bool differ;
	struct slice pieces[MAX_PIECES];
	struct slice tried[SACCT_MAX_COLUMNS], found[SACCT_MAX_COLUMNS];
};

static const char *find_delimiter(const struct sacct_layout *layout, const char *at)
{
	return layout->delimiter[1] ? strstr(at, layout->delimiter)
				    : strchr(at, *layout->delimiter);
}

/* Past a quoted value's closing quote; `at` itself if this is not a quoted value. */
static const char *skip_quoted(const struct sacct_layout *layout, const char *at)
{
	const char *end = at;

	if (!layout->quotes || *at != '"')
		return at;
	while ((end = strchr(end + 1, '"')) && end[1] == '"')
		end++;
	return end && (!end[1] || find_delimiter(layout, end) == end + 1) ? end + 1 : at;
}

static bool cut_pieces(struct column_search *search, const char *at)
{
	size_t gap = strlen(search->layout->delimiter);

	for (search->piece_count = 0; search->piece_count < MAX_PIECES;) {
		const char *end = find_delimiter(search->layout, skip_quoted(search->layout, at));

		search->pieces[search->piece_count++] =
			(struct slice){at, end ? (size_t)(end - at) : strlen(at)};
		if (!end)
			return true;
		at = end + gap;
	}
	return false;
}

static struct slice trimmed(const struct sacct_layout *layout, struct slice value)
{
	if (layout->quotes && value.length > 1 && *value.start == '"' &&
	    value.start[value.length - 1] == '"')
		value = (struct slice){value.start + 1, value.length - 2};
	while (value.length && *value.start == ' ')
		value = (struct slice){value.start + 1, value.length - 1};
	while (value.length && value.start[value.length - 1] == ' ')
		value.length--;
	return value;
}

static bool names_partitions(const partcap_site *site, struct slice list)
{
	for (const char *at = list.start, *end = at + list.length, *comma; at <= end;
	     at = comma + 1) {
		comma = memchr(at, ',', (size_t)(end - at));
		comma = comma ? comma : end;
		if (!site_find(site, (struct slice){at, (size_t)(comma - at)}))
			return false;
	}
	return true;
}

static bool is_plausible(const struct column_search *search, const struct sacct_column *column,
			 struct slice value)
{
	const char *space = memchr(value.start, ' ', value.length);
	struct slice command = {value.start, space ? (size_t)(space - value.start) : value.length};
	partcap_client client;

	if (column->content == NOTHING || !value.length)
		return !value.length && column->field != F_ID;
	if (search->leeway < ANY_NAMES && column->field == F_PARTITION)
		return names_partitions(search->site, value);
	if (search->leeway < ANY_NAMES && column->field == F_SUBMIT_LINE)
		return sacct_client_of(command, &client);
	return sacct_fits(column->field, value);
}

static void note_solution(struct column_search *search)
{
	for (size_t i = 0; i < search->layout->count; i++) {
		const struct sacct_column *column = search->layout->columns[i];

		if (!search->solutions)
			search->found[i] = search->tried[i];
		else if (column->field && column->content != TEXT)
			search->differ |= !slice_equal(search->found[i], search->tried[i]);
	}
	search->solutions++;
}

/* Deals the pieces from `piece` on to the columns from `index` on, in every way that fits. */
// NOLINTNEXTLINE(misc-no-recursion)
static void deal(struct column_search *search, size_t index, size_t piece)
{
	const struct sacct_layout *layout = search->layout;
	size_t spare = search->piece_count - piece - (layout->count - index);
	const struct sacct_column *column;

	if (index == layout->count) {
		if (!spare)
			note_solution(search);
		return;
	}
	column = layout->columns[index];
	if (column->content != TEXT &&
	    !(column->content == TAME_TEXT && search->leeway > USUAL_TEXT) &&
	    !(column->content == LIST && !strcmp(layout->delimiter, ",")))
		spare = 0;
	for (size_t extra = index + 1 == layout->count ? spare : 0;
	     extra <= spare && search->steps++ < MAX_STEPS; extra++) {
		const struct slice *first = &search->pieces[piece], *last = first + extra;

		search->tried[index] = (struct slice){
			first->start, (size_t)(last->start - first->start) + last->length};
		if (is_plausible(search, column, trimmed(layout, search->tried[index])))
			deal(search, index + 1, piece + extra + 1);
	}
}

static enum split resolve(struct column_search *search)
{
	search->solutions = 0;
	search->differ = false;
	for (search->leeway = USUAL_TEXT; search->leeway <= ANY_NAMES && !search->solutions;
	     search->leeway++) {
		search->steps = 0;
		deal(search, 0, 0);
	}
	if (!search->solutions)
		return TOO_MANY;
	return search->differ ? AMBIGUOUS : SPLIT;
}

enum split sacct_split(const struct sacct_layout *layout, const partcap_site *site, char *line,
		       const char **fields)
{
	const struct slice *values;
	struct column_search search;
	enum split split = SPLIT;

	search.layout = layout;
	search.site = site;
	if (!cut_pieces(&search, line))
		return TOO_MANY;
	if (search.piece_count < layout->count ||
	    (layout->columns[layout->count - 1]->content == NOTHING &&
	     search.pieces[search.piece_count - 1].length))
		return TOO_FEW;
	if (search.piece_count > layout->count && (split = resolve(&search)) != SPLIT)
		return split;
	values = search.piece_count > layout->count ? search.found : search.pieces;
	for (int field = 0; field < SACCT_FIELDS; field++)
		fields[field] = "";
	/* Backwards, so that of two columns for one field the first counts. */
	for (size_t i = layout->count; i--;) {
		struct slice value = trimmed(layout, values[i]);

		line[value.start - line + (ptrdiff_t)value.length] = '\0';
		fields[layout->columns[i]->field] = value.start;
	}
	return SPLIT;
}

enum opening sacct_opening(const struct sacct_layout *layout, const char *line)
{
	const struct sacct_column *column = layout->columns[0];
	const char *end = find_delimiter(layout, line);
	size_t pieces = 1;

	if (column->field == F_ID)
		return end && sacct_fits(F_ID, trimmed(layout,
						       (struct slice){line, (size_t)(end - line)}))
			       ? OPENS_ROW
			       : OPENS_NONE;
	for (; end; end = find_delimiter(layout, end + 1))
		pieces++;
	return pieces * 2 > layout->count || sacct_has_text_at(layout, 0) ||
			       !sacct_has_text_at(layout, layout->count - 1)
		       ? MAY_OPEN_ROW
		       : OPENS_NONE;
}

bool sacct_has_text_at(const struct sacct_layout *layout, size_t column)
{
	return layout->columns[column]->content == TEXT ||
	       layout->columns[column]->content == TAME_TEXT;
}
