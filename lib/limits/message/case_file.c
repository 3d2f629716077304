/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "message/case_file.h"

#include "base/arith.h"

struct word case_memory_source(const struct demand *demand)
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

struct word case_rate(const struct queue *queue, const struct group *group,
		      partcap_resource resource)
{
	uint64_t limit = or_else(queue_max_per_cpu(queue), UINT64_MAX);
	/* Under tokens only Slurm's own limit ties memory to CPUs. */
	uint64_t per_cpu = queue->totals != TOTALS_RATIO && limit != UINT64_MAX
				   ? limit
				   : min_of(limit, group->memory_per_cpu);
	struct word word;
	struct text text = text_open(word.text, sizeof(word.text));

	if (resource == PARTCAP_GPUS)
		text_add(&text, "keeps to %s of a node by charging %s a GPU",
			 word_count(group->share[resource], "GPU").text,
			 word_count(price_of(group, resource, 1), "CPU").text);
	else
		text_add(&text, "gives %s a CPU", word_size_rough(per_cpu).text);
	return word;
}

bool case_open(struct case_file *file, const struct assessment *found)
{
	const struct queue *queue = found->queue;

	file->partition = queue->config->name;
	file->fault = &found->fault;
	if (!found->fault.group)
		return false;
	file->demand = &found->stock;
	load_compute(file->demand, found->fault.group, &file->space);
	file->load = &file->space;
	file->bought = file->fault->trouble == UNDERPAID ? file->fault->resource
		       : file->demand->raised		 ? PARTCAP_MEMORY
							 : PARTCAP_CPUS;
	/* Memory that is paid for by the CPU falls short only because idle threads are not. */
	if (file->bought == PARTCAP_MEMORY && !file->demand->memory_per_gpu &&
	    file->demand->memory.kind == PARTCAP_MEMORY_PER_CPU &&
	    (queue->totals != TOTALS_RATIO ||
	     file->demand->memory.mb <= found->fault.group->memory_per_cpu))
		file->bought = PARTCAP_CPUS;
	return true;
}

struct word case_goods(const struct case_file *file)
{
	struct word word;
	struct text text = text_open(word.text, sizeof(word.text));

	if (file->bought == PARTCAP_MEMORY)
		return case_memory_source(file->demand);
	text_add(&text, "a job with %s",
		 word_count(file->load->footprint.most[PARTCAP_GPUS], "GPU").text);
	return word;
}
