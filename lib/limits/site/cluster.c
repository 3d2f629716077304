/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "site/cluster.h"

#include <stdlib.h>
#include <string.h>

#include "base/hash.h"

#define MAX_NODES (1U << 20)
#define MAX_THREADS 64
/* A site has a table with an entry for each node in each partition. */
#define MAX_MEMBERSHIPS (1U << 26)

partcap_cluster *partcap_cluster_create(const partcap_settings *settings)
{
	partcap_cluster *cluster = calloc(1, sizeof(*cluster));

	if (!cluster)
		return NULL;
	cluster->settings = *settings;
	cluster->settings.name = strdup(slice_of(settings->name).start);
	cluster->settings.state_dir = strdup(slice_of(settings->state_dir).start);
	cluster->settings.scheduler_parameters =
		strdup(slice_of(settings->scheduler_parameters).start);
	if (cluster->settings.name && cluster->settings.state_dir &&
	    cluster->settings.scheduler_parameters)
		return cluster;
	partcap_cluster_destroy(cluster);
	return NULL;
}

static void node_clear(struct node *node)
{
	free(node->name);
	free(node->gres);
	if (!node->reuses_features)
		free(node->features);
}

static void partition_clear(struct cluster_partition *partition)
{
	free((void *)partition->conf.name);
	free((void *)partition->conf.alternate);

	if (!partition->reuses_nodes)
		free(partition->nodes);
}

void partcap_cluster_destroy(partcap_cluster *cluster)
{
	if (!cluster)
		return;
	for (size_t i = 0; i < cluster->node_count; i++)
		node_clear(&cluster->nodes[i]);
	for (size_t i = 0; i < cluster->partition_count; i++)
		partition_clear(&cluster->partitions[i]);
	free((void *)cluster->settings.name);
	free((void *)cluster->settings.state_dir);
	free((void *)cluster->settings.scheduler_parameters);
	free(cluster->nodes);
	free(cluster->by_name);
	free(cluster->shapes);
	free(cluster->partitions);
	free(cluster);
}

static uint32_t *name_entry(const partcap_cluster *cluster, struct slice name)
{
	size_t at = hash_text(0, name) & cluster->name_mask;

	while (cluster->by_name[at] &&
	       !slice_is(name, cluster->nodes[cluster->by_name[at] - 1].name))
		at = (at + 1) & cluster->name_mask;
	return &cluster->by_name[at];
}

int64_t cluster_find_node(const partcap_cluster *cluster, struct slice name)
{
	return cluster->by_name ? (int64_t)*name_entry(cluster, name) - 1 : -1;
}

char *cluster_name_nodes(const partcap_cluster *cluster, const uint32_t *numbers, size_t first,
			 size_t count)
{
	size_t size = 1;
	struct text text;
	struct hostlist_writer writer = {.text = &text};
	char *buffer;

	for (size_t i = 0; i < count; i++)
		size += strlen(cluster->nodes[numbers ? numbers[i] : first + i].name) + 3;
	buffer = malloc(size);
	if (!buffer)
		return NULL;
	text = text_open(buffer, size);
	for (size_t i = 0; i < count; i++)
		hostlist_write(&writer, cluster->nodes[numbers ? numbers[i] : first + i].name);
	hostlist_finish(&writer);
	return buffer;
}

/* Keeps the table of names at most half full, with one more node to come. */
static bool grow_names(partcap_cluster *cluster)
{
	size_t size = cluster->by_name ? 4 * (cluster->name_mask + 1) : 64;
	uint32_t *table;

	if (cluster->by_name && 2 * cluster->node_count < cluster->name_mask)
		return true;
	table = calloc(size, sizeof(*table));
	if (!table)
		return false;
	free(cluster->by_name);
	cluster->by_name = table;
	cluster->name_mask = size - 1;
	for (uint32_t i = 0; i < cluster->node_count; i++)
		*name_entry(cluster, slice_of(cluster->nodes[i].name)) = i + 1;
	return true;
}

uint64_t shape_gpu_count(const struct shape *shape, enum gpu_unit unit, struct slice type)
{
	uint64_t count = 0;

	for (size_t i = 0; i < shape->kind_count; i++)
		if (shape->kinds[i].unit == unit &&
		    (!type.length || slice_equal(type, shape->kinds[i].type)))
			count = plus(count, shape->kinds[i].count);
	return count;
}

/* Slurm names only the sockets of a type, so its GPUs are taken to be spread evenly over them. */
static uint64_t gpus_on_each_socket(const struct shape *shape, const struct node_gpus *kind)
{
	char all[32];
	struct text text = text_open(all, sizeof(all));

	if (!shape->first.restricted_cores_per_gpu || kind->unit != GPU_WHOLE ||
	    !kind->sockets.length || shape->first.sockets < 2)
		return 0;
	text_add(&text, "(S:0-%" PRIu32 ")", shape->first.sockets - 1);
	return slice_equal(kind->sockets, slice_of(all)) ? kind->count / shape->first.sockets : 0;
}

static bool read_gpu_kinds(struct shape *shape)
{
	const char *cursor = shape->first.gres;
	struct node_gpus kind;

	while (tres_next_gpus(&cursor, &kind)) {
		if (shape->kind_count == MAX_GPU_KINDS)
			return false;
		shape->kinds[shape->kind_count++] = kind;
		shape->socket_gpus = plus(shape->socket_gpus, gpus_on_each_socket(shape, &kind));
	}
	shape->gpus = shape_gpu_count(shape, GPU_WHOLE, slice_of(NULL));
	shape->binds_gpus =
		shape->first.sockets > 1 && strstr(slice_of(shape->first.gres).start, "(S:");
	return true;
}

bool shape_same_gpus(const struct shape *a, const struct shape *b)
{
	if (a->kind_count != b->kind_count)
		return false;
	for (size_t i = 0; i < a->kind_count; i++)
		if (a->kinds[i].unit != b->kinds[i].unit ||
		    a->kinds[i].count != b->kinds[i].count ||
		    !slice_equal(a->kinds[i].type, b->kinds[i].type))
			return false;
	return true;
}

static bool shape_equal(const struct shape *a, const struct shape *b)
{
	return a->first.sockets == b->first.sockets && a->first.cores == b->first.cores &&
	       a->first.threads == b->first.threads && a->first.cpus == b->first.cpus &&
	       a->first.memory == b->first.memory &&
	       a->first.restricted_cores_per_gpu == b->first.restricted_cores_per_gpu &&
	       shape_same_gpus(a, b);
}

static bool assign_shape(partcap_cluster *cluster, const struct shape *shape, struct node *node)
{
	struct shape *shapes;

	/* Newest first: like nodes come in runs. */
	for (size_t i = cluster->shape_count; i--;) {
		if (shape_equal(&cluster->shapes[i], shape)) {
			node->shape = (uint32_t)i;
			cluster->shapes[i].binds_gpus |= shape->binds_gpus;
			cluster->shapes[i].socket_gpus =
				min_of(cluster->shapes[i].socket_gpus, shape->socket_gpus);
			return true;
		}
	}
	shapes = array_grow(cluster->shapes, cluster->shape_count, sizeof(*shapes));
	if (!shapes)
		return false;
	cluster->shapes = shapes;
	node->shape = (uint32_t)cluster->shape_count;
	shapes[cluster->shape_count++] = *shape;
	return true;
}

bool partcap_cluster_add_node(partcap_cluster *cluster, const partcap_node *given,
			      partcap_error *error)
{
	struct shape shape = {.first = *given};
	struct node node, *nodes;
	const char *fault = "out of memory";

	if (!given->name || !*given->name)
		return error_set(error, "a node has no name");
	if (cluster->node_count == MAX_NODES)
		return error_set(error, "more than %u nodes", MAX_NODES);
	node = (struct node){.name = strdup(given->name),
			     .gres = strdup(slice_of(given->gres).start),
			     .split = name_split(given->name)};
	node.features =
		cluster->node_count ? cluster->nodes[cluster->node_count - 1].features : NULL;
	node.reuses_features = node.features && slice_is(slice_of(given->features), node.features);
	if (!node.reuses_features)
		node.features = strdup(slice_of(given->features).start);
	shape.first.name = node.name;
	shape.first.gres = node.gres;
	shape.first.features = node.features;
	nodes = array_grow(cluster->nodes, cluster->node_count, sizeof(node));
	if (nodes)
		cluster->nodes = nodes;
	if (!given->sockets || !given->cores || !given->threads || given->threads > MAX_THREADS ||
	    given->cpus > UINT16_MAX) {
		fault = "impossible counts of sockets, cores, threads or CPUs";
	} else if (!read_gpu_kinds(&shape)) {
		fault = "too many GPU types";
	} else if (cluster_find_node(cluster, slice_of(given->name)) >= 0) {
		fault = "named twice";
	} else if (nodes && node.name && node.gres && node.features && grow_names(cluster) &&
		   assign_shape(cluster, &shape, &node)) {
		nodes[cluster->node_count++] = node;
		*name_entry(cluster, slice_of(node.name)) = (uint32_t)cluster->node_count;
		return true;
	}
	node_clear(&node);
	return error_set(error, "node %s: %s", word_safe(slice_of(given->name)).text, fault);
}

/* The latest partition's list if it is the same, as it is for many with Nodes=ALL. */
static uint32_t *nodes_of_last(const partcap_cluster *cluster, const uint32_t *nodes, size_t count)
{
	const struct cluster_partition *last;

	if (!count || !cluster->partition_count)
		return NULL;
	last = &cluster->partitions[cluster->partition_count - 1];
	return last->node_count == count && !memcmp(last->nodes, nodes, count * sizeof(*nodes))
		       ? last->nodes
		       : NULL;
}

bool partcap_cluster_add_partition(partcap_cluster *cluster, const partcap_partition *given,
				   const uint32_t *nodes, size_t count, partcap_error *error)
{
	struct cluster_partition partition = {*given, nodes_of_last(cluster, nodes, count), count,
					      false},
				 *partitions;

	if (!given->name || !*given->name)
		return error_set(error, "a partition has no name");
	if (times(cluster->node_count, cluster->partition_count + 1) > MAX_MEMBERSHIPS)
		return error_set(error, "nodes times partitions come to more than %u",
				 MAX_MEMBERSHIPS);
	partition.reuses_nodes = partition.nodes != NULL;
	for (size_t i = 0; i < count && !partition.reuses_nodes; i++)
		if (nodes[i] >= cluster->node_count)
			return error_set(error, "partition %s: no node has the number %" PRIu32,
					 word_safe(slice_of(given->name)).text, nodes[i]);
	partition.conf.name = strdup(given->name);
	partition.conf.alternate = strdup(slice_of(given->alternate).start);

	if (!partition.reuses_nodes)
		partition.nodes = reallocarray(NULL, count + 1, sizeof(*nodes));
	partitions = array_grow(cluster->partitions, cluster->partition_count, sizeof(partition));
	if (partitions)
		cluster->partitions = partitions;
	if (!partitions || !partition.conf.name || !partition.conf.alternate || !partition.nodes) {
		partition_clear(&partition);
		return error_set(error, "out of memory");
	}
	if (count && !partition.reuses_nodes)
		memcpy(partition.nodes, nodes, count * sizeof(*nodes));
	partitions[cluster->partition_count++] = partition;
	return true;
}

const char *wrapper_fault(partcap_wrapper wrapper)
{
	if (wrapper == PARTCAP_WRAPPER_ABSENT)
		return "slurmctld has not loaded partcap's wrapper around select/cons_tres, and "
		       "needs a restart for that";
	if (wrapper == PARTCAP_WRAPPER_FORWARDS)
		return "partcap's wrapper around select/cons_tres cannot read this slurmctld's "
		       "records, so it checks no job";
	return NULL;
}
