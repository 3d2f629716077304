/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Use against share on each node, counted from the jobs, and what is wrong with it. */
#include <string.h>

#include "base/arith.h"
#include "footprint/target.h"
#include "rules/assess.h"
#include "syntax/tres_list.h"
#include "usage/activity.h"

struct survey {
	struct ledger *ledger;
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
	const char *gres = fact_text_at(hold, "gres"), *node = fact_text_at(hold, "node");
	struct gpu_stock stock;

	while (tres_next_stock(&gres, &stock)) {
		if (!json_object_get(survey->typed, node))
			json_object_set_new(survey->typed, node, json_object());
		if (stock.unit == GPU_WHOLE)
			fact_add(json_object_get(survey->typed, node), word_safe(stock.type).text,
				 stock.count);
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
		uint64_t shown, count, untyped = fact_count_at(held, "");

		if (!type.length || strncmp(name.start, "gres/gpu:", 9) != 0 ||
		    !amount_parse(value, 0, &shown, &rounded))
			continue;
		count = fact_count_at(held, word_safe(type).text);
		if (shape_stock(shape, GPU_WHOLE, type) == shape->gpus)
			compare(text, name, PARTCAP_GPUS, shown, count + untyped);
		else if (!untyped)
			compare(text, name, PARTCAP_GPUS, shown, count);
	}
}

static void check_slurms_count(struct survey *survey, const json_t *state, uint32_t number)
{
	const partcap_cluster *cluster = survey->ledger->site->cluster;
	const uint64_t *used = survey->ledger->nodes[number].used;
	struct slice shown = slice_of(fact_text_at(state, "alloc_tres"));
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
	else if (*fact_text_at(state, "gres_used"))
		compare(&text, slice_of("GresUsed"), PARTCAP_GPUS,
			gres_count_gpus(fact_text_at(state, "gres_used"), slice_of(NULL)),
			used[PARTCAP_GPUS]);
	compare_types(&text, shown, json_object_get(survey->typed, name),
		      &cluster->shapes[cluster->nodes[number].shape]);
	if (text.length)
		flag(survey, "alloc-tres-differs", "node", name,
		     fact_format("AllocTRES of %s disagrees with its jobs: %s.", name,
				 differences));
}

static void check_queued(struct survey *survey, const json_t *job)
{
	partcap_request request = activity_request(job);
	struct targets targets;

	targets_resolve(survey->ledger->site, request.partition, RECORDED, &targets);
	for (size_t i = 0; i < targets.count; i++) {
		const struct queue *queue = targets.queues[i];

		if (queue_mode(queue) == PARTCAP_MODE_OFF ||
		    exemption_find(survey->ledger->site->policy, queue->settings, &request,
				   queue->config->name) ||
		    rules_check(&request, queue, RECORDED).trouble == SAFE)
			continue;
		flag(survey, "job-predates-policy", "job", fact_text_at(job, "id"),
		     fact_format("Job %s of %s (\"%s\") waits in %s in a form that the policy, "
				 "enforced, would not let through.",
				 fact_text_at(job, "id"), fact_text_at(job, "user"),
				 word_safe(slice_of(fact_text_at(job, "name"))).text,
				 queue->config->name));
		return;
	}
}

static json_t *seat_json(struct survey *survey, const struct seat *seat, const char *node)
{
	uint64_t tokens[PARTCAP_RESOURCES];
	bool breached = false;

	for (partcap_resource r = 0; r < PARTCAP_RESOURCES; r++) {
		tokens[r] = seat->queue->has_token[r] ? seat->tokens[r] : PARTCAP_UNCAPPED;
		if (!seat_is_over(seat, r))
			continue;
		breached = true;
		flag(survey, "breach", "node", node,
		     fact_format("Partition %s holds %s of %s; its share is %s.",
				 seat->queue->config->name, word_amount(r, seat->used[r]).text,
				 node, word_amount(r, seat->group->share[r]).text));
	}
	return json_pack("{s:o, s:o, s:o, s:b, s:o*}", "partition",
			 document_text(seat->queue->config->name), "used", fact_amounts(seat->used),
			 "share", fact_amounts(seat->group->share), "breach", breached, "tokens",
			 queue_has_tokens(seat->queue) ? fact_amounts(tokens) : NULL);
}

static json_t *node_json(struct survey *survey, uint32_t number)
{
	const struct account *account = &survey->ledger->nodes[number];
	const char *name = survey->ledger->site->cluster->nodes[number].name;
	uint64_t stranded = account_stranded(account);
	json_t *seats = json_array();

	for (size_t i = 0; i < account->seat_count; i++)
		json_array_append_new(seats, seat_json(survey, &account->seats[i], name));
	if (stranded)
		flag(survey, "gpus-stranded", "node", name,
		     fact_format(
			     "%s has %s stranded: %s and %s are free, and a GPU needs %s and %s.",
			     name, word_count(stranded, "GPU").text,
			     word_count(minus(account->has[0], account->used[0]), "CPU").text,
			     word_size_rough(minus(account->has[1], account->used[1])).text,
			     word_count(account->gpu_needs[PARTCAP_CPUS], "CPU").text,
			     word_size_rough(account->gpu_needs[PARTCAP_MEMORY]).text));
	return json_pack("{s:o, s:o, s:o, s:o, s:o}", "node", document_text(name), "has",
			 fact_amounts(account->has), "used", fact_amounts(account->used),
			 "stranded_gpus", fact_count(stranded), "partitions", seats);
}

static json_t *partition_json(const struct ledger *ledger, const struct queue *queue)
{
	uint64_t used[PARTCAP_RESOURCES] = {0}, limit[PARTCAP_RESOURCES] = {0}, nodes = 0;
	uint64_t breached = 0;

	for (const struct seat *seat = ledger->seats; seat < ledger->seats + ledger->seat_count;
	     seat++) {
		bool over = false;

		if (seat->queue != queue)
			continue;
		for (partcap_resource r = 0; r < PARTCAP_RESOURCES; r++) {
			used[r] = plus(used[r], seat->used[r]);
			limit[r] += min_of(seat->group->share[r], ledger->nodes[seat->node].has[r]);
			over |= seat_is_over(seat, r);
		}
		nodes++;
		breached += over;
	}
	return json_pack("{s:o, s:s, s:o, s:o, s:o, s:o}", "partition",
			 document_text(queue->config->name), "mode",
			 partcap_mode_name(queue_mode(queue)), "nodes", fact_count(nodes),
			 "nodes_in_breach", fact_count(breached), "used", fact_amounts(used),
			 "limit", fact_amounts(limit));
}

json_t *activity_status(const json_t *activity, struct ledger *ledger)
{
	struct survey survey = {ledger, json_array(), json_object()};
	json_t *notes = activity_book(activity, ledger), *item, *hold;
	json_t *nodes = json_array(), *partitions = json_array();
	const partcap_site *site = ledger->site;
	size_t index, at;

	for (uint32_t i = 0; i < ledger->node_count; i++)
		json_array_append_new(nodes, node_json(&survey, i));
	for (size_t i = 0; i < site->queue_count; i++)
		json_array_append_new(partitions, partition_json(ledger, &site->queues[i]));
	json_array_foreach(json_object_get(activity, "jobs"), index, item) {
		json_array_foreach(json_object_get(item, "holds"), at, hold)
			count_types(&survey, hold);
		if (!strcmp(fact_text_at(item, "state"), "PENDING"))
			check_queued(&survey, item);
	}
	json_array_foreach(json_object_get(activity, "nodes"), index, item) {
		int64_t node =
			cluster_find_node(site->cluster, slice_of(fact_text_at(item, "name")));

		if (node >= 0 && !fact_true_at(activity, "jobs_hidden"))
			check_slurms_count(&survey, item, (uint32_t)node);
	}
	json_decref(survey.typed);
	return json_pack("{s:o, s:o, s:o, s:o, s:o}", "time",
			 fact_count(fact_count_at(activity, "time")), "flags", survey.flags,
			 "notes", notes, "partitions", partitions, "nodes", nodes);
}
