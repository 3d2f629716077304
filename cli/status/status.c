/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Use against share on each node, counted from the jobs, and what is wrong with it. */
#include <stdlib.h>
#include <string.h>

#include "base/arith.h"
#include "footprint/target.h"
#include "check/check.h"
#include "common/gres_list.h"
#include "common/tres_list.h"
#include "usage/activity.h"
#include "usage/sockets.h"

struct status_survey {
	struct cluster_usage *usage;
	json_t *flags;
	json_t *typed; /* for each node's name, its jobs' GPUs by type */
	const json_t **gpu_waits;
};

/* Takes `message` over. */
static void flag(struct status_survey *survey, const char *code, const char *key,
		 const char *subject, json_t *message)
{
	json_array_append_new(survey->flags, json_pack("{s:s, s:o, s:o}", "code", code, key,
						       document_text(subject), "message", message));
}

static void count_types(struct status_survey *survey, const json_t *hold)
{
	const char *gres = member_text(hold, "gres"), *node = member_text(hold, "node");
	struct gres_item kind;

	while (gres_list_next(&gres, &kind)) {
		if (!json_object_get(survey->typed, node))
			json_object_set_new(survey->typed, node, json_object());
		if (kind.unit == GPU_WHOLE)
			member_add(json_object_get(survey->typed, node), kind.type.text,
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

static void check_slurms_count(struct status_survey *survey, const json_t *state, uint32_t number)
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
	compare_types(&text, shown, json_object_get(survey->typed, name),
		      &cluster->shapes[cluster->nodes[number].shape]);
	if (text.length)
		flag(survey, "alloc-tres-differs", "node", name,
		     json_of_format("AllocTRES of %s disagrees with its jobs: %s.", name,
				    differences));
}

static void check_queued(struct status_survey *survey, const json_t *job)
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
		     json_of_format("Job %s of %s (\"%s\") waits in %s, and would be rewritten or "
				    "refused if it were submitted now under mode enforce.",
				    member_text(job, "id"), member_text(job, "user"),
				    word_safe(slice_of(member_text(job, "name"))).text,
				    partition->conf->name));
		return;
	}
}

/* What all the partitions of its share hold of the node. */
static struct amounts share_use(const struct cluster_usage *usage,
				const struct partition_usage *held)
{
	struct amounts own;

	memcpy(own.of, held->used, sizeof(own.of));
	return held->share == SIDE_REST
		       ? own
		       : ledger_sum(usage->nodes[held->node].ledger, held->share, NULL);
}

static bool is_over(const struct cluster_usage *usage, const struct partition_usage *held,
		    partcap_resource r)
{
	return share_use(usage, held).of[r] > held->group->share[r] && usage_is_capped(held, r);
}

static void flag_breach(struct status_survey *survey, const struct partition_usage *held,
			partcap_resource r, const char *node)
{
	const struct node_usage *on_node = &survey->usage->nodes[held->node];
	char names[400];
	struct text text = text_open(names, sizeof(names));
	size_t count = 0;

	for (size_t i = 0; i < on_node->partition_count; i++) {
		if (on_node->partitions[i].share != held->share)
			continue;
		text_join(&text, " and ", "%s", on_node->partitions[i].partition->conf->name);
		count++;
	}
	flag(survey, "breach", "node", node,
	     json_of_format(
		     "%s %s %s %s of %s; %s share is %s.", count > 1 ? "Partitions" : "Partition",
		     names, count > 1 ? "hold" : "holds",
		     word_amount(r, share_use(survey->usage, held).of[r]).text, node,
		     count > 1 ? "their" : "its", word_amount(r, held->group->share[r]).text));
}

static json_t *usage_json(struct status_survey *survey, const struct partition_usage *held,
			  const char *node)
{
	uint64_t tokens[PARTCAP_RESOURCES];
	bool breached = false;

	for (partcap_resource r = 0; r < PARTCAP_RESOURCES; r++) {
		tokens[r] = held->partition->has_token[r] ? held->tokens[r] : PARTCAP_UNCAPPED;
		breached |= is_over(survey->usage, held, r);
		if (is_over(survey->usage, held, r) && held->leads_share)
			flag_breach(survey, held, r, node);
	}
	return json_pack("{s:o, s:o, s:o, s:o, s:b, s:o*}", "partition",
			 document_text(held->partition->conf->name), "used",
			 json_of_amounts(held->used), "in_share",
			 json_of_amounts(share_use(survey->usage, held).of), "share",
			 json_of_amounts(held->group->share), "breach", breached, "tokens",
			 partition_has_tokens(held->partition) ? json_of_amounts(tokens) : NULL);
}

/* Says in `text` which sockets strand GPUs, and returns how many GPUs that is. */
static uint64_t survey_sockets(const struct node_usage *on_node, json_t *sockets, struct text *text)
{
	uint64_t total = 0;

	if (!on_node->binds_gpus || !sockets_are_known(on_node))
		return 0;
	for (uint32_t socket = 0; socket < on_node->shape->first.sockets; socket++) {
		uint64_t stranded = socket_stranded_gpus(on_node, socket);
		uint64_t cpus = socket_free_cpus(on_node, socket, true);

		json_array_append_new(sockets,
				      json_pack("{s:o, s:o, s:o}", "free_cpus", json_of_count(cpus),
						"idle_gpus",
						json_of_count(socket_idle_gpus(on_node, socket)),
						"stranded_gpus", json_of_count(stranded)));
		if (stranded)
			text_join(text, "; ",
				  "socket %" PRIu32 " has %s, and each of its GPUs needs %" PRIu64,
				  socket, word_count(cpus, "free CPU").text,
				  socket_gpu_need(on_node, socket));
		total += stranded;
	}
	return total;
}

static uint64_t flag_stranded(struct status_survey *survey, const struct node_usage *on_node,
			      const char *name, json_t *sockets)
{
	char causes[600];
	struct text text = text_open(causes, sizeof(causes));
	uint64_t by_node = node_stranded_gpus(on_node), free[PARTCAP_GPUS];
	uint64_t by_socket = survey_sockets(on_node, sockets, &text);

	for (int r = 0; r < PARTCAP_GPUS; r++)
		free[r] = minus(on_node->has[r], minus(on_node->used[r], on_node->preemptible[r]));
	if (by_socket > by_node)
		flag(survey, "gpus-stranded", "node", name,
		     json_of_format("%s has %s stranded: %s. A job there gets another socket's "
				    "cores or, with enforce-binding, waits.",
				    name, word_count(by_socket, "GPU").text, causes));
	else if (by_node)
		flag(survey, "gpus-stranded", "node", name,
		     json_of_format(
			     "%s has %s stranded: %s and %s are free, and a GPU needs %s and %s.",
			     name, word_count(by_node, "GPU").text,
			     word_count(free[PARTCAP_CPUS], "CPU").text,
			     word_size_rough(free[PARTCAP_MEMORY]).text,
			     word_count(on_node->gpu_needs[PARTCAP_CPUS], "CPU").text,
			     word_size_rough(on_node->gpu_needs[PARTCAP_MEMORY]).text));
	return max_of(by_node, by_socket);
}

static uint64_t flag_idle_gpus(struct status_survey *survey, uint32_t number, const char *name)
{
	const struct node_usage *on_node = &survey->usage->nodes[number];
	uint64_t idle = node_idle_gpus(on_node);
	struct word job = word_safe(slice_of(member_text(survey->gpu_waits[number], "id")));

	if (!survey->gpu_waits[number])
		return 0;
	flag(survey, "gpus-idle-while-jobs-wait", "node", name,
	     json_of_format("%s has %s, enough for job %s, which waits. Run `partcap why %s`.",
			    name, word_count(idle, "idle GPU").text, job.text, job.text));
	return idle;
}

static json_t *node_json(struct status_survey *survey, uint32_t number)
{
	const struct node_usage *on_node = &survey->usage->nodes[number];
	const char *name = survey->usage->site->cluster->nodes[number].name;
	json_t *partitions = json_array(), *sockets = json_array();
	uint64_t lent[PARTCAP_RESOURCES] = {0}, stranded, idle;

	for (const struct partition_usage *held = on_node->partitions;
	     held < on_node->partitions + on_node->partition_count; held++) {
		json_array_append_new(partitions, usage_json(survey, held, name));
		for (int r = 0; partition_borrows(held->partition) && r < PARTCAP_RESOURCES; r++)
			lent[r] = plus(lent[r], held->used[r]);
	}
	stranded = flag_stranded(survey, on_node, name, sockets);
	idle = flag_idle_gpus(survey, number, name);
	return json_pack("{s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o}", "node", document_text(name),
			 "has", json_of_amounts(on_node->has), "used",
			 json_of_amounts(on_node->used), "lent", json_of_amounts(lent),
			 "stranded_gpus", json_of_count(stranded), "idle_gpus_while_jobs_wait",
			 json_of_count(idle), "sockets", sockets, "partitions", partitions);
}

static json_t *partition_json(const struct cluster_usage *usage, const struct partition *partition)
{
	uint64_t used[PARTCAP_RESOURCES] = {0}, limit[PARTCAP_RESOURCES] = {0}, nodes = 0;
	uint64_t in_share[PARTCAP_RESOURCES] = {0}, breached = 0;
	const struct partition_policy *rules = partition->rules;

	for (const struct partition_usage *held = usage->partitions;
	     held < usage->partitions + usage->partition_count; held++) {
		bool over = false;

		if (held->partition != partition)
			continue;
		for (partcap_resource r = 0; r < PARTCAP_RESOURCES; r++) {
			used[r] = plus(used[r], held->used[r]);
			in_share[r] = plus(in_share[r], share_use(usage, held).of[r]);
			limit[r] += min_of(held->group->share[r], usage->nodes[held->node].has[r]);
			over |= is_over(usage, held, r);
		}
		nodes++;
		breached += over;
	}
	return json_pack("{s:o, s:s, s:s?, s:s?, s:b, s:o, s:o, s:o, s:o, s:o}", "partition",
			 document_text(partition->conf->name), "mode",
			 partcap_mode_name(partition_mode(partition)), "totals",
			 partition_totals_name(partition), "shares_with",
			 rules ? rules->shares_with : NULL, "borrows", partition_borrows(partition),
			 "nodes", json_of_count(nodes), "nodes_in_breach", json_of_count(breached),
			 "used", json_of_amounts(used), "in_share", json_of_amounts(in_share),
			 "limit", json_of_amounts(limit));
}

json_t *activity_status(const json_t *activity, struct cluster_usage *usage)
{
	json_t *notes = activity_count(activity, usage), *item, *hold;
	struct status_survey survey = {usage, json_array(), json_object(),
				       activity_find_gpu_waits(activity, usage)};
	json_t *nodes = json_array(), *partitions = json_array();
	const partcap_site *site = usage->site;
	size_t index, at;

	for (uint32_t i = 0; survey.gpu_waits && i < usage->node_count; i++)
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
	if (policy_has_exact(site->policy) && wrapper_fault(site->cluster->settings.wrapper))
		json_array_append_new(
			notes, json_of_format("Shares under exact totals are not enforced: %s.",
					      wrapper_fault(site->cluster->settings.wrapper)));
	if (!survey.gpu_waits) {
		json_decref(nodes);
		nodes = NULL;
	}
	free((void *)survey.gpu_waits);
	return json_pack("{s:o, s:o, s:o, s:o, s:o}", "time",
			 json_of_count(member_count(activity, "time")), "flags", survey.flags,
			 "notes", notes, "partitions", partitions, "nodes", nodes);
}
