/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Sorts the lines of a file into headers, jobs, steps and faults. None goes uncounted. */
#include "replay/sacct/sacct.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/hash.h"

#define MAX_TITLE_LINES 50
#define MAX_FAULTS 10
#define MAX_ROW_SIZE ((size_t)1 << 16)

PRINTF_LIKE(3)
static void fault(struct sacct_reader *reader, uint64_t number, const char *format, ...)
{
	char cause[600];
	struct text text = text_open(cause, sizeof(cause));
	va_list arguments;

	if (reader->counts[LINE_UNREADABLE]++ >= MAX_FAULTS)
		return;
	va_start(arguments, format);
	text_add_list(&text, format, arguments);
	va_end(arguments);
	if (!reader->faults)
		reader->faults = json_array();
	json_array_append_new(reader->faults, json_of_format("%s: line %" PRIu64 ": %s",
							     reader->source, number, cause));
}

static uint64_t *seen_slot(uint64_t *table, size_t mask, uint64_t hash)
{
	size_t at = hash >> 1 & mask;

	while (table[at] && table[at] != hash)
		at = (at + 1) & mask;
	return &table[at];
}

/* Exports of adjoining periods both list the jobs that ran across the boundary. */
static bool is_repeat(struct sacct_reader *reader, uint64_t hash)
{
	uint64_t *slot;

	if (reader->counts[LINE_JOB] * 2 >= reader->seen_mask) {
		size_t mask = reader->seen_mask * 2 | 1023;
		uint64_t *table = calloc(mask + 1, sizeof(*table));

		if (!table)
			return false;
		for (size_t i = 0; reader->seen && i <= reader->seen_mask; i++)
			if (reader->seen[i])
				*seen_slot(table, mask, reader->seen[i]) = reader->seen[i];
		free(reader->seen);
		reader->seen = table;
		reader->seen_mask = mask;
	}
	slot = seen_slot(reader->seen, reader->seen_mask, hash);
	if (*slot)
		return true;
	*slot = hash;
	return false;
}

/* Job ids recur, after a requeue or when they wrap. */
static uint64_t identity_of(const char *const *fields)
{
	uint64_t hash = hash_text(0, slice_of(fields[F_ID]));

	return hash_text(hash, slice_of(fields[*fields[F_SUBMIT] ? F_SUBMIT : F_START])) | 1;
}

static void take_job(struct sacct_reader *reader, const char *const *fields, struct past_job *job)
{
	if (is_repeat(reader, identity_of(fields))) {
		reader->counts[LINE_REPEAT]++;
		return;
	}
	reader->counts[LINE_JOB]++;
	job->shows_gpus |= reader->layout.names[F_REQ_GRES] ||
			   (reader->layout.names[F_ALLOC_GRES] && job->start);
	reader->take(job, reader->context);
}

/* A job that had not ended waits for sacct_finish(), since a later export may have its end. */
static bool put_off(struct sacct_reader *reader, const char *const *fields)
{
	json_t *row = json_array();

	for (int field = 0; field < SACCT_FIELDS; field++)
		json_array_append_new(row, json_string_nocheck(fields[field]));
	if (json_array_size(row) < SACCT_FIELDS) {
		json_decref(row);
		return false;
	}
	if (!reader->not_ended)
		reader->not_ended = json_array();
	return !json_array_append_new(reader->not_ended, row);
}

static void take_row(struct sacct_reader *reader, uint64_t number, const char *const *fields)
{
	const char *cluster = reader->site->cluster->settings.name;
	enum sacct_field bad = sacct_fits(F_ID, slice_of(fields[F_ID])) ? F_OTHER : F_ID;
	struct past_job job = {0};

	if (!bad && strchr(fields[F_ID], '.')) {
		reader->counts[LINE_STEP]++;
	} else if (bad || (bad = sacct_read_job(fields, &job))) {
		fault(reader, number, "cannot read %s \"%s\"%s", reader->layout.names[bad],
		      word_safe(slice_of(fields[bad])).text,
		      bad == F_SUBMIT || bad == F_ELIGIBLE || bad == F_START || bad == F_END
			      ? "; unless the year comes first, day and month are unclear, so set "
				"SLURM_TIME_FORMAT to the file's form, such as '%d/%m/%Y %H:%M:%S'"
			      : "");
	} else if (!*job.partition) {
		fault(reader, number, "job %s has no partition",
		      word_safe(slice_of(fields[F_ID])).text);
	} else if (*fields[F_CLUSTER] && *cluster && strcasecmp(fields[F_CLUSTER], cluster) != 0) {
		reader->counts[LINE_OTHER_CLUSTER]++;
	} else if (job.end || !*fields[F_END] || !put_off(reader, fields)) {
		take_job(reader, fields, &job);
	}
}

static void refuse_row(struct sacct_reader *reader, uint64_t number, enum split split)
{
	if (split == TOO_FEW)
		fault(reader, number, "fewer columns than the header's %zu", reader->layout.count);
	else
		fault(reader, number,
		      "more columns than the header's %zu, and it is unclear which value holds a "
		      "\"%s\"; run sacct with another --delimiter",
		      reader->layout.count, reader->layout.delimiter);
}

static void drop_partial(struct sacct_reader *reader)
{
	if (reader->partial)
		refuse_row(reader, reader->partial_number, reader->partial_split);
	free(reader->partial);
	reader->partial = NULL;
}

/* A job's name or command can hold line ends, and its row then takes several lines. */
static bool extend_partial(struct sacct_reader *reader, const char *line)
{
	const char *fields[SACCT_FIELDS];
	char *joined;
	int length = strlen(reader->partial) < MAX_ROW_SIZE
			     ? asprintf(&joined, "%s %s", reader->partial, line)
			     : -1;

	if (length < 0)
		return false;
	free(reader->partial);
	reader->partial = joined;
	reader->counts[LINE_CONTINUED]++;
	reader->partial_split = sacct_split(&reader->layout, reader->site, joined, fields);
	if (reader->partial_split == SPLIT) {
		take_row(reader, reader->partial_number, fields);
		free(joined);
		reader->partial = NULL;
	}
	return true;
}

static void take_piece(struct sacct_reader *reader, const char *line, enum split split)
{
	enum opening opening = sacct_opening(&reader->layout, line);

	if (reader->partial && opening != OPENS_ROW && extend_partial(reader, line))
		return;
	drop_partial(reader);
	if (opening == OPENS_NONE && sacct_has_text_at(&reader->layout, reader->layout.count - 1)) {
		reader->counts[LINE_CONTINUED]++;
		return;
	}
	reader->partial = opening == OPENS_NONE ? NULL : strdup(line);
	reader->partial_number = reader->number;
	reader->partial_split = split;
	if (!reader->partial)
		refuse_row(reader, reader->number, split);
}

static bool is_blank(const struct sacct_reader *reader, const char *line)
{
	for (; *line; line++)
		if (!isspace((unsigned char)*line) && !strchr(reader->layout.delimiter, *line))
			return false;
	return true;
}

static bool fail_headless(const struct sacct_reader *reader, partcap_error *error)
{
	if (reader->other_format)
		return error_set(error, "%s: partcap does not read what sacct --%s prints; run: %s",
				 reader->source, reader->other_format, SACCT_COMMAND);
	return error_set(error, "%s: %s; run, without --noheader: %s", reader->source,
			 reader->number ? "no header line names sacct's columns" : "it is empty",
			 SACCT_COMMAND);
}

static void note_other_format(struct sacct_reader *reader, const char *line)
{
	if (*line == '{')
		reader->other_format = "json";
	else if (list_has("jobs:,meta:", (struct slice){line, strcspn(line, " ")}))
		reader->other_format = "yaml";
}

void sacct_begin(struct sacct_reader *reader, const char *source)
{
	reader->source = source;
	reader->number = 0;
	reader->other_format = NULL;
	reader->layout = (struct sacct_layout){0};
}

bool sacct_feed(struct sacct_reader *reader, char *line, partcap_error *error)
{
	const char *fields[SACCT_FIELDS];
	enum header header = NO_HEADER;
	partcap_error cause;
	enum split split;

	reader->number++;
	if (!reader->partial && is_blank(reader, line))
		return true;
	/* Files are often joined, so a header may come anywhere. It has no date and no amount. */
	if (!reader->layout.count || (!strpbrk(line, "0123456789") && strcasestr(line, "JobID")))
		header = sacct_read_header(line, &reader->layout, &cause);
	if (header == BAD_HEADER)
		return error_set(error, "%s: line %" PRIu64 ": %s", reader->source, reader->number,
				 cause.text);
	if (header == GOOD_HEADER) {
		drop_partial(reader);
		for (int field = 0; field < SACCT_FIELDS; field++)
			reader->lacks[field] |= !reader->layout.names[field];
		return true;
	}
	if (!reader->layout.count) {
		reader->counts[LINE_TITLE]++;
		note_other_format(reader, line);
		return reader->number < MAX_TITLE_LINES || fail_headless(reader, error);
	}
	if (reader->partial && sacct_has_text_at(&reader->layout, 0) &&
	    extend_partial(reader, line))
		return true;
	split = sacct_split(&reader->layout, reader->site, line, fields);
	if (split == SPLIT) {
		drop_partial(reader);
		take_row(reader, reader->number, fields);
	} else {
		take_piece(reader, line, split);
	}
	return true;
}

bool sacct_end(struct sacct_reader *reader, partcap_error *error)
{
	drop_partial(reader);
	return reader->layout.count || fail_headless(reader, error);
}

void sacct_finish(struct sacct_reader *reader)
{
	/* Backwards, so that of two rows for one job the later counts. */
	for (size_t i = json_array_size(reader->not_ended); i--;) {
		const char *fields[SACCT_FIELDS];
		struct past_job job = {0};

		for (size_t field = 0; field < SACCT_FIELDS; field++)
			fields[field] = json_string_value(
				json_array_get(json_array_get(reader->not_ended, i), field));
		sacct_read_job(fields, &job);
		take_job(reader, fields, &job);
	}
	json_array_clear(reader->not_ended);
}

json_t *sacct_counts_json(const struct sacct_reader *reader)
{
	static const char *const keys[] = {"jobs",	"steps",  "repeats",   "other_clusters",
					   "continued", "titles", "unreadable"};
	json_t *counts = json_object();

	for (int kind = 0; kind < LINE_KINDS; kind++)
		json_object_set_new(counts, keys[kind], json_of_count(reader->counts[kind]));
	json_object_set_new(counts, "faults",
			    reader->faults ? json_incref(reader->faults) : json_array());
	return counts;
}

void sacct_clear(struct sacct_reader *reader)
{
	json_decref(reader->faults);
	json_decref(reader->not_ended);
	free(reader->partial);
	free(reader->seen);
}
