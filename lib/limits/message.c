/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "message.h"

#include "arith.h"

static const char *const over_share_codes[] = {"cpus-over-share", "memory-over-share",
					       "gpus-over-share"};

/* The option, or the default, that sets the job's memory. */
static struct word memory_source(const struct demand *demand)
{
	const partcap_request *request = demand->request;
	partcap_memory memory =
		request->memory.kind ? request->memory : demand->queue->defaults.default_memory;
	struct word word;
	struct text text = text_open(word.text, sizeof(word.text));
	bool given = request->memory.kind || demand->gpus.memory_each;

	text_add(&text, "%s--mem%s=%s", given ? "" : "the default ",
		 demand->memory_per_gpu			 ? "-per-gpu"
		 : memory.kind == PARTCAP_MEMORY_PER_CPU ? "-per-cpu"
							 : "",
		 word_size(or_else(demand->memory_per_gpu, memory.mb)).text);
	return word;
}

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

/* "gives 4G a CPU" */
static struct word rate_text(const struct queue *queue, const struct group *group,
			     partcap_resource resource)
{
	uint64_t per_cpu = or_else(queue_max_per_cpu(queue), UINT64_MAX);
	struct word word;
	struct text text = text_open(word.text, sizeof(word.text));

	if (group->priced[PARTCAP_MEMORY])
		per_cpu = min_of(per_cpu, group->share[PARTCAP_MEMORY] / group->currency);
	if (resource == PARTCAP_GPUS)
		text_add(&text, "keeps to %s of a node by charging %s a GPU",
			 word_count(group->share[resource], "GPU").text,
			 word_count(price_of(group, resource, 1), "CPU").text);
	else
		text_add(&text, "gives %s a CPU", word_size_rough(per_cpu).text);
	return word;
}

/* A request with its fault, as the messages need it. */
struct case_file {
	const char *partition;
	struct fault fault;
	struct demand demand;
	struct load load;	 /* on the group at fault, without Slurm's raise */
	partcap_resource bought; /* what the missing CPUs are for; PARTCAP_CPUS for nothing else */
};

static bool case_open(struct case_file *file, const struct queue *queue,
		      const partcap_request *request, enum origin origin)
{
	file->partition = queue->config->name;
	file->fault = rules_check(request, queue, origin);
	if (!file->fault.group ||
	    !demand_resolve(request, queue, origin, RAISE_NONE, &file->demand, &file->fault.item))
		return false;
	load_compute(&file->demand, file->fault.group, &file->load);
	file->bought = file->fault.trouble == UNDERPAID ? file->fault.resource
		       : file->demand.raised		? PARTCAP_MEMORY
							: PARTCAP_CPUS;
	/* Memory that is paid for by the CPU falls short only because idle threads are not. */
	if (file->bought == PARTCAP_MEMORY && !file->demand.memory_per_gpu &&
	    file->demand.memory.kind == PARTCAP_MEMORY_PER_CPU &&
	    file->demand.memory.mb <= paid_memory_per_cpu(queue))
		file->bought = PARTCAP_CPUS;
	return true;
}

static struct word goods_text(const struct case_file *file)
{
	struct word word;
	struct text text = text_open(word.text, sizeof(word.text));

	if (file->bought == PARTCAP_MEMORY)
		return memory_source(&file->demand);
	text_add(&text, "a job with %s",
		 word_count(file->load.footprint.most[PARTCAP_GPUS], "GPU").text);
	return word;
}

static const char *say_cause_of_rewrite(partcap_verdict *verdict, const struct case_file *file,
					const struct demand *after, const struct load *load)
{
	const struct demand *before = &file->demand;
	uint64_t tasks = after->overcommit ? 1 : after->tasks_most;
	uint64_t now = load->footprint.most[PARTCAP_CPUS];
	uint64_t was = load_cpus(&file->load,
				 max_of(tasks * before->cpus_per_task,
					max_of(before->cpus_per_node, demand_gpu_cpus(before))));
	bool open = after->tasks_least < tasks && !after->tasks_per_node;

	if (file->bought != PARTCAP_CPUS &&
	    (now > was || after->cpus_per_task > before->cpus_per_task)) {
		struct word rate = rate_text(before->queue, load->group, file->bought);

		if (open || now <= was)
			verdict_say(verdict,
				    "partition %s %s, so %s now holds %s a task instead of %" PRIu64
				    ".",
				    file->partition, rate.text, goods_text(file).text,
				    word_count(after->cpus_per_task, "CPU").text,
				    before->cpus_per_task);
		else
			verdict_say(verdict,
				    "partition %s %s, so %s now holds %s%s instead of %" PRIu64 ".",
				    file->partition, rate.text, goods_text(file).text,
				    word_count(now, "CPU").text,
				    after->max_nodes > 1 ? " a node" : "", was);
		return "cpus-raised";
	}
	/* CPUs that came with its GPUs are only spelled differently. */
	if (after->cpus_per_task <= before->cpus_per_task ||
	    (before->cpus_per_gpu && file->fault.trouble == STRANDS))
		return NULL;
	verdict_say(verdict,
		    "partition %s must count %s, so each task now asks for %s instead of %" PRIu64
		    ".",
		    file->partition,
		    load_leaves_threads_idle(&file->load) ? "the idle threads of the job's cores"
							  : "all of the job's CPUs",
		    word_count(after->cpus_per_task, "CPU").text, before->cpus_per_task);
	return load_leaves_threads_idle(&file->load) ? "whole-cores" : "cpus-raised";
}

static const char *say_pin(partcap_verdict *verdict, const struct case_file *file,
			   const partcap_request *after)
{
	const partcap_request *before = file->demand.request;
	struct word each = {""};
	struct text text = text_open(each.text, sizeof(each.text));

	if (after->max_nodes == before->max_nodes && after->min_nodes == before->min_nodes &&
	    after->tasks_per_node == before->tasks_per_node &&
	    (tokens_in(after->tres_per_node) ||
	     slice_is(slice_of(after->tres_per_node), before->tres_per_node)))
		return NULL;
	if (after->tasks_per_node && after->max_nodes > 1)
		text_add(&text, " with up to %s each",
			 word_count(after->tasks_per_node, "task").text);
	verdict_say(verdict,
		    "The job now runs on exactly %s%s, so that partition %s can count what it "
		    "holds of %s.",
		    word_count(after->max_nodes, "node").text, each.text, file->partition,
		    after->max_nodes > 1 ? "each" : "it");
	return "nodes-pinned";
}

static const char *first_code(const char *code, const char *other)
{
	return code ? code : other;
}

static const char *say_over_allowance(partcap_verdict *verdict, const struct case_file *file)
{
	const struct fault *fault = &file->fault;
	const struct demand *demand = &file->demand;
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
	const struct demand *demand = &file->demand;
	const struct load *load = &file->load;
	uint64_t tasks = demand->overcommit ? 1 : div_up(demand->tasks, demand->max_nodes);
	uint64_t threads = max_of(max_of(load->threads_least, demand->cpus_per_node),
				  times(tasks, demand->cpus_per_task));
	uint64_t needs[] = {load_cpus(load, threads), load->footprint.least[PARTCAP_MEMORY],
			    load->footprint.least[PARTCAP_GPUS]};
	const uint64_t *share = load->group->share;

	if (!demand->tasks || demand->min_nodes == demand->max_nodes) {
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

static void say_over_share(partcap_verdict *verdict, const struct case_file *file, uint64_t amount)
{
	const struct demand *demand = &file->demand;
	partcap_resource resource = verdict->resource;
	struct word held = word_amount(resource, amount);
	char subject[400];
	struct text text = text_open(subject, sizeof(subject));

	if (demand->whole_node)
		text_add(&text, "A whole node (--exclusive) has %s, which", held.text);
	else if (resource != PARTCAP_MEMORY)
		text_add(&text, "The job would hold %s of a node%s, which", held.text,
			 resource == PARTCAP_CPUS && load_leaves_threads_idle(&file->load)
				 ? " with the idle threads of its cores"
				 : "");
	else if (demand->memory_per_gpu || demand->memory.mb != amount)
		text_add(&text, "%s comes to %s on a node, which", memory_source(demand).text,
			 held.text);
	else
		text_add(&text, "%s", memory_source(demand).text);
	verdict_say(verdict, "%s is more than partition %s may hold of %s%s (%s).", subject,
		    file->partition, demand->queue->group_count > 1 ? "a node like " : "one node",
		    demand->queue->group_count > 1
			    ? demand->queue->cluster->nodes[file->load.group->first_node].name
			    : "",
		    share_text(file->load.group, resource).text);
}

static void say_unsafe(partcap_verdict *verdict, const struct case_file *file)
{
	const struct load *load = &file->load;
	const struct group *group = load->group;
	partcap_resource bought = file->bought;
	uint64_t threads = load->threads_least;

	if (file->fault.trouble == SHARES_CPUS)
		verdict_say(verdict,
			    "partition %s cannot count CPUs that jobs share (--oversubscribe).",
			    file->partition);
	else if (file->fault.trouble == UNCHARGED)
		verdict_say(verdict,
			    "The job could hold more of a node than the tokens by which partition "
			    "%s counts it.",
			    file->partition);
	else if (file->fault.trouble == UNDEFAULTED)
		verdict_say(verdict, "partition %s wants a GPU job to name its %s.",
			    file->partition,
			    file->fault.resource == PARTCAP_CPUS ? "CPUs" : "memory");
	else if (bought != PARTCAP_CPUS)
		verdict_say(verdict,
			    "partition %s %s, so %s needs %s on a node where the job may hold only "
			    "%" PRIu64 ".",
			    file->partition, rate_text(file->demand.queue, group, bought).text,
			    goods_text(file).text,
			    word_count(max_of(max_of(file->demand.raise_cpus,
						     load_cpus(load, threads) + 1),
					      price_of(group, bought,
						       bought == PARTCAP_GPUS
							       ? load_gpus(load, threads)
							       : load_memory(load, threads))),
				       "CPU")
				    .text,
			    load_cpus(load, threads));
	else if (file->fault.trouble == UNCOUNTED)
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
			    word_amount(file->fault.resource,
					load->footprint.most[file->fault.resource])
				    .text,
			    file->partition, share_text(group, file->fault.resource).text);
}

const char *message_fault(partcap_verdict *verdict, const struct queue *queue,
			  const partcap_request *request, enum origin origin)
{
	struct case_file file;
	uint64_t amount;

	if (!case_open(&file, queue, request, origin)) {
		verdict->resource = PARTCAP_GPUS;
		if (file.fault.trouble == NO_GPU) {
			verdict_say(verdict, "partition %s is for jobs that ask for a GPU.",
				    file.partition);
			return "gpu-required";
		}
		verdict_say(verdict, "partition %s cannot account for \"%s\".", file.partition,
			    word_safe(file.fault.item).text);
		return "request-unsupported";
	}
	if (file.fault.trouble == STRANDS)
		return say_over_allowance(verdict, &file);
	verdict->resource = resource_over_share(&file, &amount);
	if (verdict->resource != PARTCAP_RESOURCES) {
		say_over_share(verdict, &file, amount);
		return over_share_codes[verdict->resource];
	}
	verdict->resource = file.bought;
	say_unsafe(verdict, &file);
	return NULL;
}

static const char *say_options(partcap_verdict *verdict, const struct queue *queue,
			       const partcap_request *before, const partcap_request *mended)
{
	const char *code = NULL, *name = queue->config->name;
	struct gpu_request gpus;
	struct slice bad;

	if (!tres_parse_request(mended, &gpus, &bad))
		return NULL;
	if (mended->memory.kind != before->memory.kind) {
		if (mended->memory.kind == PARTCAP_MEMORY_PER_CPU)
			verdict_say(verdict,
				    "The job names no memory and partition %s has no default, so "
				    "it gets %s a CPU.",
				    name, word_size_rough(mended->memory.mb).text);
		else
			verdict_say(verdict,
				    "The job names no memory, so it gets the %s that its part of a "
				    "GPU allows.",
				    word_size_rough(mended->memory.mb).text);
		code = "memory-defaulted";
	}
	if (mended->memory_per_tres != before->memory_per_tres) {
		verdict_say(verdict, "The job names no memory, so partition %s gives it %s a GPU.",
			    name, word_size_rough(gpus.memory_each).text);
		code = "memory-defaulted";
	}
	if (mended->cpus_per_tres != before->cpus_per_tres) {
		verdict_say(verdict, "The job names no CPUs, so partition %s gives it %s a GPU.",
			    name, word_count(gpus.cpus_each, "CPU").text);
		code = first_code(code, "cpus-defaulted");
	}
	if (mended->flags != before->flags) {
		verdict_say(verdict,
			    "partition %s cannot count CPUs that jobs share, so --oversubscribe is "
			    "dropped.",
			    name);
		code = first_code(code, "sharing-cleared");
	}
	return code;
}

const char *message_charge(partcap_verdict *verdict, const struct queue *queue,
			   const partcap_request *before, const partcap_request *after,
			   const struct charge *charge)
{
	struct case_file file = {.partition = queue->config->name, .demand.request = before};
	const char *code = say_pin(verdict, &file, after);
	char amounts[200];
	struct text text = text_open(amounts, sizeof(amounts));

	if (after->cpus_per_task > or_else(before->cpus_per_task, 1)) {
		verdict_say(verdict,
			    "So that the job gets the CPUs that it is charged for, each task now "
			    "asks for %s.",
			    word_count(after->cpus_per_task, "CPU").text);
		code = first_code(code, "cpus-raised");
	}
	for (partcap_resource r = 0; r < PARTCAP_RESOURCES; r++)
		if (charge->of[r])
			text_join(&text, ", ", "%s", word_amount(r, charge->of[r]).text);
	verdict_say(verdict, "partition %s charges the job %s on each node%s.", file.partition,
		    text.length ? amounts : "nothing",
		    charge->exact ? "" : ", the most that it can hold of one");
	return first_code(code, charge->exact ? "charged" : "charged-worst-case");
}

static const char *say_steering(partcap_verdict *verdict, const struct queue *queue,
				const partcap_request *before, const partcap_request *after)
{
	size_t given = slice_of(before->exclude).length;

	if (slice_of(after->exclude).length == given)
		return NULL;
	verdict_say(verdict,
		    "The job is more than partition %s allows on %s, so it will run on its other "
		    "nodes.",
		    queue->config->name,
		    word_safe(slice_of(after->exclude + given + (given > 0))).text);
	return "nodes-excluded";
}

const char *message_rewrite(partcap_verdict *verdict, const struct queue *queue,
			    const partcap_request *before, const partcap_request *after)
{
	const char *code = say_steering(verdict, queue, before, after);
	struct case_file file;
	struct demand demand;
	struct draft mended;
	struct load load;

	draft_start(&mended, before);
	mended.request.exclude = after->exclude;
	if (repair_options(&mended, queue))
		code = first_code(code, say_options(verdict, queue, before, &mended.request));
	if (case_open(&file, queue, &mended.request, SUBMITTED) &&
	    demand_resolve(after, queue, SUBMITTED, RAISE_NONE, &demand, &file.fault.item)) {
		load_compute(&demand, file.fault.group, &load);
		verdict->resource = file.bought;
		code = first_code(code, say_cause_of_rewrite(verdict, &file, &demand, &load));
		code = first_code(code, say_pin(verdict, &file, after));
	}
	if (before->threads_per_core != after->threads_per_core &&
	    before->client == PARTCAP_CLIENT_BATCH)
		verdict_say(verdict,
			    "Tasks keep their cores, but are no longer bound to %s of each.",
			    word_count(before->threads_per_core, "thread").text);
	if (!code)
		verdict_say(verdict,
			    "The job's CPUs are now spelled so that partition %s can count them.",
			    queue->config->name);
	return first_code(code, "cpus-raised");
}

const char *message_refusal(partcap_verdict *verdict, const struct queue *queue,
			    const partcap_request *request, enum repair repair)
{
	struct draft mended;
	const char *code;

	draft_start(&mended, request);
	if (repair_options(&mended, queue) && repair == REPAIRED && !request->memory.kind &&
	    mended.request.memory.kind == PARTCAP_MEMORY_PER_CPU) {
		verdict->resource = PARTCAP_MEMORY;
		verdict_say(verdict,
			    "The job names no memory and partition %s has no default, so it would "
			    "take all of a node's.",
			    queue->config->name);
		return "rewrite-needed";
	}
	code = message_fault(verdict, queue, repair == REPAIRED ? request : &mended.request,
			     SUBMITTED);
	if (repair == REPAIRED)
		return "rewrite-needed";
	if (repair == STEPS_WOULD_BREAK) {
		verdict_say(verdict, "On this Slurm release, srun would not start the right tasks "
				     "if the job were rewritten.");
		return "steps-would-break";
	}
	if (code)
		return code;
	verdict_say(verdict, "CPUs can only be added to every task alike, and no such layout fits "
			     "the partition's nodes.");
	return "no-layout-fits";
}

void message_exempt(partcap_verdict *verdict, const struct queue *queue,
		    const struct exemption *exemption)
{
	verdict_say(verdict, "The job is exempt in partition %s by %s.%s: %s", queue->config->name,
		    exemption->path.text, ground_keys[exemption->ground],
		    word_safe(slice_of(exemption->reason)).text);
}
