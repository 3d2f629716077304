/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Works out what Slurm does not tell a submit hook, from what it does. */

#include <string.h>

#include "base/arith.h"
#include "message/note.h"
#include "syntax/hostlist.h"
#include "footprint/spread.h"

partcap_client partcap_infer_client(bool has_script, bool has_command, const char *name,
				    const char *submit_line)
{
	if (has_script)
		return PARTCAP_CLIENT_BATCH;
	if (has_command)
		return PARTCAP_CLIENT_SRUN;
	/* The name is salloc's default for such a job. */
	if ((name && !strcmp(name, "no-shell")) ||
	    (submit_line && strstr(submit_line, " --no-shell")))
		return PARTCAP_CLIENT_NO_SHELL;
	return PARTCAP_CLIENT_SALLOC;
}

/* The clients give --overcommit away: min_cpus then counts only nodes. */
static uint32_t overcommit_flags(const partcap_request *request, bool from_client)
{
	uint64_t nodes = or_else(request->min_nodes, 1);
	uint64_t tasks = or_else(request->tasks, nodes * or_else(request->tasks_per_node, 1));
	bool short_of_tasks = request->min_cpus < times(tasks, or_else(request->cpus_per_task, 1));

	/*
	 * With a task for each node nothing does. Nor with --ntasks-per-gpu, under which any update
	 * can also cut the job down to a task's CPUs.
	 */
	if (tasks <= nodes || request->tasks_per_gpu)
		return PARTCAP_MAY_OVERCOMMIT;
	if (short_of_tasks && from_client && request->min_cpus == nodes &&
	    !request->threads_per_core && !request->tasks_per_core)
		return PARTCAP_OVERCOMMIT;
	/* --cpus-per-gpu raises min_cpus, and hides it again. */
	if (short_of_tasks || request->cpus_per_tres || (!from_client && !request->tasks_per_node))
		return PARTCAP_MAY_OVERCOMMIT;
	return 0;
}

/* Only sbatch shows --distribution, in the job's environment. Any other job may have a plane. */
static void add_distribution(partcap_request *request, const partcap_submit_context *context)
{
	/* slurmrestd derives no total of CPUs. */
	bool checked = !context->from_cron && (context->from_client || request->min_cpus);
	uint64_t named;

	if (request->max_nodes && request->nodes && hostlist_size(request->nodes, &named) &&
	    named > request->max_nodes && named == request->tasks)
		request->flags |= PARTCAP_ARBITRARY;
	if (request->client == PARTCAP_CLIENT_BATCH && checked &&
	    !(context->distribution && strstr(context->distribution, "plane")))
		return;
	request->flags |= PARTCAP_PLANE;
	if (context->plane_size)
		request->plane_size = clamp_u32(strtoull(context->plane_size, NULL, 10));
	/* The clients refuse a plane that is too wide for the nodes that they ask for. */
	if (!request->plane_size && checked)
		request->plane_size = spread_widest_plane(request->tasks, request->min_nodes);
}

void partcap_infer_unseen(partcap_request *request, const partcap_submit_context *context)
{
	request->flags |= PARTCAP_FLAGS_GUESSED |
			  overcommit_flags(request, context->from_client || context->from_cron);
	add_distribution(request, context);
	/* It could be a list of counts, of which only the ends are known. */
	if (request->max_nodes > request->min_nodes + 1)
		request->flags |= PARTCAP_NODE_STEPS;
}

void partcap_infer_from_note(partcap_request *request, const char *comment)
{
	struct note note = note_read(comment);

	if (!note.tasks)
		return;
	request->tasks = note.tasks;
	request->tasks_per_node = note.tasks_per_node;
}
