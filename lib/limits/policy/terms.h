/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Shares and allowances as a policy writes them, for a partition or for some of its nodes. */
#ifndef PARTCAP_TERMS_H
#define PARTCAP_TERMS_H

#include "base/document.h"

#define MAX_GPU_TYPES 32
#define MAX_OVERRIDES 64
#define WHOLE_PERCENT 10000

struct limit {
	enum {
		LIMIT_UNSET,
		LIMIT_ABSOLUTE,
		LIMIT_PERCENT, /* in hundredths */
		LIMIT_KEEP,    /* all but `value` for each GPU */
	} kind;
	uint64_t value;
};

/* CPUs and memory for one GPU, by partcap_resource; 0 where not given. */
struct gpu_amounts {
	uint64_t of[PARTCAP_GPUS];
};

struct typed_amounts {
	const char *type;
	struct gpu_amounts amounts;
};

struct terms {
	struct limit share[PARTCAP_RESOURCES];
	struct gpu_amounts keep; /* only under "gpu_nodes", whose share follows from it */
	struct gpu_amounts allowance;
	struct gpu_amounts gpu_default; /* for jobs that name no CPUs or no memory */
	size_t type_count;
	struct typed_amounts types[MAX_GPU_TYPES];
};

struct override {
	enum selector {
		BY_NODES,
		BY_FEATURE,
		BY_GPU_TYPE,
	} selector;
	const char *value;
	struct word path;
	struct terms terms;
};

/* "cpus", "memory", "gpus" */
extern const char *const share_keys[];

/* Reads the keys "share" and "per_gpu" of `object`. */
bool terms_read(const struct json_cursor *object, struct terms *terms);
/* Reads the key "keep_per_gpu" of "gpu_nodes", or of one of its overrides. */
bool terms_read_keep(const struct json_cursor *object, struct terms *terms);
/* `overrides` has room for the whole list. */
bool overrides_read(const struct json_cursor *list, bool of_gpu_nodes, struct override *overrides);

/* Replaces each value of `terms` that `over` gives. */
void terms_merge(struct terms *terms, const struct terms *over);
/* The key that both give, or NULL. */
const char *terms_clash(const struct terms *a, const struct terms *b);
bool terms_have_share(const struct terms *terms);
bool terms_have_keep(const struct terms *terms);
bool terms_have_allowance(const struct terms *terms);
void terms_describe(const struct terms *terms, struct text *text);

#endif
