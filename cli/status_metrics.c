/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The status in Prometheus' text format, for node_exporter's textfile collector. */
#include "status.h"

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

/* `key` is "used" or "share"; without a resource, it is a flag of the partition on the node. */
static void write_partitions(FILE *out, const json_t *status, const char *key,
			     partcap_resource resource, const char *help)
{
	bool is_flag = resource == PARTCAP_RESOURCES;
	json_t *node, *held;
	size_t index, at;
	char name[64];

	snprintf(name, sizeof(name), "%s%s%s", key, is_flag ? "" : "_",
		 is_flag ? "" : units[resource]);
	write_head(out, name, help);
	json_array_foreach(json_object_get(status, "nodes"), index, node) {
		json_array_foreach(json_object_get(node, "partitions"), at, held) {
			uint64_t amounts[PARTCAP_RESOURCES];

			member_amounts(held, key, amounts);
			if (is_flag)
				write_sample(out, name, node, held, member_is_true(held, key));
			else if (amounts[resource] != PARTCAP_UNCAPPED)
				write_sample(out, name, node, held,
					     amounts[resource]
						     << (resource == PARTCAP_MEMORY ? 20 : 0));
		}
	}
}

void status_write_metrics(const json_t *status, FILE *out)
{
	size_t index;
	json_t *node;

	for (partcap_resource r = 0; r < PARTCAP_RESOURCES; r++) {
		write_partitions(out, status, "used", r,
				 "What the partition's jobs hold of the node.");
		write_partitions(out, status, "share", r,
				 "What the partition may hold of the node.");
	}
	write_partitions(out, status, "breach", PARTCAP_RESOURCES,
			 "1 where the partition holds more of the node than its share.");
	write_head(out, "stranded_gpus", "Free GPUs without the CPUs or memory to be used.");
	json_array_foreach(json_object_get(status, "nodes"), index, node)
		write_sample(out, "stranded_gpus", node, NULL, member_count(node, "stranded_gpus"));
	write_head(out, "flags", "How many flags of each code `partcap status` raises.");
	for (size_t i = 0; i < FLAG_KINDS; i++)
		fprintf(out, "partcap_flags{code=\"%s\"} %zu\n", flag_kinds[i].code,
			status_count_flags(status, flag_kinds[i].code));
	write_head(out, "status_timestamp_seconds", "When the jobs were read.");
	fprintf(out, "partcap_status_timestamp_seconds %" PRIu64 "\n",
		member_count(status, "time"));
}
