/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The node, task and CPU counts that sbatch works out before it sends a job. */
#include <string.h>

#include "base/arith.h"
#include "base/size.h"
#include "sbatch/sbatch.h"
#include "syntax/hostlist.h"

enum {
	RELEASE_REFUSES_CPU_PAIR = 2311,
	RELEASE_COUNTS_NODES = 2311, /* from --ntasks and --ntasks-per-node */
	RELEASE_SOCKETS_BEAT_HINT = 2511,
};

struct derivation {
	const struct sbatch_values *values;
	uint32_t release;
	partcap_request *request;
	partcap_error *error;
	uint64_t listed_nodes;
};

static bool given(const struct derivation *job, enum sbatch_option option)
{
	return job->values->of[option] != NULL;
}

static bool has_item(const char *list, const char *wanted)
{
	struct slice item;

	while (slice_next(&list, &item))
		if (item.length == strlen(wanted) && !strncasecmp(item.start, wanted, item.length))
			return true;
	return false;
}

/* -B sockets[:cores[:threads]], where each is a count, a range or "*". */
static bool read_node_info(struct derivation *job)
{
	uint32_t *const fields[] = {&job->request->sockets_per_node,
				    &job->request->cores_per_socket,
				    &job->request->threads_per_core};
	static const enum sbatch_option rivals[] = {OPT_SOCKETS_PER_NODE, OPT_CORES_PER_SOCKET,
						    OPT_THREADS_PER_CORE};
	const char *at = job->values->of[OPT_NODE_INFO];

	for (size_t i = 0; at && i < COUNT_OF(fields); i++) {
		uint64_t count = 0, ignored;

		if (*at == '*')
			at++;
		else if (sbatch_next_number(&at, &count) && *at == '-' && at++)
			sbatch_next_number(&at, &ignored);
		if (job->values->turn[rivals[i]] < job->values->turn[OPT_NODE_INFO])
			*fields[i] = clamp_u32(count);
		if (*at && *at != ':')
			return sbatch_refuse_value(job->values, OPT_NODE_INFO,
						   "SOCKETS[:CORES[:THREADS]]", job->error);
		at += *at == ':';
	}
	return true;
}

static bool read_hint(struct derivation *job)
{
	const char *hint = job->values->of[OPT_HINT];

	if (!hint || given(job, OPT_TASKS_PER_CORE) || given(job, OPT_THREADS_PER_CORE) ||
	    given(job, OPT_NODE_INFO))
		return true;
	if (job->release >= RELEASE_SOCKETS_BEAT_HINT &&
	    (given(job, OPT_SOCKETS_PER_NODE) || given(job, OPT_CORES_PER_SOCKET)))
		return true;
	/* sbatch clears these along with -B before it applies a hint. */
	job->request->sockets_per_node = job->request->cores_per_socket = 0;
	if (has_item(hint, "memory_bound"))
		job->request->cores_per_socket = 1;
	else if (!has_item(hint, "compute_bound") && !has_item(hint, "nomultithread"))
		return has_item(hint, "multithread") ||
		       sbatch_refuse_value(
			       job->values, OPT_HINT,
			       "compute_bound, memory_bound, multithread or nomultithread",
			       job->error);
	job->request->threads_per_core = 1;
	job->request->flags |= PARTCAP_HINT_EXPORTED;
	return true;
}

static bool read_counts(struct derivation *job)
{
	partcap_request *request = job->request;
	const struct {
		enum sbatch_option option;
		uint32_t least, *field;
	} counts[] = {
		{OPT_TASKS, 1, &request->tasks},
		{OPT_TASKS_PER_NODE, 1, &request->tasks_per_node},
		{OPT_TASKS_PER_SOCKET, 1, &request->tasks_per_socket},
		{OPT_TASKS_PER_CORE, 1, &request->tasks_per_core},
		{OPT_TASKS_PER_GPU, 1, &request->tasks_per_gpu},
		{OPT_CPUS_PER_TASK, 1, &request->cpus_per_task},
		{OPT_MINCPUS, 1, &request->cpus_per_node},
		{OPT_SOCKETS_PER_NODE, 1, &request->sockets_per_node},
		{OPT_CORES_PER_SOCKET, 1, &request->cores_per_socket},
		{OPT_THREADS_PER_CORE, 1, &request->threads_per_core},
		{OPT_SEGMENT, 1, &request->segment},
	};
	const char *tres = job->values->of[OPT_TRES_PER_TASK];
	struct slice item;

	for (size_t i = 0; i < COUNT_OF(counts); i++)
		if (!sbatch_read_count(job->values, counts[i].option, counts[i].least,
				       counts[i].field, job->error))
			return false;
	while (slice_next(&tres, &item)) {
		const char *digits = item.start + 4;
		uint64_t cpus;

		if (item.length < 5 || strncasecmp(item.start, "cpu", 3) != 0)
			continue;
		if (!digits_parse(&digits, item.start + item.length, &cpus) || !cpus)
			return sbatch_refuse_value(job->values, OPT_TRES_PER_TASK, "cpu=COUNT",
						   job->error);
		if (!sbatch_keep_apart(job->values, OPT_CPUS_PER_TASK, OPT_TRES_PER_TASK,
				       job->error))
			return false;
		request->cpus_per_task = clamp_u32(cpus);
	}
	request->cpus_per_node = clamp_u32(max_of(request->cpus_per_node, request->cpus_per_task));
	return true;
}

static bool read_flags(struct derivation *job)
{
	const char *const *of = job->values->of;
	const char *sharing = of[OPT_EXCLUSIVE], *spread = of[OPT_DISTRIBUTION];
	uint32_t *flags = &job->request->flags;

	if (of[OPT_REBOOT] || (sharing && (!*sharing || has_item(sharing, "exclusive"))))
		*flags |= PARTCAP_EXCLUSIVE;
	if (of[OPT_REBOOT])
		*flags |= PARTCAP_REBOOT;
	if (has_item(sharing, "user"))
		*flags |= PARTCAP_EXCLUSIVE_USER;
	if (has_item(sharing, "mcs"))
		*flags |= PARTCAP_EXCLUSIVE_MCS;
	if (has_item(sharing, "topo"))
		*flags |= PARTCAP_EXCLUSIVE_TOPO;
	if (of[OPT_OVERSUBSCRIBE] || has_item(sharing, "oversubscribe"))
		*flags |= PARTCAP_OVERSUBSCRIBE;
	if (of[OPT_OVERCOMMIT])
		*flags |= PARTCAP_OVERCOMMIT;
	if (of[OPT_CORE_SPEC])
		*flags |= PARTCAP_CORE_SPEC;
	if (of[OPT_CONTIGUOUS])
		*flags |= PARTCAP_CONTIGUOUS;
	if (of[OPT_SPREAD])
		*flags |= PARTCAP_SPREAD;
	if (has_item(of[OPT_GRES_FLAGS], "enforce-binding"))
		*flags |= PARTCAP_BIND_GPUS;
	if (spread && !strncasecmp(spread, "plane", 5))
		*flags |= PARTCAP_PLANE;
	if (spread && !strncasecmp(spread, "arbitrary", 9))
		*flags |= PARTCAP_ARBITRARY;
	return !sharing || !*sharing ||
	       has_item("exclusive,oversubscribe,user,mcs,topo", sharing) ||
	       sbatch_refuse_value(job->values, OPT_EXCLUSIVE, "user, mcs, topo or no value",
				   job->error);
}

static bool read_memory(struct derivation *job)
{
	partcap_memory *memory = &job->request->memory;

	if (given(job, OPT_MEM) || given(job, OPT_MEM_PER_CPU))
		memory->kind =
			given(job, OPT_MEM) ? PARTCAP_MEMORY_PER_NODE : PARTCAP_MEMORY_PER_CPU;
	return sbatch_read_size(job->values, OPT_MEM, &memory->mb, job->error) &&
	       sbatch_read_size(job->values, OPT_MEM_PER_CPU, &memory->mb, job->error);
}

static bool check_pairs(const struct derivation *job)
{
	static const struct {
		enum sbatch_option one, other;
		uint32_t since;
	} pairs[] = {
		{OPT_MEM, OPT_MEM_PER_CPU, 0},
		{OPT_MEM, OPT_MEM_PER_GPU, 0},
		{OPT_MEM_PER_CPU, OPT_MEM_PER_GPU, 0},
		{OPT_EXCLUSIVE, OPT_OVERSUBSCRIBE, 0},
		{OPT_TASKS_PER_GPU, OPT_GPUS_PER_TASK, 0},
		{OPT_TASKS_PER_GPU, OPT_GPUS_PER_SOCKET, 0},
		{OPT_TASKS_PER_GPU, OPT_TASKS_PER_NODE, 0},
		{OPT_TASKS_PER_GPU, OPT_TRES_PER_TASK, 0},
		{OPT_CPUS_PER_TASK, OPT_CPUS_PER_GPU, RELEASE_REFUSES_CPU_PAIR},
	};

	for (size_t i = 0; i < COUNT_OF(pairs); i++)
		if (pairs[i].since <= job->release &&
		    !sbatch_keep_apart(job->values, pairs[i].one, pairs[i].other, job->error))
			return false;
	return true;
}

/* Returns the tasks that sbatch reckons with, which it does not always send. */
static uint64_t derive_tasks(struct derivation *job)
{
	partcap_request *request = job->request;
	bool early = job->release < RELEASE_KEEPS_COUNTS, fixed;
	uint64_t nodes, named;

	if (early || !request->min_nodes)
		request->min_nodes = clamp_u32(max_of(request->min_nodes, job->listed_nodes));
	nodes = or_else(request->min_nodes, 1);
	fixed = !request->max_nodes || request->max_nodes == request->min_nodes;
	if (request->tasks && request->min_nodes) {
		request->max_nodes = clamp_u32(min_of(request->max_nodes, request->tasks));
		if (request->tasks < request->min_nodes)
			request->min_nodes = request->max_nodes = request->tasks;
	}
	if (request->tasks || !fixed)
		return or_else(request->tasks, 1);
	if (request->tasks_per_node) {
		if (early)
			request->tasks = clamp_u32(nodes * request->tasks_per_node);
		return nodes * request->tasks_per_node;
	}
	if ((request->min_nodes || given(job, OPT_NODE_INFO)) &&
	    (request->sockets_per_node || request->cores_per_socket || request->threads_per_core))
		request->tasks =
			clamp_u32(times(times(nodes, or_else(request->sockets_per_node, 1)),
					times(or_else(request->cores_per_socket, 1),
					      or_else(request->threads_per_core, 1))));
	else if (request->flags & PARTCAP_ARBITRARY && hostlist_size(request->nodes, &named))
		request->tasks = clamp_u32(named);
	return or_else(request->tasks, nodes);
}

/* sbatch checks this before it has worked out the tasks. */
static bool check_plane(const struct derivation *job)
{
	partcap_request *request = job->request;
	const char *size = strchr(slice_of(job->values->of[OPT_DISTRIBUTION]).start, '=');
	uint64_t nodes = or_else(request->min_nodes, or_else(job->listed_nodes, 1));
	uint64_t tasks = request->tasks, plane;

	if (!tasks && job->release < RELEASE_KEEPS_COUNTS && request->max_nodes <= nodes)
		tasks = nodes * request->tasks_per_node;
	if (!(request->flags & PARTCAP_PLANE))
		return true;
	size = size ? size + 1 : "";
	if (!sbatch_next_number(&size, &plane) || !plane)
		return sbatch_refuse_value(job->values, OPT_DISTRIBUTION, "plane=SIZE", job->error);
	request->plane_size = clamp_u32(plane);
	if (times(nodes - 1, plane) < or_else(tasks, 1))
		return true;
	return error_set(job->error, "--distribution=plane leaves a node without a task");
}

static bool derive_counts(struct derivation *job)
{
	partcap_request *request = job->request;
	uint64_t tasks = derive_tasks(job);

	if (request->max_nodes && request->min_nodes > request->max_nodes)
		return error_set(job->error, "--nodelist names more nodes than --nodes allows");
	if (request->flags & PARTCAP_OVERCOMMIT)
		request->min_cpus = clamp_u32(or_else(request->min_nodes, 1));
	else
		request->min_cpus = clamp_u32(times(tasks, or_else(request->cpus_per_task, 1)));
	if (job->release >= RELEASE_COUNTS_NODES && !request->min_nodes && request->tasks_per_node)
		request->min_nodes = clamp_u32(div_up(request->tasks, request->tasks_per_node));
	return true;
}

bool sbatch_derive(const struct sbatch_values *values, uint32_t release,
		   struct sbatch_component *component, partcap_error *error)
{
	struct derivation job = {values, release, &component->request, error, 0};

	component->request = (partcap_request){
		.partition = values->of[OPT_PARTITION],
		.name = values->of[OPT_NAME],
		.exclude = values->of[OPT_EXCLUDE],
		.constraint = values->of[OPT_CONSTRAINT],
		.prefer = values->of[OPT_PREFER],
		.account = values->of[OPT_ACCOUNT],
		.qos = values->of[OPT_QOS],
		.reservation = values->of[OPT_RESERVATION],
		.licenses = values->of[OPT_LICENSES],
	};
	return check_pairs(&job) && read_flags(&job) && read_counts(&job) && read_node_info(&job) &&
	       sbatch_read_nodes(values, job.request, error) &&
	       sbatch_read_node_list(values, release, component, &job.listed_nodes, error) &&
	       read_hint(&job) && read_memory(&job) && check_plane(&job) && derive_counts(&job) &&
	       sbatch_derive_gpus(values, release, component, error);
}
