/* SPDX-License-Identifier: GPL-2.0-or-later */
/* GPU options as sbatch spells them, and the counts that it derives from them. */
#include <string.h>

#include "base/arith.h"
#include "sbatch/sbatch.h"
#include "syntax/release.h"
#include "syntax/tres.h"

/* tres_per_task says cpu=4,gres/gpu=1, and min_cpus counts --cpus-per-gpu. */
#define RELEASE_TRES_EQUALS 2405
/* A GPU job's min_cpus counts all its tasks, those derived from GPUs too. */
#define RELEASE_GPU_TASKS_COUNT 2505

static void add_items(struct text *text, const char *list, uint32_t release, const char *name)
{
	struct slice item;

	while (slice_next(&list, &item)) {
		bool prefixed = !*name && !strncmp(item.start, gres_prefix(release), 5);

		text_join(text, ",", "%s%s%.*s", prefixed ? "" : gres_prefix(release), name,
			  (int)item.length, item.start);
	}
}

static void add_per_task(struct text *text, const struct sbatch_values *values, uint32_t release,
			 uint32_t cpus)
{
	char *colon;

	if (values->of[OPT_CPUS_PER_TASK] && release >= RELEASE_GRES_SLASH)
		text_add(text, "cpu%c%" PRIu32, release < RELEASE_TRES_EQUALS ? ':' : '=', cpus);
	if (values->of[OPT_GPUS_PER_TASK]) {
		add_items(text, values->of[OPT_GPUS_PER_TASK], release, "gpu:");
		colon = strrchr(text->buffer, ':');
		if (colon && release >= RELEASE_TRES_EQUALS && !strchr(colon, '='))
			*colon = '=';
	}
	if (values->of[OPT_TRES_PER_TASK])
		text_join(text, ",", "%s", values->of[OPT_TRES_PER_TASK]);
}

static const char *unless_empty(const struct text *text)
{
	return text->length ? text->buffer : NULL;
}

static bool spell(const struct sbatch_values *values, uint32_t release,
		  struct sbatch_component *job, partcap_error *error)
{
	struct text per_job = text_open(job->per_job, sizeof(job->per_job));
	struct text per_node = text_open(job->per_node, sizeof(job->per_node));
	struct text per_socket = text_open(job->per_socket, sizeof(job->per_socket));
	struct text per_task = text_open(job->per_task, sizeof(job->per_task));
	struct text cpus = text_open(job->cpus_per_gpu, sizeof(job->cpus_per_gpu));
	struct text memory = text_open(job->memory_per_gpu, sizeof(job->memory_per_gpu));
	uint32_t cpus_each = 0;
	uint64_t memory_each = 0;

	if (!sbatch_read_count(values, OPT_CPUS_PER_GPU, 1, &cpus_each, error) ||
	    !sbatch_read_size(values, OPT_MEM_PER_GPU, &memory_each, error))
		return false;
	add_items(&per_job, values->of[OPT_GPUS], release, "gpu:");
	add_items(&per_node, values->of[OPT_GPUS_PER_NODE], release, "gpu:");
	if (values->of[OPT_GRES] && strcasecmp(values->of[OPT_GRES], "none") != 0)
		add_items(&per_node, values->of[OPT_GRES], release, "");
	add_items(&per_socket, values->of[OPT_GPUS_PER_SOCKET], release, "gpu:");
	add_per_task(&per_task, values, release, job->request.cpus_per_task);
	if (cpus_each)
		text_add(&cpus, "%sgpu:%" PRIu32, gres_prefix(release), cpus_each);
	if (values->of[OPT_MEM_PER_GPU])
		text_add(&memory, "%sgpu:%" PRIu64, gres_prefix(release), memory_each);
	job->request.tres_per_job = unless_empty(&per_job);
	job->request.tres_per_node = unless_empty(&per_node);
	job->request.tres_per_socket = unless_empty(&per_socket);
	job->request.tres_per_task = unless_empty(&per_task);
	job->request.cpus_per_tres = unless_empty(&cpus);
	job->request.memory_per_tres = unless_empty(&memory);
	return !(per_job.cut || per_node.cut || per_socket.cut || per_task.cut) ||
	       error_set(error, "a list of GRES may have at most %d bytes, as Slurm spells it",
			 TRES_LIMIT);
}

/* With a fixed node count, sbatch settles the tasks that a per-task amount refers to. */
static void imply_tasks(partcap_request *request)
{
	uint64_t each = or_else(request->tasks_per_gpu, request->tasks_per_node);

	if ((request->tres_per_task || request->tasks_per_gpu) && !request->tasks &&
	    request->min_nodes == request->max_nodes && (each || !request->cpus_per_task))
		request->tasks = clamp_u32(request->min_nodes * or_else(each, 1));
}

static uint64_t ask_total(const partcap_request *request, const struct gpu_ask *ask)
{
	uint64_t nodes = or_else(request->min_nodes, 1);
	uint64_t by_socket = times(ask->count[PER_SOCKET], nodes * request->sockets_per_node);
	uint64_t by_task = times(ask->count[PER_TASK], or_else(request->tasks, 1));

	return max_of(max_of(ask->count[PER_JOB], times(ask->count[PER_NODE], nodes)),
		      max_of(by_socket, by_task));
}

/* Two GPU counts fix a third count. False if it does not divide, or is given otherwise. */
static bool settle(uint64_t whole, uint64_t part, uint32_t *count)
{
	if (!whole || !part)
		return true;
	if (whole % part || (*count && *count != whole / part))
		return false;
	*count = clamp_u32(whole / part);
	return true;
}

static const char *settle_ask(partcap_request *request, const struct gpu_ask *ask,
			      uint64_t cpus_each, uint32_t release)
{
	const uint64_t *count = ask->count;
	uint64_t total = or_else(count[PER_JOB], times(count[PER_TASK], request->tasks));
	uint32_t nodes = 0;

	if (count[PER_SOCKET] && !request->sockets_per_node)
		return "--gpus-per-socket needs --sockets-per-node";
	if (cpus_each && request->cpus_per_task)
		return "sbatch does not take --cpus-per-task together with --cpus-per-gpu";
	if (!settle(count[PER_JOB], count[PER_NODE], &nodes) ||
	    (nodes && (nodes < request->min_nodes || nodes > or_else(request->max_nodes, nodes))))
		return "--gpus, the GPUs of a node and --nodes do not agree";
	if (nodes)
		request->min_nodes = request->max_nodes = nodes;
	if (!settle(count[PER_NODE], count[PER_SOCKET], &request->sockets_per_node) ||
	    !settle(count[PER_JOB], count[PER_TASK], &request->tasks) ||
	    !settle(count[PER_NODE], count[PER_TASK], &request->tasks_per_node) ||
	    !settle(count[PER_SOCKET], count[PER_TASK], &request->tasks_per_socket))
		return "the GPU counts do not agree with each other or with the tasks";
	if (count[PER_TASK] && !request->tasks)
		return "--gpus-per-task needs --ntasks or --gpus";
	if (cpus_each && count[PER_TASK] && ask_sizes_tasks(ask, release))
		request->cpus_per_task = clamp_u32(times(cpus_each, count[PER_TASK]));
	if (total && total < request->min_nodes)
		return "the job has fewer GPUs than nodes";
	if (total)
		request->max_nodes = clamp_u32(min_of(request->max_nodes, total));
	return NULL;
}

bool sbatch_derive_gpus(const struct sbatch_values *values, uint32_t release,
			struct sbatch_component *component, partcap_error *error)
{
	partcap_request *request = &component->request;
	struct gpu_request gpus;
	struct slice bad;
	uint64_t total = 0;
	bool lenient;

	if (!spell(values, release, component, error))
		return false;
	imply_tasks(request);
	/* What cannot be read here gets a verdict that says so. */
	if (!tres_parse_request(request, &gpus, &bad))
		return true;
	for (size_t i = 0; i < gpus.count; i++)
		if (gpus.asks[i].unit == GPU_WHOLE)
			total = plus(total, ask_total(request, &gpus.asks[i]));
	if (request->tasks_per_gpu && total)
		request->tasks = clamp_u32(times(total, request->tasks_per_gpu));
	/* With fewer tasks than that and no GPU option, sbatch complains but sends the job. */
	lenient = request->tasks < request->tasks_per_gpu && !gpus.count && !gpus.cpus_each;
	if (request->tasks_per_gpu &&
	    (!request->tasks || (request->tasks % request->tasks_per_gpu && !lenient)))
		return error_set(error, "--ntasks-per-gpu needs GPUs, or a multiple as --ntasks");
	if (request->tasks_per_gpu && !lenient && !total && gpus.count < MAX_GPU_KINDS) {
		total = request->tasks / request->tasks_per_gpu;
		gpus.asks[gpus.count++] = (struct gpu_ask){.count[PER_JOB] = total};
	}
	if (!total && gpus.memory_each)
		return error_set(error, "--mem-per-gpu needs a request for GPUs");
	if (!total && gpus.cpus_each && release >= RELEASE_GRES_SLASH)
		return error_set(error, "--cpus-per-gpu needs a request for GPUs");
	for (size_t i = 0; i < gpus.count; i++) {
		const char *fault = settle_ask(request, &gpus.asks[i], gpus.cpus_each, release);

		if (fault)
			return error_set(error, "%s", fault);
	}
	if (release >= RELEASE_TRES_EQUALS)
		request->min_cpus =
			clamp_u32(max_of(request->min_cpus, times(total, gpus.cpus_each)));
	if (release >= RELEASE_GPU_TASKS_COUNT && gpus.count)
		request->min_cpus = clamp_u32(
			max_of(request->min_cpus, times(request->tasks, request->cpus_per_task)));
	return true;
}
