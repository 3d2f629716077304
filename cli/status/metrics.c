/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The status in Prometheus' text format, for node_exporter's textfile collector. */
#include "status/status.h"

static const char *const units[] = {"cpus", "memory_bytes", "gpus"};

static void write_label(FILE *out, char lead, const char *name, const char *value)
{
	fprintf(out, "%c%s=\"", lead, name);
	for (; *value; value++) {
		if (*value == '\\' || *value == '"' || *value == '\n')
			fputc('\\', out);
		fputc(*value == '\n' ? 'n' : *value, out);
	}
	fputc('"', out);
}

static void write_head(FILE *out, const char *name, const char *help)
{
	fprintf(out, "# HELP partcap_%s %s\n# TYPE partcap_%s gauge\n", name, help, name);
}

static void write_sample(FILE *out, const char *name, const json_t *node, const json_t *held,
			 uint64_t value)
{
	fprintf(out, "partcap_%s", name);
	write_label(out, '{', "node", member_text(node, "node"));
	if (held)
		write_label(out, ',', "partition", member_text(held, "partition"));
	fprintf(out, "} %" PRIu64 "\n", value);
}

static struct word gauge_name(const char *key, partcap_resource resource)
{
	struct word name;
	struct text text = text_open(name.text, sizeof(name.text));

	text_add(&text, "%s", key);
	if (resource != PARTCAP_RESOURCES)
		text_add(&text, "_%s", units[resource]);
	return name;
}

static uint64_t in_units(partcap_resource resource, uint64_t amount)
{
	return amount << (resource == PARTCAP_MEMORY ? 20 : 0);
}

/* `key` names a partition's amounts; without a resource, it is a flag of the partition on the node.
 */
static void write_partitions(FILE *out, const json_t *status, const char *key,
			     partcap_resource resource, const char *help)
{
	bool is_flag = resource == PARTCAP_RESOURCES;
	json_t *node, *held;
	size_t index, at;
	struct word name = gauge_name(key, resource);

	write_head(out, name.text, help);
	json_array_foreach(json_object_get(status, "nodes"), index, node) {
		json_array_foreach(json_object_get(node, "partitions"), at, held) {
			uint64_t amounts[PARTCAP_RESOURCES];

			member_amounts(held, key, amounts);
			if (is_flag)
				write_sample(out, name.text, node, held, member_is_true(held, key));
			else if (amounts[resource] != PARTCAP_UNCAPPED)
				write_sample(out, name.text, node, held,
					     in_units(resource, amounts[resource]));
		}
	}
}

/* `key` names a node's amounts; without a resource, it is a count. */
static void write_nodes(FILE *out, const json_t *status, const char *key, partcap_resource resource,
			const char *help)
{
	struct word name = gauge_name(key, resource);
	size_t index;
	json_t *node;

	write_head(out, name.text, help);
	json_array_foreach(json_object_get(status, "nodes"), index, node)
		write_sample(out, name.text, node, NULL,
			     resource == PARTCAP_RESOURCES
				     ? member_count(node, key)
				     : in_units(resource, member_count(json_object_get(node, key),
								       resource_keys[resource])));
}

void status_write_metrics(const json_t *status, FILE *out)
{
	for (partcap_resource r = 0; r < PARTCAP_RESOURCES; r++) {
		write_partitions(out, status, "used", r,
				 "What the partition's jobs hold of the node.");
		write_partitions(out, status, "in_share", r,
				 "What all partitions of its share hold of the node.");
		write_partitions(out, status, "share", r,
				 "What the partition may hold of the node.");
		write_nodes(out, status, "lent", r,
			    "What partitions that borrow hold of the node.");
	}
	write_partitions(out, status, "breach", PARTCAP_RESOURCES,
			 "1 where the partition holds more of the node than its share.");
	write_nodes(out, status, "stranded_gpus", PARTCAP_RESOURCES,
		    "Free GPUs without the CPUs or memory to be used.");
	write_nodes(out, status, "idle_gpus_while_jobs_wait", PARTCAP_RESOURCES,
		    "Free GPUs that are enough for a job that waits.");
	write_head(out, "flags", "How many flags of each code `partcap status` raises.");
	for (size_t i = 0; i < FLAG_KINDS; i++)
		fprintf(out, "partcap_flags{code=\"%s\"} %zu\n", flag_kinds[i].code,
			status_count_flags(status, flag_kinds[i].code));
	write_head(out, "status_timestamp_seconds", "When the jobs were read.");
	fprintf(out, "partcap_status_timestamp_seconds %" PRIu64 "\n",
		member_count(status, "time"));
}
