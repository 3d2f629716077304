/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Says what was done to a job that goes ahead. */
#include "message/message.h"

#include "base/arith.h"
#include "message/fault_context.h"
#include "repair/steps.h"

static enum code say_cause_of_rewrite(partcap_verdict *verdict, const struct fault_context *context,
				      const struct resolved_request *after,
				      const struct node_footprint *footprint)
{
	const struct resolved_request *before = context->resolved;
	uint64_t tasks = after->overcommit ? 1 : after->tasks_most;
	uint64_t now = footprint->range.most[PARTCAP_CPUS];
	uint64_t was =
		footprint_cpus(context->footprint,
			       max_of(tasks * before->cpus_per_task,
				      max_of(before->cpus_per_node, resolved_gpu_cpus(before))));
	bool open = after->tasks_least < tasks && !after->tasks_per_node;

	uint64_t stock =
		before->raised ? footprint_cpus(context->footprint, before->raise_cpus) : 0;
	bool larger_tasks = after->cpus_per_task > before->cpus_per_task;
	bool larger_nodes =
		after->cpus_per_node > max_of(before->cpus_per_node, tasks * before->cpus_per_task);

	if (context->needed_for == PARTCAP_MEMORY && now <= stock &&
	    (larger_tasks || after->cpus_per_node > before->cpus_per_node)) {
		verdict_say(verdict,
			    "Slurm's MaxMemPerCPU already raises %s to %s on a node. The job now "
			    "asks for them itself, so that partition %s can count them.",
			    word_needed_for(context).text, word_count(stock, "CPU").text,
			    context->partition);
		return CODE_CPUS_RAISED;
	}
	was = max_of(was, stock);
	if (context->needed_for != PARTCAP_CPUS &&
	    (larger_tasks || (larger_nodes && now > was && !open))) {
		struct word rate =
			word_rate(before->partition, footprint->group, context->needed_for);

		say_restricted_gpus(verdict, context->footprint);
		if (open || now <= was)
			verdict_say(verdict,
				    "partition %s %s, so %s now holds %s a task instead of %" PRIu64
				    ".",
				    context->partition, rate.text, word_needed_for(context).text,
				    word_count(after->cpus_per_task, "CPU").text,
				    before->cpus_per_task);
		else
			verdict_say(verdict,
				    "partition %s %s, so %s now holds %s%s instead of %" PRIu64 ".",
				    context->partition, rate.text, word_needed_for(context).text,
				    word_count(now, "CPU").text,
				    after->max_nodes > 1 ? " a node" : "", was);
		return CODE_CPUS_RAISED;
	}
	/* CPUs that came with its GPUs are only spelled differently. */
	if (after->cpus_per_task <= before->cpus_per_task ||
	    (before->cpus_per_gpu && context->fault->kind == FAULT_OVER_ALLOWANCE))
		return CODE_NONE;
	verdict_say(verdict,
		    "partition %s must count %s, so each task now asks for %s instead of %" PRIu64
		    ".",
		    context->partition,
		    footprint_leaves_threads_idle(context->footprint)
			    ? "the idle threads of the job's cores"
			    : "all of the job's CPUs",
		    word_count(after->cpus_per_task, "CPU").text, before->cpus_per_task);
	return footprint_leaves_threads_idle(context->footprint) ? CODE_WHOLE_CORES
								 : CODE_CPUS_RAISED;
}

static enum code say_pin(partcap_verdict *verdict, const struct partition *partition,
			 const partcap_request *before, const partcap_request *after)
{
	struct word each = {""};
	struct text text = text_open(each.text, sizeof(each.text));

	if (after->max_nodes == before->max_nodes && after->min_nodes == before->min_nodes &&
	    (after->tasks_per_node == before->tasks_per_node || before->tasks_per_node) &&
	    (tokens_in(after->tres_per_node) ||
	     slice_is(slice_of(after->tres_per_node), before->tres_per_node)))
		return CODE_NONE;
	if (after->tasks_per_node && after->max_nodes > 1)
		text_add(&text, " with up to %s each",
			 word_count(after->tasks_per_node, "task").text);
	verdict_say(verdict,
		    "The job now runs on exactly %s%s, so that partition %s can count what the job "
		    "holds %s.",
		    word_count(after->max_nodes, "node").text, each.text, partition->conf->name,
		    after->max_nodes > 1 ? "of each" : "there");
	return CODE_NODES_PINNED;
}

static enum code first_code(enum code code, enum code other)
{
	return code ? code : other;
}

static enum code say_options(partcap_verdict *verdict, const struct partition *partition,
			     const partcap_request *before, const partcap_request *defaulted)
{
	const char *name = partition->conf->name;
	enum code code = CODE_NONE;
	struct gpu_request gpus;
	struct slice bad;

	if (!tres_parse_request(defaulted, &gpus, &bad))
		return CODE_NONE;
	if (defaulted->memory.kind != before->memory.kind) {
		if (defaulted->memory.kind == PARTCAP_MEMORY_PER_CPU)
			verdict_say(verdict,
				    "The job names no memory and partition %s has no default, so "
				    "it gets %s a CPU.",
				    name, word_size_rough(defaulted->memory.mb).text);
		else
			verdict_say(verdict,
				    "The job names no memory, so it gets the %s that its part of a "
				    "GPU allows.",
				    word_size_rough(defaulted->memory.mb).text);
		code = CODE_MEMORY_DEFAULTED;
	}
	if (defaulted->memory_per_tres != before->memory_per_tres) {
		verdict_say(verdict, "The job names no memory, so partition %s gives it %s a GPU.",
			    name, word_size_rough(gpus.memory_each).text);
		code = CODE_MEMORY_DEFAULTED;
	}
	if (defaulted->cpus_per_tres != before->cpus_per_tres) {
		verdict_say(verdict, "The job names no CPUs, so partition %s gives it %s a GPU.",
			    name, word_count(gpus.cpus_each, "CPU").text);
		code = first_code(code, CODE_CPUS_DEFAULTED);
	}
	if (defaulted->cpus_per_task != before->cpus_per_task) {
		verdict_say(
			verdict,
			"The job names no CPUs, so partition %s gives it %s a task for its GPUs.",
			name, word_count(defaulted->cpus_per_task, "CPU").text);
		code = first_code(code, CODE_CPUS_DEFAULTED);
	}
	if (defaulted->flags != before->flags) {
		verdict_say(verdict,
			    "partition %s cannot count CPUs that jobs share, so --oversubscribe is "
			    "dropped.",
			    name);
		code = first_code(code, CODE_SHARING_CLEARED);
	}
	return code;
}

enum code message_charge(partcap_verdict *verdict, const struct partition *partition,
			 const partcap_request *before, const partcap_request *after,
			 const struct charge *charge)
{
	enum code code = say_pin(verdict, partition, before, after);
	char amounts[200];
	struct text text = text_open(amounts, sizeof(amounts));

	if (after->cpus_per_task > or_else(before->cpus_per_task, 1)) {
		verdict_say(verdict,
			    "So that the job gets the CPUs that it is charged for, each task now "
			    "asks for %s.",
			    word_count(after->cpus_per_task, "CPU").text);
		code = first_code(code, CODE_CPUS_RAISED);
	}
	for (partcap_resource r = 0; r < PARTCAP_RESOURCES; r++)
		if (charge->of[r])
			text_join(&text, ", ", "%s", word_amount(r, charge->of[r]).text);
	verdict_say(verdict, "partition %s charges the job %s on each node%s.",
		    partition->conf->name, text.length ? amounts : "nothing",
		    charge->exact ? "" : ", the most that it can hold of one");
	return first_code(code, charge->exact ? CODE_CHARGED : CODE_CHARGED_WORST_CASE);
}

static enum code say_excluded(partcap_verdict *verdict, const struct repair *repair)
{
	if (!repair->excludes)
		return CODE_NONE;
	verdict_say(verdict,
		    "The job is larger than partition %s allows on %s, so those nodes are added to "
		    "its --exclude.",
		    repair->partition.conf->name, word_safe(slice_of(repair->added_nodes)).text);
	return CODE_NODES_EXCLUDED;
}

static enum code say_layout(partcap_verdict *verdict, const struct check *found,
			    const partcap_request *after)
{
	struct fault_context context;
	struct resolved_request resolved;
	struct node_footprint footprint;
	struct slice bad;
	enum code code;

	if (!fault_context_open(&context, found) ||
	    !request_resolve(after, found->partition, SUBMITTED, RAISE_NONE, &resolved, &bad))
		return CODE_NONE;
	footprint_compute(&resolved, context.fault->group, &footprint);
	verdict->resource = context.needed_for;
	code = say_cause_of_rewrite(verdict, &context, &resolved, &footprint);
	return first_code(code, say_pin(verdict, found->partition, found->request, after));
}

/* `before` has Slurm's own change for MaxMemPerCPU, so that one is not told. */
static void say_step_memory(partcap_verdict *verdict, const struct resolved_request *before,
			    const partcap_request *after)
{
	if (before->memory.kind != PARTCAP_MEMORY_PER_CPU || before->memory_per_gpu ||
	    after->client == PARTCAP_CLIENT_SRUN || after->client == PARTCAP_CLIENT_NO_SHELL)
		return;
	if (after->memory.kind == PARTCAP_MEMORY_PER_NODE)
		verdict_say(verdict,
			    "Each step now takes all of the job's memory on its nodes. Give srun "
			    "--mem for steps that run side by side.");
	else if (after->memory.kind && after->memory.mb < before->memory.mb)
		verdict_say(
			verdict,
			"A step now gets %s a CPU instead of %s. Add --mem-per-cpu=%s to each "
			"srun that has %s.",
			word_size_rough(after->memory.mb).text,
			word_size_rough(before->memory.mb).text, word_size(before->memory.mb).text,
			steps_inherit_cpus(before->request, before->partition->settings->release)
				? "a fixed number after -c"
				: "a fixed number after -c, or --exact and no -c");
}

static void say_step_threads(partcap_verdict *verdict, const partcap_request *before,
			     const partcap_request *after)
{
	if (before->threads_per_core == after->threads_per_core ||
	    before->client != PARTCAP_CLIENT_BATCH)
		return;
	verdict_say(verdict, "Tasks keep their cores, but are no longer bound to %s of each.",
		    word_count(before->threads_per_core, "thread").text);
	if (before->cpus_per_task)
		verdict_say(verdict,
			    "An srun that repeats --hint or --threads-per-core must also have "
			    "--cpus-per-task=%" PRIu32 ", not $SLURM_CPUS_PER_TASK.",
			    before->cpus_per_task);
}

enum code message_rewrite(partcap_verdict *verdict, const partcap_request *before,
			  const struct repair *repair)
{
	const partcap_request *after = &repair->draft.request;
	const struct partition *partition = &repair->partition;
	const struct defaulted *start = repair_start(repair);
	enum code code = say_excluded(verdict, repair);

	if (start->edited)
		code = first_code(code,
				  say_options(verdict, partition, before, &start->draft.request));
	code = first_code(code, say_layout(verdict, &start->check, after));
	if (!code)
		verdict_say(verdict,
			    "The job now states its CPUs for each task and node, so that partition "
			    "%s can count them.",
			    partition->conf->name);
	say_step_threads(verdict, before, after);
	say_step_memory(verdict, &start->check.unraised, after);
	return first_code(code, CODE_CPUS_RAISED);
}

void message_exempt(partcap_verdict *verdict, const struct partition *partition,
		    const struct exemption *exemption)
{
	verdict_say(verdict, "The job is exempt in partition %s by %s.%s: %s",
		    partition->conf->name, exemption->path.text, exemption_keys[exemption->kind],
		    word_safe(slice_of(exemption->reason)).text);
}
