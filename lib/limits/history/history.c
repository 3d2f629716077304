/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "history/history.h"

#include "base/arith.h"

static bool add_node(const char *name, void *context)
{
	struct history *history = context;
	int64_t node = cluster_find_node(history->cluster, slice_of(name));
	uint32_t *nodes;

	if (node < 0)
		return true;
	nodes = array_grow(history->nodes, history->node_count, sizeof(*nodes));
	if (!nodes)
		return false;
	history->nodes = nodes;
	nodes[history->node_count++] = (uint32_t)node;
	return true;
}

/* sacct names a type only where AccountingStorageTRES lists it, but the job's nodes may tell. */
static struct slice only_type_on_nodes(const struct history *history, const struct history_job *job)
{
	struct slice type = slice_of(NULL);

	for (uint32_t i = 0; i < job->known_nodes; i++) {
		const struct shape *shape =
			history_shape(history, history->nodes[job->first_node + i]);

		if (!i && shape->kind_count)
			type = shape->kinds[0].type;
		if (shape_gpu_count(shape, GPU_WHOLE, type) != shape->gpus)
			return slice_of(NULL);
	}
	return type;
}

bool history_add(struct history *history, const struct history_job *job, const char *nodes)
{
	struct history_job *added = array_grow(history->jobs, history->job_count, sizeof(*added));

	if (!added)
		return false;
	history->jobs = added;
	added += history->job_count;
	*added = *job;
	added->first_node = history->node_count;
	if (*nodes && !hostlist_each(nodes, add_node, history))
		return false;
	added->known_nodes = (uint32_t)(history->node_count - added->first_node);
	added->nodes = (uint32_t)max_of(max_of(job->nodes, added->known_nodes), 1);
	if (!job->type_held.length)
		added->type_held = only_type_on_nodes(history, added);
	history->latest = (uint32_t)max_of(max_of(history->latest, max_of(job->start, job->end)),
					   max_of(job->wait_start, job->wait_end));
	history->job_count++;
	return true;
}

void history_clear(struct history *history)
{
	free(history->jobs);
	free(history->nodes);
	*history = (struct history){.cluster = history->cluster};
}

double shape_gpus_of(const struct shape *shape, enum gpu_unit unit, double count)
{
	uint64_t units = shape_gpu_count(shape, unit, slice_of(NULL));

	return units ? count * (double)shape->gpus / (double)units : 0;
}

double history_gpus_held(const struct history_job *job, const struct shape *shape)
{
	if (job->total[PARTCAP_GPUS])
		return (double)job->total[PARTCAP_GPUS] / job->nodes;
	return shape_gpus_of(shape, job->unit, (double)job->gpus_asked / job->nodes);
}

static int by_time(const void *left, const void *right)
{
	const struct history_event *a = left, *b = right;

	if (a->time != b->time)
		return a->time < b->time ? -1 : 1;
	if (a->kind != b->kind)
		return a->kind < b->kind ? -1 : 1;
	return (a->job > b->job) - (a->job < b->job);
}

struct history_event *history_events(const struct history *history, size_t *count)
{
	struct history_event *events = calloc(history->job_count * 4 + 1, sizeof(*events));

	*count = 0;
	if (!events)
		return NULL;
	for (uint32_t i = 0; i < history->job_count; i++) {
		const struct history_job *job = &history->jobs[i];
		uint32_t end = (uint32_t)or_else(job->end, history->latest);
		uint32_t wait_end = (uint32_t)or_else(job->wait_end, history->latest);

		if (job->start && job->start < end) {
			events[(*count)++] = (struct history_event){job->start, i, JOB_STARTS};
			events[(*count)++] = (struct history_event){end, i, JOB_ENDS};
		}
		if (job->wait_start && job->wait_start < wait_end) {
			events[(*count)++] =
				(struct history_event){job->wait_start, i, WAIT_STARTS};
			events[(*count)++] = (struct history_event){wait_end, i, WAIT_ENDS};
		}
	}
	qsort(events, *count, sizeof(*events), by_time);
	return events;
}
