/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "message/fault_context.h"

#include "footprint/restricted.h"
#include "message/verdict.h"
#include "base/arith.h"

struct word word_memory_source(const struct resolved_request *resolved)
{
	const partcap_request *request = resolved->request;
	partcap_memory memory = request->memory.kind ? request->memory
						     : resolved->partition->defaults.default_memory;
	struct word word;
	struct text text = text_open(word.text, sizeof(word.text));
	bool given = request->memory.kind || resolved->gpus.memory_each;

	text_add(&text, "%s--mem%s=%s", given ? "" : "the default ",
		 resolved->memory_per_gpu		 ? "-per-gpu"
		 : memory.kind == PARTCAP_MEMORY_PER_CPU ? "-per-cpu"
							 : "",
		 word_size(or_else(resolved->memory_per_gpu, memory.mb)).text);
	return word;
}

const char *exclusive_cause(const struct resolved_request *resolved)
{
	uint32_t flags = resolved->request->flags;

	if (flags & PARTCAP_EXCLUSIVE)
		return flags & PARTCAP_REBOOT ? "--reboot" : "--exclusive";
	if (flags & PARTCAP_CORE_SPEC && resolved->partition->settings->allows_core_spec)
		return "--core-spec";
	if (flags & KEEPS_OTHERS_OFF)
		return exclusive_option(flags);
	if (resolved->partition->conf->oversubscribe == PARTCAP_OVERSUBSCRIBE_EXCLUSIVE)
		return "the partition's OverSubscribe=EXCLUSIVE";
	if (resolved->whole_node)
		return "select/linear";
	if (resolved->partition->conf->exclusive_user)
		return "the partition's ExclusiveUser=YES";
	return resolved->partition->conf->exclusive_topo ? "the partition's ExclusiveTopo=YES"
							 : NULL;
}

struct word word_rate(const struct partition *partition, const struct node_group *group,
		      partcap_resource resource)
{
	uint64_t limit = or_else(partition_max_per_cpu(partition), UINT64_MAX);
	/* Under tokens only Slurm's own limit ties memory to CPUs. */
	uint64_t per_cpu = partition->totals != TOTALS_RATIO && limit != UINT64_MAX
				   ? limit
				   : min_of(limit, group->memory_per_cpu);
	struct word word;
	struct text text = text_open(word.text, sizeof(word.text));

	if (resource == PARTCAP_GPUS)
		text_add(&text, "limits its jobs to %s a node by giving each GPU about %s",
			 word_count(group->share[resource], "GPU").text,
			 word_count(cpus_needed_for(group, resource, 1), "CPU").text);
	else
		text_add(&text, "gives %s a CPU", word_size_rough(per_cpu).text);
	return word;
}

bool fault_context_open(struct fault_context *context, const struct check *found)
{
	const struct partition *partition = found->partition;
	struct text holder = text_open(context->holder.text, sizeof(context->holder.text));
	struct slice bad;

	context->partition = partition->conf->name;
	if (found->fault.of_gpu_nodes)
		text_add(&holder, "jobs without a GPU");
	else
		text_add(&holder, "partition %s", context->partition);
	context->fault = &found->fault;
	if (!found->fault.group)
		return false;
	context->resolved = &found->unraised;
	if (found->fault.of_gpu_nodes && partition->for_cpu_jobs &&
	    request_resolve(found->request, partition->for_cpu_jobs, found->unraised.origin,
			    RAISE_NONE, &context->as_cpu_job, &bad))
		context->resolved = &context->as_cpu_job;
	footprint_compute(context->resolved, found->fault.group, &context->space);
	context->footprint = &context->space;
	context->needed_for = context->fault->kind == FAULT_TOO_FEW_CPUS ? context->fault->resource
			      : context->resolved->raised		 ? PARTCAP_MEMORY
									 : PARTCAP_CPUS;
	/* Memory within the ratio is at fault only because of idle threads. */
	if (context->needed_for == PARTCAP_MEMORY && !context->resolved->memory_per_gpu &&
	    context->resolved->memory.kind == PARTCAP_MEMORY_PER_CPU &&
	    (partition->totals != TOTALS_RATIO ||
	     context->resolved->memory.mb <= found->fault.group->memory_per_cpu))
		context->needed_for = PARTCAP_CPUS;
	return true;
}

struct word word_needed_for(const struct fault_context *context)
{
	struct word word;
	struct text text = text_open(word.text, sizeof(word.text));

	if (context->needed_for == PARTCAP_MEMORY)
		return word_memory_source(context->resolved);
	text_add(&text, "a job with %s",
		 word_count(context->footprint->range.most[PARTCAP_GPUS], "GPU").text);
	return word;
}

void say_restricted_gpus(partcap_verdict *verdict, const struct node_footprint *footprint)
{
	struct restricted_gpus gpus = restricted_gpus(footprint);

	if (gpus.count <= footprint_gpus_asked(footprint, footprint->threads_least))
		return;
	if (gpus.option)
		verdict_say(
			verdict,
			"With %s, Slurm can give a job every GPU of a node with restricted cores.",
			gpus.option);
	else
		verdict_say(verdict,
			    "With --gres or --gpus-per-node, Slurm before 25.11 can give a job %s "
			    "of a node with restricted cores; --gpus avoids that.",
			    word_count(gpus.count, "GPU").text);
}
