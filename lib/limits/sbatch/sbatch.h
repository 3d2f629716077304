/* SPDX-License-Identifier: GPL-2.0-or-later */
/* sbatch's options, from words to the request that it sends. */
#ifndef PARTCAP_SBATCH_H
#define PARTCAP_SBATCH_H

#include "syntax/tres.h"

/* --ntasks-per-node no longer sets the task count, nor --nodelist a given node count. */
#define RELEASE_KEEPS_COUNTS 2302

/* The options that bear on a verdict. */
enum sbatch_option {
	OPT_IGNORED,
	OPT_CONSTRAINT,
	OPT_CONTIGUOUS,
	OPT_CORE_SPEC,
	OPT_CORES_PER_SOCKET,
	OPT_CPUS_PER_GPU,
	OPT_CPUS_PER_TASK,
	OPT_DISTRIBUTION,
	OPT_EXCLUSIVE,
	OPT_GPUS,
	OPT_GPUS_PER_NODE,
	OPT_GPUS_PER_SOCKET,
	OPT_GPUS_PER_TASK,
	OPT_GRES,
	OPT_GRES_FLAGS,
	OPT_HINT,
	OPT_MEM_PER_CPU,
	OPT_MEM_PER_GPU,
	OPT_MINCPUS,
	OPT_NODE_INFO,
	OPT_NODEFILE,
	OPT_NODELIST,
	OPT_NODES,
	OPT_OVERCOMMIT,
	OPT_OVERSUBSCRIBE,
	OPT_PARTITION,
	OPT_SEGMENT,
	OPT_SOCKETS_PER_NODE,
	OPT_SPREAD,
	OPT_TASKS,
	OPT_TASKS_PER_CORE,
	OPT_TASKS_PER_GPU,
	OPT_TASKS_PER_NODE,
	OPT_TASKS_PER_SOCKET,
	OPT_THREADS_PER_CORE,
	OPT_TRES_PER_TASK,
	/* From here on a het component inherits the value of the one before. */
	OPT_FIRST_INHERITED,
	OPT_ACCOUNT = OPT_FIRST_INHERITED,
	OPT_EXCLUDE,
	OPT_MEM,
	OPT_NAME,
	OPT_PREFER,
	OPT_QOS,
	OPT_REBOOT,
	OPT_RESERVATION,
	OPT_LICENSES,
	OPT_UID,
	OPT_WRAP,
	SBATCH_OPTIONS,
};

/* The last value of each option: NULL if it is not given, "" if it has none. */
struct sbatch_values {
	const char *of[SBATCH_OPTIONS];
	unsigned turn[SBATCH_OPTIONS], turns; /* the order in which they came */
	bool from_script;		      /* the words that are being read are #SBATCH lines */
	struct text *notes; /* gets a line for each option that is passed over; may be NULL */
};

#define SBATCH_TRES_SIZE (TRES_LIMIT + 1)

struct sbatch_component {
	partcap_request request;
	char per_job[SBATCH_TRES_SIZE], per_node[SBATCH_TRES_SIZE];
	char per_socket[SBATCH_TRES_SIZE], per_task[SBATCH_TRES_SIZE];
	char nodes[SBATCH_TRES_SIZE];
	char cpus_per_gpu[40], memory_per_gpu[40];
};

/* Reads options from `words[*at]` on, and stops at the first word that is none. */
bool sbatch_scan(const char *const *words, int count, int *at, uint32_t release,
		 struct sbatch_values *values, partcap_error *error);
const char *sbatch_option_name(enum sbatch_option option);

/* The request points into `values`' strings and into `component`. */
bool sbatch_derive(const struct sbatch_values *values, uint32_t release,
		   struct sbatch_component *component, partcap_error *error);
/* Spells the GPU options as TRES, and works out the counts that follow from them. */
bool sbatch_derive_gpus(const struct sbatch_values *values, uint32_t release,
			struct sbatch_component *component, partcap_error *error);

bool sbatch_read_nodes(const struct sbatch_values *values, partcap_request *request,
		       partcap_error *error);
/* `count` is of distinct nodes. */
bool sbatch_read_node_list(const struct sbatch_values *values, uint32_t release,
			   struct sbatch_component *component, uint64_t *count,
			   partcap_error *error);
/* Reads 12 or 2k, and moves past it. */
bool sbatch_next_number(const char **at, uint64_t *count);

/* Each leaves its output alone and succeeds where the option is not given. */
bool sbatch_read_count(const struct sbatch_values *values, enum sbatch_option option,
		       uint32_t least, uint32_t *count, partcap_error *error);
bool sbatch_read_size(const struct sbatch_values *values, enum sbatch_option option, uint64_t *mb,
		      partcap_error *error);
bool sbatch_refuse_value(const struct sbatch_values *values, enum sbatch_option option,
			 const char *wanted, partcap_error *error);
/* Fails if both are given. */
bool sbatch_keep_apart(const struct sbatch_values *values, enum sbatch_option one,
		       enum sbatch_option other, partcap_error *error);

/* Cuts the next word out of `*line`, in place, minding quotes. NULL at the end or a comment. */
char *sbatch_next_word(char **line, bool *unclosed);

#endif
