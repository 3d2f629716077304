/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "replay/past_request.h"

#include <stdio.h>
#include <string.h>

#include "base/arith.h"
#include "common/note.h"
#include "footprint/partition_footprint.h"

#define MAX_WORDS 128

static bool has_run(const struct past_job *past)
{
	return past->held.amount[PARTCAP_CPUS] && past->held.nodes;
}

/* #SBATCH lines, the environment and later updates are not in SubmitLine, but do show here. */
static bool accounts_for(const partcap_request *request, const struct past_job *past,
			 const struct partition *partition)
{
	const struct tres_list *list = has_run(past) ? &past->held : &past->asked;
	uint64_t nodes = or_else(list->nodes, 1);
	partcap_footprint footprint;
	struct resolved_request resolved;
	struct slice bad;

	if (!request_resolve(request, partition, SUBMITTED, raise_of_release(partition), &resolved,
			     &bad) ||
	    nodes > resolved.max_nodes || (has_run(past) && nodes < resolved.min_nodes))
		return false;
	if (!has_run(past))
		nodes = min_of(resolved.max_nodes, max_of(resolved.tasks, resolved.min_nodes));
	footprint = partition_footprint_of(&resolved).range;
	for (int r = 0; r < PARTCAP_RESOURCES; r++) {
		uint64_t amount = list->amount[r];
		uint64_t slack = r == PARTCAP_MEMORY && list->rounded ? amount / 50 + 11 : 0;

		if (amount > times(footprint.most[r], nodes) ||
		    (has_run(past) && amount && amount + slack < times(footprint.least[r], nodes)))
			return false;
	}
	return true;
}

/* Reads the options in `inferred->line`, after its first `skipped` words. */
static bool read_options(struct past_request *inferred, int skipped, uint32_t release)
{
	struct sbatch_values values = {0};
	const char *words[MAX_WORDS];
	char *rest = inferred->line;
	int count = 0, at = skipped;

	/* Slurm joins the arguments with spaces, and quotes none. */
	while (rest && count < MAX_WORDS)
		count += *(words[count] = strsep(&rest, " ")) != '\0';
	/* What precedes an option that sbatch lacks, such as srun's --pty, may be all that matters.
	 */
	sbatch_scan(words, count, &at, release, &values, NULL);
	return !(at < count && (!skipped || !strcmp(words[at], ":"))) &&
	       sbatch_derive(&values, release, &inferred->job, NULL);
}

static bool find_client(const struct past_job *past, partcap_client *client)
{
	const char *line = past->submit_line + strspn(past->submit_line, " ");

	return sacct_client_of((struct slice){line, strcspn(line, " ")}, client);
}

static bool read_note(const struct past_job *past, const struct partition *partition,
		      struct past_request *inferred)
{
	partcap_client client;

	if (!note_asked(past->admin_comment, inferred->line, sizeof(inferred->line)) ||
	    !read_options(inferred, 0, partition->settings->release))
		return false;
	if (find_client(past, &client))
		inferred->job.request.client = client;
	return true;
}

static bool read_submit_line(const struct past_job *past, const struct partition *partition,
			     struct past_request *inferred)
{
	partcap_client client;

	snprintf(inferred->line, sizeof(inferred->line), "%s", past->submit_line);
	if (!find_client(past, &client) || !read_options(inferred, 1, partition->settings->release))
		return false;
	inferred->job.request.client = client;
	return accounts_for(&inferred->job.request, past, partition);
}

/* Those that it asked for, if whole cores and MaxMemPerCPU explain those that it got. */
static uint64_t cpus_each(const struct past_job *past, const struct partition *partition,
			  uint64_t nodes, uint64_t memory)
{
	uint64_t asked = max_of(div_up(past->asked.amount[PARTCAP_CPUS], nodes), 1);
	uint64_t held = div_up(past->held.amount[PARTCAP_CPUS], nodes);
	uint64_t raised = partition_max_per_cpu(partition)
				  ? div_up(memory, partition_max_per_cpu(partition))
				  : 0;
	uint64_t by_cpus = div_up(past->asked.amount[PARTCAP_MEMORY], nodes);

	/* Memory that grew with the CPUs did not cause them. */
	if (by_cpus && by_cpus < memory && past->asked.nodes == nodes)
		raised = 0;
	return held > round_up(max_of(asked, raised), partition->widest_core) ? held : asked;
}

static bool shows_gpus(const struct tres_list *list)
{
	return list->amount[PARTCAP_GPUS] || list->shards || list->mps;
}

/*
 * Slurm gives an exclusive job all the GPUs of its nodes, though it asked for none. ReqTRES also
 * shows none where AccountingStorageTRES has only typed GPUs and the job named no type.
 */
const struct tres_list *past_gpus_asked(const struct past_job *past, const partcap_cluster *cluster)
{
	uint64_t cpus = div_down(past->held.amount[PARTCAP_CPUS], past->held.nodes);

	if (shows_gpus(&past->asked) || !has_run(past))
		return &past->asked;
	for (size_t i = 0; past->shows_gpu_request && i < cluster->shape_count; i++)
		if (cluster->shapes[i].gpus && cluster->shapes[i].first.cpus <= cpus)
			return &past->asked;
	return &past->held;
}

static void spell_gpus(const struct tres_list *list, uint64_t nodes, struct sbatch_component *job)
{
	uint64_t count = or_else(list->amount[PARTCAP_GPUS], or_else(list->shards, list->mps));
	struct gpu_ask ask = {list->amount[PARTCAP_GPUS] ? GPU_WHOLE
			      : list->shards		 ? GPU_SHARD
							 : GPU_MPS,
			      list->gpu_type,
			      {0}};
	struct text text;

	if (!count)
		return;
	text = text_open(job->per_node, sizeof(job->per_node));
	text_add(&text, "gres/");
	tres_add_ask(&text, &ask, count % nodes ? count : count / nodes);
	*(count % nodes ? &job->request.tres_per_job : &job->request.tres_per_node) = job->per_node;
}

/* The plainest request for those totals: one task on each node. */
static void read_totals(const struct past_job *past, const struct partition *partition,
			struct past_request *inferred)
{
	const struct tres_list *list = has_run(past) ? &past->held : &past->asked;
	uint64_t nodes = or_else(list->nodes, 1);
	uint64_t memory = div_up(list->amount[PARTCAP_MEMORY], nodes);
	uint64_t cpus = cpus_each(past, partition, nodes, memory);
	partcap_request *request = &inferred->job.request;

	*request = (partcap_request){
		.min_nodes = clamp_u32(nodes),
		.max_nodes = clamp_u32(nodes),
		.tasks = clamp_u32(nodes),
		.cpus_per_task = clamp_u32(cpus),
		.cpus_per_node = clamp_u32(cpus),
		.min_cpus = clamp_u32(times(nodes, cpus)),
		.memory = {memory ? PARTCAP_MEMORY_PER_NODE : PARTCAP_MEMORY_UNSET, memory},
	};
	/* Slurm took a job that no node could hold, so its tasks were free to spread. */
	if (!has_run(past) && cpus > partition->largest_cpu_cap)
		*request = (partcap_request){
			.tasks = request->min_cpus,
			.min_cpus = request->min_cpus,
			.memory = {memory ? PARTCAP_MEMORY_PER_CPU : PARTCAP_MEMORY_UNSET,
				   div_up(memory, cpus)},
		};
	if (shows_gpus(past_gpus_asked(past, partition->cluster)))
		spell_gpus(list, nodes, &inferred->job);
}

static enum basis read_request(const struct past_job *past, const struct partition *partition,
			       struct past_request *inferred)
{
	if (read_note(past, partition, inferred))
		return FROM_NOTE;
	if (!past->shows_gpus && !has_run(past))
		return NO_BASIS;
	if (read_submit_line(past, partition, inferred))
		return FROM_SUBMIT_LINE;
	read_totals(past, partition, inferred);
	return FROM_TOTALS;
}

enum basis past_request_infer(const struct past_job *past, const struct partition *partition,
			      struct past_request *inferred)
{
	partcap_request *request = &inferred->job.request;
	enum basis basis = read_request(past, partition, inferred);

	if (basis == NO_BASIS)
		*request = (partcap_request){0};
	request->partition = past->partition;
	request->user = past->uid;
	request->account = past->account;
	request->qos = past->qos;
	request->reservation = past->reservation;
	request->time = (int64_t)or_else(past->submit, past->start);
	return basis;
}
