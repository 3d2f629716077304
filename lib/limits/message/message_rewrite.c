/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Says what was done to a job that goes ahead. */
#include "message/message.h"

#include "base/arith.h"
#include "message/case_file.h"

static const char *say_cause_of_rewrite(partcap_verdict *verdict, const struct case_file *file,
					const struct demand *after, const struct load *load)
{
	const struct demand *before = file->demand;
	uint64_t tasks = after->overcommit ? 1 : after->tasks_most;
	uint64_t now = load->footprint.most[PARTCAP_CPUS];
	uint64_t was = load_cpus(file->load,
				 max_of(tasks * before->cpus_per_task,
					max_of(before->cpus_per_node, demand_gpu_cpus(before))));
	bool open = after->tasks_least < tasks && !after->tasks_per_node;

	if (file->bought != PARTCAP_CPUS &&
	    (now > was || after->cpus_per_task > before->cpus_per_task)) {
		struct word rate = case_rate(before->queue, load->group, file->bought);

		if (open || now <= was)
			verdict_say(verdict,
				    "partition %s %s, so %s now holds %s a task instead of %" PRIu64
				    ".",
				    file->partition, rate.text, case_goods(file).text,
				    word_count(after->cpus_per_task, "CPU").text,
				    before->cpus_per_task);
		else
			verdict_say(verdict,
				    "partition %s %s, so %s now holds %s%s instead of %" PRIu64 ".",
				    file->partition, rate.text, case_goods(file).text,
				    word_count(now, "CPU").text,
				    after->max_nodes > 1 ? " a node" : "", was);
		return "cpus-raised";
	}
	/* CPUs that came with its GPUs are only spelled differently. */
	if (after->cpus_per_task <= before->cpus_per_task ||
	    (before->cpus_per_gpu && file->fault->trouble == STRANDS))
		return NULL;
	verdict_say(verdict,
		    "partition %s must count %s, so each task now asks for %s instead of %" PRIu64
		    ".",
		    file->partition,
		    load_leaves_threads_idle(file->load) ? "the idle threads of the job's cores"
							 : "all of the job's CPUs",
		    word_count(after->cpus_per_task, "CPU").text, before->cpus_per_task);
	return load_leaves_threads_idle(file->load) ? "whole-cores" : "cpus-raised";
}

static const char *say_pin(partcap_verdict *verdict, const struct queue *queue,
			   const partcap_request *before, const partcap_request *after)
{
	struct word each = {""};
	struct text text = text_open(each.text, sizeof(each.text));

	if (after->max_nodes == before->max_nodes && after->min_nodes == before->min_nodes &&
	    (after->tasks_per_node == before->tasks_per_node || before->tasks_per_node) &&
	    (tokens_in(after->tres_per_node) ||
	     slice_is(slice_of(after->tres_per_node), before->tres_per_node)))
		return NULL;
	if (after->tasks_per_node && after->max_nodes > 1)
		text_add(&text, " with up to %s each",
			 word_count(after->tasks_per_node, "task").text);
	verdict_say(verdict,
		    "The job now runs on exactly %s%s, so that partition %s can count what it "
		    "holds of %s.",
		    word_count(after->max_nodes, "node").text, each.text, queue->config->name,
		    after->max_nodes > 1 ? "each" : "it");
	return "nodes-pinned";
}

static const char *first_code(const char *code, const char *other)
{
	return code ? code : other;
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
	const char *code = say_pin(verdict, queue, before, after);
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
	verdict_say(verdict, "partition %s charges the job %s on each node%s.", queue->config->name,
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

static const char *say_layout(partcap_verdict *verdict, const struct assessment *found,
			      const partcap_request *after)
{
	struct case_file file;
	struct demand demand;
	struct load load;
	struct slice bad;
	const char *code;

	if (!case_open(&file, found) ||
	    !demand_resolve(after, found->queue, SUBMITTED, RAISE_NONE, &demand, &bad))
		return NULL;
	load_compute(&demand, file.fault->group, &load);
	verdict->resource = file.bought;
	code = say_cause_of_rewrite(verdict, &file, &demand, &load);
	return first_code(code, say_pin(verdict, found->queue, found->request, after));
}

const char *message_rewrite(partcap_verdict *verdict, const struct draft *given,
			    const struct assessment *found, const partcap_request *after)
{
	const partcap_request *before = &given->request;
	const struct queue *queue = found->queue;
	const char *code = say_steering(verdict, queue, before, after);
	struct assessment anew, steered_found;
	struct draft mended, steered;
	struct chosen chosen;

	if (code) {
		draft_copy(&steered, given);
		steered.request.exclude = after->exclude;
		queue = choice_renew(queue, &steered.request, &chosen);
		rules_assess(&steered.request, queue, SUBMITTED, &steered_found);
		given = &steered;
		found = &steered_found;
	}
	if (repair_options(given, found, &mended)) {
		code = first_code(code, say_options(verdict, queue, before, &mended.request));
		rules_assess(&mended.request, queue, SUBMITTED, &anew);
		found = &anew;
	}
	code = first_code(code, say_layout(verdict, found, after));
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

void message_exempt(partcap_verdict *verdict, const struct queue *queue,
		    const struct exemption *exemption)
{
	verdict_say(verdict, "The job is exempt in partition %s by %s.%s: %s", queue->config->name,
		    exemption->path.text, ground_keys[exemption->ground],
		    word_safe(slice_of(exemption->reason)).text);
}
