/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Decisions and footprints as Lua tables. partcap.lua describes their fields. */
#ifndef PARTCAP_LUA_RESULT_H
#define PARTCAP_LUA_RESULT_H

#include "field.h"

void result_push_decision(lua_State *lua, const partcap_decision *decision);
/* False, with nothing pushed, where the partition has no such footprint. */
bool result_push_footprint(lua_State *lua, const partcap_site *site, const char *partition,
			   const partcap_request *request);

#endif
