/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Compares Slurm's own count for each node with what the node's jobs hold. */
#include "common/gres_list.h"
#include "common/tres_list.h"
#include "status/survey.h"

/* `typed` has, for each node's name, its jobs' GPUs by type. */
static void count_types(json_t *typed, const json_t *hold)
{
	const char *gres = member_text(hold, "gres"), *node = member_text(hold, "node");
	struct gres_item kind;

	while (gres_list_next(&gres, &kind)) {
		if (!json_object_get(typed, node))
			json_object_set_new(typed, node, json_object());
		if (kind.unit == GPU_WHOLE)
			member_add(json_object_get(typed, node), kind.type.text, kind.count);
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

static void check_node(struct status_survey *survey, const json_t *typed, const json_t *state,
		       uint32_t number)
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
			gres_list_gpus(member_text(state, "gres_used")), used[PARTCAP_GPUS]);
	compare_types(&text, shown, json_object_get(typed, name),
		      &cluster->shapes[cluster->nodes[number].shape]);
	if (text.length)
		flag(survey, "alloc-tres-differs", "node", name,
		     json_of_format("AllocTRES of %s disagrees with its jobs: %s.", name,
				    differences));
}

void survey_slurms_counts(struct status_survey *survey, const json_t *activity)
{
	json_t *typed = json_object(), *item, *hold;
	size_t index, at;

	json_array_foreach(json_object_get(activity, "jobs"), index, item)
		json_array_foreach(json_object_get(item, "holds"), at, hold)
			count_types(typed, hold);
	json_array_foreach(json_object_get(activity, "nodes"), index, item) {
		int64_t node = cluster_find_node(survey->usage->site->cluster,
						 slice_of(member_text(item, "name")));

		if (node >= 0)
			check_node(survey, typed, item, (uint32_t)node);
	}
	json_decref(typed);
}
