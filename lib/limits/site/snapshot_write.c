/* SPDX-License-Identifier: GPL-2.0-or-later */
#include <stdlib.h>
#include <string.h>

#include "base/document.h"
#include "site/snapshot.h"
#include "base/jansson_workarounds.h"

/* Fills one object. Values that are zero, false or empty are left out. */
struct writer {
	json_t *object;
	bool ok;
};

static void put(struct writer *writer, const char *key, json_t *value)
{
	writer->ok &= !json_object_set_new(writer->object, key, value);
}

static void put_count(struct writer *writer, const char *key, uint64_t value)
{
	if (value)
		put(writer, key, json_integer((json_int_t)value));
}

static void put_bool(struct writer *writer, const char *key, bool value)
{
	if (value)
		put(writer, key, json_true());
}

static void put_string(struct writer *writer, const char *key, const char *value)
{
	if (*value)
		put(writer, key, json_string(value));
}

static void put_choice(struct writer *writer, const char *key, const char *const *words,
		       unsigned index)
{
	put_string(writer, key, index ? words[index] : "");
}

static json_t *finish(struct writer *writer)
{
	if (writer->ok)
		return writer->object;
	json_decref(writer->object);
	return NULL;
}

static void put_defaults(struct writer *writer, const partcap_defaults *defaults)
{
	bool default_per_cpu = defaults->default_memory.kind == PARTCAP_MEMORY_PER_CPU;
	bool max_per_cpu = defaults->max_memory.kind == PARTCAP_MEMORY_PER_CPU;

	if (defaults->unit) {
		put_string(writer, "unit", unit_words[defaults->unit]);
		put_bool(writer, "memory_untracked", defaults->memory_untracked);
	}
	put_bool(writer, "suspends", defaults->suspends);
	put_count(writer, default_per_cpu ? "def_mem_per_cpu" : "def_mem_per_node",
		  defaults->default_memory.mb);
	put_count(writer, max_per_cpu ? "max_mem_per_cpu" : "max_mem_per_node",
		  defaults->max_memory.mb);
	put_count(writer, "def_cpu_per_gpu", defaults->cpus_per_gpu);
	put_count(writer, "def_mem_per_gpu", defaults->memory_per_gpu);
}

static json_t *names_json(const partcap_cluster *cluster, const uint32_t *numbers, size_t first,
			  size_t count)
{
	char *list = cluster_name_nodes(cluster, numbers, first, count);
	json_t *names = json_string(list);

	free(list);
	return names;
}

static json_t *settings_json(const partcap_settings *settings)
{
	struct writer writer = {json_object(), true};

	put_string(&writer, "name", settings->name);
	put_count(&writer, "slurm_release", settings->release);
	put_string(&writer, "state_dir", settings->state_dir);
	put_bool(&writer, "one_task_per_core", settings->one_task_per_core);
	put_bool(&writer, "allows_core_spec", settings->allows_core_spec);
	put_bool(&writer, "gang", settings->gang);
	put_bool(&writer, "uses_cons_res", settings->uses_cons_res);
	put_bool(&writer, "checks_accounts", settings->checks_accounts);
	put_bool(&writer, "masks_tokens", settings->masks_tokens);
	put_bool(&writer, "lists_hres", settings->lists_hres);
	put_bool(&writer, "checks_qos", settings->checks_qos);
	put_choice(&writer, "wrapper", wrapper_words, settings->wrapper);
	put_choice(&writer, "preempt_type", preempt_type_words, settings->preempt_type);
	put_count(&writer, "preempt_exempt_time", settings->preempt_exempt_time);
	put_count(&writer, "kill_wait", settings->kill_wait);
	put_string(&writer, "scheduler_parameters", settings->scheduler_parameters);
	put_bool(&writer, "backfills", settings->backfills);
	put_defaults(&writer, &settings->defaults);
	return finish(&writer);
}

static json_t *run_json(const partcap_cluster *cluster, size_t first, size_t count)
{
	const struct node *node = &cluster->nodes[first];
	const partcap_node *shape = &cluster->shapes[node->shape].first;
	struct writer writer = {json_object(), true};

	put(&writer, "names", names_json(cluster, NULL, first, count));
	put_count(&writer, "sockets", shape->sockets);
	put_count(&writer, "cores", shape->cores);
	put_count(&writer, "threads", shape->threads);
	put_count(&writer, "cpus", shape->cpus);
	put_count(&writer, "memory_mb", shape->memory);
	put_string(&writer, "gres", node->gres);
	put_string(&writer, "features", node->features);
	put_count(&writer, "restricted_cores_per_gpu", shape->restricted_cores_per_gpu);
	return finish(&writer);
}

static bool alike(const struct node *a, const struct node *b)
{
	return a->shape == b->shape && !strcmp(a->gres, b->gres) &&
	       !strcmp(a->features, b->features);
}

static json_t *nodes_json(const partcap_cluster *cluster)
{
	struct writer list = {json_array(), true};

	for (size_t first = 0, end = 0; first < cluster->node_count; first = end) {
		while (end < cluster->node_count &&
		       alike(&cluster->nodes[first], &cluster->nodes[end]))
			end++;
		list.ok &=
			!json_array_append_new(list.object, run_json(cluster, first, end - first));
	}
	return finish(&list);
}

static json_t *partition_json(const partcap_cluster *cluster,
			      const struct cluster_partition *partition)
{
	const partcap_partition *config = &partition->conf;
	struct writer writer = {json_object(), true};

	put_string(&writer, "name", config->name);
	put(&writer, "nodes", names_json(cluster, partition->nodes, 0, partition->node_count));
	put_bool(&writer, "default", config->is_default);
	put_bool(&writer, "closed", config->closed);
	put_bool(&writer, "exclusive_user", config->exclusive_user);
	put_bool(&writer, "exclusive_topo", config->exclusive_topo);
	put_string(&writer, "alternate", config->alternate);
	put_count(&writer, "max_cpus_per_node", config->max_cpus_per_node);
	put_count(&writer, "min_nodes", config->min_nodes);
	put_count(&writer, "max_nodes", config->max_nodes);
	put_choice(&writer, "oversubscribe", oversubscribe_words, config->oversubscribe);
	put_count(&writer, "max_cpus_per_socket", config->max_cpus_per_socket);
	put_count(&writer, "priority_tier", config->priority_tier);
	put_choice(&writer, "preempt_mode", preempt_mode_words, config->preempt_mode);
	put_count(&writer, "grace_time", config->grace_time);
	put_defaults(&writer, &config->defaults);
	return finish(&writer);
}

char *partcap_cluster_dump(const partcap_cluster *cluster)
{
	struct writer root = {json_object(), true}, partitions = {json_array(), true};
	char *text;

	for (size_t i = 0; i < cluster->partition_count; i++)
		partitions.ok &= !json_array_append_new(
			partitions.object, partition_json(cluster, &cluster->partitions[i]));
	put_count(&root, "version", SNAPSHOT_VERSION);
	put(&root, "cluster", settings_json(&cluster->settings));
	put(&root, "nodes", nodes_json(cluster));
	put(&root, "partitions", finish(&partitions));
	text = root.ok ? jansson_dump(root.object, JSON_INDENT(2)) : NULL;
	json_decref(root.object);
	return text;
}
