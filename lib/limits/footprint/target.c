/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "footprint/target.h"

static void add(struct targets *targets, const struct queue *queue, enum origin origin)
{
	if (queue && origin == SUBMITTED)
		queue = queue->takes_jobs;
	/* Slurm refuses a job whose partition is unknown or closed. */
	if (!queue)
		return;
	targets->modes |= queue->modes;
	for (size_t i = 0; i < targets->count; i++)
		if (targets->queues[i] == queue)
			return;
	if (targets->count == MAX_TARGETS)
		targets->too_many = true;
	else
		targets->queues[targets->count++] = queue;
}

void targets_resolve(const partcap_site *site, const char *list, enum origin origin,
		     struct targets *targets)
{
	struct slice name;
	bool named = false;

	targets->count = targets->modes = 0;
	targets->too_many = false;
	for (; slice_next(&list, &name); named = true)
		add(targets, site_find(site, name), origin);
	if (!named)
		add(targets, site->default_queue, origin);
}

unsigned targets_modes(const struct targets *targets, const partcap_request *request)
{
	return request->has_mode && targets->modes ? 1U << (request->mode % MODES) : targets->modes;
}

const struct queue *target_at(const struct queue *queue, partcap_mode mode,
			      const partcap_request *request)
{
	if (request->has_mode)
		return queue->rules ? queue : NULL;
	return queue->at[mode];
}
