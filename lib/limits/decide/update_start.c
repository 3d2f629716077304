/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "decide/update_start.h"

#include "check/slurm_limits.h"
#include "decide/update_apply.h"
#include "footprint/choice.h"
#include "message/note.h"
#include "message/verdict.h"
#include "syntax/hostlist.h"

/*
 * _update_job() sets a field without deriving the others anew, as the clients do. Slurm then finds
 * no node for counts that contradict each other.
 */
static bool counts_agree(const struct resolved_request *job)
{
	const partcap_request *request = job->request;
	uint64_t nodes = or_else(request->min_nodes, 1), named = 0;
	uint64_t tasks = or_else(job->tasks, times(nodes, or_else(job->tasks_per_node, 1)));
	uint64_t cpus = times(resolved_asks_overcommit(job) ? nodes : tasks, job->cpus_per_task);

	if (request->nodes && hostlist_size(request->nodes, &named) &&
	    named > or_else(request->max_nodes, UNBOUNDED))
		return false;
	if (job->tasks_per_node &&
	    tasks > times(job->tasks_per_node, or_else(request->max_nodes, UNBOUNDED)))
		return false;
	return tasks >= nodes && job->min_cpus >= cpus &&
	       or_else(request->max_cpus, UNBOUNDED) >= job->min_cpus &&
	       (job->min_cpus <= times(nodes, job->cpus_per_node) || job->min_cpus == cpus);
}

/* For a job with the counts that a rewrite gave it, any doubt counts. Another must be too large. */
static bool can_start(const partcap_request *job, const struct partition *partition, bool laid_out)
{
	struct resolved_request resolved;
	struct partition_footprint overall;
	struct chosen chosen;
	struct slice bad;

	if (!request_resolve(job, choice_apply(partition, job, &chosen), RECORDED, RAISE_NONE,
			     &resolved, &bad))
		return true;
	overall = partition_footprint_of(&resolved);
	if (laid_out)
		return counts_agree(&resolved) && overall.has_room &&
		       limits_let_start(job, partition);
	return !partition->conf->max_cpus_per_node || resolved.may_overcommit || !overall.tasks ||
	       resolved.tasks <= overall.tasks;
}

static partcap_request job_after(const struct update *update, const struct partition *partition)
{
	partcap_request after = *update->job, outcomes[CHANGE_OUTCOMES];

	change_outcomes(update->job, update->change, partition, outcomes);
	for (enum stage stage = 0; stage < STAGES; stage++)
		change_apply(&after, outcomes, stage);
	return after;
}

static bool sets_counts(const partcap_request *change)
{
	partcap_request scratch = {0};

	for (enum stage stage = STAGE_TOTAL_CPUS; stage <= STAGE_TASKS; stage++)
		if (change_apply(&scratch, change, stage))
			return true;
	return false;
}

bool update_leaves_stuck(const struct update *update, const struct partition *partition)
{
	const partcap_request *job = update->job;
	bool laid_out = note_read(job->note).lays_out;
	partcap_request after;

	if (job->flags & (PARTCAP_STARTED | PARTCAP_PARTLY_SEEN) ||
	    (!laid_out && !(partition->sums && partition->at[PARTCAP_MODE_ENFORCE])) ||
	    !(partcap_update_matters(update->change) || change_chooses_nodes(update->change)))
		return false;
	after = job_after(update, partition);
	/* A doubt that the job had before is not the update's doing, unless that sets a count. */
	return !can_start(&after, partition, laid_out) &&
	       (sets_counts(update->change) || can_start(job, partition, laid_out));
}

/* Offers the total of CPUs that Slurm would not work out by itself. */
static bool offer_cpus(const struct update *update, const struct partition *partition,
		       partcap_verdict *verdict)
{
	partcap_request after = job_after(update, partition), fuller = *update->change;
	const struct update mended = {update->site, update->job, &fuller};
	struct unsafe_update unsafe;

	fuller.min_cpus = clamp_u32(times(max_of(after.tasks, or_else(after.min_nodes, 1)),
					  or_else(after.cpus_per_task, 1)));
	if (update->change->min_cpus || update_leaves_stuck(&mended, partition) ||
	    update_find_unsafe(&mended, PARTCAP_MODE_ENFORCE, &unsafe))
		return false;
	verdict_say(verdict,
		    "It passes with NumCPUs=%" PRIu32 " added. A new job may need fewer CPUs.",
		    fuller.min_cpus);
	return true;
}

bool update_refuse_stuck(const struct update *update, const struct targets *targets,
			 partcap_verdict *verdict)
{
	const struct partition *first = targets->partitions[0];

	for (size_t i = 0; i < targets->count; i++)
		if (!update_leaves_stuck(update, targets->partitions[i]))
			return false;
	if (!targets->count)
		return false;
	verdict_start(verdict, update->job, PARTCAP_MODE_ENFORCE);
	verdict->partition = first->conf->name;
	verdict->resource = PARTCAP_CPUS;
	if (note_read(update->job->note).lays_out)
		verdict_say(verdict,
			    "The job was rewritten to %s a task, and with this update Slurm might "
			    "never start it.",
			    word_count(or_else(update->job->cpus_per_task, 1), "CPU").text);
	else
		verdict_say(
			verdict,
			"With this update the job has more tasks than partition %s has room for.",
			first->conf->name);
	if (!offer_cpus(update, first, verdict))
		verdict_say(verdict, "Submit a new job instead.");
	verdict_close(verdict, PARTCAP_REJECT, CODE_UPDATE_NEVER_STARTS);
	return true;
}
