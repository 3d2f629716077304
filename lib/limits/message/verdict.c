/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "message/verdict.h"

#include <string.h>

#include "base/arith.h"

#include "syntax/slurm_values.h"

#define CODE_ROOM 48
#define ASKED_SIZE 1024

static const char *const field_names[] = {
	[PARTCAP_FIELD_PARTITION] = "partition",
	[PARTCAP_FIELD_MIN_NODES] = "min_nodes",
	[PARTCAP_FIELD_MAX_NODES] = "max_nodes",
	[PARTCAP_FIELD_TASKS] = "num_tasks",
	[PARTCAP_FIELD_TASKS_PER_NODE] = "ntasks_per_node",
	[PARTCAP_FIELD_CPUS_PER_TASK] = "cpus_per_task",
	[PARTCAP_FIELD_CPUS_PER_NODE] = "pn_min_cpus",
	[PARTCAP_FIELD_MIN_CPUS] = "min_cpus",
	[PARTCAP_FIELD_MAX_CPUS] = "max_cpus",
	[PARTCAP_FIELD_THREADS_PER_CORE] = "threads_per_core",
	[PARTCAP_FIELD_MEMORY_PER_NODE] = "min_mem_per_node",
	[PARTCAP_FIELD_MEMORY_PER_CPU] = "min_mem_per_cpu",
	[PARTCAP_FIELD_TRES_PER_NODE] = "tres_per_node",
	[PARTCAP_FIELD_TRES_PER_TASK] = "tres_per_task",
	[PARTCAP_FIELD_CPUS_PER_TRES] = "cpus_per_tres",
	[PARTCAP_FIELD_OVERSUBSCRIBE] = "shared",
	[PARTCAP_FIELD_STEP_THREADS] = "SLURM_THREADS_PER_CORE",
	[PARTCAP_FIELD_MEMORY_PER_TRES] = "mem_per_tres",
	[PARTCAP_FIELD_EXCLUDE] = "exc_nodes",
	[PARTCAP_FIELD_LICENSES] = "licenses",
	[PARTCAP_FIELD_TRES_PER_JOB] = "tres_per_job",
	[PARTCAP_FIELD_TASKS_PER_GPU] = "ntasks_per_tres",
	[PARTCAP_FIELD_STEP_TRES] = "SLURM_TRES_PER_TASK",
	[PARTCAP_FIELD_STEP_HINT] = "SLURM_HINT",
	[PARTCAP_FIELD_RECORDED_EXCLUDE] = "recorded_exc_nodes",
};

const char *partcap_field_name(partcap_field field)
{
	return field < COUNT_OF(field_names) ? field_names[field] : "unknown";
}

const char *partcap_outcome_name(partcap_outcome outcome)
{
	static const char *const names[] = {"accept", "rewrite", "reject"};

	return outcome < COUNT_OF(names) ? names[outcome] : "unknown";
}

int partcap_decision_status(const partcap_decision *decision)
{
	/* They travel in Slurm's protocol, so they do not change; the plugin's build checks that.
	 */
	static const int codes[] = {
		[PARTCAP_CPUS] = VALUE_BAD_CPU_COUNT,
		[PARTCAP_MEMORY] = VALUE_BAD_MEMORY,
		[PARTCAP_GPUS] = VALUE_BAD_GRES,
		[PARTCAP_RESOURCES] = VALUE_PARTITION_UNAVAILABLE,
	};
	const partcap_verdict *verdict = decision->verdicts;

	return verdict->mode == PARTCAP_MODE_ENFORCE && verdict->outcome == PARTCAP_REJECT
		       ? codes[verdict->resource]
		       : 0;
}

const char *partcap_version(void)
{
	return PARTCAP_VERSION;
}

void verdict_start(partcap_verdict *verdict, const partcap_request *request, partcap_mode mode)
{
	verdict->outcome = PARTCAP_ACCEPT;
	verdict->mode = mode;
	verdict->code = code_name(CODE_OK);
	verdict->resource = PARTCAP_RESOURCES;
	verdict->partition = NULL;
	verdict->footprint = (partcap_footprint){0};
	verdict->request = *request;
	verdict->edit_count = verdict->storage_used = 0;
	verdict->message[0] = '\0';
	verdict->asked = "";
	verdict->quiet = false;
	verdict->offers_partition = false;
}

void verdict_set_footprint(partcap_verdict *verdict, const struct partition *partition,
			   enum origin origin)
{
	struct partition_footprint overall;

	if (partition->rules || partition->for_cpu_jobs)
		verdict->partition = partition->conf->name;
	if (partition_footprint_find(&verdict->request, partition, origin,
				     raise_of_release(partition), &overall))
		verdict->footprint = overall.range;
}

static void edit_number(partcap_verdict *verdict, partcap_field field, uint64_t old, uint64_t new)
{
	if (old != new)
		verdict->edits[verdict->edit_count++] = (partcap_edit){field, new, NULL};
}

bool verdict_edit_text(partcap_verdict *verdict, partcap_field field, const char *old,
		       const char **new)
{
	char *copy = verdict->storage + verdict->storage_used;
	struct slice text = slice_of(*new);

	if (slice_is(text, old)) {
		*new = old;
		return true;
	}
	if (text.length >= sizeof(verdict->storage) - verdict->storage_used)
		return false;
	*new = memcpy(copy, text.start, text.length + 1);
	verdict->storage_used += text.length + 1;
	verdict->edits[verdict->edit_count++] = (partcap_edit){field, 0, copy};
	return true;
}

bool verdict_adopt(partcap_verdict *verdict, const struct draft *draft)
{
	const partcap_request *old = &verdict->request;
	partcap_request new = draft->request;
	char *asked = verdict->storage + verdict->storage_used;

	partcap_report_options(old, asked, ASKED_SIZE);
	verdict->asked = asked;
	verdict->storage_used += strlen(asked) + 1;

	if (!verdict_edit_text(verdict, PARTCAP_FIELD_PARTITION, old->partition, &new.partition) ||
	    !verdict_edit_text(verdict, PARTCAP_FIELD_TRES_PER_NODE, old->tres_per_node,
			       &new.tres_per_node) ||
	    !verdict_edit_text(verdict, PARTCAP_FIELD_TRES_PER_TASK, old->tres_per_task,
			       &new.tres_per_task) ||
	    !verdict_edit_text(verdict, PARTCAP_FIELD_MEMORY_PER_TRES, old->memory_per_tres,
			       &new.memory_per_tres) ||
	    !verdict_edit_text(verdict, PARTCAP_FIELD_LICENSES, old->licenses, &new.licenses) ||
	    !verdict_edit_text(verdict, PARTCAP_FIELD_TRES_PER_JOB, old->tres_per_job,
			       &new.tres_per_job) ||
	    !verdict_edit_text(verdict, PARTCAP_FIELD_EXCLUDE, old->exclude, &new.exclude) ||
	    !verdict_edit_text(verdict, PARTCAP_FIELD_CPUS_PER_TRES, old->cpus_per_tres,
			       &new.cpus_per_tres)) {
		verdict->edit_count = 0;
		return false;
	}
	edit_number(verdict, PARTCAP_FIELD_MIN_NODES, old->min_nodes, new.min_nodes);
	edit_number(verdict, PARTCAP_FIELD_MAX_NODES, old->max_nodes, new.max_nodes);
	edit_number(verdict, PARTCAP_FIELD_TASKS, old->tasks, new.tasks);
	edit_number(verdict, PARTCAP_FIELD_TASKS_PER_NODE, old->tasks_per_node, new.tasks_per_node);
	edit_number(verdict, PARTCAP_FIELD_TASKS_PER_GPU, old->tasks_per_gpu, new.tasks_per_gpu);
	edit_number(verdict, PARTCAP_FIELD_CPUS_PER_TASK, old->cpus_per_task, new.cpus_per_task);
	edit_number(verdict, PARTCAP_FIELD_CPUS_PER_NODE, old->cpus_per_node, new.cpus_per_node);
	edit_number(verdict, PARTCAP_FIELD_MIN_CPUS, old->min_cpus, new.min_cpus);
	edit_number(verdict, PARTCAP_FIELD_MAX_CPUS, old->max_cpus, new.max_cpus);
	edit_number(verdict, PARTCAP_FIELD_THREADS_PER_CORE, old->threads_per_core,
		    new.threads_per_core);
	edit_number(verdict, PARTCAP_FIELD_OVERSUBSCRIBE, old->flags & PARTCAP_OVERSUBSCRIBE,
		    new.flags &PARTCAP_OVERSUBSCRIBE);
	edit_number(verdict, PARTCAP_FIELD_STEP_THREADS, 0, draft->step_threads);
	if (draft->step_threads && new.flags & PARTCAP_HINT_EXPORTED)
		verdict->edits[verdict->edit_count++] =
			(partcap_edit){PARTCAP_FIELD_STEP_HINT, 0, "multithread"};
	if (draft->step_tres && new.tres_per_task != old->tres_per_task)
		verdict->edits[verdict->edit_count++] =
			(partcap_edit){PARTCAP_FIELD_STEP_TRES, 0, new.tres_per_task};
	if (old->memory.kind != new.memory.kind || old->memory.mb != new.memory.mb)
		edit_number(verdict,
			    new.memory.kind == PARTCAP_MEMORY_PER_CPU
				    ? PARTCAP_FIELD_MEMORY_PER_CPU
				    : PARTCAP_FIELD_MEMORY_PER_NODE,
			    0, new.memory.mb);
	verdict->request = new;
	return true;
}

static struct text verdict_text(partcap_verdict *verdict, size_t spare)
{
	return (struct text){verdict->message, sizeof(verdict->message) - spare,
			     strlen(verdict->message), false};
}

void verdict_say(partcap_verdict *verdict, const char *format, ...)
{
	struct text text = verdict_text(verdict, CODE_ROOM);
	size_t before = text.length, start;
	va_list arguments;

	text_join(&text, "\n", "%s", "");
	start = text.length;
	va_start(arguments, format);
	text_add_list(&text, format, arguments);
	va_end(arguments);
	/* Partitions on the same nodes can refuse a job in the same words. */
	if (memmem(text.buffer, before, text.buffer + start, text.length - start))
		text.buffer[before] = '\0';
}

void verdict_advise(partcap_verdict *verdict, const struct partition_policy *rules)
{
	char line[MESSAGE_LIMIT + 1];
	struct text text = text_open(line, sizeof(line));

	if (!rules->message && !rules->help_url)
		return;
	text_add_plain(&text, rules->message);
	if (text.length)
		verdict_say(verdict, "%s", line);
	text = text_open(line, sizeof(line));
	text_add_plain(&text, rules->help_url);
	if (text.length)
		verdict_say(verdict, "See %s", line);
}

void verdict_close(partcap_verdict *verdict, partcap_outcome outcome, enum code code)
{
	struct text text = verdict_text(verdict, 0);

	verdict->outcome = outcome;
	verdict->code = code_name(code);
	text_add(&text, " [%s]", verdict->code);
}

void verdict_refuse_unsupported(partcap_verdict *verdict, const char *cause)
{
	verdict->message[0] = '\0';
	verdict->resource = PARTCAP_RESOURCES;
	verdict_say(verdict, "%s.", cause);
	verdict_close(verdict, PARTCAP_REJECT, CODE_REQUEST_UNSUPPORTED);
}
