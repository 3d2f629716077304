/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "edit.h"

#include <inttypes.h>
#include <string.h>

#include "translate.h"

/* Slurm refuses a job with a longer AdminComment. */
#define COMMENT_LIMIT 1024

void edit_append(char **field, const char *separator, const char *text)
{
	if (*field && **field)
		xstrcat(*field, separator);
	xstrcat(*field, text);
}

static void set_text(char **field, const char *text)
{
	xfree(*field);
	*field = text ? xstrdup(text) : NULL;
}

static void set_variable(job_desc_msg_t *desc, const partcap_edit *edit)
{
	const char *name = partcap_field_name(edit->field);
	char **entry = translate_find_variable(desc, name);

	if (!entry)
		return;
	xfree(*entry);
	*entry = edit->text ? xstrdup_printf("%s=%s", name, edit->text)
			    : xstrdup_printf("%s=%" PRIu64, name, edit->number);
}

static void apply(job_desc_msg_t *desc, const partcap_edit *edit)
{
	uint16_t number16 = edit->number ? (uint16_t)MIN(edit->number, NO_VAL16 - 1U) : NO_VAL16;
	uint32_t number32 = (uint32_t)edit->number;

	switch (edit->field) {
	case PARTCAP_FIELD_PARTITION:
		set_text(&desc->partition, edit->text);
		break;
	case PARTCAP_FIELD_MIN_NODES:
		desc->min_nodes = number32;
		break;
	case PARTCAP_FIELD_MAX_NODES:
		desc->max_nodes = number32;
		break;
	case PARTCAP_FIELD_TASKS:
		desc->num_tasks = number32;
		desc->bitflags |= JOB_NTASKS_SET;
		break;
	case PARTCAP_FIELD_TASKS_PER_NODE:
		desc->ntasks_per_node = number16;
		break;
	case PARTCAP_FIELD_CPUS_PER_TASK:
		desc->cpus_per_task = number16;
		break;
	case PARTCAP_FIELD_CPUS_PER_NODE:
		desc->pn_min_cpus = number16;
		break;
	case PARTCAP_FIELD_MIN_CPUS:
		desc->min_cpus = number32;
		break;
	case PARTCAP_FIELD_MAX_CPUS:
		desc->max_cpus = number32;
		break;
	case PARTCAP_FIELD_THREADS_PER_CORE:
		desc->threads_per_core = number16;
		break;
	case PARTCAP_FIELD_MEMORY_PER_NODE:
		desc->pn_min_memory = edit->number;
		break;
	case PARTCAP_FIELD_MEMORY_PER_CPU:
		desc->pn_min_memory = edit->number | MEM_PER_CPU;
		break;
	case PARTCAP_FIELD_TRES_PER_NODE:
		set_text(&desc->tres_per_node, edit->text);
		break;
	case PARTCAP_FIELD_TRES_PER_TASK:
		set_text(&desc->tres_per_task, edit->text);
		break;
	case PARTCAP_FIELD_CPUS_PER_TRES:
		set_text(&desc->cpus_per_tres, edit->text);
		break;
	case PARTCAP_FIELD_MEMORY_PER_TRES:
		set_text(&desc->mem_per_tres, edit->text);
		break;
	case PARTCAP_FIELD_EXCLUDE:
		set_text(&desc->exc_nodes, edit->text);
		break;
	case PARTCAP_FIELD_LICENSES:
		set_text(&desc->licenses, edit->text);
		break;
	case PARTCAP_FIELD_TRES_PER_JOB:
		set_text(&desc->tres_per_job, edit->text);
		break;
	case PARTCAP_FIELD_TASKS_PER_GPU:
		desc->ntasks_per_tres = number16;
		break;
	case PARTCAP_FIELD_OVERSUBSCRIBE:
		desc->shared = NO_VAL16;
		break;
	case PARTCAP_FIELD_STEP_THREADS:
	case PARTCAP_FIELD_STEP_TRES:
	case PARTCAP_FIELD_STEP_HINT:
		set_variable(desc, edit);
		break;
	case PARTCAP_FIELD_RECORDED_EXCLUDE:
		break;
	}
}

void edit_record(job_record_t *job, const partcap_verdict *verdict)
{
	for (const partcap_edit *edit = verdict->edits; edit < verdict->edits + verdict->edit_count;
	     edit++)
		if (edit->field == PARTCAP_FIELD_RECORDED_EXCLUDE)
			set_text(&job->details->exc_nodes, *edit->text ? edit->text : NULL);
}

void edit_descriptor(job_desc_msg_t *desc, const partcap_verdict *verdict)
{
	size_t used = desc->admin_comment ? strlen(desc->admin_comment) : 0;
	char note[COMMENT_LIMIT];

	if (verdict->outcome == PARTCAP_REWRITE && used + 2 < COMMENT_LIMIT) {
		partcap_report_note(verdict, note, COMMENT_LIMIT - used - 2);
		edit_append(&desc->admin_comment, "; ", note);
	}
	for (size_t i = 0; i < verdict->edit_count; i++) {
		partcap_edit edit = verdict->edits[i];

		/* An empty text clears a field in an update; a new job has none there. */
		if (verdict->outcome == PARTCAP_REWRITE && edit.text && !*edit.text)
			edit.text = NULL;
		apply(desc, &edit);
	}
}
