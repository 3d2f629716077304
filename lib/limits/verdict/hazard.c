/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "verdict/hazard.h"

#include "base/arith.h"
#include "footprint/target.h"
#include "rules/assess.h"
#include "verdict/change.h"

static const struct exemption *exemption_of(const struct update *update, const partcap_request *job,
					    const struct queue *queue)
{
	return exemption_find(update->site->policy, queue->settings, job, queue->config->name);
}

static bool loses_exemption(const struct update *update, const struct queue *queue)
{
	partcap_request after = *update->job;

	change_apply(&after, update->change, STAGE_PARTITION);
	return exemption_of(update, update->job, queue) && !exemption_of(update, &after, queue);
}

static bool changes_choice_of_nodes(const struct update *update, const struct queue *queue)
{
	return (queue->group_count > 1 && change_chooses_nodes(update->change)) ||
	       change_adds_nodes(update->job, update->change, queue->settings->release);
}

bool update_concerns(const struct update *update, const struct queue *queue)
{
	if (loses_exemption(update, queue))
		return true;
	/* Slurm lets a job that has started only shrink. */
	return !(update->job->flags & PARTCAP_STARTED) &&
	       (partcap_update_matters(update->change) || changes_choice_of_nodes(update, queue));
}

/* Whether a safe job stays safe with this memory, whatever its tasks and threads are. */
static bool memory_is_harmless(const partcap_request *job, partcap_memory memory,
			       const struct queue *queue)
{
	uint64_t limit = queue_max_per_cpu(queue), paid = paid_memory_per_cpu(queue),
		 core = UINT64_MAX;
	bool rationed = false, prices_gpus = false;

	for (const struct group *group = queue->groups; group < queue->groups + queue->group_count;
	     group++) {
		rationed |= group->rationed[PARTCAP_MEMORY];
		prices_gpus |= group->priced[PARTCAP_GPUS] && group->share[PARTCAP_GPUS];
		core = min_of(core, group->shape->first.threads);
	}
	/* Less memory also takes back the CPUs that Slurm added for it. */
	if (!memory.mb || (limit && prices_gpus && !queue->totals))
		return false;
	if (memory.kind == job->memory.kind && memory.mb <= job->memory.mb &&
	    !job->memory_per_tres && (limit <= paid || memory.kind == PARTCAP_MEMORY_PER_CPU))
		return true;
	return !rationed && !queue->totals &&
	       memory.mb <= times(unraised_memory_per_cpu(queue),
				  memory.kind == PARTCAP_MEMORY_PER_CPU ? 1 : core);
}

/* For a job that is only partly seen: whether the update is safe whatever the rest is. */
static bool is_safe_unseen(const struct update *update, const struct queue *queue)
{
	partcap_request rest = *update->change;
	bool limits = false;

	for (const struct group *group = queue->groups; group < queue->groups + queue->group_count;
	     group++)
		limits |= group_is_limited(group);
	if (!limits)
		return true;
	if (!list_has(update->job->partition, slice_of(queue->config->name)) ||
	    loses_exemption(update, queue) || changes_choice_of_nodes(update, queue) ||
	    (rest.memory.kind && !memory_is_harmless(update->job, rest.memory, queue)))
		return false;
	rest.partition = NULL;
	rest.memory.kind = PARTCAP_MEMORY_UNSET;
	return !partcap_update_matters(&rest);
}

/* --ntasks-per-gpu ties tasks and GPUs at submission only; afterwards neither tells the other. */
static bool unties_tasks(const partcap_request *job, const partcap_request *state)
{
	return job->tasks_per_gpu &&
	       (state->tasks != job->tasks || state->tasks_per_gpu != job->tasks_per_gpu);
}

static bool is_hazard(const struct update *update, const partcap_request *state,
		      const struct queue *queue, struct hazard *hazard)
{
	enum trouble trouble = rules_check(state, queue, RECORDED).trouble;
	bool unseen = (state->flags & PARTCAP_PARTLY_SEEN && trouble != NO_GPU) ||
		      unties_tasks(update->job, state);
	const struct exemption *exemption;

	if (unseen ? is_safe_unseen(update, queue) : trouble == SAFE)
		return false;
	exemption = exemption_of(update, state, queue);
	hazard->exemption = exemption;
	hazard->queue = queue;
	if (exemption)
		return false;
	hazard->job = *state;
	hazard->unseen = unseen;
	return true;
}

/* Looks at the job after the whole update, and then at each point where Slurm could stop. */
static bool find_in(const struct update *update, const partcap_request *change,
		    const struct queue *queue, struct hazard *hazard)
{
	bool stops = change_may_stop_midway(update->job, change), applied[STAGES];
	partcap_request states[STAGES], state = *update->job;

	for (enum stage stage = 0; stage < STAGES; stage++) {
		applied[stage] = change_apply(&state, change, stage);
		states[stage] = state;
	}
	for (enum stage stage = STAGES - 1; stage > STAGE_NODE_LISTS; stage--) {
		hazard->midway = stage < STAGE_GPUS;
		if ((!hazard->midway || (stops && applied[stage])) &&
		    is_hazard(update, &states[stage], queue, hazard))
			return true;
	}
	return false;
}

bool hazard_find(const struct update *update, partcap_mode mode, struct hazard *hazard)
{
	const partcap_request *job = update->job, *change = update->change;
	partcap_request early = *job;
	struct targets targets;

	targets_resolve(update->site, change->partition ? change->partition : job->partition,
			change->partition ? SUBMITTED : RECORDED, &targets);
	for (size_t i = 0; i < targets.count; i++) {
		const struct queue *queue = target_at(targets.queues[i], mode, job);
		partcap_request outcomes[CHANGE_OUTCOMES];

		if (!queue || !update_concerns(update, queue))
			continue;
		change_outcomes(job, change, queue, outcomes);
		for (size_t k = 0; k < CHANGE_OUTCOMES; k++)
			if (find_in(update, &outcomes[k], queue, hazard))
				return true;
	}
	/* Slurm sets the node lists before it checks much else, and in the job's old partitions. */
	if (job->flags & PARTCAP_STARTED || !change_apply(&early, change, STAGE_NODE_LISTS))
		return false;
	targets_resolve(update->site, job->partition, RECORDED, &targets);
	hazard->midway = true;
	for (size_t i = 0; i < targets.count; i++) {
		const struct queue *queue = target_at(targets.queues[i], mode, job);

		if (queue && changes_choice_of_nodes(update, queue) &&
		    is_hazard(update, &early, queue, hazard))
			return true;
	}
	return false;
}
