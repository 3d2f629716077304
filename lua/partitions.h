/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Checks the snapshot against part_list, for the partitions that one job can end up in. */
#ifndef PARTCAP_LUA_PARTITIONS_H
#define PARTCAP_LUA_PARTITIONS_H

#include "engine.h"
#include "field.h"

struct survey {
	bool known;	  /* `names` is all of them */
	char names[4096]; /* as part_list has them now */
	char fault[1024]; /* why the job cannot be judged, with the remedy; empty if it can */
};

/* `list` is the job's partitions as typed; `part_list` is a stack index, and may hold nil. */
void partitions_survey(lua_State *lua, int part_list, struct engine *engine, const char *list,
		       struct survey *survey);

#endif
