/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "usage/activity.h"

#include <string.h>

#include "base/arith.h"
#include "base/size.h"
#include "common/ranges.h"

#define ACTIVITY_SIZE_LIMIT ((size_t)1 << 30)
#define FIELD(name)                                                                                \
	{                                                                                          \
#name, offsetof(partcap_request, name)                                             \
	}

struct field {
	const char *key;
	size_t offset;
};

static const struct field counts[] = {
	FIELD(flags),
	FIELD(min_nodes),
	FIELD(max_nodes),
	FIELD(tasks),
	FIELD(tasks_per_node),
	FIELD(tasks_per_socket),
	FIELD(tasks_per_core),
	FIELD(tasks_per_gpu),
	FIELD(cpus_per_task),
	FIELD(cpus_per_node),
	FIELD(min_cpus),
	FIELD(max_cpus),
	FIELD(sockets_per_node),
	FIELD(threads_per_core),
	FIELD(user),
};

static const struct field texts[] = {
	FIELD(tres_per_job),  FIELD(tres_per_node),   FIELD(tres_per_socket), FIELD(tres_per_task),
	FIELD(cpus_per_tres), FIELD(memory_per_tres), FIELD(nodes),	      FIELD(exclude),
	FIELD(constraint),    FIELD(prefer),	      FIELD(account),	      FIELD(qos),
	FIELD(reservation),   FIELD(licenses),
};

static const char *const memory_keys[] = {NULL, "memory_per_node", "memory_per_cpu"};

json_t *activity_request_json(const partcap_request *request)
{
	json_t *object = json_object();

	for (size_t i = 0; i < COUNT_OF(counts); i++) {
		uint32_t count = *(const uint32_t *)((const char *)request + counts[i].offset);

		if (count)
			json_object_set_new(object, counts[i].key, json_of_count(count));
	}
	for (size_t i = 0; i < COUNT_OF(texts); i++) {
		const char *text = *(const char *const *)((const char *)request + texts[i].offset);

		if (text && *text)
			json_object_set_new(object, texts[i].key, document_text(text));
	}
	if (request->has_group)
		json_object_set_new(object, "group", json_of_count(request->group));
	if (request->memory.kind)
		json_object_set_new(object, memory_keys[request->memory.kind],
				    json_of_count(request->memory.mb));
	return object;
}

partcap_request activity_request(const json_t *job)
{
	const json_t *object = json_object_get(job, "request");
	partcap_request request = {.partition = member_text(job, "partition"),
				   .time = (int64_t)member_count(job, "submit_time"),
				   .group = clamp_u32(member_count(object, "group")),
				   .has_group = json_object_get(object, "group")};

	for (size_t i = 0; i < COUNT_OF(counts); i++)
		*(uint32_t *)((char *)&request + counts[i].offset) =
			clamp_u32(member_count(object, counts[i].key));
	for (size_t i = 0; i < COUNT_OF(texts); i++)
		*(const char **)((char *)&request + texts[i].offset) =
			json_string_value(json_object_get(object, texts[i].key));
	for (partcap_memory_kind kind = PARTCAP_MEMORY_PER_NODE; kind < COUNT_OF(memory_keys);
	     kind++)
		if (json_object_get(object, memory_keys[kind]))
			request.memory =
				(partcap_memory){kind, member_count(object, memory_keys[kind])};
	return request;
}

static bool check_hold(const struct json_cursor *hold)
{
	static const char *const keys[] = {"node",
					   "cpus",
					   "threads_per_core",
					   "memory_mb",
					   "gres",
					   "cores_by_socket",
					   "enforces_binding",
					   "suspended_cpus",
					   NULL};
	struct json_cursor cpus = cursor_member(hold, "cpus"),
			   memory = cursor_member(hold, "memory_mb");
	uint64_t count;

	return cursor_object(hold, keys) && cursor_count(&cpus, 0, UINT32_MAX, &count) &&
	       cursor_count(&memory, 0, INT64_MAX, &count);
}

/* `list` must be a list of objects that each have `key` as text. */
static bool check_list(const struct json_cursor *list, const char *key,
		       bool (*check)(const struct json_cursor *))
{
	if (!json_is_array(list->value))
		return cursor_expected(list, "a list, as `partcap status --save-jobs` writes it");
	for (size_t i = 0; i < json_array_size(list->value); i++) {
		struct json_cursor item = cursor_item(list, i), name = cursor_member(&item, key);

		if (!json_is_string(name.value))
			return cursor_expected(&name, "text in quotes");
		if (check && !check(&item))
			return false;
	}
	return true;
}

static bool check_job(const struct json_cursor *job)
{
	struct json_cursor holds = cursor_member(job, "holds");

	return !holds.value || check_list(&holds, "node", check_hold);
}

json_t *activity_load(const char *file, partcap_error *error)
{
	struct json_cursor root, jobs, nodes;

	if (!document_load(file, ACTIVITY_SIZE_LIMIT, error, &root))
		return NULL;
	jobs = cursor_member(&root, "jobs");
	nodes = cursor_member(&root, "nodes");
	if (document_version(&root, ACTIVITY_VERSION) && check_list(&jobs, "id", check_job) &&
	    check_list(&nodes, "name", NULL))
		return root.value;
	json_decref(root.value);
	return NULL;
}

bool activity_waits_for_resources(const json_t *job)
{
	static const char *const reasons[] = {"Resources",
					      "Priority",
					      "None",
					      "ReqNodeNotAvail",
					      "Licenses",
					      "BadConstraints",
					      "PartitionConfig",
					      "Nodes required for job are"};
	const char *reason = member_text(job, "reason");

	if (strcmp(member_text(job, "state"), "PENDING") != 0)
		return false;
	for (size_t i = 0; i < COUNT_OF(reasons); i++)
		if (!strncmp(reason, reasons[i], strlen(reasons[i])))
			return true;
	return !*reason;
}

const char *activity_job_name(const json_t *job)
{
	return *member_text(job, "label") ? member_text(job, "label") : member_text(job, "id");
}

uint64_t activity_job_count(const json_t *job)
{
	const char *tasks = strchr(member_text(job, "label"), '[');

	return tasks ? ranges_count(tasks + 1) : 1;
}

/* An array's waiting tasks are one record, with a label such as 12_[3-9]. */
static bool has_task(const char *label, const char *id)
{
	size_t length = strcspn(label, "[");
	uint64_t task;

	return label[length] && !strncmp(label, id, length) && count_parse(id + length, &task) &&
	       ranges_have(label + length + 1, task);
}

const json_t *activity_find_job(const json_t *activity, const char *id)
{
	json_t *job, *found = NULL;
	size_t index;

	json_array_foreach(json_object_get(activity, "jobs"), index, job) {
		if (!strcmp(member_text(job, "id"), id) || !strcmp(activity_job_name(job), id))
			return job;
		if (has_task(member_text(job, "label"), id))
			found = job;
	}
	return found;
}
