/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "message/note.h"

#include "base/arith.h"

#define NOTE_START "partcap: "
#define LAYOUT_KEY " layout="
#define EXCLUDE_KEY " exc_nodes="
#define ASKED_KEY " asked="

static const char *const padding_keys[] = {
	[PARTCAP_MEMORY] = " cpus_for_memory=", [PARTCAP_GPUS] = " cpus_for_gpus="};

void note_add_edits(struct text *text, const partcap_verdict *verdict)
{
	for (size_t i = 0; i < verdict->edit_count; i++) {
		const partcap_edit *edit = &verdict->edits[i];

		text_join(text, " ", "%s=", partcap_field_name(edit->field));
		if (edit->text)
			text_add(text, "%s", word_safe(slice_of(edit->text)).text);
		else
			text_add(text, "%" PRIu64, edit->number);
	}
}

/* Lua cannot read a job's task count, and needs this one to keep it. */
static void add_layout(struct text *text, const partcap_request *request)
{
	if (request->tasks &&
	    request->tasks < (uint64_t)request->tasks_per_node * request->min_nodes)
		text_add(text, LAYOUT_KEY "%" PRIu32 "/%" PRIu32, request->tasks,
			 request->tasks_per_node);
}

static void add_padding(struct text *text, const partcap_verdict *verdict)
{
	if (verdict->resource != PARTCAP_MEMORY && verdict->resource != PARTCAP_GPUS)
		return;
	for (size_t i = 0; i < verdict->edit_count; i++)
		if (verdict->edits[i].field == PARTCAP_FIELD_CPUS_PER_NODE)
			text_add(text, "%s%" PRIu64, padding_keys[verdict->resource],
				 verdict->edits[i].number);
}

/* False if it does not fit. */
static bool write_note(const partcap_verdict *verdict, bool with_edits, bool with_request,
		       struct text text)
{
	text_add(&text, NOTE_START "%s", verdict->code);
	if (with_edits)
		note_add_edits(&text, verdict);
	add_layout(&text, &verdict->request);
	add_padding(&text, verdict);
	if (with_request) {
		text_add(&text, ASKED_KEY);
		text_add_quoted(&text, verdict->asked);
	}
	return !text.cut;
}

void partcap_report_note(const partcap_verdict *verdict, char *buffer, size_t size)
{
	text_open(buffer, size);
	/* The job's record shows the edits, and nothing else shows the request. */
	if (verdict->outcome == PARTCAP_REWRITE &&
	    !write_note(verdict, true, true, text_open(buffer, size)) &&
	    !write_note(verdict, false, true, text_open(buffer, size)))
		write_note(verdict, true, false, text_open(buffer, size));
}

static const char *find_value(struct slice note, const char *key)
{
	const char *found = memmem(note.start, note.length, key, strlen(key));

	return found ? found + strlen(key) : NULL;
}

struct note note_read(const char *comment)
{
	struct slice text = slice_of(comment ? strstr(comment, NOTE_START) : NULL);
	const char *value = find_value(text, ASKED_KEY);
	struct note note = {.padded_for = PARTCAP_RESOURCES};
	char *rest;

	/* What follows is the user's text. */
	if (value)
		text.length = (size_t)(value - text.start);
	value = find_value(text, LAYOUT_KEY);
	if (value) {
		note.tasks = clamp_u32(strtoull(value, &rest, 10));
		note.tasks_per_node = *rest == '/' ? clamp_u32(strtoull(rest + 1, NULL, 10)) : 0;
	}
	for (partcap_resource r = PARTCAP_MEMORY; r < PARTCAP_RESOURCES; r++) {
		value = find_value(text, padding_keys[r]);
		if (value) {
			note.padded_for = r;
			note.padded_cpus = strtoull(value, NULL, 10);
		}
	}
	note.excludes = find_value(text, EXCLUDE_KEY) != NULL;
	for (partcap_field field = PARTCAP_FIELD_MIN_NODES; field <= PARTCAP_FIELD_MIN_CPUS;
	     field++)
		note.lays_out |= find_value(text, partcap_field_name(field)) != NULL;
	return note;
}
