/* SPDX-License-Identifier: GPL-2.0-or-later */
/* lua DIR: runs lua.lua, in which the interpreter's allocations fail as well as the module's. */
#include <lauxlib.h>
#include <lualib.h>
#include <stdlib.h>

#include "failing.h"

int luaopen_partcap_core(lua_State *lua);

static void *allocate(void *context, void *old, size_t old_size, size_t size)
{
	(void)context;
	if (size)
		/* Lua relies on shrinking never to fail. */
		return old && size <= old_size ? old : realloc(old, size);
	free(old);
	return NULL;
}

/* fail_at(n) -> whether the allocation that was to fail came */
static int fail_at(lua_State *lua)
{
	lua_pushboolean(lua, countdown <= 0);
	countdown = (long)lua_tointeger(lua, 1);
	return 1;
}

static int skip(lua_State *lua)
{
	failing_skip((int)lua_tointeger(lua, 1));
	return 0;
}

int main(int argc, char **argv)
{
	lua_State *lua = lua_newstate(allocate, NULL);
	int status;

	failing_start();
	luaL_openlibs(lua);
	status = luaL_loadfile(lua, "tests/faults/lua.lua");
	lua_pushstring(lua, argv[argc - 1]);
	lua_pushcfunction(lua, luaopen_partcap_core);
	lua_pushcfunction(lua, fail_at);
	lua_pushcfunction(lua, skip);
	if (status || (status = lua_pcall(lua, 4, 0, 0)))
		fprintf(stderr, "%s\n", lua_tostring(lua, status == LUA_ERRRUN ? -1 : 1));
	lua_close(lua);
	return status;
}
