/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "field.h"

uint64_t field_number(lua_State *lua, int table, const char *name, uint64_t absent)
{
	uint64_t value = absent;

	lua_getfield(lua, table, name);
	if (lua_isnumber(lua, -1)) {
		lua_Number number = lua_tonumber(lua, -1);

		value = number >= 0 && number < 0x1p63 ? (uint64_t)number : INT64_MAX;
	}
	lua_pop(lua, 1);
	return value;
}

bool field_bool(lua_State *lua, int table, const char *name)
{
	bool value;

	lua_getfield(lua, table, name);
	value = lua_toboolean(lua, -1);
	lua_pop(lua, 1);
	return value;
}

const char *field_string(lua_State *lua, int table, const char *name)
{
	luaL_checkstack(lua, 8, "too many fields");
	lua_getfield(lua, table, name);
	if (lua_type(lua, -1) == LUA_TSTRING)
		return lua_tostring(lua, -1);
	lua_pop(lua, 1);
	return NULL;
}

partcap_memory field_memory(lua_State *lua, int table, const char *per_cpu, const char *per_node)
{
	uint64_t mb = field_number(lua, table, per_cpu, VALUE_UNSET_64);

	if (mb != VALUE_UNSET_64)
		return (partcap_memory){PARTCAP_MEMORY_PER_CPU, mb};
	return value_memory(field_number(lua, table, per_node, VALUE_UNSET_64));
}
