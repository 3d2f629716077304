/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine.h"

#include <stdio.h>
#include <string.h>

static void add_line(partcap_level level, const char *line, void *context)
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

void engine_close(struct engine *engine)
{
	partcap_holder_destroy(engine->holder);
	engine->holder = NULL;
}

void engine_refresh(struct engine *engine)
{
	if (!engine->holder)
		engine->holder = partcap_holder_create(
			&(partcap_source){.policy_file = engine->policy_file,
					  .snapshot_file = engine->snapshot_file,
					  .from_lua = true,
					  .log = add_line,
					  .context = engine});
	engine->view = partcap_holder_refresh(engine->holder);
}
