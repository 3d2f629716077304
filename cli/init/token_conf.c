/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "init/token_conf.h"

#include <stdlib.h>
#include <string.h>

#include "site/token.h"
#include "syntax/release.h"

static bool has_token(const struct partition *partition, enum totals totals,
		      partcap_resource resource)
{
	return partition_mode(partition) != PARTCAP_MODE_OFF && partition->totals == totals &&
	       partition->has_token[resource];
}

/* `runs` has, for each text, the numbers of the nodes that share it. */
static void run_add(json_t *runs, const char *text, size_t node)
{
	if (!json_object_get(runs, text))
		json_object_set_new(runs, text, json_array());
	json_array_append_new(json_object_get(runs, text), json_of_count(node));
}

static void runs_write(const partcap_cluster *cluster, json_t *runs, json_t *lines)
{
	uint32_t *numbers = calloc(cluster->node_count + 1, sizeof(*numbers));
	json_t *nodes, *names;
	const char *text;

	json_object_foreach(numbers ? runs : NULL, text, nodes) {
		for (size_t i = 0; i < json_array_size(nodes); i++)
			numbers[i] = (uint32_t)json_integer_value(json_array_get(nodes, i));
		names = json_of_nodes(cluster, numbers, json_array_size(nodes));
		if (names)
			json_array_append_new(
				lines,
				json_of_format("NodeName=%s %s", json_string_value(names), text));
		json_decref(names);
	}
	free(numbers);
	json_decref(runs);
}

/* A node's own GRES as slurm.conf spells them: without tokens, and without "(S:0-1)". */
static void add_own_gres(struct text *list, const char *gres, json_t *types)
{
	while (gres && *(gres += strspn(gres, ","))) {
		struct slice item = {gres, strcspn(gres, ",(")};
		struct slice name = {gres, strcspn(gres, ":,(")};

		if (strncmp(gres, TOKEN_PREFIX, strlen(TOKEN_PREFIX)) != 0) {
			text_join(list, ",", "%.*s", (int)item.length, item.start);
			json_object_set_new(types, word_safe(name).text, json_true());
		}
		gres += item.length;
		gres += *gres == '(' ? strcspn(gres, ")") : 0;
		gres += strcspn(gres, ",");
	}
}

struct gres_plan {
	json_t *types, *node_lines, *gres_lines;
	const char *flags;
};

static void plan_node(struct gres_plan *plan, const struct cluster_usage *usage, size_t node)
{
	const struct node_usage *on_node = &usage->nodes[node];
	char list[4096], line[sizeof(list) + 8];
	struct text gres = text_open(list, sizeof(list)), text;
	bool any = false;

	add_own_gres(&gres, usage->site->cluster->nodes[node].gres, plan->types);
	for (size_t i = 0; i < on_node->partition_count * PARTCAP_RESOURCES; i++) {
		const struct partition_usage *held = &on_node->partitions[i / PARTCAP_RESOURCES];
		partcap_resource r = i % PARTCAP_RESOURCES;
		uint64_t count = token_count(held->group, r);
		struct word name = token_name(held->partition, r);

		if (!has_token(held->partition, TOTALS_GRES, r) || !count)
			continue;
		any = true;
		text_join(&gres, ",", "%s:%" PRIu64, name.text, count);
		json_object_set_new(plan->types, name.text, json_true());
		text = text_open(line, sizeof(line));
		text_add(&text, "Name=%s Count=%" PRIu64 " Flags=%s", name.text, count,
			 plan->flags);
		run_add(plan->gres_lines, line, node);
	}
	text = text_open(line, sizeof(line));
	text_add(&text, "Gres=%s", list);
	if (any)
		run_add(plan->node_lines, line, node);
}

static void write_gres(const struct cluster_usage *usage, json_t *slurm_conf, json_t *gres_conf)
{
	const partcap_cluster *cluster = usage->site->cluster;
	struct gres_plan plan = {json_object(), json_object(), json_object(),
				 cluster->settings.release >= RELEASE_EXPLICIT_GRES
					 ? "CountOnly,Explicit"
					 : "CountOnly"};
	char list[4096];
	struct text types = text_open(list, sizeof(list));
	const char *name;
	json_t *unused;

	for (size_t node = 0; node < usage->node_count; node++)
		plan_node(&plan, usage, node);
	json_object_foreach(plan.types, name, unused)
		text_join(&types, ",", "%s", name);
	if (json_object_size(plan.node_lines)) {
		json_array_append_new(slurm_conf, json_of_format("GresTypes=%s", list));
		json_array_append_new(slurm_conf, json_string("PrEpPlugins=script,partcap"));
	}
	runs_write(cluster, plan.node_lines, slurm_conf);
	runs_write(cluster, plan.gres_lines, gres_conf);
	json_decref(plan.types);
}

/* A layer's count is for all its nodes together, so each node has one of its own. */
static void write_resource(const struct cluster_usage *usage, const struct partition *partition,
			   partcap_resource resource, json_t *yaml)
{
	json_array_append_new(
		yaml, json_of_format("- resource: %s", token_name(partition, resource).text));
	json_array_append_new(yaml, json_string("  mode: MODE_2"));
	json_array_append_new(yaml, json_string("  layers:"));
	for (const struct partition_usage *held = usage->partitions;
	     held < usage->partitions + usage->partition_count; held++)
		if (held->partition == partition)
			json_array_append_new(
				yaml, json_of_format("    - {nodes: [\"%s\"], count: %" PRIu64 "}",
						     usage->site->cluster->nodes[held->node].name,
						     token_count(held->group, resource)));
}

static bool has_colliding_ids(const partcap_site *site)
{
	struct word other;

	for (size_t i = 0; i < site->partition_count; i++)
		for (partcap_resource r = 0; r < PARTCAP_RESOURCES; r++)
			if (has_token(&site->partitions[i], TOTALS_GRES, r) &&
			    token_find_collision(site, &site->partitions[i], r, &other))
				return true;
	return false;
}

json_t *token_conf(const struct cluster_usage *usage)
{
	json_t *slurm_conf = json_array(), *gres_conf = json_array(), *yaml = json_array();
	const partcap_site *site = usage->site;

	/* slurmctld would not start with those lines; the audit names the tokens. */
	if (!has_colliding_ids(site))
		write_gres(usage, slurm_conf, gres_conf);
	for (size_t i = 0; i < site->partition_count; i++)
		for (partcap_resource r = 0; r < PARTCAP_RESOURCES; r++)
			if (has_token(&site->partitions[i], TOTALS_HRES, r))
				write_resource(usage, &site->partitions[i], r, yaml);
	if (json_array_size(yaml))
		json_array_append_new(slurm_conf, json_string("SchedulerParameters=bf_licenses"));
	return json_pack("{s:o, s:o, s:o}", "slurm_conf", slurm_conf, "gres_conf", gres_conf,
			 "resources_yaml", yaml);
}
