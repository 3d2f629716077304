/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A verdict as text for the user, the log and AdminComment. */
#include <string.h>

#include "footprint/clues.h"
#include "syntax/tres.h"

static void add_count(struct text *text, const char *option, uint64_t count)
{
	if (count)
		text_join(text, " ", "--%s=%" PRIu64, option, count);
}

static void add_list(struct text *text, const char *option, const char *list)
{
	if (list && *list)
		text_join(text, " ", "--%s=%s", option, word_safe(slice_of(list)).text);
}

static void add_gpus(struct text *text, const struct gpu_request *gpus, enum gpu_scope scope)
{
	static const char *const options[] = {"gpus", "gres", "gpus-per-socket", "gpus-per-task"};
	bool first = true;

	for (const struct gpu_ask *ask = gpus->asks; ask < gpus->asks + gpus->count; ask++) {
		if (!ask->count[scope])
			continue;
		if (first)
			text_join(text, " ", "--%s=", options[scope]);
		else
			text_add(text, ",");
		first = false;
		if (scope == PER_NODE)
			tres_add_ask(text, ask, ask->count[scope]);
		else
			text_add(text, "%s%s%" PRIu64, word_safe(ask->type).text,
				 ask->type.length ? ":" : "", ask->count[scope]);
	}
}

static void add_flags(struct text *text, uint32_t flags)
{
	if (flags & PARTCAP_EXCLUSIVE)
		text_join(text, " ", "--exclusive");
	if (flags & PARTCAP_OVERSUBSCRIBE)
		text_join(text, " ", "--oversubscribe");
	if (flags & PARTCAP_OVERCOMMIT)
		text_join(text, " ", "--overcommit");
}

void partcap_report_options(const partcap_request *request, char *buffer, size_t size)
{
	struct text text = text_open(buffer, size);
	uint64_t implied = (uint64_t)(request->cpus_per_task ? request->cpus_per_task : 1) *
			   (request->tasks_per_node ? request->tasks_per_node : 1);
	struct gpu_request gpus;
	struct slice bad;

	if (request->partition)
		text_add(&text, "--partition=%s", word_safe(slice_of(request->partition)).text);
	add_count(&text, "nodes", request->min_nodes);
	if (request->min_nodes && request->max_nodes > request->min_nodes)
		text_add(&text, "-%" PRIu32, request->max_nodes);
	add_count(&text, "ntasks", request->tasks);
	add_count(&text, "ntasks-per-node", request->tasks_per_node);
	add_count(&text, "ntasks-per-socket", request->tasks_per_socket);
	add_count(&text, "ntasks-per-core", request->tasks_per_core);
	add_count(&text, "ntasks-per-gpu", request->tasks_per_gpu);
	add_count(&text, "cpus-per-task", request->cpus_per_task);
	add_count(&text, "mincpus", request->cpus_per_node > implied ? request->cpus_per_node : 0);
	add_count(&text, "sockets-per-node", request->sockets_per_node);
	add_count(&text, "cores-per-socket", request->cores_per_socket);
	add_count(&text, "threads-per-core", request->threads_per_core);
	if (request->memory.kind == PARTCAP_MEMORY_PER_CPU)
		text_join(&text, " ", "--mem-per-cpu=%s", word_size(request->memory.mb).text);
	else if (request->memory.kind)
		text_join(&text, " ", "--mem=%s", word_size(request->memory.mb).text);
	if (tres_parse_request(request, &gpus, &bad)) {
		for (enum gpu_scope scope = 0; scope < GPU_SCOPES; scope++)
			add_gpus(&text, &gpus, scope);
		add_count(&text, "cpus-per-gpu", gpus.cpus_each);
		if (gpus.memory_each)
			text_join(&text, " ", "--mem-per-gpu=%s", word_size(gpus.memory_each).text);
	}
	add_flags(&text, request->flags);
	add_list(&text, "nodelist", request->nodes);
	add_list(&text, "exclude", request->exclude);
	add_list(&text, "constraint", request->constraint);
}

static void add_edits(struct text *text, const partcap_verdict *verdict)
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

/* For the log, but nothing that the user needs to hear with every job. */
static bool is_routine(const partcap_verdict *verdict)
{
	return !strcmp(verdict->code, "exempt") || !strcmp(verdict->code, "charged");
}

void partcap_report_user(const partcap_decision *decision, char *buffer, size_t size)
{
	struct text text = text_open(buffer, size);

	for (size_t i = 0; i < decision->count; i++) {
		const partcap_verdict *verdict = &decision->verdicts[i];

		if (verdict->mode < PARTCAP_MODE_WARN || !verdict->message[0] ||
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
	add_edits(&edits, verdict);
	if (verdict->edit_count)
		add_quoted(&text, "edits", part);
	add_quoted(&text, "message", verdict->message);
}

void partcap_report_note(const partcap_verdict *verdict, char *buffer, size_t size)
{
	struct text text = text_open(buffer, size);

	if (verdict->outcome != PARTCAP_REWRITE)
		return;
	text_add(&text, "partcap: %s", verdict->code);
	add_edits(&text, verdict);
	clues_write_note(&text, &verdict->request);
}
