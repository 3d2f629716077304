/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "site/site.h"

#define LOOK_EVERY_MS 100
#define RETRY_EVERY_MS 10000

void engine_log(partcap_level level, const char *line, void *context)
{
	struct engine *engine = context;

	text_add(&engine->lines, "%d%s\n", (int)level, line);
}

void engine_open(struct engine *engine, const char *dir)
{
	memset(engine, 0, sizeof(*engine));
	engine->lines = text_open(engine->line_buffer, sizeof(engine->line_buffer));
	snprintf(engine->policy_file, PATH_MAX, "%s/" PARTCAP_POLICY_FILE, dir);
	snprintf(engine->snapshot_file, PATH_MAX, "%s/" PARTCAP_SNAPSHOT_FILE, dir);
}

static void drop_site(struct engine *engine)
{
	partcap_site_destroy(engine->site);
	free(engine->checked_nodes);
	engine->site = NULL;
	engine->checked_nodes = NULL;
}

void engine_close(struct engine *engine)
{
	drop_site(engine);
	partcap_cluster_destroy(engine->cluster);
	partcap_policy_destroy(engine->policy);
	partcap_watch_destroy(engine->watch);
	engine->cluster = NULL;
	engine->policy = NULL;
	engine->watch = NULL;
}

static void follow_snapshot(struct engine *engine, uint64_t now_ms)
{
	struct file_stamp stamp;

	if (engine->looked && now_ms - engine->looked_ms < LOOK_EVERY_MS)
		return;
	stamp = file_stamp_take(engine->snapshot_file);
	engine->looked_ms = now_ms;
	if (engine->looked && file_stamp_equal(&stamp, &engine->stamp) &&
	    (engine->cluster || now_ms - engine->changed_ms < RETRY_EVERY_MS))
		return;
	engine->looked = true;
	engine->stamp = stamp;
	engine->changed_ms = now_ms;
	drop_site(engine);
	partcap_cluster_destroy(engine->cluster);
	engine->cluster = partcap_cluster_load(engine->snapshot_file, &engine->fault);
}

static void follow_policy(struct engine *engine, uint64_t now_ms)
{
	const char *state_dir =
		engine->cluster ? engine->cluster->settings.state_dir : engine->state_dir;
	partcap_policy *policy;

	/* Only the snapshot says where the copy of the last good policy belongs. */
	if (!engine->watch || strncmp(state_dir, engine->state_dir, PATH_MAX - 1) != 0) {
		if (state_dir != engine->state_dir)
			snprintf(engine->state_dir, PATH_MAX, "%s", state_dir);
		partcap_watch_destroy(engine->watch);
		engine->watch = partcap_watch_create(
			engine->policy_file, *state_dir ? state_dir : NULL, engine_log, engine);
	}
	if (engine->watch)
		partcap_watch_restrict(engine->watch,
				       engine->cluster ? engine->cluster->settings.release : 0,
				       true);
	policy = engine->watch ? partcap_watch_poll(engine->watch, now_ms) : NULL;
	if (!policy)
		return;
	drop_site(engine);
	partcap_policy_destroy(engine->policy);
	engine->policy = policy;
}

void engine_refresh(struct engine *engine)
{
	struct timespec now;
	uint64_t now_ms;

	clock_gettime(CLOCK_MONOTONIC, &now);
	now_ms = (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
	follow_snapshot(engine, now_ms);
	follow_policy(engine, now_ms);
	if (engine->site || !engine->policy || !engine->cluster)
		return;
	engine->site = partcap_site_create(engine->policy, engine->cluster, &engine->fault);
	engine->checked_nodes = calloc(engine->cluster->partition_count + 1, sizeof(size_t));
	if (engine->site && engine->checked_nodes) {
		partcap_site_log(engine->site, engine_log, engine);
		return;
	}
	drop_site(engine);
	error_set(&engine->fault, "out of memory");
}
