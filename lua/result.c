/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "result.h"

#include "base/arith.h"
#include "base/word.h"

/* Slurm refuses a job with a longer AdminComment. */
#define COMMENT_LIMIT 1024

static void set_string(lua_State *lua, const char *key, const char *value)
{
	lua_pushstring(lua, value);
	lua_setfield(lua, -2, key);
}

static void set_number(lua_State *lua, const char *key, uint64_t value)
{
	lua_pushinteger(lua, (lua_Integer)min_of(value, PTRDIFF_MAX));
	lua_setfield(lua, -2, key);
}

static void set_ranges(lua_State *lua, const partcap_footprint *footprint)
{
	for (int r = 0; r < PARTCAP_RESOURCES; r++) {
		lua_createtable(lua, 0, 2);
		set_number(lua, "least", footprint->least[r]);
		set_number(lua, "most", footprint->most[r]);
		lua_setfield(lua, -2, resource_keys[r]);
	}
}

static void set_edits(lua_State *lua, const partcap_verdict *verdict)
{
	lua_newtable(lua);
	for (const partcap_edit *edit = verdict->edits; edit < verdict->edits + verdict->edit_count;
	     edit++) {
		if (edit->text)
			set_string(lua, partcap_field_name(edit->field), edit->text);
		else
			set_number(lua, partcap_field_name(edit->field), edit->number);
	}
	lua_setfield(lua, -2, "edits");
}

static void push_verdict(lua_State *lua, const partcap_verdict *verdict)
{
	char note[COMMENT_LIMIT];

	lua_createtable(lua, 0, 11);
	set_string(lua, "verdict", partcap_outcome_name(verdict->outcome));
	set_string(lua, "mode", partcap_mode_name(verdict->mode));
	set_string(lua, "code", verdict->code);
	set_string(lua, "message", verdict->message);
	set_string(lua, "partition", verdict->partition);
	partcap_report_note(verdict, note, sizeof(note));
	set_string(lua, "note", note);
	set_edits(lua, verdict);
	lua_createtable(lua, 0, 3);
	set_ranges(lua, &verdict->footprint);
	lua_setfield(lua, -2, "footprint");
}

void result_push_decision(lua_State *lua, const partcap_decision *decision)
{
	char text[PARTCAP_REPORT_SIZE];

	luaL_checkstack(lua, 12, "no room for a verdict");
	push_verdict(lua, decision->verdicts);
	partcap_report_user(decision, text, sizeof(text));
	set_string(lua, "text", text);
	set_number(lua, "status", (uint64_t)partcap_decision_status(decision));
	lua_newtable(lua);
	for (size_t i = 1; i < decision->count; i++) {
		push_verdict(lua, &decision->verdicts[i]);
		lua_rawseti(lua, -2, (int)i);
	}
	lua_setfield(lua, -2, "milder");
}

bool result_push_footprint(lua_State *lua, const partcap_site *site, const char *partition,
			   const partcap_request *request)
{
	partcap_placement placement;
	partcap_footprint all;

	if (!partcap_footprint_of(site, partition, request, &all))
		return false;
	luaL_checkstack(lua, 12, "no room for a footprint");
	lua_newtable(lua);
	set_string(lua, "partition", partition);
	set_ranges(lua, &all);
	lua_newtable(lua);
	for (int i = 0; partcap_place(site, partition, (size_t)i, request, &placement); i++) {
		lua_newtable(lua);
		set_string(lua, "node", placement.node.name);
		set_number(lua, "node_count", placement.node_count);
		lua_pushboolean(lua, placement.lands);
		lua_setfield(lua, -2, "lands");
		set_ranges(lua, &placement.footprint);
		lua_rawseti(lua, -2, i + 1);
	}
	lua_setfield(lua, -2, "shapes");
	return true;
}
