/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "decide/update_check.h"

#include "base/arith.h"
#include "footprint/spread.h"
#include "footprint/target.h"
#include "check/check.h"
#include "decide/update_apply.h"

static const struct exemption *exemption_of(const struct update *update, const partcap_request *job,
					    const struct partition *partition)
{
	return exemption_find(update->site->policy, partition->settings, job,
			      partition->conf->name);
}

static bool loses_exemption(const struct update *update, const struct partition *partition)
{
	partcap_request after = *update->job;

	change_apply(&after, update->change, STAGE_PARTITION);
	if (policy_qos_borrows(update->site->policy, update->job->qos) &&
	    !policy_qos_borrows(update->site->policy, after.qos))
		return !(after.flags & PARTCAP_STARTED);
	return exemption_of(update, update->job, partition) &&
	       !exemption_of(update, &after, partition);
}

static bool changes_choice_of_nodes(const struct update *update, const struct partition *partition)
{
	size_t groups =
		max_of(partition->group_count,
		       partition->checks_cpu_jobs ? partition->for_cpu_jobs->group_count : 0);

	return (groups > 1 && change_chooses_nodes(update->change)) ||
	       spread_counted_nodes(update->change) ||
	       change_adds_nodes(update->job, update->change, partition->settings->release);
}

bool update_concerns(const struct update *update, const struct partition *partition)
{
	if (loses_exemption(update, partition))
		return true;
	/* Slurm lets a job that has started only shrink. */
	return !(update->job->flags & PARTCAP_STARTED) &&
	       (partcap_update_matters(update->change) ||
		changes_choice_of_nodes(update, partition));
}

/* Whether a safe job stays safe with this memory, whatever its tasks and threads are. */
static bool memory_is_harmless(const partcap_request *job, partcap_memory memory,
			       const struct partition *partition)
{
	uint64_t limit = partition_max_per_cpu(partition),
		 covered = covered_memory_per_cpu(partition), core = UINT64_MAX;
	bool has_allowance = false, caps_gpus = false;

	for (const struct node_group *group = partition->groups;
	     group < partition->groups + partition->group_count; group++) {
		has_allowance |= group->has_allowance[PARTCAP_MEMORY];
		caps_gpus |= group->capped[PARTCAP_GPUS] && group->share[PARTCAP_GPUS];
		core = min_of(core, group->shape->first.threads);
	}
	/* Less memory also takes back the CPUs that Slurm added for it. */
	if (!memory.mb || (limit && caps_gpus && partition->totals == TOTALS_RATIO))
		return false;
	if (memory.kind == job->memory.kind && memory.mb <= job->memory.mb &&
	    !job->memory_per_tres && (limit <= covered || memory.kind == PARTCAP_MEMORY_PER_CPU))
		return true;
	return !has_allowance && !totals_use_tokens(partition->totals) &&
	       memory.mb <= times(unraised_memory_per_cpu(partition),
				  memory.kind == PARTCAP_MEMORY_PER_CPU ? 1 : core);
}

/* For a job that is only partly seen: whether the update is safe whatever the rest is. */
static bool is_safe_unseen(const struct update *update, const struct partition *partition)
{
	partcap_request rest = *update->change;
	bool limits = false;

	for (const struct node_group *group = partition->groups;
	     group < partition->groups + partition->group_count; group++)
		limits |= group_relies_on_footprint(group, partition);
	if (!limits)
		return true;
	if (!list_has(update->job->partition, slice_of(partition->conf->name)) ||
	    loses_exemption(update, partition) || changes_choice_of_nodes(update, partition) ||
	    (rest.memory.kind && !memory_is_harmless(update->job, rest.memory, partition)))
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

static bool is_unsafe(const struct update *update, const partcap_request *state,
		      const struct partition *partition, struct unsafe_update *unsafe)
{
	enum fault_kind kind = check_fault(state, partition, RECORDED).kind;
	/* What is not seen of a job can neither give it a GPU nor make it smaller. */
	bool certain = kind == FAULT_NO_GPU || kind == FAULT_NEVER_FITS;
	bool unseen = (state->flags & PARTCAP_PARTLY_SEEN && !certain) ||
		      unties_tasks(update->job, state);
	const struct exemption *exemption;

	/* The wrapper keeps the share of a job that Slurm leaves half updated. */
	if (kind == FAULT_NEVER_FITS && unsafe->midway && !partition->knows_gpu_jobs)
		return false;
	if (unseen ? is_safe_unseen(update, partition) : kind == FAULT_NONE)
		return false;
	exemption = exemption_of(update, state, partition);
	unsafe->exemption = exemption;
	unsafe->copy = *partition;
	unsafe->partition = &unsafe->copy;
	unsafe->never_fits = kind == FAULT_NEVER_FITS && !unseen;
	if (exemption)
		return false;
	unsafe->job = *state;
	unsafe->unseen = unseen;
	return true;
}

/* Looks at the job after the whole update, and then at each point where Slurm could stop. */
static bool find_in(const struct update *update, const partcap_request *change,
		    const struct partition *partition, struct unsafe_update *unsafe)
{
	bool stops = change_may_stop_midway(update->job, change), applied[STAGES];
	partcap_request states[STAGES], state = *update->job;

	for (enum stage stage = 0; stage < STAGES; stage++) {
		applied[stage] = change_apply(&state, change, stage);
		states[stage] = state;
	}
	for (enum stage stage = STAGES - 1; stage > STAGE_NODE_LISTS; stage--) {
		unsafe->midway = stage < STAGE_GPUS;
		if ((!unsafe->midway || (stops && applied[stage])) &&
		    is_unsafe(update, &states[stage], partition, unsafe))
			return true;
	}
	return false;
}

static bool find_in_outcomes(const struct update *update, const struct partition *partition,
			     struct unsafe_update *unsafe)
{
	partcap_request outcomes[CHANGE_OUTCOMES];

	if (!partition || !update_concerns(update, partition))
		return false;
	change_outcomes(update->job, update->change, partition, outcomes);
	for (size_t i = 0; i < CHANGE_OUTCOMES; i++)
		if (find_in(update, &outcomes[i], partition, unsafe))
			return true;
	return false;
}

const struct partition *update_rules(const struct update *update, const struct partition *partition,
				     partcap_mode mode, struct partition *copy)
{
	partcap_request after = *update->job;

	change_apply(&after, update->change, STAGE_PARTITION);
	return target_with_gpu_nodes(update->site, partition, mode, &after, copy);
}

bool update_find_unsafe(const struct update *update, partcap_mode mode,
			struct unsafe_update *unsafe)
{
	const partcap_request *job = update->job, *change = update->change;
	partcap_request early = *job;
	struct partition copy;
	struct targets targets;
	size_t too_small = 0;

	targets_resolve(update->site, change->partition ? change->partition : job->partition,
			change->partition ? SUBMITTED : RECORDED, &targets);
	/* As at submission, a job that the wrapper can start in one of its partitions passes. */
	for (size_t i = 0; i < targets.count; i++)
		if (find_in_outcomes(update,
				     update_rules(update, targets.partitions[i], mode, &copy),
				     unsafe) &&
		    (!unsafe->never_fits || unsafe->partition->knows_gpu_jobs ||
		     ++too_small == targets.count))
			return true;
	/* Slurm sets the node lists before it checks much else, and in the job's old partitions. */
	if (job->flags & PARTCAP_STARTED || !change_apply(&early, change, STAGE_NODE_LISTS))
		return false;
	targets_resolve(update->site, job->partition, RECORDED, &targets);
	unsafe->midway = true;
	for (size_t i = 0; i < targets.count; i++) {
		const struct partition *partition =
			update_rules(update, targets.partitions[i], mode, &copy);

		if (partition && changes_choice_of_nodes(update, partition) &&
		    is_unsafe(update, &early, partition, unsafe))
			return true;
	}
	return false;
}
