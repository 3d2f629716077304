/* SPDX-License-Identifier: GPL-2.0-or-later */
/* job_desc and job_rec as requests. What Lua cannot see is taken to be the worst it could be. */
#ifndef PARTCAP_LUA_TRANSLATE_H
#define PARTCAP_LUA_TRANSLATE_H

#include "field.h"

void translate_submission(lua_State *lua, int desc, partcap_request *request);
/* The least time that a new job will do with, in minutes; 0 if it names none. */
uint32_t translate_time_limit(lua_State *lua, int desc);
void translate_update(lua_State *lua, int desc, partcap_request *change);
void translate_job(lua_State *lua, int record, partcap_request *request);

#endif
