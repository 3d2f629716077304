/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Writes keep_per_gpu and its overrides, with where each number comes from. */
#include "base/arith.h"
#include "history/keep_choice.h"
#include "init/entry.h"
#include "init/gpu_nodes.h"
#include "site/allowance.h"

static const char *const sources[KEEP_SOURCES][PARTCAP_GPUS] = {
	[KEEP_UNTRACKED] = {NULL,
			    "no memory, since Slurm does not allocate it or RealMemory is not set"},
	[KEEP_GIVEN] = {"--keep-cpus", "--keep-memory"},
	[KEEP_FROM_JOBS] = {"from past jobs", "from past jobs"},
	[KEEP_FROM_CAP] = {"what the present limit on CPUs leaves", "what MaxMemPerCPU leaves"},
	[KEEP_FROM_RESTRICTED] = {"RestrictedCoresPerGPU"},
	[KEEP_FROM_DEFAULT] = {"DefCpuPerGPU", "DefMemPerGPU"},
	[KEEP_GUESSED] = {"a guess", "the same part of the node"},
	[KEEP_RAISED_TO_RESTRICTED] = {"raised to RestrictedCoresPerGPU"},
	[KEEP_RAISED_TO_DEFAULT_JOB] = {"raised to what a GPU job gets by default",
					"raised to what a GPU job gets by default"},
	[KEEP_LOWERED_TO_NODE] = {"all that the nodes have", "all that the nodes have"},
};

struct keep_plan {
	json_t *entry;
	json_t *held;	 /* the distributions, as data */
	json_t *choices; /* lines that follow those of the distributions */
	const struct history *history;
	struct keep_question question;
	struct keep_choice usual;
};

static struct word word_held(partcap_resource resource, double amount)
{
	struct word word;

	snprintf(word.text, sizeof(word.text), resource == PARTCAP_CPUS ? "%.1f" : "%.1fG",
		 resource == PARTCAP_CPUS ? amount : amount / 1024);
	return word;
}

static void add_use(const struct keep_plan *plan, struct slice type, const struct gpu_use *use)
{
	json_t *data =
		json_pack("{s:o, s:o, s:o}", "gpu_type",
			  type.length ? document_text(word_safe(type).text) : json_null(), "jobs",
			  json_of_count(use->jobs), "gpu_hours", json_of_hours(use->gpu_seconds));

	entry_say(plan->entry,
		  json_of_format("  %s: %s, %.1f GPU-hours",
				 type.length ? word_safe(type).text : "all GPUs",
				 word_count(use->jobs, "job").text, use->gpu_seconds / 3600));
	for (partcap_resource r = 0; r < PARTCAP_GPUS; r++) {
		json_t *amounts = json_pack("{s:f}", "mean", use->of[r].mean);
		char line[200], key[8];
		struct text text = text_open(line, sizeof(line));

		text_add(&text, "    %-22s", r == PARTCAP_CPUS ? "CPUs" : "memory");
		for (size_t i = 0; i < SIZING_QUANTILES; i++) {
			text_add(&text, "%9s", word_held(r, use->of[r].at[i]).text);
			snprintf(key, sizeof(key), "p%u", sizing_percents[i]);
			json_object_set_new(amounts, key, json_real(use->of[r].at[i]));
		}
		entry_say(plan->entry,
			  json_of_format("%s%9s", line, word_held(r, use->of[r].mean).text));
		json_object_set_new(data, resource_keys[r], amounts);
	}
	json_array_append_new(plan->held, data);
}

static void say_heading(json_t *entry)
{
	char line[200];
	struct text text = text_open(line, sizeof(line));

	entry_say(entry, json_string("The keep is enough for 75% of past GPU-hours, and at least "
				     "their mean. For each GPU:"));
	text_add(&text, "%-26s", "  of the GPU-hours, held <=");
	for (size_t i = 0; i < SIZING_QUANTILES; i++)
		text_add(&text, "%*u%%", i ? 8 : 7, sizing_percents[i]);
	entry_say(entry, json_of_format("%s%9s", line, "mean"));
}

static void say_choice(const struct keep_plan *plan, const char *which,
		       const struct keep_choice *choice)
{
	char line[600];
	struct text text = text_open(line, sizeof(line));

	for (partcap_resource r = 0; r < PARTCAP_GPUS; r++)
		if (r == PARTCAP_CPUS && choice->source[r] == KEEP_FROM_JOBS &&
		    choice->source[PARTCAP_MEMORY] == KEEP_FROM_JOBS)
			text_add(&text, "%s", word_amount(r, choice->amount[r]).text);
		else if (choice->amount[r])
			text_join(&text, " and ", "%s (%s)", word_amount(r, choice->amount[r]).text,
				  sources[choice->source[r]][r]);
		else
			text_join(&text, " and ", "%s", sources[choice->source[r]][r]);
	json_array_append_new(plan->choices, json_of_format("%s keeps %s.", which, line));
}

/* Takes `value` over. There is no override where the usual keep gives the same. */
static void add_override(const struct keep_plan *plan, const char *selector, json_t *value)
{
	struct keep_choice choice = keep_choose(&plan->question);
	json_t *rules = entry_rules(plan->entry);
	uint64_t slices = slices_of(plan->question.type);
	bool differs = false;
	char which[200];

	for (partcap_resource r = 0; r < PARTCAP_GPUS; r++)
		differs |= choice.source[r] != KEEP_GIVEN &&
			   choice.amount[r] * MIG_SLICES != plan->usual.amount[r] * slices;
	if (!differs || json_array_size(json_object_get(rules, "overrides")) == MAX_OVERRIDES) {
		json_decref(value);
		return;
	}
	snprintf(which, sizeof(which), plan->question.type.length ? "Each %s" : "A GPU of %s",
		 word_safe(slice_of(json_string_value(value))).text);
	say_choice(plan, which, &choice);
	rules_add_override(rules, json_pack("{s:o, s:o}", selector, value, "keep_per_gpu",
					    amounts_as_rule(choice.amount)));
}

static bool is_first_with_type(const partcap_cluster *cluster, const struct shape *shape,
			       struct slice type)
{
	for (const struct shape *earlier = cluster->shapes; earlier < shape; earlier++)
		if (shape_gpu_count(earlier, GPU_WHOLE, type))
			return false;
	return true;
}

static bool size_type(struct keep_plan *plan, struct slice type)
{
	struct gpu_use own = {0};

	if (plan->question.all && !sizing_measure(plan->history, type, &own))
		return false;
	/* With one type, its jobs are all jobs. */
	if (own.jobs && (own.jobs < plan->question.all->jobs || slices_of(type) < MIG_SLICES))
		add_use(plan, type, &own);
	plan->question.type = type;
	plan->question.own = &own;
	add_override(plan, "gpu_type", json_stringn(type.start, type.length));
	plan->question.type = slice_of(NULL);
	plan->question.own = NULL;
	return true;
}

/* GPUs that have a type go by that, and the others by their nodes. */
static bool size_shape(struct keep_plan *plan, const struct shape *shape)
{
	const partcap_cluster *cluster = plan->question.site->cluster;
	bool has_type = false;

	plan->question.shape = shape;
	for (const struct node_gpus *kind = shape->kinds; kind < shape->kinds + shape->kind_count;
	     kind++) {
		if (kind->unit != GPU_WHOLE || !kind->type.length)
			continue;
		has_type = true;
		if (is_first_with_type(cluster, shape, kind->type) && !size_type(plan, kind->type))
			return false;
	}
	if (shape->gpus && !has_type)
		add_override(plan, "nodes", nodes_of_shape(cluster, shape, NULL));
	return true;
}

static const struct shape *shape_with_most_gpus(const partcap_cluster *cluster)
{
	const struct shape *best = NULL;
	uint64_t most = 0;

	for (uint32_t i = 0; i < cluster->shape_count; i++) {
		uint64_t slices = 0;

		for (size_t node = 0; node < cluster->node_count; node++)
			if (cluster->nodes[node].shape == i)
				slices += shape_kept(&cluster->shapes[i], MIG_SLICES);
		if (slices > most)
			best = &cluster->shapes[i];
		most = max_of(most, slices);
	}
	return best;
}

bool gpu_nodes_size(json_t *plan, const partcap_site *site, const struct grounds *grounds,
		    const struct amounts *caps)
{
	const uint64_t *given = grounds->wishes.keep;
	struct keep_plan sized = {
		.entry = json_object_get(plan, "gpu_nodes"),
		.history = grounds->history,
		.question = {.site = site,
			     .type = slice_of(NULL),
			     .shape = shape_with_most_gpus(site->cluster),
			     .given = {given[PARTCAP_CPUS], given[PARTCAP_MEMORY]},
			     .caps = caps}};
	struct gpu_use all = {0};
	bool ok = true;

	if (grounds->history && !sizing_measure(grounds->history, slice_of(NULL), &all))
		return false;
	sized.held = json_array();
	sized.choices = json_array();
	if (grounds->history_note)
		entry_say(sized.entry, document_text(grounds->history_note));
	if (all.jobs) {
		sized.question.all = &all;
		say_heading(sized.entry);
		add_use(&sized, slice_of(NULL), &all);
	}
	sized.usual = keep_choose(&sized.question);
	say_choice(&sized, "A GPU", &sized.usual);
	json_object_set_new(entry_rules(sized.entry), "keep_per_gpu",
			    amounts_as_rule(sized.usual.amount));
	for (size_t i = 0; ok && i < site->cluster->shape_count; i++)
		ok = size_shape(&sized, &site->cluster->shapes[i]);
	json_array_extend(json_object_get(sized.entry, "why"), sized.choices);
	json_decref(sized.choices);
	return !json_object_set_new(plan, "held_per_gpu", sized.held) && ok;
}
