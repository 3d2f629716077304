/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "history/obstacle.h"

/* Sums of parts of a GPU are not exact. */
#define ROUNDING 1e-6

struct trial {
	struct node_load *nodes, *end;
	enum obstacle without; /* the jobs of this obstacle, and of those before it, are gone */
	bool counts_memory, trusts_every_node;
	/* The job that is being tried, with what it needs of each node: */
	const struct history_job *job;
	double need[PARTCAP_RESOURCES];
	bool preempts;
};

static void add_gpus(struct node_load *node, struct slice type, double gpus)
{
	node->gpus += gpus;
	for (size_t i = 0; type.length && i < node->shape->kind_count; i++)
		if (node->shape->kinds[i].unit == GPU_WHOLE &&
		    slice_equal(node->shape->kinds[i].type, type)) {
			node->gpus_of_kind[i] += gpus;
			return;
		}
}

/* sacct has only a job's totals, so each of its nodes is taken to have an even part. */
static double per_node(const struct history_job *job, partcap_resource resource)
{
	return (double)job->total[resource] / job->nodes;
}

void node_load_add(struct node_load *node, const struct history_job *job, double sign)
{
	for (partcap_resource r = 0; r < PARTCAP_GPUS; r++) {
		double amount = sign * per_node(job, r);

		node->held[job->gpus_asked ? OBSTACLE_GPU_JOBS : OBSTACLE_CPU_JOBS][r] += amount;
		if (job->is_preemptible && !job->gpus_asked)
			node->preemptible[r] += amount;
	}
	if (job->gpus_asked)
		add_gpus(node, job->type_held, sign * history_gpus_held(job, node->shape));
}

static double gpus_wanted(const struct history_job *job, const struct node_load *node)
{
	return shape_gpus_of(node->shape, job->unit, (double)job->gpus_asked / job->nodes);
}

static bool has_gpus_for(const struct node_load *node, const struct history_job *job)
{
	const struct shape *shape = node->shape;
	double wanted = gpus_wanted(job, node) - ROUNDING, of_type;

	if (wanted <= 0 || node->gpus + wanted > (double)shape->gpus)
		return false;
	if (!job->type_asked.length)
		return true;
	of_type = (double)shape_gpu_count(shape, GPU_WHOLE, job->type_asked);
	for (size_t i = 0; i < shape->kind_count; i++)
		if (slice_equal(shape->kinds[i].type, job->type_asked))
			of_type -= node->gpus_of_kind[i];
	return wanted <= of_type;
}

static void take_job(struct trial *trial, const struct history_job *job)
{
	trial->job = job;
	trial->need[PARTCAP_CPUS] = per_node(job, PARTCAP_CPUS);
	trial->need[PARTCAP_MEMORY] = per_node(job, PARTCAP_MEMORY);
	trial->need[PARTCAP_GPUS] =
		job->unit == GPU_WHOLE ? (double)job->gpus_asked / job->nodes : 0;
	trial->preempts = job->preempts && trial->without == OBSTACLE_NONE;
}

/* This runs for each waiting request on each node, so the cheap tests come first. */
static bool fits(const struct trial *trial, const struct node_load *node)
{
	if (node->gpus + trial->need[PARTCAP_GPUS] > (double)node->shape->gpus + ROUNDING)
		return false;
	for (partcap_resource r = 0; r < (trial->counts_memory ? PARTCAP_GPUS : PARTCAP_MEMORY);
	     r++)
		if (trial->need[r] >
		    node->room[r] + (trial->preempts ? node->preemptible[r] : 0) + ROUNDING)
			return false;
	return trial->job->may_use[node->number] &&
	       (!node->ran_no_job || trial->trusts_every_node) && has_gpus_for(node, trial->job);
}

/* The first of enough nodes for the job, from `node` on; or NULL. */
static struct node_load *find_nodes(const struct trial *trial, struct node_load *node)
{
	struct node_load *first = NULL;

	for (uint32_t found = 0; node < trial->end; node++) {
		if (!fits(trial, node))
			continue;
		if (!first)
			first = node;
		if (++found == trial->job->nodes)
			return first;
	}
	return NULL;
}

/* Gives the job its nodes, from `node` on. Returns the GPUs that it gets. */
static double place(const struct trial *trial, struct node_load *node)
{
	const struct history_job *job = trial->job;
	double gpus = 0;

	for (uint32_t placed = 0; placed < job->nodes; node++) {
		if (!fits(trial, node))
			continue;
		for (partcap_resource r = 0; r < PARTCAP_GPUS; r++)
			node->room[r] -= trial->need[r];
		add_gpus(node, job->type_asked, gpus_wanted(job, node));
		gpus += gpus_wanted(job, node);
		placed++;
	}
	return gpus;
}

static double place_all(struct trial *trial, struct like_jobs *like)
{
	struct node_load *node = trial->nodes;
	double gpus = 0;

	take_job(trial, like->job);
	for (; like->unplaced && (node = find_nodes(trial, node)); like->unplaced--)
		gpus += place(trial, node);
	return gpus;
}

static void find_room(struct node_load *node)
{
	for (partcap_resource r = 0; r < PARTCAP_GPUS; r++)
		node->room[r] = (double)shape_has(node->shape).of[r] -
				node->held[OBSTACLE_CPU_JOBS][r] - node->held[OBSTACLE_GPU_JOBS][r];
}

struct idle_gpus obstacles_find(struct node_load *nodes, size_t node_count,
				struct like_jobs *const *queue, size_t queue_count,
				bool counts_memory)
{
	struct trial trial = {.nodes = nodes,
			      .end = nodes + node_count,
			      .counts_memory = counts_memory,
			      .trusts_every_node = true};
	struct idle_gpus idle = {0};

	for (size_t i = 0; i < node_count; i++)
		find_room(&nodes[i]);
	for (size_t i = 0; i < queue_count; i++) {
		take_job(&trial, queue[i]->job);
		queue[i]->unplaced = queue[i]->waiting;
		queue[i]->has_room = find_nodes(&trial, nodes);
	}
	trial.trusts_every_node = false;
	for (; trial.without < OBSTACLES; trial.without++) {
		for (size_t i = 0; i < node_count; i++)
			for (partcap_resource r = 0; r < PARTCAP_GPUS; r++)
				nodes[i].room[r] += nodes[i].held[trial.without][r];
		for (size_t i = 0; i < queue_count; i++) {
			double gpus = place_all(&trial, queue[i]);

			idle.by[trial.without] += gpus;
			if (!queue[i]->has_room)
				idle.surely_by[trial.without] += gpus;
		}
	}
	return idle;
}
