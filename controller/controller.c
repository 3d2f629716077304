/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "controller.h"

#include <stdlib.h>
#include <string.h>

#include "base/hash.h"

static int read_gpu_default(void *item, void *argument)
{
	const job_defaults_t *given = item;
	partcap_defaults *defaults = argument;

	if (given->type == JOB_DEF_CPU_PER_GPU)
		defaults->cpus_per_gpu = given->value;
	else if (given->type == JOB_DEF_MEM_PER_GPU)
		defaults->memory_per_gpu = given->value;
	return 0;
}

static void read_defaults(partcap_defaults *defaults, unsigned select, uint64_t default_memory,
			  uint64_t max_memory, void *per_gpu)
{
	*defaults = value_defaults(select, default_memory, max_memory);
	if (per_gpu)
		list_for_each_ro(per_gpu, read_gpu_default, defaults);
}

static void read_settings(partcap_settings *settings)
{
	memset(settings, 0, sizeof(*settings));
	settings->release = SLURM_RELEASE;
	settings->one_task_per_core = value_one_task_per_core(slurm_conf.select_type_param);
	settings->allows_core_spec = slurm_conf.conf_flags & CONF_FLAG_ASRU;
	settings->gang = slurm_conf.preempt_mode & PREEMPT_MODE_GANG;
	settings->checks_accounts = value_checks_accounts(slurm_conf.accounting_storage_enforce);
	settings->masks_tokens =
		slurm_conf.prep_plugins && strstr(slurm_conf.prep_plugins, "partcap");
	settings->checks_qos = value_checks_qos(slurm_conf.accounting_storage_enforce);
	settings->preempt_type = value_preempt_type(slurm_conf.preempt_type);
	read_defaults(&settings->defaults, slurm_conf.select_type_param, slurm_conf.def_mem_per_cpu,
		      slurm_conf.max_mem_per_cpu, slurm_conf.job_defaults_list);
	if (slurm_conf.select_type && strstr(slurm_conf.select_type, "linear"))
		settings->defaults.unit = PARTCAP_UNIT_NODE;
	settings->uses_cons_res =
		slurm_conf.select_type && strstr(slurm_conf.select_type, "cons_res");
}

static void read_partition(const part_record_t *record, partcap_partition *partition)
{
	uint16_t preempt =
		record->preempt_mode == NO_VAL16 ? slurm_conf.preempt_mode : record->preempt_mode;

	memset(partition, 0, sizeof(*partition));
	partition->name = record->name;
	partition->alternate = record->alternate;
	partition->is_default = record == default_part_loc;
	partition->closed = !(record->state_up & PARTITION_SUBMIT);
	partition->exclusive_user = record->flags & VALUE_EXCLUSIVE_USER;
	partition->exclusive_topo = record->flags & VALUE_EXCLUSIVE_TOPO;
	partition->max_cpus_per_node = value_count32(record->max_cpus_per_node, 0);
	partition->min_nodes = value_count32(record->min_nodes, 0);
	partition->max_nodes = value_count32(record->max_nodes, 0);
	partition->oversubscribe = value_oversubscribe(record->max_share);
	partition->max_cpus_per_socket = value_count32(MAX_CPUS_PER_SOCKET(record), 0);
	partition->priority_tier = record->priority_tier;
	partition->preempt_mode = value_preempt_mode(preempt);
	partition->grace_time = value_count32(record->grace_time, 0);
	read_defaults(&partition->defaults, record->cr_type, record->def_mem_per_cpu,
		      record->max_mem_per_cpu, record->job_defaults_list);
	partition->defaults.suspends = preempt & PREEMPT_MODE_SUSPEND;
}

static void read_node(const node_record_t *record, partcap_node *node)
{
	memset(node, 0, sizeof(*node));
	node->name = record->name;
	node->sockets = MAX(record->tot_sockets, 1U);
	node->cores = MAX(record->cores, 1U);
	node->threads = MAX(record->tpc, 1U);
	node->cpus = record->cpus_efctv;
	node->memory = record->real_memory - MIN(record->mem_spec_limit, record->real_memory);
	/* A node that has never registered has only what slurm.conf gives it. */
	node->gres = record->gres || !record->config_ptr || !LAYOUT_AGREES(record->config_ptr)
			     ? record->gres
			     : record->config_ptr->gres;
	node->features = record->features;
	node->restricted_cores_per_gpu = RESTRICTED_CORES(record);
}

static void mix(uint64_t *hash, const uint64_t *values, size_t count)
{
	for (size_t i = 0; i < count; i++)
		*hash = hash_number(*hash, values[i]);
}

static void mix_text(uint64_t *hash, const char *text)
{
	*hash = hash_text(*hash, slice_of(text));
}

static void mix_defaults(uint64_t *hash, const partcap_defaults *defaults)
{
	const uint64_t values[] = {defaults->unit,
				   defaults->memory_untracked,
				   defaults->suspends,
				   defaults->default_memory.kind,
				   defaults->default_memory.mb,
				   defaults->max_memory.kind,
				   defaults->max_memory.mb,
				   defaults->cpus_per_gpu,
				   defaults->memory_per_gpu};

	mix(hash, values, COUNT_OF(values));
}

static int mix_partition(void *item, void *hash)
{
	const part_record_t *record = item;
	partcap_partition partition;

	if (!LAYOUT_AGREES(record))
		return -1;
	read_partition(record, &partition);
	mix(hash,
	    (const uint64_t[]){partition.is_default, partition.closed, partition.max_cpus_per_node,
			       partition.min_nodes, partition.max_nodes, partition.oversubscribe,
			       partition.max_cpus_per_socket, partition.priority_tier,
			       partition.preempt_mode, record->total_nodes, record->total_cpus,
			       partition.exclusive_user, partition.exclusive_topo},
	    13);
	mix_defaults(hash, &partition.defaults);
	mix_text(hash, record->name);
	mix_text(hash, record->alternate);
	mix_text(hash, record->nodes);
	return 0;
}

static uint64_t fingerprint_partitions(void)
{
	partcap_settings settings;
	uint64_t hash = 1;

	read_settings(&settings);
	mix(&hash,
	    (const uint64_t[]){settings.one_task_per_core, settings.allows_core_spec, settings.gang,
			       settings.checks_accounts, settings.checks_qos, settings.masks_tokens,
			       settings.preempt_type},
	    7);
	mix_defaults(&hash, &settings.defaults);
	if (part_list)
		list_for_each_ro(part_list, mix_partition, &hash);
	return hash;
}

static uint64_t fingerprint_nodes(void)
{
	const node_record_t *record;
	uint64_t hash = 1;
	partcap_node node;

	for (int i = 0; (record = next_node(&i)) && LAYOUT_AGREES(record); i++) {
		read_node(record, &node);
		mix(&hash,
		    (const uint64_t[]){node.sockets, node.cores, node.threads, node.cpus,
				       node.memory, node.restricted_cores_per_gpu},
		    6);
		mix_text(&hash, node.name);
		mix_text(&hash, node.gres);
		mix_text(&hash, node.features);
	}
	return hash;
}

bool controller_changed(struct controller_mark *mark)
{
	const struct controller_mark old = *mark;
	time_t now = time(NULL);
	int tally = node_record_count + NODE_TALLY;

	/* Slurm's update times are whole seconds, so one that equals ours may be the later. */
	if (now != mark->partitions_seen || last_part_update >= mark->partitions_seen ||
	    slurm_conf.last_update >= mark->partitions_seen) {
		mark->partitions = fingerprint_partitions();
		mark->partitions_seen = now;
	}
	/* Every job start counts as a node update, so walk the nodes once a second at most. */
	if (mark->partitions != old.partitions || tally != mark->node_tally ||
	    now < mark->nodes_seen ||
	    (now > mark->nodes_seen && last_node_update >= mark->nodes_seen)) {
		mark->nodes = fingerprint_nodes();
		mark->nodes_seen = now;
		mark->node_tally = tally;
	}
	return mark->partitions != old.partitions || mark->nodes != old.nodes;
}

struct cluster_reading {
	partcap_cluster *cluster;
	int *slurm_index; /* of each node that was added; Slurm's table has holes */
	uint32_t count;
	uint32_t *members, member_count; /* of the latest partition */
	bitstr_t *member_bitmap;
	partcap_error *error;
};

static bool fail(partcap_error *error, const char *cause)
{
	*error = (partcap_error){0};
	snprintf(error->text, sizeof(error->text), "%s", cause);
	return false;
}

static bool add_nodes(struct cluster_reading *reading)
{
	const node_record_t *record;
	partcap_node node;

	for (int i = 0; (record = next_node(&i)); i++) {
		if (!LAYOUT_AGREES(record))
			return fail(reading->error, LAYOUT_FAULT("node"));
		if (!record->name || !record->name[0])
			continue;
		read_node(record, &node);
		if (!partcap_cluster_add_node(reading->cluster, &node, reading->error))
			return false;
		reading->slurm_index[reading->count++] = i;
	}
	return true;
}

/* Many partitions have the same nodes as the one before, and then `members` stands. */
static void read_members(struct cluster_reading *reading, bitstr_t *nodes)
{
	bitstr_t *before = reading->member_bitmap;
	bitoff_t first, last;

	if (nodes && before && bit_size(nodes) == bit_size(before) && bit_equal(nodes, before))
		return;
	reading->member_bitmap = nodes;
	reading->member_count = 0;
	if (!nodes)
		return;
	first = bit_ffs(nodes);
	last = bit_fls(nodes);
	for (uint32_t i = 0; i < reading->count && reading->slurm_index[i] <= last; i++)
		if (reading->slurm_index[i] >= first && bit_test(nodes, reading->slurm_index[i]))
			reading->members[reading->member_count++] = i;
}

static int add_partition(void *item, void *argument)
{
	const part_record_t *record = item;
	struct cluster_reading *reading = argument;
	partcap_partition partition;

	if (!LAYOUT_AGREES(record)) {
		fail(reading->error, LAYOUT_FAULT("partition"));
		return -1;
	}
	read_partition(record, &partition);
	read_members(reading, record->node_bitmap);
	return partcap_cluster_add_partition(reading->cluster, &partition, reading->members,
					     reading->member_count, reading->error)
		       ? 0
		       : -1;
}

partcap_cluster *controller_read(partcap_error *error)
{
	size_t slots = (size_t)node_record_count + 1;
	struct cluster_reading reading = {.slurm_index = calloc(slots, sizeof(int)),
					  .members = calloc(slots, sizeof(uint32_t)),
					  .error = error};
	partcap_settings settings;
	bool done;

	read_settings(&settings);
	reading.cluster = partcap_cluster_create(&settings);
	if (!reading.cluster || !reading.slurm_index || !reading.members)
		done = fail(error, "out of memory");
	else
		done = add_nodes(&reading) &&
		       (!part_list || list_for_each_ro(part_list, add_partition, &reading) >= 0);
	free(reading.slurm_index);
	free(reading.members);
	if (done)
		return reading.cluster;
	partcap_cluster_destroy(reading.cluster);
	return NULL;
}
