/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "partitions.h"

#include <string.h>

#include "base/arith.h"
#include "runtime/front_end.h"
#include "syntax/access.h"

#define PARTITION_SUBMIT 0x1
#define PARTITION_SCHEDULES 0x2
#define MAX_ALTERNATES 16

struct partition_walk {
	lua_State *lua;
	int part_list;
	struct engine *engine;
	struct text names, fault;
};

static partcap_partition read_partition(lua_State *lua, int table, const char *name)
{
	partcap_partition live = {.name = name};

	live.alternate = field_string(lua, table, "alternate");
	live.is_default = field_number(lua, table, "flag_default", 0);
	live.closed = !(field_number(lua, table, "state_up", PARTITION_SUBMIT) & PARTITION_SUBMIT);
	live.max_cpus_per_node =
		value_count32((uint32_t)field_number(lua, table, "max_cpus_per_node", 0), 0);
	live.min_nodes = clamp_u32(or_else(field_number(lua, table, "min_nodes", 0), 1));
	live.oversubscribe =
		value_oversubscribe((uint16_t)field_number(lua, table, "max_share", 1));
	live.defaults.default_memory =
		field_memory(lua, table, "def_mem_per_cpu", "def_mem_per_node");
	live.defaults.max_memory = field_memory(lua, table, "max_mem_per_cpu", "max_mem_per_node");
	return live;
}

static void compare(struct partition_walk *walk, const partcap_partition *live, const char *nodes)
{
	const char *differs = partcap_holder_compare(walk->engine->holder, live, nodes);

	if (differs)
		text_add(&walk->fault, "the snapshot is out of date (%s of partition %s)", differs,
			 word_safe(slice_of(live->name)).text);
}

/* Takes the name from the top of the stack, and follows it to its alternates. */
static void visit(struct partition_walk *walk)
{
	lua_State *lua = walk->lua;
	int top = lua_gettop(lua);
	const char *name = lua_tostring(lua, top);

	for (int hops = 0; hops < MAX_ALTERNATES && lua_istable(lua, walk->part_list); hops++) {
		partcap_partition live;
		int table = lua_gettop(lua) + 1;

		lua_getfield(lua, walk->part_list, name);
		/* part_list leaves out what the user may not use. */
		if (!lua_istable(lua, table))
			break;
		live = read_partition(lua, table, name);
		if (walk->engine->view.site && !walk->fault.length)
			compare(walk, &live, slice_of(field_string(lua, table, "nodes")).start);
		if (!live.closed || !live.alternate)
			break;
		name = live.alternate;
	}
	text_join(&walk->names, ",", "%s", name);
	lua_settop(lua, top - 1);
}

static bool push_default(struct partition_walk *walk)
{
	const partcap_site *site = walk->engine->view.site;
	const char *known = site ? partcap_site_default_partition(site) : NULL;
	lua_State *lua = walk->lua;

	if (lua_istable(lua, walk->part_list)) {
		for (lua_pushnil(lua); lua_next(lua, walk->part_list); lua_pop(lua, 1)) {
			if (lua_type(lua, -2) == LUA_TSTRING && lua_istable(lua, -1) &&
			    field_number(lua, lua_gettop(lua), "flag_default", 0)) {
				lua_pop(lua, 1);
				return true;
			}
		}
	}
	if (known)
		lua_pushstring(lua, known);
	return known;
}

static bool is_barred(lua_State *lua, int table, const partcap_request *request,
		      uint32_t time_limit)
{
	struct access access = {.time_limit = time_limit};

	/* part_list leaves out what the user may not use. */
	if (!lua_istable(lua, table))
		return true;
	access.schedules =
		field_number(lua, table, "state_up", PARTITION_SCHEDULES) & PARTITION_SCHEDULES;
	access.max_time = value_count32((uint32_t)field_number(lua, table, "max_time", 0), 0);
	access.allow_accounts = field_string(lua, table, "allow_accounts");
	access.deny_accounts = field_string(lua, table, "deny_accounts");
	access.allow_qos = field_string(lua, table, "allow_qos");
	access.deny_qos = field_string(lua, table, "deny_qos");
	return access_bars(&access, request->account, request->qos);
}

void partitions_find_barred(lua_State *lua, int part_list, uint32_t time_limit,
			    partcap_request *request, struct partition_survey *survey)
{
	char *name, *rest;

	if (!lua_istable(lua, part_list) || !strchr(survey->names, ','))
		return;
	request->limits = survey->barred;
	memcpy(survey->barred_names, survey->names, strlen(survey->names) + 1);
	for (name = strtok_r(survey->barred_names, ",", &rest);
	     name && request->limit_count < MAX_BARRED; name = strtok_r(NULL, ",", &rest)) {
		int top = lua_gettop(lua);

		lua_getfield(lua, part_list, name);
		if (is_barred(lua, top + 1, request, time_limit))
			survey->barred[request->limit_count++] =
				(partcap_limits){.partition = name, .barred = true};
		lua_settop(lua, top);
	}
}

void partitions_find_all_barred(lua_State *lua, int part_list, uint32_t time_limit,
				const partcap_site *site, partcap_request *request)
{
	partcap_limits *all = lua_newuserdata(lua, site_partition_count(site) * sizeof(*all));
	int top = lua_gettop(lua);

	for (size_t i = 0; i < site_partition_count(site); i++) {
		const char *name = site_partition_name(site, i);

		lua_getfield(lua, part_list, name);
		all[i] = (partcap_limits){.partition = name,
					  .barred = is_barred(lua, top + 1, request, time_limit)};
		lua_settop(lua, top);
	}
	request->limits = all;
	request->limit_count = site_partition_count(site);
}

void partitions_survey(lua_State *lua, int part_list, struct engine *engine, const char *list,
		       struct partition_survey *survey)
{
	struct partition_walk walk = {lua, part_list, engine,
				      text_open(survey->names, sizeof(survey->names)),
				      text_open(survey->fault, sizeof(survey->fault))};
	struct slice name;

	luaL_checkstack(lua, 8, "too many partitions");
	if (!engine->view.site)
		text_add(&walk.fault, "%s", engine->view.fault);
	while (slice_next(&list, &name)) {
		lua_pushlstring(lua, name.start, name.length);
		visit(&walk);
	}
	if (!walk.names.length && push_default(&walk))
		visit(&walk);
	survey->known = walk.names.length && !walk.names.cut;
	if (walk.fault.length)
		text_add(&walk.fault, "; run `partcap snapshot %s`", engine->snapshot_file);
}
