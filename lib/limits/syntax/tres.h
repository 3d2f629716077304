/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The GPUs in Slurm's TRES strings, of requests and of nodes. */
#ifndef PARTCAP_TRES_H
#define PARTCAP_TRES_H

#include "base/text.h"
#include "syntax/release.h"

#define MAX_GPU_KINDS 16
/* Of each of a request's lists, which one decision may read thousands of times. */
#define TRES_LIMIT 4096

/* Shards and MPS are parts of a GPU. */
enum gpu_unit {
	GPU_WHOLE,
	GPU_SHARD,
	GPU_MPS,
};

enum gpu_scope {
	PER_JOB,
	PER_NODE,
	PER_SOCKET,
	PER_TASK,
	GPU_SCOPES,
};

struct gpu_ask {
	enum gpu_unit unit;
	struct slice type; /* empty for any */
	uint64_t count[GPU_SCOPES];
};

struct gpu_request {
	size_t count;
	uint64_t cpus_each, memory_each; /* --cpus-per-gpu, --mem-per-gpu */
	struct gpu_ask asks[MAX_GPU_KINDS];
};

struct node_gpus {
	enum gpu_unit unit;
	struct slice type;
	uint64_t count;
	struct slice sockets; /* such as (S:0-1), or empty */
};

static inline bool gpus_are_per(const struct gpu_request *gpus, enum gpu_scope scope)
{
	for (size_t i = 0; i < gpus->count; i++)
		if (gpus->asks[i].count[scope])
			return true;
	return false;
}

/* Whether --cpus-per-gpu beside this --gpus-per-task sets the CPUs of a task. */
static inline bool ask_sizes_tasks(const struct gpu_ask *ask, uint32_t release)
{
	return !ask->type.length || release >= RELEASE_TYPED_GPUS_SIZE_TASKS;
}

/* On failure `*bad` is the item that partcap cannot account for. */
bool tres_parse_request(const partcap_request *request, struct gpu_request *gpus,
			struct slice *bad);
/* A count as Slurm reads it: 2, 1k, 1kb. */
bool tres_count(struct slice text, uint64_t *count);
/* Reads the next GPU entry of a node's GRES, passing over all others. */
bool tres_next_gpus(const char **cursor, struct node_gpus *kind);
/* The GPUs in a GRES string such as gpu:v100:2(IDX:0-1); of any type if `type` is empty. */
uint64_t gres_count_gpus(const char *gres, struct slice type);
/* Copies `tres_per_task` with its CPU count replaced. */
void tres_set_cpus(const char *tres_per_task, uint64_t cpus, struct text *out);
/* Adds gpu:h100:2, without Slurm's prefix. */
void tres_add_ask(struct text *out, const struct gpu_ask *ask, uint64_t count);

#endif
