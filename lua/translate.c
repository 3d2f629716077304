/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "translate.h"

#include <time.h>

#include "base/arith.h"
#include "syntax/sharing_flags.h"

#define JOB_STATE_BASE 0xff

static uint16_t raw16(lua_State *lua, int table, const char *name)
{
	return (uint16_t)min_of(field_number(lua, table, name, VALUE_UNSET_16), UINT16_MAX);
}

static uint32_t count32(lua_State *lua, int table, const char *name, uint32_t zero)
{
	return value_count32(
		(uint32_t)min_of(field_number(lua, table, name, VALUE_UNSET_32), UINT32_MAX), zero);
}

/* The fields that job_desc and job_rec have in common. */
static void read_common(lua_State *lua, int table, uint32_t zero, partcap_request *request)
{
	*request = (partcap_request){.time = time(NULL), .has_group = true};
	request->partition = field_string(lua, table, "partition");
	request->min_nodes = count32(lua, table, "min_nodes", zero);
	request->max_nodes = count32(lua, table, "max_nodes", zero);
	request->min_cpus = count32(lua, table, "min_cpus", zero);
	request->max_cpus = count32(lua, table, "max_cpus", zero);
	request->cpus_per_node = value_amount16(raw16(lua, table, "pn_min_cpus"), 0);
	request->memory = field_memory(lua, table, "min_mem_per_cpu", "min_mem_per_node");
	request->tres_per_job = field_string(lua, table, "tres_per_job");
	request->tres_per_node = field_string(lua, table, "tres_per_node");
	request->tres_per_socket = field_string(lua, table, "tres_per_socket");
	request->tres_per_task = field_string(lua, table, "tres_per_task");
	request->cpus_per_tres = field_string(lua, table, "cpus_per_tres");
	request->memory_per_tres = field_string(lua, table, "mem_per_tres");
	request->constraint = field_string(lua, table, "features");
	request->licenses = field_string(lua, table, "licenses");
	request->account = field_string(lua, table, "account");
	request->qos = field_string(lua, table, "qos");
	request->name = field_string(lua, table, "name");
	request->user = (uint32_t)field_number(lua, table, "user_id", VALUE_UNSET_32);
	request->group = (uint32_t)field_number(lua, table, "group_id", VALUE_UNSET_32);
}

static void read_descriptor(lua_State *lua, int desc, uint32_t zero, partcap_request *request)
{
	read_common(lua, desc, zero, request);
	request->flags = sharing_flags(raw16(lua, desc, "shared"));
	if (raw16(lua, desc, "core_spec") != VALUE_UNSET_16 ||
	    raw16(lua, desc, "thread_spec") != VALUE_UNSET_16)
		request->flags |= PARTCAP_CORE_SPEC;
	if (value_count16(raw16(lua, desc, "contiguous"), 0))
		request->flags |= PARTCAP_CONTIGUOUS;
	request->tasks = count32(lua, desc, "num_tasks", zero);
	request->tasks_per_node = value_amount16(raw16(lua, desc, "ntasks_per_node"), zero);
	request->tasks_per_socket = value_count16(raw16(lua, desc, "ntasks_per_socket"), zero);
	request->tasks_per_core = value_count16(raw16(lua, desc, "ntasks_per_core"), 0);
	request->tasks_per_gpu = value_amount16(raw16(lua, desc, "ntasks_per_tres"), 0);
	request->cpus_per_task = value_amount16(raw16(lua, desc, "cpus_per_task"), zero);
	request->sockets_per_node = value_count16(raw16(lua, desc, "sockets_per_node"), zero);
	request->cores_per_socket = value_count16(raw16(lua, desc, "cores_per_socket"), zero);
	request->threads_per_core = value_amount16(raw16(lua, desc, "threads_per_core"), zero);
	request->nodes = field_string(lua, desc, "req_nodes");
	request->exclude = field_string(lua, desc, "exc_nodes");
	request->prefer = field_string(lua, desc, "prefer");
	request->reservation = field_string(lua, desc, "reservation");
}

static const char *read_variable(lua_State *lua, int desc, const char *name)
{
	lua_getfield(lua, desc, "environment");
	return lua_istable(lua, -1) ? field_string(lua, lua_gettop(lua), name) : NULL;
}

/* Of a batch het job only the first component has the script, but each has an environment. */
static bool is_batch_follower(lua_State *lua, int desc)
{
	/* Slurm logs an error for each look at an environment that is not there. */
	return count32(lua, desc, "het_job_offset", 0) && field_string(lua, desc, "std_in") &&
	       read_variable(lua, desc, "SLURM_SUBMIT_DIR");
}

void translate_submission(lua_State *lua, int desc, partcap_request *request)
{
	uint64_t bits = field_number(lua, desc, "bitflags", 0);
	partcap_submit_context context = {.from_client = bits & VALUE_TASKS_SET,
					  .from_cron = field_bool(lua, desc, "cron_job")};

	const char *script = field_string(lua, desc, "script");

	read_descriptor(lua, desc, 0, request);
	request->client =
		partcap_infer_client(script || is_batch_follower(lua, desc),
				     field_number(lua, desc, "argc", 0), request->name, NULL);
	request->segment = value_count16(raw16(lua, desc, "segment_size"), 0);
	request->flags |=
		(value_count16(raw16(lua, desc, "reboot"), 0) ? PARTCAP_EXCLUSIVE | PARTCAP_REBOOT
							      : 0U) |
		(bits & VALUE_SPREAD ? PARTCAP_SPREAD : 0U) |
		(bits & VALUE_BIND_GRES ? PARTCAP_BIND_GPUS : 0U);
	if (count32(lua, desc, "het_job_offset", 0))
		request->flags |= PARTCAP_HET_FOLLOWER;
	if (request->client == PARTCAP_CLIENT_BATCH) {
		partcap_infer_steps(request, script, read_variable(lua, desc, "SLURM_HINT"));
		context.distribution = read_variable(lua, desc, "SLURM_DISTRIBUTION");
	}
	if (context.distribution)
		context.plane_size = read_variable(lua, desc, "SLURM_DIST_PLANESIZE");
	partcap_infer_unseen(request, &context);
}

uint32_t translate_time_limit(lua_State *lua, int desc)
{
	return (uint32_t)or_else(count32(lua, desc, "time_min", 0),
				 count32(lua, desc, "time_limit", 0));
}

void translate_update(lua_State *lua, int desc, partcap_request *change)
{
	read_descriptor(lua, desc, PARTCAP_CLEARED, change);
	if (count32(lua, desc, "time_limit", 1) || count32(lua, desc, "priority", 1) ||
	    change->constraint)
		change->flags |= PARTCAP_MAY_STOP;
}

void translate_job(lua_State *lua, int record, partcap_request *request)
{
	read_common(lua, record, 0, request);
	request->flags =
		PARTCAP_PARTLY_SEEN |
		(field_number(lua, record, "job_state", 0) & JOB_STATE_BASE ? PARTCAP_STARTED : 0U);
	request->reservation = field_string(lua, record, "resv_name");
	request->job_id = count32(lua, record, "job_id", 0);
	request->note = field_string(lua, record, "admin_comment");
	partcap_infer_from_note(request, request->note);
}
