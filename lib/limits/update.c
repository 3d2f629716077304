/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Judges `scontrol update`. An update is accepted or refused, never rewritten: the tasks of an
 * array share one descriptor, so an edit for one would reach the others.
 */
#include "arith.h"
#include "change.h"
#include "message.h"
#include "recharge.h"

struct update {
	const partcap_site *site;
	const partcap_request *job, *change;
};

/* An unsafe job that an update could leave behind. */
struct hazard {
	const struct queue *queue;
	partcap_request job;
	bool midway, unseen;
	const struct exemption *exemption; /* that let one pass */
};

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
	const partcap_request *change = update->change;

	return queue->group_count > 1 &&
	       (change->nodes || change->exclude || change->constraint || change->prefer);
}

/* A job from before the policy may be unsafe, and must still take other updates. */
static bool concerns(const struct update *update, const struct queue *queue)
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
	       memory.mb <= times(min_of(paid, or_else(limit, paid)),
				  memory.kind == PARTCAP_MEMORY_PER_CPU ? 1 : core);
}

/* For a job that is only partly seen: whether the update is safe whatever the rest is. */
static bool is_safe_unseen(const struct update *update, const struct queue *queue)
{
	partcap_request rest = *update->change;
	bool limits = false;

	for (const struct group *group = queue->groups; group < queue->groups + queue->group_count;
	     group++)
		limits |= group->priced[PARTCAP_CPUS] || group->priced[PARTCAP_MEMORY] ||
			  group->priced[PARTCAP_GPUS] || group->rationed[PARTCAP_CPUS] ||
			  group->rationed[PARTCAP_MEMORY];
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

static bool is_hazard(const struct update *update, const partcap_request *state,
		      const struct queue *queue, struct hazard *hazard)
{
	enum trouble trouble = rules_check(state, queue, RECORDED).trouble;
	bool unseen = state->flags & PARTCAP_PARTLY_SEEN && trouble != NO_GPU;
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

static bool find_hazard(const struct update *update, partcap_mode mode, struct hazard *hazard)
{
	const partcap_request *job = update->job, *change = update->change;
	partcap_request early = *job;
	struct targets targets;

	targets_resolve(update->site, change->partition ? change->partition : job->partition,
			change->partition ? SUBMITTED : RECORDED, &targets);
	for (size_t i = 0; i < targets.count; i++) {
		const struct queue *queue = target_at(targets.queues[i], mode, job);
		partcap_request full;

		if (!queue || !concerns(update, queue))
			continue;
		full = change_with_side_effects(job, change, queue);
		if (find_in(update, &full, queue, hazard) || find_in(update, change, queue, hazard))
			return true;
	}
	/* Slurm sets the node lists before it checks much else, and in the job's old partitions. */
	if (job->flags & PARTCAP_STARTED || !change_apply(&early, change, STAGE_NODE_LISTS))
		return false;
	targets_resolve(update->site, job->partition, RECORDED, &targets);
	hazard->midway = true;
	for (size_t i = 0; i < targets.count; i++) {
		const struct queue *queue = target_at(targets.queues[i], mode, job);

		if (queue && queue->group_count > 1 && is_hazard(update, &early, queue, hazard))
			return true;
	}
	return false;
}

/* Offers the CPUs that would make the update safe, in the fields that an owner may set. */
static void suggest_update(partcap_verdict *verdict, const struct update *update,
			   const struct hazard *hazard)
{
	partcap_request fuller = *update->change;
	struct draft draft, repaired;
	const partcap_request *to = &repaired.request;
	struct hazard other;
	char fields[256];
	struct text text = text_open(fields, sizeof(fields));

	draft_start(&draft, &hazard->job);
	draft.request.client = PARTCAP_CLIENT_BATCH;
	if (!hazard->queue->totals &&
	    repair_request(&draft, hazard->queue, &repaired) == REPAIRED) {
		fuller.cpus_per_task = narrow(or_else(to->cpus_per_task, 1));
		fuller.cpus_per_node = narrow(or_else(to->cpus_per_node, 1));
		fuller.min_cpus = narrow(or_else(to->min_cpus, 1));
		text_add(&text, "CPUsPerTask=%" PRIu32 " MinCPUsNode=%" PRIu32 " NumCPUs=%" PRIu32,
			 fuller.cpus_per_task, fuller.cpus_per_node, fuller.min_cpus);
		if (to->max_nodes != hazard->job.max_nodes) {
			fuller.min_nodes = fuller.max_nodes = to->max_nodes;
			text_add(&text, " NumNodes=%" PRIu32 "-%" PRIu32, to->max_nodes,
				 to->max_nodes);
		}
		if (to->memory.kind == PARTCAP_MEMORY_PER_CPU &&
		    to->memory.mb != hazard->job.memory.mb) {
			fuller.memory = to->memory;
			text_add(&text, " MinMemoryCPU=%" PRIu64, to->memory.mb);
		}
	}
	if (text.length && !find_hazard(&(struct update){update->site, update->job, &fuller},
					verdict->mode, &other))
		verdict_say(verdict, "An update is never rewritten. It passes with %s added.",
			    fields);
	else
		verdict_say(verdict, "An update is never rewritten; submit a new job instead.");
}

static void refuse(partcap_verdict *verdict, const struct update *update,
		   const struct hazard *hazard)
{
	const char *code = "update-unseen";

	verdict->request = hazard->job;
	if (hazard->unseen) {
		verdict->resource = PARTCAP_CPUS;
		verdict_say(verdict,
			    "A job_submit.lua cannot see enough of a queued job to judge this "
			    "update for partition %s; "
			    "submit a new job instead.",
			    hazard->queue->config->name);
	} else {
		code = message_fault(verdict, hazard->queue, &hazard->job, RECORDED, NULL);
		if (hazard->midway)
			verdict_say(verdict,
				    "Slurm would leave the job like that if another field of this "
				    "update failed. Change one field at a time.");
		else if (!code)
			suggest_update(verdict, update, hazard);
		code = code && !hazard->midway ? code : "update-unsafe";
	}
	verdict_advise(verdict, hazard->queue->rules);
	verdict_place(verdict, hazard->queue, RECORDED);
	verdict_close(verdict, PARTCAP_REJECT, code);
}

/* Stops Slurm from adding tasks to a job that was pinned with fewer tasks on its last node. */
static void keep_tasks(const partcap_site *site, const partcap_request *job,
		       const partcap_request *change, partcap_verdict *verdict)
{
	uint32_t release = site->cluster->settings.release;
	struct targets targets;

	if (release < RELEASE_RECOUNTS_TASKS || release >= RELEASE_KEEPS_TASKS || !job->tasks ||
	    job->tasks >= (uint64_t)job->min_nodes * job->tasks_per_node || change->tasks ||
	    change->min_nodes || change->tasks_per_node || change->tasks_per_gpu)
		return;
	targets_resolve(site, job->partition, RECORDED, &targets);
	if (targets.modes & 1U << PARTCAP_MODE_ENFORCE)
		verdict->edits[verdict->edit_count++] =
			(partcap_edit){PARTCAP_FIELD_TASKS, job->tasks, NULL};
}

/* Returns false where no partition has a rule in that mode that the update concerns. */
static bool judge(const struct update *update, const struct targets *targets, partcap_mode mode,
		  partcap_verdict *verdict)
{
	struct hazard hazard = {0};
	const struct queue *concerned = NULL;

	for (size_t i = targets->count; i--;)
		if (target_at(targets->queues[i], mode, update->job) &&
		    concerns(update, targets->queues[i]))
			concerned = targets->queues[i];
	verdict->mode = mode;
	if (targets->too_many) {
		verdict_refuse_unsupported(verdict, TOO_MANY_TARGETS);
	} else if (find_hazard(update, mode, &hazard)) {
		refuse(verdict, update, &hazard);
	} else if (hazard.exemption) {
		verdict->partition = hazard.queue->config->name;
		message_exempt(verdict, hazard.queue, hazard.exemption);
		verdict_close(verdict, PARTCAP_ACCEPT, "exempt");
	} else if (concerned) {
		verdict->partition = concerned->config->name;
	}
	return verdict->partition || verdict->outcome == PARTCAP_REJECT;
}

void partcap_decide_update(const partcap_site *site, const partcap_request *job,
			   const partcap_request *change, partcap_decision *decision)
{
	partcap_verdict *verdict = decision->verdicts;
	partcap_request news = *change;
	const struct update update = {site, job, &news};
	const char *obstacle;
	struct recharge recharge;
	struct targets targets;
	unsigned modes;

	if (news.partition && slice_is(slice_of(news.partition), job->partition))
		news.partition = NULL;
	/* As keep_tasks() left it for an earlier task of the array. */
	if (news.tasks == job->tasks && !news.min_nodes && !news.tasks_per_node)
		news.tasks = 0;
	targets_resolve(site, job->partition, RECORDED, &targets);
	modes = targets_modes(&targets, job);
	if (news.partition)
		targets_resolve(site, news.partition, SUBMITTED, &targets);
	modes |= targets_modes(&targets, job);
	obstacle = recharge_plan(site, &targets, job, &news, &recharge);
	decision->count = 0;
	if (obstacle) {
		verdict_start(&verdict[decision->count++], job, PARTCAP_MODE_ENFORCE);
		verdict_refuse_unsupported(verdict, obstacle);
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
	if (partcap_decision_status(decision))
		return;
	keep_tasks(site, job, change, verdict);
	recharge_record(&recharge, change, verdict);
}
