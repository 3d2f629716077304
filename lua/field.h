/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reads the tables that Slurm hands to a script. Numbers arrive as floats in every Lua. */
#ifndef PARTCAP_LUA_FIELD_H
#define PARTCAP_LUA_FIELD_H

#include <lauxlib.h>
#include <lua.h>

#include "syntax/slurm_values.h"

/* `table` is an absolute stack index. */
uint64_t field_number(lua_State *lua, int table, const char *name, uint64_t absent);
bool field_bool(lua_State *lua, int table, const char *name);
/* Leaves the string on the stack, which keeps it alive until the C function returns. */
const char *field_string(lua_State *lua, int table, const char *name);
/* From the pair of fields of which Slurm fills one, since a float loses the per-CPU bit. */
partcap_memory field_memory(lua_State *lua, int table, const char *per_cpu, const char *per_node);

#endif
