/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Makes a history of sacct's output, for `replay` and `init`. */
#ifndef PARTCAP_PAST_H
#define PARTCAP_PAST_H

#include "replay/past_wait.h"

struct past {
	/* The caller may set these two, to see each job once it is the history's last. */
	void (*take)(const struct past_entry *entry, void *context);
	void *context;
	partcap_site *site; /* the cluster under no rules */
	struct history history;
	struct sacct_reader reader;
	struct node_sets node_sets;
	uint64_t gpu_jobs, limited_gpu_jobs; /* the second waited for a limit */
	bool sees_only_own_jobs;	     /* PrivateData hides the others from sacct */
	bool failed;
};

/* Where the jobs come from: the files, or else sacct itself for that period. */
struct past_source {
	int file_count;
	char *const *files;
	const char *since, *until; /* NULL for the last 30 days */
};

/* Call past_clear() after it, even if it fails. */
bool past_read(struct past *past, const partcap_cluster *cluster, const struct past_source *source,
	       partcap_error *error);
void past_clear(struct past *past);

/* Whether the columns say where and when jobs ran; and also since when they had waited. */
bool past_knows_runs(const struct past *past);
bool past_knows_waits(const struct past *past);

#endif
