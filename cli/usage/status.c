/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Use against share on each node, counted from the jobs, and what is wrong with it. */
#include <string.h>

#include "base/arith.h"
#include "footprint/target.h"
#include "check/check.h"
#include "common/tres_list.h"
#include "usage/activity.h"

struct survey {
	struct cluster_usage *usage;
	json_t *flags;
	json_t *typed; /* for each node's name, its jobs' GPUs by type */
};

/* Takes `message` over. */
static void flag(struct survey *survey, const char *code, const char *key, const char *subject,
		 json_t *message)
{
	json_array_append_new(survey->flags, json_pack("{s:s, s:o, s:o}", "code", code, key,
						       document_text(subject), "message", message));
}

static void count_types(struct survey *survey, const json_t *hold)
{
	const char *gres = member_text(hold, "gres"), *node = member_text(hold, "node");
	struct node_gpus kind;

	while (tres_next_gpus(&gres, &kind)) {
		if (!json_object_get(survey->typed, node))
			json_object_set_new(survey->typed, node, json_object());
		if (kind.unit == GPU_WHOLE)
			member_add(json_object_get(survey->typed, node), word_safe(kind.type).text,
				   kind.count);
	}
}

static void compare(struct text *text, struct slice name, partcap_resource resource, uint64_t shown,
		    uint64_t held)
{
	if (shown != held)
		text_join(text, "; ", "%s shows %s, its jobs hold %s", word_safe(name).text,
			  word_amount(resource, shown).text, word_amount(resource, held).text);
}

static void compare_types(struct text *text, struct slice list, const json_t *held,
			  const struct shape *shape)
{
	struct slice name, value;
	bool rounded;

	while (tres_list_next(&list, &name, &value)) {
		struct slice type = {name.start + 9, minus(name.length, 9)};
		uint64_t shown, count, untyped = member_count(held, "");

		if (!type.length || strncmp(name.start, "gres/gpu:", 9) != 0 ||
		    !amount_parse(value, 0, &shown, &rounded))
			continue;
		count = member_count(held, word_safe(type).text);
		if (shape_gpu_count(shape, GPU_WHOLE, type) == shape->gpus)
			compare(text, name, PARTCAP_GPUS, shown, count + untyped);
		else if (!untyped)
			compare(text, name, PARTCAP_GPUS, shown, count);
	}
}

static void check_slurms_count(struct survey *survey, const json_t *state, uint32_t number)
{
	const partcap_cluster *cluster = survey->usage->site->cluster;
	const uint64_t *used = survey->usage->nodes[number].used;
	struct slice shown = slice_of(member_text(state, "alloc_tres"));
	const char *name = cluster->nodes[number].name;
	char differences[600];
	struct text text = text_open(differences, sizeof(differences));
	struct tres_list list;

	if (!json_object_get(state, "alloc_tres") || !tres_list_parse(shown, &list))
		return;
	compare(&text, slice_of("cpu"), PARTCAP_CPUS, list.amount[PARTCAP_CPUS],
		used[PARTCAP_CPUS]);
	if (!list.rounded && !cluster->settings.defaults.memory_untracked)
		compare(&text, slice_of("mem"), PARTCAP_MEMORY, list.amount[PARTCAP_MEMORY],
			used[PARTCAP_MEMORY]);
	/* AllocTRES has GPUs only where accounting tracks them. */
	if (list.has[PARTCAP_GPUS])
		compare(&text, slice_of("gres/gpu"), PARTCAP_GPUS, list.amount[PARTCAP_GPUS],
			used[PARTCAP_GPUS]);
	else if (*member_text(state, "gres_used"))
		compare(&text, slice_of("GresUsed"), PARTCAP_GPUS,
			gres_count_gpus(member_text(state, "gres_used"), slice_of(NULL)),
			used[PARTCAP_GPUS]);
	compare_types(&text, shown, json_object_get(survey->typed, name),
		      &cluster->shapes[cluster->nodes[number].shape]);
	if (text.length)
		flag(survey, "alloc-tres-differs", "node", name,
		     json_of_format("AllocTRES of %s disagrees with its jobs: %s.", name,
				    differences));
}

static void check_queued(struct survey *survey, const json_t *job)
{
	partcap_request request = activity_request(job);
	struct targets targets;

	targets_resolve(survey->usage->site, request.partition, RECORDED, &targets);
	for (size_t i = 0; i < targets.count; i++) {
		const struct partition *partition = targets.partitions[i];

		if (partition_mode(partition) == PARTCAP_MODE_OFF ||
		    exemption_find(survey->usage->site->policy, partition->settings, &request,
				   partition->conf->name) ||
		    check_fault(&request, partition, RECORDED).kind == FAULT_NONE)
			continue;
		flag(survey, "job-predates-policy", "job", member_text(job, "id"),
		     json_of_format("Job %s of %s (\"%s\") waits in %s in a form that the policy, "
				    "enforced, would not let through.",
				    member_text(job, "id"), member_text(job, "user"),
				    word_safe(slice_of(member_text(job, "name"))).text,
				    partition->conf->name));
		return;
	}
}

static json_t *usage_json(struct survey *survey, const struct partition_usage *held,
			  const char *node)
{
	uint64_t tokens[PARTCAP_RESOURCES];
	bool breached = false;

	for (partcap_resource r = 0; r < PARTCAP_RESOURCES; r++) {
		tokens[r] = held->partition->has_token[r] ? held->tokens[r] : PARTCAP_UNCAPPED;
		if (!usage_is_over(held, r))
			continue;
		breached = true;
		flag(survey, "breach", "node", node,
		     json_of_format("Partition %s holds %s of %s; its share is %s.",
				    held->partition->conf->name, word_amount(r, held->used[r]).text,
				    node, word_amount(r, held->group->share[r]).text));
	}
	return json_pack("{s:o, s:o, s:o, s:b, s:o*}", "partition",
			 document_text(held->partition->conf->name), "used",
			 json_of_amounts(held->used), "share", json_of_amounts(held->group->share),
			 "breach", breached, "tokens",
			 partition_has_tokens(held->partition) ? json_of_amounts(tokens) : NULL);
}

static json_t *node_json(struct survey *survey, uint32_t number)
{
	const struct node_usage *on_node = &survey->usage->nodes[number];
	const char *name = survey->usage->site->cluster->nodes[number].name;
	uint64_t stranded = node_stranded_gpus(on_node);
	json_t *partitions = json_array();

	for (size_t i = 0; i < on_node->partition_count; i++)
		json_array_append_new(partitions,
				      usage_json(survey, &on_node->partitions[i], name));
	if (stranded)
		flag(survey, "gpus-stranded", "node", name,
		     json_of_format(
			     "%s has %s stranded: %s and %s are free, and a GPU needs %s and %s.",
			     name, word_count(stranded, "GPU").text,
			     word_count(minus(on_node->has[0], on_node->used[0]), "CPU").text,
			     word_size_rough(minus(on_node->has[1], on_node->used[1])).text,
			     word_count(on_node->gpu_needs[PARTCAP_CPUS], "CPU").text,
			     word_size_rough(on_node->gpu_needs[PARTCAP_MEMORY]).text));
	return json_pack("{s:o, s:o, s:o, s:o, s:o}", "node", document_text(name), "has",
			 json_of_amounts(on_node->has), "used", json_of_amounts(on_node->used),
			 "stranded_gpus", json_of_count(stranded), "partitions", partitions);
}

static json_t *partition_json(const struct cluster_usage *usage, const struct partition *partition)
{
	uint64_t used[PARTCAP_RESOURCES] = {0}, limit[PARTCAP_RESOURCES] = {0}, nodes = 0;
	uint64_t breached = 0;

	for (const struct partition_usage *held = usage->partitions;
	     held < usage->partitions + usage->partition_count; held++) {
		bool over = false;

		if (held->partition != partition)
			continue;
		for (partcap_resource r = 0; r < PARTCAP_RESOURCES; r++) {
			used[r] = plus(used[r], held->used[r]);
			limit[r] += min_of(held->group->share[r], usage->nodes[held->node].has[r]);
			over |= usage_is_over(held, r);
		}
		nodes++;
		breached += over;
	}
	return json_pack("{s:o, s:s, s:o, s:o, s:o, s:o}", "partition",
			 document_text(partition->conf->name), "mode",
			 partcap_mode_name(partition_mode(partition)), "nodes",
			 json_of_count(nodes), "nodes_in_breach", json_of_count(breached), "used",
			 json_of_amounts(used), "limit", json_of_amounts(limit));
}

json_t *activity_status(const json_t *activity, struct cluster_usage *usage)
{
	struct survey survey = {usage, json_array(), json_object()};
	json_t *notes = activity_count(activity, usage), *item, *hold;
	json_t *nodes = json_array(), *partitions = json_array();
	const partcap_site *site = usage->site;
	size_t index, at;

	for (uint32_t i = 0; i < usage->node_count; i++)
		json_array_append_new(nodes, node_json(&survey, i));
	for (size_t i = 0; i < site->partition_count; i++)
		json_array_append_new(partitions, partition_json(usage, &site->partitions[i]));
	json_array_foreach(json_object_get(activity, "jobs"), index, item) {
		json_array_foreach(json_object_get(item, "holds"), at, hold)
			count_types(&survey, hold);
		if (!strcmp(member_text(item, "state"), "PENDING"))
			check_queued(&survey, item);
	}
	json_array_foreach(json_object_get(activity, "nodes"), index, item) {
		int64_t node =
			cluster_find_node(site->cluster, slice_of(member_text(item, "name")));

		if (node >= 0 && !member_is_true(activity, "jobs_hidden"))
			check_slurms_count(&survey, item, (uint32_t)node);
	}
	json_decref(survey.typed);
	return json_pack("{s:o, s:o, s:o, s:o, s:o}", "time",
			 json_of_count(member_count(activity, "time")), "flags", survey.flags,
			 "notes", notes, "partitions", partitions, "nodes", nodes);
}
