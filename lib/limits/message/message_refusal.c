/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Says why a job cannot go ahead as it is. */
#include "message/message.h"

#include "base/arith.h"
#include "message/fault_context.h"
#include "site/keep.h"

static const enum code over_share_codes[] = {CODE_CPUS_OVER_SHARE, CODE_MEMORY_OVER_SHARE,
					     CODE_GPUS_OVER_SHARE};

/* "608G, 152 CPUs": the share, with the resource at fault first. */
static struct word share_text(const struct node_group *group, partcap_resource first)
{
	struct word word;
	struct text text = text_open(word.text, sizeof(word.text));

	text_add(&text, "%s", word_amount(first, group->share[first]).text);
	for (partcap_resource r = 0; r < PARTCAP_GPUS; r++)
		if (r != first && group->share[r] != PARTCAP_UNCAPPED)
			text_add(&text, ", %s", word_amount(r, group->share[r]).text);
	return word;
}

static enum code say_over_allowance(partcap_verdict *verdict, const struct fault_context *context)
{
	const struct fault *fault = context->fault;
	const struct resolved_request *resolved = context->resolved;
	const char *node = resolved->partition->cluster->nodes[fault->group->first_node].name;

	verdict->resource = resolved->gpus.count ? fault->resource : PARTCAP_GPUS;
	if (!resolved->gpus.count) {
		verdict_say(verdict,
			    "partition %s keeps the CPUs and memory of nodes like %s for jobs with "
			    "a GPU.",
			    context->partition, node);
		return CODE_GPU_REQUIRED;
	}
	if (resolved->whole_node)
		verdict_say(
			verdict,
			"With %s the job would hold %s of a node like %s, but partition %s allows "
			"its GPUs %s there.",
			exclusive_cause(resolved), word_amount(fault->resource, fault->held).text,
			node, context->partition,
			word_amount(fault->resource, fault->allowed).text);
	else if (!fault->allowed)
		verdict_say(verdict,
			    "Slurm could give the job %s of a node like %s and no GPU there, which "
			    "partition %s does not allow.",
			    word_amount(fault->resource, fault->held).text, node,
			    context->partition);
	else
		verdict_say(verdict,
			    "The job %s hold %s of a node like %s, but partition %s allows its "
			    "GPUs %s there.",
			    resolved->max_nodes > 1 ? "could" : "would",
			    word_amount(fault->resource, fault->held).text, node,
			    context->partition, word_amount(fault->resource, fault->allowed).text);
	return fault->resource == PARTCAP_CPUS ? CODE_CPUS_OVER_ALLOWANCE
					       : CODE_MEMORY_OVER_ALLOWANCE;
}

/* The resource of which the job needs more than the share on every node that it could use. */
static partcap_resource resource_over_share(const struct fault_context *context, uint64_t *amount)
{
	static const partcap_resource order[] = {PARTCAP_GPUS, PARTCAP_MEMORY, PARTCAP_CPUS};
	const struct resolved_request *resolved = context->resolved;
	const struct node_footprint *footprint = context->footprint;
	uint64_t tasks = resolved->overcommit ? 1 : div_up(resolved->tasks, resolved->max_nodes);
	uint64_t threads = max_of(max_of(footprint->threads_least, resolved->cpus_per_node),
				  times(tasks, resolved->cpus_per_task));
	uint64_t needs[] = {footprint_cpus(footprint, threads),
			    footprint->range.least[PARTCAP_MEMORY],
			    footprint->range.least[PARTCAP_GPUS]};
	const uint64_t *share = footprint->group->share;

	if (!resolved->tasks || resolved->min_nodes == resolved->max_nodes) {
		if (needs[PARTCAP_GPUS] <= share[PARTCAP_GPUS])
			needs[PARTCAP_GPUS] = footprint->range.most[PARTCAP_GPUS];
		needs[PARTCAP_MEMORY] = footprint_memory(footprint, threads);
	}
	/* Memory that merely follows the CPUs is not the cause. */
	if (needs[PARTCAP_CPUS] > share[PARTCAP_CPUS] && !resolved->memory_per_gpu &&
	    resolved->memory.kind == PARTCAP_MEMORY_PER_CPU &&
	    resolved->cpus_per_task <= or_else(resolved->request->cpus_per_task, 1))
		needs[PARTCAP_MEMORY] = 0;
	for (size_t i = 0; i < COUNT_OF(order); i++) {
		*amount = needs[order[i]];
		if (*amount > share[order[i]])
			return order[i];
	}
	return PARTCAP_RESOURCES;
}

static struct word what_is_over(const struct fault_context *context, partcap_resource resource,
				uint64_t amount)
{
	const struct resolved_request *resolved = context->resolved;
	struct word word;
	struct text text = text_open(word.text, sizeof(word.text));

	if (resolved->whole_node)
		text_add(&text, "A whole node (%s) has %s, which", exclusive_cause(resolved),
			 word_amount(resource, amount).text);
	else if (resource == PARTCAP_MEMORY && resolved_wants_all_memory(resolved) && amount == 1)
		text_add(&text, "Any memory");
	else if (resource != PARTCAP_MEMORY)
		text_add(&text, "The job would hold %s of a node%s, which",
			 word_amount(resource, amount).text,
			 resource == PARTCAP_CPUS &&
					 footprint_leaves_threads_idle(context->footprint)
				 ? " with the idle threads of its cores"
				 : "");
	else
		text_add(&text, "%s comes to %s on a node, which",
			 word_memory_source(resolved).text, word_amount(resource, amount).text);
	return word;
}

static void say_over_share(partcap_verdict *verdict, const struct fault_context *context,
			   uint64_t amount)
{
	const struct resolved_request *resolved = context->resolved;
	const struct node_group *group = context->footprint->group;
	bool as_asked = verdict->resource == PARTCAP_MEMORY && !resolved->whole_node &&
			!resolved->memory_per_gpu && resolved->memory.mb == amount;
	struct word subject = as_asked ? word_memory_source(resolved)
				       : what_is_over(context, verdict->resource, amount);
	struct word share = share_text(group, verdict->resource);

	if (resolved->partition->group_count > 1)
		verdict_say(verdict, "%s is more than %s may hold of a node like %s (%s).",
			    subject.text, context->holder.text,
			    resolved->partition->cluster->nodes[group->first_node].name,
			    share.text);
	else
		verdict_say(verdict, "%s is more than %s may hold of one node (%s).", subject.text,
			    context->holder.text, share.text);
}

/* A job that is too large even for the largest share is told that one. */
static void prefer_largest_share(struct fault_context *context, struct node_footprint *space)
{
	const struct partition *partition = context->resolved->partition;
	const struct node_footprint *at_fault = context->footprint;
	uint64_t amount;

	if (at_fault->group == &partition->groups[partition->most_memory])
		return;
	footprint_compute(context->resolved, &partition->groups[partition->most_memory], space);
	context->footprint = space;
	if (space->lands != at_fault->lands ||
	    resource_over_share(context, &amount) == PARTCAP_RESOURCES)
		context->footprint = at_fault;
}

static void say_unsafe(partcap_verdict *verdict, const struct fault_context *context)
{
	const struct node_footprint *footprint = context->footprint;
	const struct node_group *group = footprint->group;
	partcap_resource needed_for = context->needed_for;
	uint64_t threads = footprint->threads_least;

	if (context->fault->kind == FAULT_SHARES_CPUS)
		verdict_say(verdict,
			    "partition %s cannot count CPUs that jobs share (--oversubscribe).",
			    context->partition);
	else if (context->fault->kind == FAULT_TOO_FEW_TOKENS)
		verdict_say(verdict,
			    "The job could hold more of a node than the tokens by which partition "
			    "%s counts it.",
			    context->partition);
	else if (context->fault->kind == FAULT_NEEDS_DEFAULT)
		verdict_say(verdict, "partition %s wants a GPU job to name its %s.",
			    context->partition,
			    context->fault->resource == PARTCAP_CPUS ? "CPUs" : "memory");
	else if (needed_for != PARTCAP_CPUS)
		verdict_say(
			verdict, "partition %s %s, so %s needs %s on a node, but %s %" PRIu64 ".",
			context->partition,
			word_rate(context->resolved->partition, group, needed_for).text,
			word_needed_for(context).text,
			word_count(max_of(max_of(context->resolved->raise_cpus,
						 footprint_cpus(footprint, threads) + 1),
					  cpus_needed_for(
						  group, needed_for,
						  needed_for == PARTCAP_GPUS
							  ? footprint_gpus(footprint, threads)
							  : footprint_memory(footprint, threads))),
				   "CPU")
				.text,
			threads < footprint->threads_most ? "Slurm could give the job as few as"
							  : "the job has",
			footprint_cpus(footprint, threads));
	else if (context->fault->kind == FAULT_UNCOUNTED_CPUS)
		verdict_say(verdict,
			    "Slurm would not count %s towards the %s that partition %s may hold of "
			    "one node.",
			    footprint_leaves_threads_idle(footprint)
				    ? "the idle threads of the job's cores"
				    : "the job's minimum CPUs a node (--mincpus)",
			    word_count(group->share_cpus, "CPU").text, context->partition);
	else
		verdict_say(verdict,
			    "The job may get %s of a node, which is more than partition %s may "
			    "hold (%s).",
			    word_amount(context->fault->resource,
					footprint->range.most[context->fault->resource])
				    .text,
			    context->partition, share_text(group, context->fault->resource).text);
}

static void say_taskless(partcap_verdict *verdict, const struct fault_context *context)
{
	verdict->resource = PARTCAP_CPUS;
	verdict_say(verdict,
		    "%s one of its nodes could get no task. Slurm would then give it every "
		    "free CPU there, past what partition %s allows.",
		    context->resolved->forced_nodes > 1
			    ? "If the job has --distribution=plane,"
			    : "The job has too few tasks or CPUs for its nodes, so",
		    context->partition);
}

/* Where the share of "gpu_nodes" comes from. */
static void say_keep(partcap_verdict *verdict, const struct fault_context *context)
{
	const struct node_group *group = context->fault->group;
	partcap_resource resource = context->fault->resource;
	struct keep keep = keep_of_group(group, context->resolved->partition->rules);

	verdict_say(verdict, "Such a node has %s, and keeps %s for its %s.",
		    word_amount(resource, shape_has(group->shape).of[resource]).text,
		    word_amount(resource, keep.total[resource]).text,
		    word_count(group->shape->gpus, "GPU").text);
}

static enum code say_exclusive(partcap_verdict *verdict, const struct fault_context *context)
{
	const struct resolved_request *resolved = context->resolved;
	const struct node_group *group = context->fault->group;

	verdict->resource = PARTCAP_CPUS;
	verdict_say(verdict,
		    "With %s the job would keep %s off a node like %s, of which %s may hold only a "
		    "part.",
		    exclusive_cause(resolved),
		    context->fault->of_gpu_nodes ? "GPU jobs" : "other partitions' jobs",
		    resolved->partition->cluster->nodes[group->first_node].name,
		    context->holder.text);
	return CODE_EXCLUSIVE_OVER_SHARE;
}

static enum code say_never_fits(partcap_verdict *verdict, const struct fault_context *context)
{
	const struct fault *fault = context->fault;
	struct word share = share_text(fault->group, fault->resource),
		    nodes = word_count(fault->nodes, "node");

	verdict->resource = fault->resource;
	if (!fault->nodes)
		say_over_share(verdict, context, fault->held);
	else
		verdict_say(verdict,
			    "The job has %s, but on %s the share of %s has room for %" PRIu64
			    " (%s a node).",
			    word_count(fault->held, fault->counts_tasks ? "task" : "GPU").text,
			    nodes.text, context->holder.text, fault->allowed, share.text);
	if (fault->of_gpu_nodes)
		say_keep(verdict, context);
	return over_share_codes[fault->resource];
}

enum code message_fault(partcap_verdict *verdict, const struct check *found)
{
	struct fault_context context;
	struct node_footprint largest;
	uint64_t amount;

	if (!fault_context_open(&context, found)) {
		verdict->resource = PARTCAP_GPUS;
		if (context.fault->kind == FAULT_NO_GPU) {
			verdict_say(verdict, "partition %s is for jobs that ask for a GPU.",
				    context.partition);
			return CODE_GPU_REQUIRED;
		}
		if (context.fault->item.length > TRES_LIMIT)
			verdict_say(verdict, "a list of GRES may have at most %u bytes.",
				    (unsigned)TRES_LIMIT);
		else
			verdict_say(verdict,
				    "partition %s cannot tell how much of a node \"%s\" takes; "
				    "leave it out.",
				    context.partition, word_safe(context.fault->item).text);
		return CODE_REQUEST_UNSUPPORTED;
	}
	if (keeps_other_side_off(context.resolved, context.fault->group) ||
	    (context.fault->of_gpu_nodes && context.resolved->whole_node))
		return say_exclusive(verdict, &context);
	if (context.fault->kind == FAULT_NODE_WITHOUT_TASK) {
		say_taskless(verdict, &context);
		return CODE_NONE;
	}
	if (context.fault->kind == FAULT_NEVER_FITS)
		return say_never_fits(verdict, &context);
	if (context.fault->kind == FAULT_OVER_ALLOWANCE)
		return say_over_allowance(verdict, &context);
	say_restricted_gpus(verdict, context.footprint);
	prefer_largest_share(&context, &largest);
	verdict->resource = resource_over_share(&context, &amount);
	if (verdict->resource != PARTCAP_RESOURCES) {
		say_over_share(verdict, &context, amount);
		return over_share_codes[verdict->resource];
	}
	verdict->resource = context.needed_for;
	say_unsafe(verdict, &context);
	return CODE_NONE;
}

static struct word limit_amount(const struct exceeded_limit *limit, uint64_t amount)
{
	if (limit->scope == LIMIT_BILLING)
		return word_count(amount, "billing unit");
	return limit->scope == LIMIT_NODES ? word_count(amount, "node")
					   : word_amount(limit->resource, amount);
}

static void say_limit(partcap_verdict *verdict, const struct exceeded_limit *limit)
{
	if (limit->scope == LIMIT_NODES_WITH_GPUS)
		verdict_say(verdict,
			    "The job would fit on %s, but would then take more GPUs than on %s.",
			    word_count(limit->held, "node").text,
			    word_count(limit->allowed, "node").text);
	else
		verdict_say(verdict,
			    "With enough CPUs the job would need %s%s, but %s allows only %s.",
			    limit_amount(limit, limit->held).text,
			    limit->scope == LIMIT_PER_NODE ? " a node" : "", limit->source,
			    limit_amount(limit, limit->allowed).text);
}

enum code message_refusal(partcap_verdict *verdict, const struct check *found,
			  const struct repair *repair)
{
	const struct partition *partition = found->partition;
	const struct defaulted *defaulted = &repair->given;
	enum code code;

	if (repair->result == REPAIRED && !found->request->memory.kind &&
	    defaulted->draft.request.memory.kind == PARTCAP_MEMORY_PER_CPU) {
		verdict->resource = PARTCAP_MEMORY;
		verdict_say(verdict,
			    "The job names no memory and partition %s has no default, so it would "
			    "take all of a node's.",
			    partition->conf->name);
		return CODE_REWRITE_NEEDED;
	}
	if (repair->result == REPAIRED) {
		message_fault(verdict, found);
		return CODE_REWRITE_NEEDED;
	}
	code = message_fault(verdict, &defaulted->check);
	if (repair->result == STEPS_WOULD_BREAK) {
		message_broken_steps(verdict, found, &repair->draft.request);
		return CODE_STEPS_WOULD_BREAK;
	}
	if (code)
		return code;
	if (defaulted->exceeded.source)
		say_limit(verdict, &defaulted->exceeded);
	else if (found->fault.kind != FAULT_NODE_WITHOUT_TASK)
		verdict_say(verdict, "%s",
			    partition_has_tokens(partition)
				    ? "With the same number of tasks on each node, the job does "
				      "not fit the partition."
				    : "All tasks must get the same number of CPUs, and with enough "
				      "for each the job no longer fits the partition.");
	return CODE_NO_LAYOUT_FITS;
}
