/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Judges `scontrol update`. An update is accepted or refused, never rewritten: the tasks of an
 * array share one descriptor, so an edit for one would reach the others.
 */
#include "base/arith.h"
#include "decide/cannot_judge.h"
#include "message/message.h"
#include "decide/update_apply.h"
#include "decide/update_check.h"
#include "decide/update_edits.h"
#include "decide/update_start.h"
#include "decide/update_tokens.h"

/* Offers the CPUs that would make the update safe, in the fields that an owner may set. */
static void suggest_update(partcap_verdict *verdict, const struct update *update,
			   const struct unsafe_update *unsafe)
{
	partcap_request fuller = *update->change;
	const struct update mended = {update->site, update->job, &fuller};
	struct budget budget = budget_for(unsafe->partition->group_count);
	struct draft draft;
	struct repair repair;
	const partcap_request *to = &repair.draft.request;
	struct chosen chosen;
	struct unsafe_update other;
	char fields[256];
	struct text text = text_open(fields, sizeof(fields));

	draft_start(&draft, &unsafe->job);
	draft.request.client = PARTCAP_CLIENT_BATCH;
	repair_request(&draft, choice_apply(unsafe->partition, &draft.request, &chosen), &budget,
		       &repair);
	if (unsafe->partition->totals == TOTALS_RATIO && repair.result == REPAIRED) {
		fuller.cpus_per_task = clamp_u32(or_else(to->cpus_per_task, 1));
		fuller.cpus_per_node = clamp_u32(or_else(to->cpus_per_node, 1));
		fuller.min_cpus = clamp_u32(or_else(to->min_cpus, 1));
		text_add(&text, "CPUsPerTask=%" PRIu32 " MinCPUsNode=%" PRIu32 " NumCPUs=%" PRIu32,
			 fuller.cpus_per_task, fuller.cpus_per_node, fuller.min_cpus);
		if (to->max_nodes != unsafe->job.max_nodes) {
			fuller.min_nodes = fuller.max_nodes = to->max_nodes;
			text_add(&text, " NumNodes=%" PRIu32 "-%" PRIu32, to->max_nodes,
				 to->max_nodes);
		}
		if (to->memory.kind == PARTCAP_MEMORY_PER_CPU &&
		    to->memory.mb != unsafe->job.memory.mb) {
			fuller.memory = to->memory;
			text_add(&text, " MinMemoryCPU=%" PRIu64, to->memory.mb);
		}
	}
	if (text.length && !update_find_unsafe(&mended, verdict->mode, &other) &&
	    !update_leaves_stuck(&mended, unsafe->partition))
		verdict_say(verdict, "An update is never rewritten. It passes with %s added.",
			    fields);
	else
		verdict_say(verdict, "An update is never rewritten; submit a new job instead.");
}

static void refuse(partcap_verdict *verdict, const struct update *update,
		   const struct unsafe_update *unsafe)
{
	const struct partition_policy *rules = unsafe->partition->rules;
	enum code code = CODE_UPDATE_UNSEEN;

	verdict->request = unsafe->job;
	if (unsafe->unseen) {
		verdict->resource = PARTCAP_CPUS;
		verdict_say(verdict,
			    "%s cannot see enough of a queued job to judge this update for "
			    "partition %s; "
			    "submit a new job instead.",
			    unsafe->job.flags & PARTCAP_PARTLY_SEEN
				    ? "A job_submit.lua"
				    : "Under --ntasks-per-gpu, a plugin",
			    unsafe->partition->conf->name);
	} else {
		struct check found;

		check_request(&unsafe->job, unsafe->partition, RECORDED, &found);
		code = message_fault(verdict, &found);
		if (found.fault.of_gpu_nodes)
			rules = policy_gpu_nodes_rules(update->site->policy);
		if (unsafe->midway)
			verdict_say(verdict,
				    "Slurm would leave the job like that if another field of this "
				    "update failed. Change one field at a time.");
		else if (!code)
			suggest_update(verdict, update, unsafe);
		code = code && !unsafe->midway ? code : CODE_UPDATE_UNSAFE;
	}
	verdict_advise(verdict, rules);
	verdict_set_footprint(verdict, unsafe->partition, RECORDED);
	verdict_close(verdict, PARTCAP_REJECT, code);
}

/* Stops the releases that count a job's tasks anew at any update, and cut its CPUs to match. */
static void keep_tasks(const partcap_site *site, const partcap_request *job,
		       const partcap_request *change, partcap_verdict *verdict)
{
	uint32_t release = site->cluster->settings.release;
	uint64_t recount = change_recounts_to(job) * job->min_nodes;
	struct targets targets;
	bool matters = false;

	if (release < RELEASE_RECOUNTS_TASKS || release >= RELEASE_KEEPS_TASKS || !job->tasks ||
	    !recount || recount == job->tasks || job->max_nodes > job->min_nodes || change->tasks ||
	    change->min_nodes || change->tasks_per_node || change->tasks_per_gpu)
		return;
	targets_resolve(site, job->partition, RECORDED, &targets);
	for (size_t i = 0; i < targets.count; i++)
		matters |= targets.partitions[i]->modes & 1U << PARTCAP_MODE_ENFORCE &&
			   partition_relies_on_footprint(targets.partitions[i]);
	if (matters)
		verdict->edits[verdict->edit_count++] =
			(partcap_edit){PARTCAP_FIELD_TASKS, job->tasks, NULL};
}

/* Returns false where no partition has a rule in that mode that the update concerns. */
static bool judge(const struct update *update, const struct targets *targets, partcap_mode mode,
		  partcap_verdict *verdict)
{
	struct unsafe_update unsafe = {0};
	const struct partition *concerned = NULL;

	for (size_t i = targets->count; i--;) {
		struct partition copy;
		const struct partition *rules =
			update_rules(update, targets->partitions[i], mode, &copy);

		if (rules && update_concerns(update, rules))
			concerned = targets->partitions[i];
	}
	verdict->mode = mode;
	if (targets->too_many) {
		verdict_refuse_unsupported(verdict, TOO_MANY_TARGETS);
	} else if (update_find_unsafe(update, mode, &unsafe)) {
		refuse(verdict, update, &unsafe);
	} else if (unsafe.exemption) {
		verdict->partition = unsafe.partition->conf->name;
		message_exempt(verdict, unsafe.partition, unsafe.exemption);
		verdict_close(verdict, PARTCAP_ACCEPT, CODE_EXEMPT);
	} else if (concerned) {
		verdict->partition = concerned->conf->name;
	}
	return verdict->partition || verdict->outcome == PARTCAP_REJECT;
}

static void decide_update(const partcap_site *site, const partcap_request *job,
			  const partcap_request *change, partcap_decision *decision)
{
	partcap_verdict *verdict = decision->verdicts;
	partcap_request changed = *change;
	const struct update update = {site, job, &changed};
	const char *obstacle;
	struct recharge recharge;
	struct targets targets;
	unsigned modes;

	if (changed.partition && slice_is(slice_of(changed.partition), job->partition))
		changed.partition = NULL;
	/* As keep_tasks() left it for an earlier task of the array. */
	if (changed.tasks == job->tasks && !changed.min_nodes && !changed.tasks_per_node)
		changed.tasks = 0;
	targets_resolve(site, job->partition, RECORDED, &targets);
	modes = targets_modes(&targets, job);
	if (changed.partition)
		targets_resolve(site, changed.partition, SUBMITTED, &targets);
	modes |= targets_modes(&targets, job);
	/* In any partition, since the job could then be moved. */
	obstacle = site->enforces ? change_hides_gpus(job, change, site->cluster->settings.release)
				  : NULL;
	if (!obstacle)
		obstacle = recharge_plan(site, &targets, job, &changed, &recharge);
	decision->count = 0;
	if (obstacle) {
		verdict_start(&verdict[decision->count++], job, PARTCAP_MODE_ENFORCE);
		verdict_refuse_unsupported(verdict, obstacle);
		return;
	}
	if (move_refuse_harm(&update, &targets, verdict)) {
		decision->count = 1;
		return;
	}
	for (partcap_mode mode = PARTCAP_MODE_ENFORCE; mode > PARTCAP_MODE_OFF; mode--) {
		if (!(modes & 1U << mode))
			continue;
		verdict_start(&verdict[decision->count], job, mode);
		if (judge(&update, &targets, mode, &verdict[decision->count]) &&
		    verdict[decision->count++].outcome == PARTCAP_REJECT)
			break;
	}
	if (!decision->count)
		verdict_start(&verdict[decision->count++], job, PARTCAP_MODE_OFF);
	if (!partcap_decision_status(decision) && modes & 1U << PARTCAP_MODE_ENFORCE &&
	    update_refuse_stuck(&update, &targets, verdict))
		decision->count = 1;
	if (changed.partition)
		decision_require_wrapper(site, changed.partition, job, decision);
	if (partcap_decision_status(decision))
		return;
	keep_tasks(site, job, change, verdict);
	recharge_record(&recharge, change, verdict);
}

void partcap_decide_update(const partcap_site *site, const partcap_request *job,
			   const partcap_request *change, partcap_decision *decision)
{
	char list[EXCLUDE_SIZE];
	struct text kept = text_open(list, sizeof(list));
	partcap_request mended = *job;
	const char *edit = list;

	/* Slurm refuses every update of a job whose --exclude names a node that it does not have.
	 */
	if (exclude_drop_retired(site, job, &kept))
		mended.exclude = list;
	decide_update(site, &mended, change, decision);
	if (mended.exclude != list)
		return;
	if (!partcap_decision_status(decision))
		verdict_edit_text(decision->verdicts, PARTCAP_FIELD_RECORDED_EXCLUDE, job->exclude,
				  &edit);
	for (size_t i = 0; i < decision->count; i++)
		if (decision->verdicts[i].request.exclude == list)
			decision->verdicts[i].request.exclude = job->exclude;
}
