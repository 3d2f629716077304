/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A request as sbatch options. */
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
