/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Checks the snapshot against part_list, for the partitions that one job can end up in. */
#ifndef PARTCAP_LUA_PARTITIONS_H
#define PARTCAP_LUA_PARTITIONS_H

#include "engine.h"
#include "field.h"

#define MAX_BARRED 32

struct partition_survey {
	bool known;	  /* `names` is all of them */
	char names[4096]; /* as part_list has them now */
	char fault[1024]; /* why the job cannot be judged, with the remedy; empty if it can */
	/* What partitions_find_barred() makes the request point to: */
	char barred_names[4096];
	partcap_limits barred[MAX_BARRED];
};

/* `list` is the job's partitions as typed; `part_list` is a stack index, and may hold nil. */
void partitions_survey(lua_State *lua, int part_list, struct engine *engine, const char *list,
		       struct partition_survey *survey);

/* Tells a new job with several partitions which of them turn it away. */
void partitions_find_barred(lua_State *lua, int part_list, uint32_t time_limit,
			    partcap_request *request, struct partition_survey *survey);
/* The same for all of the site's partitions. It leaves their limits on the stack. */
void partitions_find_all_barred(lua_State *lua, int part_list, uint32_t time_limit,
				const partcap_site *site, partcap_request *request);

#endif
