/* SPDX-License-Identifier: GPL-2.0-or-later */
#include <stdlib.h>

#include "base/document.h"
#include "base/file.h"
#include "base/size.h"
#include "site/snapshot.h"
#include "syntax/hostlist.h"

const char *const unit_words[] = {"inherited", "cpu", "core", "socket", "node", NULL};
const char *const oversubscribe_words[] = {"no", "yes", "force", "exclusive", NULL};
const char *const wrapper_words[] = {"unknown", "absent", "forwards", "checks", "works", NULL};
const char *const preempt_type_words[] = {"none", "partition_prio", "qos", NULL};
const char *const preempt_mode_words[] = {"off", "cancel", "requeue", "suspend", NULL};

/* Reads an object's members, and after the first fault does nothing more. */
struct member_reader {
	const struct json_cursor *object;
	bool ok;
};

static uint64_t get_count(struct member_reader *reader, const char *key, uint64_t least,
			  uint64_t most)
{
	struct json_cursor cursor = cursor_member(reader->object, key);
	uint64_t value = 0;

	if (reader->ok && least && !cursor.value)
		reader->ok = cursor_expected(&cursor, "a number");
	reader->ok = reader->ok && cursor_count(&cursor, least, most, &value);
	return value;
}

static uint32_t get_count32(struct member_reader *reader, const char *key, uint32_t least)
{
	return (uint32_t)get_count(reader, key, least, UINT32_MAX);
}

static bool get_bool(struct member_reader *reader, const char *key)
{
	struct json_cursor cursor = cursor_member(reader->object, key);
	bool value = false;

	reader->ok = reader->ok && cursor_bool(&cursor, &value);
	return value;
}

static const char *get_string(struct member_reader *reader, const char *key, bool required)
{
	struct json_cursor cursor = cursor_member(reader->object, key);
	const char *value = "";

	if (reader->ok && required && !cursor.value)
		reader->ok = cursor_expected(&cursor, "text in quotes");
	reader->ok = reader->ok && cursor_string(&cursor, &value);
	return value;
}

static int get_choice(struct member_reader *reader, const char *key, const char *const *words)
{
	struct json_cursor cursor = cursor_member(reader->object, key);
	int index = 0;

	reader->ok = reader->ok && cursor_choice(&cursor, words, &index);
	return index;
}

static partcap_memory get_memory(struct member_reader *reader, const char *per_cpu_key,
				 const char *per_node_key)
{
	uint64_t per_cpu = get_count(reader, per_cpu_key, 0, INT64_MAX);
	uint64_t per_node = get_count(reader, per_node_key, 0, INT64_MAX);

	if (per_cpu)
		return (partcap_memory){PARTCAP_MEMORY_PER_CPU, per_cpu};
	return (partcap_memory){per_node ? PARTCAP_MEMORY_PER_NODE : PARTCAP_MEMORY_UNSET,
				per_node};
}

static void get_defaults(struct member_reader *reader, partcap_defaults *defaults)
{
	defaults->unit = (partcap_unit)get_choice(reader, "unit", unit_words);
	defaults->memory_untracked = get_bool(reader, "memory_untracked");
	defaults->suspends = get_bool(reader, "suspends");
	defaults->default_memory = get_memory(reader, "def_mem_per_cpu", "def_mem_per_node");
	defaults->max_memory = get_memory(reader, "max_mem_per_cpu", "max_mem_per_node");
	defaults->cpus_per_gpu = get_count(reader, "def_cpu_per_gpu", 0, INT64_MAX);
	defaults->memory_per_gpu = get_count(reader, "def_mem_per_gpu", 0, INT64_MAX);
}

static partcap_cluster *read_settings(const struct json_cursor *root)
{
	struct json_cursor object = cursor_member(root, "cluster");
	struct member_reader reader = {&object, cursor_object(&object, NULL)};
	partcap_settings settings = {0};
	partcap_cluster *cluster;

	if (!object.value) {
		cursor_fail(&object, "missing, so this is not the output of `partcap snapshot`");
		return NULL;
	}
	settings.name = get_string(&reader, "name", false);
	settings.state_dir = get_string(&reader, "state_dir", false);
	settings.release = get_count32(&reader, "slurm_release", 1);
	settings.one_task_per_core = get_bool(&reader, "one_task_per_core");
	settings.allows_core_spec = get_bool(&reader, "allows_core_spec");
	settings.gang = get_bool(&reader, "gang");
	settings.checks_accounts = get_bool(&reader, "checks_accounts");
	settings.masks_tokens = get_bool(&reader, "masks_tokens");
	settings.lists_hres = get_bool(&reader, "lists_hres");
	settings.checks_qos = get_bool(&reader, "checks_qos");
	settings.wrapper = (partcap_wrapper)get_choice(&reader, "wrapper", wrapper_words);
	settings.preempt_type =
		(partcap_preempt_type)get_choice(&reader, "preempt_type", preempt_type_words);
	settings.preempt_exempt_time = get_count32(&reader, "preempt_exempt_time", 0);
	settings.kill_wait = get_count32(&reader, "kill_wait", 0);
	settings.scheduler_parameters = get_string(&reader, "scheduler_parameters", false);
	settings.backfills = get_bool(&reader, "backfills");
	settings.uses_cons_res = get_bool(&reader, "uses_cons_res");
	get_defaults(&reader, &settings.defaults);
	cluster = reader.ok ? partcap_cluster_create(&settings) : NULL;
	if (reader.ok && !cluster)
		cursor_fail(root, "out of memory");
	return cluster;
}

/* The state of one walk over a host list. */
struct list_walk {
	partcap_cluster *cluster;
	partcap_node node;
	uint32_t *members;
	size_t count;
	partcap_error error;
};

static bool add_node(const char *name, void *context)
{
	struct list_walk *walk = context;

	walk->node.name = name;
	return partcap_cluster_add_node(walk->cluster, &walk->node, &walk->error);
}

static bool add_member(const char *name, void *context)
{
	struct list_walk *walk = context;
	int64_t number = cluster_find_node(walk->cluster, slice_of(name));

	if (number < 0 || walk->count == walk->cluster->node_count)
		return error_set(&walk->error, "node %s is %s", word_safe(slice_of(name)).text,
				 number < 0 ? "not among the snapshot's nodes" : "named twice");
	walk->members[walk->count++] = (uint32_t)number;
	return true;
}

static bool walk_list(const struct json_cursor *cursor, const char *list, hostlist_fn *visit,
		      struct list_walk *walk)
{
	error_set(&walk->error, "not a host list of at most %u names", HOSTLIST_LIMIT);
	return hostlist_each(list, visit, walk) || cursor_fail(cursor, "%s", walk->error.text);
}

static bool read_nodes(const struct json_cursor *object, struct list_walk *walk)
{
	struct member_reader reader = {object, cursor_object(object, NULL)};
	const char *names = get_string(&reader, "names", true);

	walk->node.sockets = get_count32(&reader, "sockets", 1);
	walk->node.cores = get_count32(&reader, "cores", 1);
	walk->node.threads = get_count32(&reader, "threads", 1);
	walk->node.cpus = get_count32(&reader, "cpus", 0);
	walk->node.memory = get_count(&reader, "memory_mb", 0, SIZE_LIMIT);
	walk->node.gres = get_string(&reader, "gres", false);
	walk->node.features = get_string(&reader, "features", false);
	walk->node.restricted_cores_per_gpu = get_count32(&reader, "restricted_cores_per_gpu", 0);
	return reader.ok && walk_list(object, names, add_node, walk);
}

static bool read_partition(const struct json_cursor *object, struct list_walk *walk)
{
	struct member_reader reader = {object, cursor_object(object, NULL)};
	partcap_partition partition = {0};
	const char *nodes;

	partition.name = get_string(&reader, "name", true);
	nodes = get_string(&reader, "nodes", true);
	partition.alternate = get_string(&reader, "alternate", false);
	partition.is_default = get_bool(&reader, "default");
	partition.closed = get_bool(&reader, "closed");
	partition.exclusive_user = get_bool(&reader, "exclusive_user");
	partition.exclusive_topo = get_bool(&reader, "exclusive_topo");
	partition.max_cpus_per_node = get_count32(&reader, "max_cpus_per_node", 0);
	partition.min_nodes = get_count32(&reader, "min_nodes", 0);
	partition.max_nodes = get_count32(&reader, "max_nodes", 0);
	partition.oversubscribe =
		(partcap_oversubscribe)get_choice(&reader, "oversubscribe", oversubscribe_words);
	partition.max_cpus_per_socket = get_count32(&reader, "max_cpus_per_socket", 0);
	partition.priority_tier = get_count32(&reader, "priority_tier", 0);
	partition.preempt_mode =
		(partcap_preempt_mode)get_choice(&reader, "preempt_mode", preempt_mode_words);
	partition.grace_time = get_count32(&reader, "grace_time", 0);
	get_defaults(&reader, &partition.defaults);
	walk->count = 0;
	if (!reader.ok || !walk_list(object, nodes, add_member, walk))
		return false;
	return partcap_cluster_add_partition(walk->cluster, &partition, walk->members, walk->count,
					     &walk->error) ||
	       cursor_fail(object, "%s", walk->error.text);
}

static bool read_list(const struct json_cursor *root, const char *key,
		      bool (*read)(const struct json_cursor *, struct list_walk *),
		      struct list_walk *walk)
{
	struct json_cursor list = cursor_member(root, key);

	if (!json_is_array(list.value))
		return cursor_expected(&list, "a list");
	for (size_t i = 0; i < json_array_size(list.value); i++) {
		struct json_cursor item = cursor_item(&list, i);

		if (!read(&item, walk))
			return false;
	}
	return true;
}

partcap_cluster *partcap_cluster_parse(const char *text, size_t length, const char *source,
				       partcap_error *error)
{
	struct list_walk walk = {0};
	struct json_cursor root;
	bool done = false;

	if (!document_parse(text, length, source, error, &root))
		return NULL;
	if (document_version(&root, SNAPSHOT_VERSION))
		walk.cluster = read_settings(&root);
	if (walk.cluster && read_list(&root, "nodes", read_nodes, &walk)) {
		walk.members = calloc(walk.cluster->node_count + 1, sizeof(*walk.members));
		done = walk.members ? read_list(&root, "partitions", read_partition, &walk)
				    : cursor_fail(&root, "out of memory");
	}
	free(walk.members);
	json_decref(root.value);
	if (done)
		return walk.cluster;
	partcap_cluster_destroy(walk.cluster);
	return NULL;
}

partcap_cluster *partcap_cluster_load(const char *file, partcap_error *error)
{
	size_t length;
	char *text = file_read(file, SNAPSHOT_SIZE_LIMIT, &length, error);
	partcap_cluster *cluster = text ? partcap_cluster_parse(text, length, file, error) : NULL;

	free(text);
	return cluster;
}
