/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "history/sizing.h"

#include "base/arith.h"
#include "site/allowance.h"

#define KEPT_QUANTILE 3 /* 75% */
/* Quotients and sums of fractions are not exact. */
#define ROUNDING 1e-6

const unsigned sizing_percents[SIZING_QUANTILES] = {10, 25, 50, 75, 90};

struct sample {
	double amount, weight;
};

static int by_amount(const void *left, const void *right)
{
	const struct sample *a = left, *b = right;

	return (a->amount > b->amount) - (a->amount < b->amount);
}

static struct distribution distribution_of(struct sample *samples, size_t count)
{
	struct distribution result = {0};
	double all = 0, below = 0;
	size_t next = 0;

	qsort(samples, count, sizeof(*samples), by_amount);
	for (size_t i = 0; i < count; i++)
		all += samples[i].weight;
	for (size_t i = 0; i < count; i++) {
		result.mean += samples[i].amount * samples[i].weight / all;
		below += samples[i].weight;
		while (next < SIZING_QUANTILES &&
		       100 * below / all + ROUNDING >= sizing_percents[next])
			result.at[next++] = samples[i].amount;
	}
	return result;
}

/* A shard's part of a GPU depends on the node. Where that is gone, any with shards will do. */
static double gpus_of(const struct history *history, const struct history_job *job)
{
	const partcap_cluster *cluster = history->cluster;
	double gpus = 0;

	if (job->known_nodes)
		gpus = history_gpus_held(job,
					 history_shape(history, history->nodes[job->first_node]));
	for (size_t i = 0; gpus <= 0 && i < cluster->shape_count; i++)
		gpus = history_gpus_held(job, &cluster->shapes[i]);
	return gpus * job->nodes;
}

/* The GPUs with which the job counts for `type`, or 0. */
static double counted_gpus(const struct history *history, const struct history_job *job,
			   struct slice type)
{
	if (!job->gpus_asked || !job->seconds)
		return 0;
	if (type.length)
		return slice_equal(type, job->type_held) ? gpus_of(history, job) : 0;
	return gpus_of(history, job) * (double)slices_of(job->type_held) / MIG_SLICES;
}

bool sizing_measure(const struct history *history, struct slice type, struct gpu_use *use)
{
	struct sample *samples = calloc(history->job_count + 1, sizeof(*samples));

	if (!samples)
		return false;
	for (partcap_resource r = 0; r < PARTCAP_GPUS; r++) {
		use->jobs = 0;
		use->gpu_seconds = 0;
		for (size_t i = 0; i < history->job_count; i++) {
			const struct history_job *job = &history->jobs[i];
			double gpus = counted_gpus(history, job, type);

			if (gpus <= 0)
				continue;
			samples[use->jobs++] = (struct sample){clamp_u32(job->total[r]) / gpus,
							       gpus * job->seconds};
			use->gpu_seconds += gpus * job->seconds;
		}
		use->of[r] = distribution_of(samples, use->jobs);
	}
	free(samples);
	return true;
}

/*
 * The last free GPU of a node must suit most jobs. And the jobs on all its GPUs together hold
 * about the mean for each, which a few large ones can raise above what most hold.
 */
uint64_t sizing_keep(const struct gpu_use *use, partcap_resource resource)
{
	const struct distribution *held = &use->of[resource];

	return max_of((uint64_t)(held->at[KEPT_QUANTILE] + 1 - ROUNDING),
		      (uint64_t)(held->mean + .5));
}

bool sizing_is_past_even_part(const struct history *history, const struct history_job *job)
{
	partcap_resource resources = history->cluster->settings.defaults.memory_untracked
					     ? PARTCAP_MEMORY
					     : PARTCAP_GPUS;

	for (uint32_t i = 0; job->gpus_asked && i < job->known_nodes; i++) {
		const struct shape *shape =
			history_shape(history, history->nodes[job->first_node + i]);

		for (partcap_resource r = 0; r < resources; r++)
			if ((double)job->total[r] / job->nodes * (double)shape->gpus >
			    history_gpus_held(job, shape) * (double)shape_has(shape).of[r] +
				    ROUNDING)
				return true;
	}
	return false;
}
