/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A verdict as text for the user and the log. */
#include <string.h>

#include "message/code.h"
#include "message/note.h"
#include "syntax/tres.h"

/* For the log, but nothing that the user needs to hear with every job. */
static bool is_routine(const partcap_verdict *verdict)
{
	return !strcmp(verdict->code, code_name(CODE_EXEMPT)) ||
	       !strcmp(verdict->code, code_name(CODE_CHARGED));
}

void partcap_report_user(const partcap_decision *decision, char *buffer, size_t size)
{
	struct text text = text_open(buffer, size);

	for (size_t i = 0; i < decision->count; i++) {
		const partcap_verdict *verdict = &decision->verdicts[i];

		if (verdict->mode < PARTCAP_MODE_WARN || !verdict->message[0] || verdict->quiet ||
		    is_routine(verdict))
			continue;
		if (verdict->mode == PARTCAP_MODE_WARN && verdict->outcome != PARTCAP_ACCEPT)
			text_join(&text, "\n",
				  "partcap: warning: nothing is changed yet, but once the "
				  "policy is enforced this job will be %s:",
				  verdict->outcome == PARTCAP_REJECT ? "refused" : "rewritten");
		for (const char *line = verdict->message; *line; line += *line == '\n') {
			size_t length = strcspn(line, "\n");

			text_join(&text, "\n", "partcap: %.*s", (int)length, line);
			line += length;
		}
	}
}

static void add_quoted(struct text *text, const char *key, const char *value)
{
	text_add(text, " %s=", key);
	text_add_quoted(text, value);
}

void partcap_report_log(const partcap_verdict *verdict, const partcap_request *request,
			char *buffer, size_t size)
{
	struct text text = text_open(buffer, size), edits;
	char part[512];

	if (!verdict->message[0])
		return;
	text_add(&text, "mode=%s verdict=%s code=%s partition=%s uid=%" PRIu32,
		 partcap_mode_name(verdict->mode), partcap_outcome_name(verdict->outcome),
		 verdict->code, word_safe(slice_of(verdict->partition)).text, request->user);
	if (request->job_id)
		text_add(&text, " job=%" PRIu32, request->job_id);
	add_quoted(&text, "name", word_safe(slice_of(request->name)).text);
	partcap_report_options(request, part, sizeof(part));
	add_quoted(&text, "request", part);
	edits = text_open(part, sizeof(part));
	note_add_edits(&edits, verdict);
	if (verdict->edit_count)
		add_quoted(&text, "edits", part);
	add_quoted(&text, "message", verdict->message);
}
