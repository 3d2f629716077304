/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Says why a job cannot go ahead as it is. */
#include "message/message.h"

#include "base/arith.h"
#include "message/case_file.h"

static const char *const over_share_codes[] = {"cpus-over-share", "memory-over-share",
					       "gpus-over-share"};

/* "608G, 152 CPUs": the share, with the resource at fault first. */
static struct word share_text(const struct group *group, partcap_resource first)
{
	struct word word;
	struct text text = text_open(word.text, sizeof(word.text));

	text_add(&text, "%s", word_amount(first, group->share[first]).text);
	for (partcap_resource r = 0; r < PARTCAP_GPUS; r++)
		if (r != first && group->share[r] != PARTCAP_UNCAPPED)
			text_add(&text, ", %s", word_amount(r, group->share[r]).text);
	return word;
}

static const char *say_over_allowance(partcap_verdict *verdict, const struct case_file *file)
{
	const struct fault *fault = file->fault;
	const struct demand *demand = file->demand;
	const char *node = demand->queue->cluster->nodes[fault->group->first_node].name;

	verdict->resource = demand->gpus.count ? fault->resource : PARTCAP_GPUS;
	if (!demand->gpus.count) {
		verdict_say(verdict,
			    "partition %s keeps the CPUs and memory of nodes like %s for jobs with "
			    "a GPU.",
			    file->partition, node);
		return "gpu-required";
	}
	verdict_say(verdict,
		    "The job %s hold %s of a node like %s, where partition %s allows its GPUs %s; "
		    "more would "
		    "leave other GPUs without theirs.",
		    demand->max_nodes > 1 ? "may" : "would",
		    word_amount(fault->resource, fault->held).text, node, file->partition,
		    word_amount(fault->resource, fault->allowed).text);
	return fault->resource == PARTCAP_CPUS ? "cpus-over-allowance" : "memory-over-allowance";
}

/* The resource of which the job needs more than the share on every node that it could use. */
static partcap_resource resource_over_share(const struct case_file *file, uint64_t *amount)
{
	static const partcap_resource order[] = {PARTCAP_GPUS, PARTCAP_MEMORY, PARTCAP_CPUS};
	const struct demand *demand = file->demand;
	const struct load *load = file->load;
	uint64_t tasks = demand->overcommit ? 1 : div_up(demand->tasks, demand->max_nodes);
	uint64_t threads = max_of(max_of(load->threads_least, demand->cpus_per_node),
				  times(tasks, demand->cpus_per_task));
	uint64_t needs[] = {load_cpus(load, threads), load->footprint.least[PARTCAP_MEMORY],
			    load->footprint.least[PARTCAP_GPUS]};
	const uint64_t *share = load->group->share;

	if (!demand->tasks || demand->min_nodes == demand->max_nodes) {
		if (needs[PARTCAP_GPUS] <= share[PARTCAP_GPUS])
			needs[PARTCAP_GPUS] = load->footprint.most[PARTCAP_GPUS];
		needs[PARTCAP_MEMORY] = load_memory(load, threads);
	}
	/* Memory that merely follows the CPUs is not the cause. */
	if (needs[PARTCAP_CPUS] > share[PARTCAP_CPUS] && !demand->memory_per_gpu &&
	    demand->memory.kind == PARTCAP_MEMORY_PER_CPU &&
	    demand->cpus_per_task <= or_else(demand->request->cpus_per_task, 1))
		needs[PARTCAP_MEMORY] = 0;
	for (size_t i = 0; i < COUNT_OF(order); i++) {
		*amount = needs[order[i]];
		if (*amount > share[order[i]])
			return order[i];
	}
	return PARTCAP_RESOURCES;
}

static struct word what_is_over(const struct case_file *file, partcap_resource resource,
				uint64_t amount)
{
	const struct demand *demand = file->demand;
	struct word word;
	struct text text = text_open(word.text, sizeof(word.text));

	if (demand->whole_node)
		text_add(&text, "A whole node (--exclusive) has %s, which",
			 word_amount(resource, amount).text);
	else if (resource != PARTCAP_MEMORY)
		text_add(&text, "The job would hold %s of a node%s, which",
			 word_amount(resource, amount).text,
			 resource == PARTCAP_CPUS && load_leaves_threads_idle(file->load)
				 ? " with the idle threads of its cores"
				 : "");
	else
		text_add(&text, "%s comes to %s on a node, which", case_memory_source(demand).text,
			 word_amount(resource, amount).text);
	return word;
}

static void say_over_share(partcap_verdict *verdict, const struct case_file *file, uint64_t amount)
{
	const struct demand *demand = file->demand;
	const struct group *group = file->load->group;
	bool as_asked = verdict->resource == PARTCAP_MEMORY && !demand->whole_node &&
			!demand->memory_per_gpu && demand->memory.mb == amount;
	struct word subject = as_asked ? case_memory_source(demand)
				       : what_is_over(file, verdict->resource, amount);
	struct word share = share_text(group, verdict->resource);

	if (demand->queue->group_count > 1)
		verdict_say(verdict,
			    "%s is more than partition %s may hold of a node like %s (%s).",
			    subject.text, file->partition,
			    demand->queue->cluster->nodes[group->first_node].name, share.text);
	else
		verdict_say(verdict, "%s is more than partition %s may hold of one node (%s).",
			    subject.text, file->partition, share.text);
}

/* A job that is too large even for the largest share is told that one. */
static void prefer_roomiest(struct case_file *file, struct load *space)
{
	const struct queue *queue = file->demand->queue;
	const struct load *at_fault = file->load;
	uint64_t amount;

	if (at_fault->group == &queue->groups[queue->roomiest])
		return;
	load_compute(file->demand, &queue->groups[queue->roomiest], space);
	file->load = space;
	if (space->lands != at_fault->lands ||
	    resource_over_share(file, &amount) == PARTCAP_RESOURCES)
		file->load = at_fault;
}

static void say_unsafe(partcap_verdict *verdict, const struct case_file *file)
{
	const struct load *load = file->load;
	const struct group *group = load->group;
	partcap_resource bought = file->bought;
	uint64_t threads = load->threads_least;

	if (file->fault->trouble == SHARES_CPUS)
		verdict_say(verdict,
			    "partition %s cannot count CPUs that jobs share (--oversubscribe).",
			    file->partition);
	else if (file->fault->trouble == UNCHARGED)
		verdict_say(verdict,
			    "The job could hold more of a node than the tokens by which partition "
			    "%s counts it.",
			    file->partition);
	else if (file->fault->trouble == UNDEFAULTED)
		verdict_say(verdict, "partition %s wants a GPU job to name its %s.",
			    file->partition,
			    file->fault->resource == PARTCAP_CPUS ? "CPUs" : "memory");
	else if (bought != PARTCAP_CPUS)
		verdict_say(verdict,
			    "partition %s %s, so %s needs %s on a node where the job may hold only "
			    "%" PRIu64 ".",
			    file->partition, case_rate(file->demand->queue, group, bought).text,
			    case_goods(file).text,
			    word_count(max_of(max_of(file->demand->raise_cpus,
						     load_cpus(load, threads) + 1),
					      price_of(group, bought,
						       bought == PARTCAP_GPUS
							       ? load_gpus(load, threads)
							       : load_memory(load, threads))),
				       "CPU")
				    .text,
			    load_cpus(load, threads));
	else if (file->fault->trouble == UNCOUNTED)
		verdict_say(verdict,
			    "Slurm would not count %s towards the %s that partition %s may hold of "
			    "one node.",
			    load_leaves_threads_idle(load)
				    ? "the idle threads of the job's cores"
				    : "the job's minimum CPUs a node (--mincpus)",
			    word_count(group->currency, "CPU").text, file->partition);
	else
		verdict_say(verdict,
			    "The job may get %s of a node, which is more than partition %s may "
			    "hold (%s).",
			    word_amount(file->fault->resource,
					load->footprint.most[file->fault->resource])
				    .text,
			    file->partition, share_text(group, file->fault->resource).text);
}

static void say_taskless(partcap_verdict *verdict, const struct case_file *file)
{
	verdict->resource = PARTCAP_CPUS;
	verdict_say(verdict,
		    "%s one of its nodes could get no task. Slurm would then give it every "
		    "free CPU there, past what partition %s allows.",
		    file->demand->forced_nodes > 1
			    ? "If the job has --distribution=plane,"
			    : "The job has too few tasks or CPUs for its nodes, so",
		    file->partition);
}

const char *message_fault(partcap_verdict *verdict, const struct assessment *found)
{
	struct case_file file;
	struct load roomiest;
	uint64_t amount;

	if (!case_open(&file, found)) {
		verdict->resource = PARTCAP_GPUS;
		if (file.fault->trouble == NO_GPU) {
			verdict_say(verdict, "partition %s is for jobs that ask for a GPU.",
				    file.partition);
			return "gpu-required";
		}
		if (file.fault->item.length > TRES_LIMIT)
			verdict_say(verdict, "a list of GRES may have at most %u bytes.",
				    (unsigned)TRES_LIMIT);
		else
			verdict_say(verdict, "partition %s cannot account for \"%s\".",
				    file.partition, word_safe(file.fault->item).text);
		return "request-unsupported";
	}
	if (file.fault->trouble == TASKLESS) {
		say_taskless(verdict, &file);
		return NULL;
	}
	if (file.fault->trouble == STRANDS)
		return say_over_allowance(verdict, &file);
	prefer_roomiest(&file, &roomiest);
	verdict->resource = resource_over_share(&file, &amount);
	if (verdict->resource != PARTCAP_RESOURCES) {
		say_over_share(verdict, &file, amount);
		return over_share_codes[verdict->resource];
	}
	verdict->resource = file.bought;
	say_unsafe(verdict, &file);
	return NULL;
}

const char *message_refusal(partcap_verdict *verdict, const struct draft *given,
			    const struct assessment *found, enum repair repair)
{
	const struct queue *queue = found->queue;
	struct assessment anew;
	struct draft mended;
	bool edited = repair_options(given, found, &mended);
	const char *code;

	if (edited && repair == REPAIRED && !given->request.memory.kind &&
	    mended.request.memory.kind == PARTCAP_MEMORY_PER_CPU) {
		verdict->resource = PARTCAP_MEMORY;
		verdict_say(verdict,
			    "The job names no memory and partition %s has no default, so it would "
			    "take all of a node's.",
			    queue->config->name);
		return "rewrite-needed";
	}
	edited &= repair != REPAIRED;
	if (edited)
		rules_assess(&mended.request, queue, SUBMITTED, &anew);
	code = message_fault(verdict, edited ? &anew : found);
	if (repair == REPAIRED)
		return "rewrite-needed";
	if (repair == STEPS_WOULD_BREAK) {
		verdict_say(verdict, "On this Slurm release, srun would not start the right tasks "
				     "if the job were rewritten.");
		return "steps-would-break";
	}
	if (code)
		return code;
	if (found->fault.trouble != TASKLESS)
		verdict_say(verdict, "%s",
			    queue_has_tokens(queue)
				    ? "No even layout of the job fits the partition's nodes."
				    : "CPUs can only be added to every task alike, and no such "
				      "layout fits "
				      "the partition's nodes.");
	return "no-layout-fits";
}
