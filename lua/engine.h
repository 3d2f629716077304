/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The policy and the snapshot of one folder, followed as they change. No Lua in here. */
#ifndef PARTCAP_LUA_ENGINE_H
#define PARTCAP_LUA_ENGINE_H

#include <limits.h>

#include "base/file.h"
#include "base/text.h"

struct engine {
	char policy_file[PATH_MAX], snapshot_file[PATH_MAX], state_dir[PATH_MAX];
	partcap_watch *watch;
	partcap_policy *policy;
	partcap_cluster *cluster;
	partcap_site *site;  /* NULL if jobs cannot be judged */
	partcap_error fault; /* why not */
	struct file_stamp stamp;
	uint64_t looked_ms, changed_ms;
	bool looked;
	size_t *checked_nodes; /* by partition: a hash of the host list that was found to agree */
	/* Lines for the log, each after its level's digit. Lua fetches them, so that no Lua error
	 * can unwind the library. */
	struct text lines;
	char line_buffer[32768];
	partcap_decision decision;
};

void engine_open(struct engine *engine, const char *dir);
void engine_close(struct engine *engine);
void engine_refresh(struct engine *engine);
partcap_log_fn engine_log;

#endif
