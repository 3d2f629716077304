/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the module keeps between calls, for one configuration folder. No Lua in here. */
#ifndef PARTCAP_LUA_ENGINE_H
#define PARTCAP_LUA_ENGINE_H

#include <limits.h>

#include "base/text.h"

struct engine {
	char policy_file[PATH_MAX], snapshot_file[PATH_MAX];
	partcap_holder *holder;
	partcap_view view;
	/* Lines for the log, each after its level's digit. Lua fetches them, so that no Lua error
	 * can unwind the library. */
	struct text lines;
	char line_buffer[32768];
	partcap_decision decision;
};

void engine_open(struct engine *engine, const char *dir);
void engine_close(struct engine *engine);
void engine_refresh(struct engine *engine);

#endif
