/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Judges `scontrol update`. An update is accepted or refused, never rewritten: the tasks of an
 * array share one descriptor, so an edit for one would reach the others.
 */
#include "arith.h"
#include "message.h"
#include "release.h"
#include "target.h"

/* Slurm applies an update in this order, and keeps what it has applied when a field fails. */
enum stage {
	STAGE_PARTITION,
	STAGE_TOTAL_CPUS,
	STAGE_CPUS_PER_NODE,
	STAGE_CPUS_PER_TASK,
	STAGE_NODES,
	STAGE_TASKS,
	STAGE_MEMORY,
	STAGE_THREADS,
	STAGE_SHARING,
	STAGE_GPUS,
	STAGE_TASK_LIMITS, /* for operators only */
	STAGES,
};

#define SHARING_FLAGS (PARTCAP_EXCLUSIVE | PARTCAP_OVERSUBSCRIBE | PARTCAP_CORE_SPEC)

static bool set_count(uint32_t *field, uint32_t value)
{
	if (value)
		*field = value == PARTCAP_CLEARED ? 0 : value;
	return value != 0;
}

static bool set_text(const char **field, const char *value)
{
	if (value)
		*field = value;
	return value != NULL;
}

static bool set_gpus(partcap_request *job, const partcap_request *change)
{
	bool set = set_text(&job->tres_per_job, change->tres_per_job);

	set |= set_text(&job->tres_per_node, change->tres_per_node);
	set |= set_text(&job->tres_per_socket, change->tres_per_socket);
	set |= set_text(&job->tres_per_task, change->tres_per_task);
	set |= set_text(&job->cpus_per_tres, change->cpus_per_tres);
	set |= set_text(&job->memory_per_tres, change->memory_per_tres);
	return set;
}

static bool set_pair(uint32_t *first, uint32_t one, uint32_t *second, uint32_t other)
{
	bool set = set_count(first, one);

	return set_count(second, other) || set;
}

/* Returns whether the update has anything for this stage. */
static bool apply(partcap_request *job, const partcap_request *change, enum stage stage)
{
	switch (stage) {
	case STAGE_PARTITION:
		return set_text(&job->partition, change->partition);
	case STAGE_TOTAL_CPUS:
		return set_pair(&job->min_cpus, change->min_cpus, &job->max_cpus, change->max_cpus);
	case STAGE_CPUS_PER_NODE:
		return change->cpus_per_node != PARTCAP_CLEARED &&
		       set_count(&job->cpus_per_node, change->cpus_per_node);
	case STAGE_CPUS_PER_TASK:
		return set_count(&job->cpus_per_task, change->cpus_per_task);
	case STAGE_NODES:
		return set_pair(&job->min_nodes, change->min_nodes, &job->max_nodes,
				change->max_nodes);
	case STAGE_TASKS:
		return set_pair(&job->tasks, change->tasks, &job->tasks_per_gpu,
				change->tasks_per_gpu);
	case STAGE_MEMORY:
		if (change->memory.kind)
			job->memory = change->memory;
		return change->memory.kind;
	case STAGE_THREADS:
		return set_pair(&job->sockets_per_node, change->sockets_per_node,
				&job->threads_per_core, change->threads_per_core);
	case STAGE_SHARING:
		job->flags |= change->flags & SHARING_FLAGS;
		return change->flags & SHARING_FLAGS;
	case STAGE_GPUS:
		return set_gpus(job, change);
	default:
		return set_pair(&job->tasks_per_node, change->tasks_per_node,
				&job->tasks_per_socket, change->tasks_per_socket);
	}
}

bool partcap_update_matters(const partcap_request *change)
{
	partcap_request scratch = {0};

	for (enum stage stage = 0; stage < STAGES; stage++)
		if (apply(&scratch, change, stage))
			return true;
	return false;
}

/* The fields that some Slurm releases set by themselves, given the ones in the update. */
static partcap_request with_side_effects(const partcap_request *job, const partcap_request *change,
					 const struct queue *queue)
{
	partcap_request merged = *job, full = *change;
	struct demand demand;
	struct slice bad;
	uint64_t nodes;

	for (enum stage stage = 0; stage < STAGES; stage++)
		apply(&merged, change, stage);
	if (set_gpus(&merged, change) &&
	    demand_resolve(&merged, queue, SUBMITTED, RAISE_NONE, &demand, &bad) &&
	    demand.gpus.count && demand.gpus.asks->count[PER_JOB] &&
	    demand.gpus.asks->count[PER_NODE])
		merged.min_nodes = full.min_nodes = full.max_nodes = narrow(demand.min_nodes);
	nodes = or_else(merged.min_nodes, 1);
	if (!change->tasks && (full.min_nodes || change->tasks_per_node || change->tasks_per_gpu)) {
		uint64_t each = or_else(merged.tasks_per_gpu, merged.tasks_per_node);

		if (each || (merged.tasks && merged.tasks < nodes))
			merged.tasks = full.tasks = narrow(nodes * or_else(each, 1));
	}
	if (change->min_cpus)
		return full;
	if (full.min_nodes)
		full.min_cpus = narrow(
			max_of(max_of(job->min_cpus, nodes * merged.cpus_per_node),
			       max_of(merged.tasks, nodes) * or_else(merged.cpus_per_task, 1)));
	else if (change->cpus_per_node)
		full.min_cpus = narrow(nodes * merged.cpus_per_node);
	else
		full.min_cpus = full.tasks;
	return full;
}

static bool may_stop_midway(const partcap_request *job, const partcap_request *change)
{
	uint32_t max_cpus = change->max_cpus ? change->max_cpus : job->max_cpus;
	uint32_t max_nodes = change->max_nodes ? change->max_nodes : job->max_nodes;

	return change->flags & (PARTCAP_MAY_STOP | SHARING_FLAGS) ||
	       job->flags & PARTCAP_ARBITRARY || change->min_cpus == PARTCAP_CLEARED ||
	       change->cpus_per_task == PARTCAP_CLEARED || change->min_nodes == PARTCAP_CLEARED ||
	       change->tasks == PARTCAP_CLEARED ||
	       (max_cpus && max_cpus < or_else(change->min_cpus, job->min_cpus)) ||
	       (max_nodes && max_nodes < or_else(change->min_nodes, job->min_nodes));
}

/* An unsafe job that an update could leave behind. */
struct hazard {
	const struct queue *queue;
	partcap_request job;
	bool midway;
};

static bool find_in(const partcap_request *job, const partcap_request *change,
		    const struct queue *queue, struct hazard *hazard)
{
	bool stops = may_stop_midway(job, change), found = false, changed = false;
	partcap_request state = *job;

	for (enum stage stage = 0; stage < STAGES; stage++) {
		bool applied = apply(&state, change, stage), last = stage >= STAGE_GPUS;

		changed |= applied;
		if (!(last ? changed : applied && stops) ||
		    rules_check(&state, queue, RECORDED).trouble == SAFE)
			continue;
		*hazard = (struct hazard){queue, state, !last};
		found = true;
	}
	return found;
}

static bool find_hazard(const struct targets *targets, partcap_mode mode,
			const partcap_request *job, const partcap_request *change,
			struct hazard *hazard)
{
	for (size_t i = 0; i < targets->count; i++) {
		const struct queue *queue = targets->queues[i];
		partcap_request full;

		if (queue_mode(queue) != mode)
			continue;
		full = with_side_effects(job, change, queue);
		if (find_in(job, &full, queue, hazard) || find_in(job, change, queue, hazard))
			return true;
	}
	return false;
}

/* Offers the CPUs that would make the update safe, in the fields that an owner may set. */
static void suggest_update(partcap_verdict *verdict, const struct targets *targets,
			   const partcap_request *job, const partcap_request *change,
			   const struct hazard *hazard)
{
	partcap_request fuller = *change;
	struct draft draft, repaired;
	const partcap_request *to = &repaired.request;
	struct hazard other;
	char fields[256];
	struct text text = text_open(fields, sizeof(fields));

	draft_start(&draft, &hazard->job);
	draft.request.client = PARTCAP_CLIENT_BATCH;
	if (repair_request(&draft, hazard->queue, &repaired) == REPAIRED) {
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
	if (text.length && !find_hazard(targets, verdict->mode, job, &fuller, &other))
		verdict_say(verdict, "An update is never rewritten. It passes with %s added.",
			    fields);
	else
		verdict_say(verdict, "An update is never rewritten; submit a new job instead.");
}

static void refuse(partcap_verdict *verdict, const struct targets *targets,
		   const partcap_request *job, const partcap_request *change,
		   const struct hazard *hazard)
{
	const char *code;

	verdict->request = hazard->job;
	code = message_fault(verdict, hazard->queue, &hazard->job, RECORDED);
	if (hazard->midway)
		verdict_say(verdict,
			    "Slurm would leave the job like that if another field of this "
			    "update failed. Change its resources in an update of their own.");
	else if (!code)
		suggest_update(verdict, targets, job, change, hazard);
	verdict_place(verdict, hazard->queue, RECORDED);
	verdict_close(verdict, PARTCAP_REJECT, code && !hazard->midway ? code : "update-unsafe");
}

/* Stops Slurm from adding tasks to a job that was pinned with fewer tasks on its last node. */
static void keep_tasks(const partcap_site *site, const partcap_request *change,
		       partcap_verdict *verdict)
{
	const partcap_request *job = &verdict->request;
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

void partcap_decide_update(const partcap_site *site, const partcap_request *job,
			   const partcap_request *change, partcap_decision *decision)
{
	partcap_verdict *verdict = decision->verdicts;
	partcap_request news = *change;
	struct targets targets;
	struct hazard hazard;

	decision->count = 1;
	verdict_start(verdict, job, PARTCAP_MODE_OFF);
	if (news.partition && slice_is(slice_of(news.partition), job->partition))
		news.partition = NULL;
	keep_tasks(site, change, verdict);
	/* As keep_tasks() left it for an earlier task of the array. */
	if (news.tasks == job->tasks && !news.min_nodes && !news.tasks_per_node)
		news.tasks = 0;
	/* Slurm lets a job that has started only shrink. */
	if (job->flags & PARTCAP_STARTED || !partcap_update_matters(&news))
		return;
	targets_resolve(site, news.partition ? news.partition : job->partition,
			news.partition ? SUBMITTED : RECORDED, &targets);
	for (partcap_mode mode = PARTCAP_MODE_ENFORCE; mode > PARTCAP_MODE_OFF; mode--) {
		if (!(targets.modes & 1U << mode))
			continue;
		verdict->mode = mode;
		for (size_t i = targets.count; i--;)
			if (queue_mode(targets.queues[i]) == mode)
				verdict->partition = targets.queues[i]->config->name;
		if (targets.too_many) {
			verdict_refuse_long_list(verdict);
			return;
		}
		if (find_hazard(&targets, mode, job, &news, &hazard)) {
			refuse(verdict, &targets, job, &news, &hazard);
			return;
		}
	}
}
