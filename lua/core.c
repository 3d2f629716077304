/* SPDX-License-Identifier: GPL-2.0-or-later */
/* partcap.core: libpartcap for Lua 5.1, 5.3 and 5.4. Scripts use it through partcap.lua. */
#include <errno.h>
#include <string.h>

#include "partitions.h"
#include "result.h"
#include "runtime/wrapper.h"
#include "runtime/front_end.h"
#include "translate.h"

#define ENGINE_TYPE "partcap.engine"

/* The arguments of an engine's methods. */
enum {
	ARG_ENGINE = 1,
	ARG_CALL, /* see partcap.Call in partcap.lua */
	ARG_DESC,
	ARG_RECORD,
	ARG_PART_LIST,
};

struct hook_call {
	struct engine *engine;
	bool updates;
	partcap_request request, change;
	struct partition_survey survey;
};

static void read_mode(lua_State *lua, partcap_request *request)
{
	const char *name = field_string(lua, ARG_CALL, "mode");

	for (partcap_mode mode = 0; name && mode <= PARTCAP_MODE_ENFORCE; mode++) {
		if (!strcmp(name, partcap_mode_name(mode))) {
			request->has_mode = true;
			request->mode = mode;
		}
	}
	if (name && !request->has_mode)
		luaL_error(lua, "the mode hook returned \"%s\", not off, dry-run, warn or enforce",
			   name);
}

/* False if there is no policy, so that every job passes. */
static bool call_open(lua_State *lua, struct hook_call *call)
{
	partcap_request *request = &call->request;

	call->engine = luaL_checkudata(lua, ARG_ENGINE, ENGINE_TYPE);
	luaL_checktype(lua, ARG_CALL, LUA_TTABLE);
	lua_settop(lua, ARG_CALL);
	lua_getfield(lua, ARG_CALL, "job_desc");
	lua_getfield(lua, ARG_CALL, "job_rec");
	lua_getfield(lua, ARG_CALL, "part_list");
	engine_refresh(call->engine);
	if (!call->engine->view.policy)
		return false;
	luaL_checktype(lua, ARG_DESC, LUA_TTABLE);
	call->updates = !lua_isnil(lua, ARG_RECORD);
	call->change = (partcap_request){0};
	if (call->updates) {
		translate_job(lua, ARG_RECORD, request);
		translate_update(lua, ARG_DESC, &call->change);
	} else {
		translate_submission(lua, ARG_DESC, request);
		if (!request->partition)
			request->partition = field_string(lua, ARG_CALL, "reservation_partition");
		if (!request->account && (partcap_policy_uses_accounts(call->engine->view.policy) ||
					  (request->partition && strchr(request->partition, ','))))
			request->account = field_string(lua, ARG_DESC, "default_account");
	}
	read_mode(lua, request);
	partitions_survey(lua, ARG_PART_LIST, call->engine,
			  call->change.partition ? call->change.partition : request->partition,
			  &call->survey);
	if (!call->updates)
		partitions_find_barred(lua, ARG_PART_LIST, translate_time_limit(lua, ARG_DESC),
				       request, &call->survey);
	return true;
}

static void decide_submission(lua_State *lua, struct hook_call *call)
{
	const partcap_site *site = call->engine->view.site;
	partcap_decision *decision = &call->engine->decision;
	partcap_request *request = &call->request;

	if (site_has_borrowing_qos(site))
		request_borrow_by_default_qos(request, site,
					      field_string(lua, ARG_DESC, "default_qos"));
	partcap_decide(site, request, decision);
	if (!decision->verdicts[decision->count - 1].offers_partition ||
	    !lua_istable(lua, ARG_PART_LIST))
		return;
	/* The refusal must name no partition that is closed to the job. */
	if (!request->account)
		request->account = field_string(lua, ARG_DESC, "default_account");
	partitions_find_all_barred(lua, ARG_PART_LIST, translate_time_limit(lua, ARG_DESC), site,
				   request);
	partcap_decide(site, request, decision);
}

static void decide(lua_State *lua, struct hook_call *call, const char *fault)
{
	struct engine *engine = call->engine;
	const char *names = call->survey.known ? call->survey.names : NULL;

	if (!fault && call->updates)
		partcap_decide_update(engine->view.site, &call->request, &call->change,
				      &engine->decision);
	else if (!fault)
		decide_submission(lua, call);
	else if (call->updates)
		partcap_decide_update_blind(engine->view.policy, NULL, names, &call->request,
					    &call->change, fault, &engine->decision);
	else
		partcap_decide_blind(engine->view.policy, names, &call->request, fault,
				     &engine->decision);
}

/* engine:decide(call) -> verdict, or nil if there is no policy */
static int method_decide(lua_State *lua)
{
	struct hook_call call;
	const char *fault, *exempt;

	if (!call_open(lua, &call))
		return 0;
	fault = field_string(lua, ARG_CALL, "fault");
	/* Slurm refreshes slurm.reservations by whole seconds, so it can miss a new one for long.
	 */
	if (field_bool(lua, ARG_CALL, "reservation_unknown") && !call.request.partition) {
		fault = fault ? fault
			      : "job_submit.lua does not know the reservation, so give its "
				"partition with --partition";
		call.survey.known = false;
	}
	exempt = field_string(lua, ARG_CALL, "exempt");
	decide(lua, &call, fault ? fault : *call.survey.fault ? call.survey.fault : NULL);
	if (exempt)
		partcap_decision_waive(&call.engine->decision, &call.request, exempt);
	if (field_bool(lua, ARG_CALL, "record"))
		partcap_holder_record(call.engine->holder, &call.engine->decision,
				      call.updates ? &call.engine->decision.verdicts->request
						   : &call.request);
	result_push_decision(lua, &call.engine->decision);
	return 1;
}

/* engine:footprint(call) -> footprint in the job's first partition, or nil and the cause */
static int method_footprint(lua_State *lua)
{
	struct hook_call call;
	const char *cause = "there is no policy";

	if (call_open(lua, &call)) {
		call.survey.names[strcspn(call.survey.names, ",")] = '\0';
		cause = *call.survey.fault ? call.survey.fault
					   : "its partition or its TRES are unknown";
		if (!*call.survey.fault && result_push_footprint(lua, call.engine->view.site,
								 call.survey.names, &call.request))
			return 1;
	}
	lua_pushnil(lua);
	lua_pushstring(lua, cause);
	return 2;
}

/* engine:lines() -> what is to be logged since the last call; each line starts with 1 for an error,
 * else 0 */
static int method_lines(lua_State *lua)
{
	struct engine *engine = luaL_checkudata(lua, ARG_ENGINE, ENGINE_TYPE);

	lua_pushlstring(lua, engine->line_buffer, engine->lines.length);
	engine->lines = text_open(engine->line_buffer, sizeof(engine->line_buffer));
	return 1;
}

/* core.clear_errno(): without accounting, slurmctld takes a leftover errno for the failure of an
 * update */
static int core_clear_errno(lua_State *lua)
{
	(void)lua;
	errno = 0;
	return 0;
}

/* core.probe_answer(partition) -> what the hook returns to `partcap doctor`; 0 for a real job */
static int core_probe_answer(lua_State *lua)
{
	lua_pushinteger(lua, partcap_probe_answer(lua_tostring(lua, 1)));
	return 1;
}

/* engine:stop_message() -> why a slurmctld that is starting must stop, or nil */
static int method_stop_message(lua_State *lua)
{
	const struct engine *engine = luaL_checkudata(lua, ARG_ENGINE, ENGINE_TYPE);
	char line[WRAPPER_STOP_SIZE];
	struct text message = text_open(line, sizeof(line));
	bool stops = slurmctld_is_starting() &&
		     wrapper_stops_lua(engine->policy_file, engine->snapshot_file, &message);

	lua_pushstring(lua, stops ? line : NULL);
	return 1;
}

static int method_collect(lua_State *lua)
{
	engine_close(luaL_checkudata(lua, ARG_ENGINE, ENGINE_TYPE));
	return 0;
}

/* core.open(dir) -> engine */
static int core_open(lua_State *lua)
{
	const char *dir = luaL_checkstring(lua, 1);

	engine_open(lua_newuserdata(lua, sizeof(struct engine)), dir);
	luaL_getmetatable(lua, ENGINE_TYPE);
	lua_setmetatable(lua, -2);
	return 1;
}

static void set_function(lua_State *lua, const char *name, lua_CFunction function)
{
	lua_pushcfunction(lua, function);
	lua_setfield(lua, -2, name);
}

PARTCAP_API int luaopen_partcap_core(lua_State *lua);

int luaopen_partcap_core(lua_State *lua)
{
	luaL_newmetatable(lua, ENGINE_TYPE);
	set_function(lua, "__gc", method_collect);
	lua_newtable(lua);
	set_function(lua, "decide", method_decide);
	set_function(lua, "footprint", method_footprint);
	set_function(lua, "lines", method_lines);
	set_function(lua, "stop_message", method_stop_message);
	lua_setfield(lua, -2, "__index");
	lua_newtable(lua);
	set_function(lua, "open", core_open);
	set_function(lua, "probe_answer", core_probe_answer);
	set_function(lua, "clear_errno", core_clear_errno);
	lua_pushstring(lua, partcap_version());
	lua_setfield(lua, -2, "version");
	return 1;
}
