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
		write_label(out, ',', "partition",
			    json_object_get(held, "partition") ? member_text(held, "partition")
							       : ALL_PARTITIONS);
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

/* `key` names amounts of `held`; without a resource, it is a flag. */
static void write_held(FILE *out, const json_t *node, const json_t *held, const char *key,
		       partcap_resource resource)
{
	struct word name = gauge_name(key, resource);
	uint64_t amounts[PARTCAP_RESOURCES];

	member_amounts(held, key, amounts);
	if (resource == PARTCAP_RESOURCES)
		write_sample(out, name.text, node, held, member_is_true(held, key));
	else if (amounts[resource] != PARTCAP_UNCAPPED)
		write_sample(out, name.text, node, held, in_units(resource, amounts[resource]));
}

static void write_partitions(FILE *out, const json_t *status, const char *key,
			     partcap_resource resource, const char *help)
{
	json_t *node, *held;
	size_t index, at;

	write_head(out, gauge_name(key, resource).text, help);
	json_array_foreach(json_object_get(status, "nodes"), index, node) {
		json_array_foreach(json_object_get(node, "partitions"), at, held)
			write_held(out, node, held, key, resource);
		if (json_object_get(node, "cpu_jobs"))
			write_held(out, node, json_object_get(node, "cpu_jobs"), key, resource);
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

static void write_use(FILE *out, const json_t *status)
{
	for (partcap_resource r = 0; r < PARTCAP_RESOURCES; r++) {
		write_partitions(out, status, "used", r,
				 "What the partition's jobs hold of the node.");
		write_partitions(out, status, "in_share", r,
				 "What all partitions of its share hold of the node.");
		write_partitions(out, status, "share", r,
				 "What the partition may hold of the node.");
		write_nodes(out, status, "lent", r,
			    "What borrowers hold of the node, and CPU jobs have on loan.");
	}
	write_partitions(out, status, "breach", PARTCAP_RESOURCES,
			 "1 where the partition holds more of the node than its share.");
	write_nodes(out, status, "ready_gpus", PARTCAP_RESOURCES,
		    "Free GPUs with the CPUs and memory to be used.");
	write_nodes(out, status, "stranded_gpus", PARTCAP_RESOURCES,
		    "Free GPUs without the CPUs or memory to be used.");
	write_nodes(out, status, "idle_gpus_while_jobs_wait", PARTCAP_RESOURCES,
		    "Free GPUs that are enough for a job that waits.");
	write_head(out, "flags", "How many flags of each code `partcap status` raises.");
	for (size_t i = 0; i < FLAG_KINDS; i++)
		fprintf(out, "partcap_flags{code=\"%s\"} %zu\n", flag_kinds[i].code,
			status_count_flags(status, flag_kinds[i].code));
}

/* Nothing where `key` is not known. */
static void write_fact(FILE *out, const json_t *status, const char *key, const char *name,
		       const char *help)
{
	if (!json_is_boolean(json_object_get(status, key)))
		return;
	write_head(out, name, help);
	fprintf(out, "partcap_%s %d\n", name, member_is_true(status, key));
}

static void write_modes(FILE *out, json_t *modes)
{
	const char *partition;
	json_t *mode;

	write_head(out, "mode",
		   "1 for the mode of the partition's rules; partition * is gpu_nodes.");
	json_object_foreach(modes, partition, mode) {
		for (partcap_mode each = 0; each < MODES; each++) {
			fputs("partcap_mode", out);
			write_label(out, '{', "partition", partition);
			write_label(out, ',', "mode", partcap_mode_name(each));
			fprintf(out, "} %d\n",
				!strcmp(json_string_value(mode), partcap_mode_name(each)));
		}
	}
}

void status_write_metrics(const json_t *status, FILE *out)
{
	write_fact(out, status, "complete", "status_complete",
		   "0 where partcap could not see the policy, the cluster or all jobs, and so "
		   "reports no use.");
	write_fact(out, status, "policy_uses_last_good", "policy_uses_last_good",
		   "1 where the policy file is broken or gone, so that slurmctld goes by the last "
		   "good one.");
	write_fact(out, status, "wrapper_needed", "wrapper_needed",
		   "1 where the policy has gpu_nodes or exact totals.");
	write_fact(out, status, "wrapper_loaded", "wrapper_loaded",
		   "1 where slurmctld has the wrapper at work.");
	write_modes(out, json_object_get(status, "modes"));
	if (member_is_true(status, "complete"))
		write_use(out, status);
	write_head(out, "status_timestamp_seconds", "When the jobs were read.");
	fprintf(out, "partcap_status_timestamp_seconds %" PRIu64 "\n",
		member_count(status, "time"));
}
