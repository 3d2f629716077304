/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "explain/explain.h"

#include <string.h>

#include "footprint/target.h"
#include "runtime/decision_log.h"
#include "check/rules.h"
#include "site/token.h"
#include "usage/room.h"
#include "usage/scheduler.h"

const partcap_verdict *decision_gravest(const partcap_decision *decision)
{
	const partcap_verdict *gravest = decision->verdicts;

	for (size_t i = 1; i < decision->count; i++)
		if (decision->verdicts[i].outcome > gravest->outcome)
			gravest = &decision->verdicts[i];
	return gravest;
}

static json_t *options_json(const partcap_request *request)
{
	char options[PARTCAP_REPORT_SIZE];

	partcap_report_options(request, options, sizeof(options));
	return document_text(options);
}

static json_t *verdict_json(const partcap_verdict *verdict)
{
	return json_pack(
		"{s:s, s:s, s:s, s:o?, s:o, s:o, s:o, s:o*}", "verdict",
		partcap_outcome_name(verdict->outcome), "code", verdict->code, "mode",
		partcap_mode_name(verdict->mode), "partition",
		verdict->partition ? document_text(verdict->partition) : NULL, "message",
		document_text(verdict->message), "footprint", footprint_json(&verdict->footprint),
		"edits", edits_json(verdict), "rewritten",
		verdict->outcome == PARTCAP_REWRITE ? options_json(&verdict->request) : NULL);
}

/* How the footprint compares with the share, and how many CPUs its memory and GPUs need. */
static json_t *arithmetic_json(const struct cluster_usage *usage, const struct partition *partition,
			       const struct node_group *group, const partcap_footprint *footprint)
{
	json_t *lines = json_array();

	for (partcap_resource r = 0; r < PARTCAP_RESOURCES; r++) {
		uint64_t most = footprint->most[r], share = group->share[r];
		char line[400];
		struct text text = text_open(line, sizeof(line));

		if (!group->capped[r] || !most)
			continue;
		text_add(&text, "%s%s is %s the share of %s",
			 footprint->least[r] < most ? "up to " : "", word_amount(r, most).text,
			 most > share ? "over" : "within", word_amount(r, share).text);
		if (footprint->least[r] > share && partition_is_for_cpu_jobs(partition) &&
		    usage_lends(usage))
			text_add(&text, ", so here it needs a loan");
		else if (partition->totals == TOTALS_EXACT)
			text_add(&text, "%s",
				 most > share && footprint->least[r] <= share
					 ? ", so the wrapper gives it no more than that here"
					 : "");
		else if (most <= share && partition->has_token[r])
			text_add(&text, ", and is charged to %s", token_name(partition, r).text);
		else if (r != PARTCAP_CPUS && most <= share && cpus_needed_for(group, r, most))
			text_add(&text, ", and takes %s of its %" PRIu64 " (the same fraction)",
				 word_count(cpus_needed_for(group, r, most), "CPU").text,
				 group->share_cpus);
		json_array_append_new(lines, document_text(line));
	}
	return lines;
}

static bool place(const struct partition *partition, const struct node_group *group,
		  const partcap_request *request, struct node_footprint *footprint)
{
	struct resolved_request resolved;
	struct chosen chosen;
	struct slice bad;

	if (!request_resolve(request, choice_apply(partition, request, &chosen), SUBMITTED,
			     raise_of_release(partition), &resolved, &bad))
		return false;
	footprint_compute(&resolved, group, footprint);
	return true;
}

/* What gpu_nodes keeps for each GPU of the group's nodes, or NULL. */
static json_t *keep_json(const struct cluster_usage *usage, const struct node_group *group)
{
	const struct keep *keep = site_keep(usage->site, group->first_node);
	uint64_t each[PARTCAP_RESOURCES] = {[PARTCAP_GPUS] = PARTCAP_UNCAPPED};

	for (partcap_resource r = 0; keep && r < PARTCAP_GPUS; r++)
		each[r] = or_else(div_up(keep->total[r], group->shape->gpus), PARTCAP_UNCAPPED);
	return keep ? json_of_amounts(each) : NULL;
}

static void add_shapes(json_t *shapes, const struct cluster_usage *usage,
		       const struct partition *partition, const partcap_request *request,
		       const partcap_verdict *verdict)
{
	bool is_gpu_nodes = partition->rules && partition->rules->is_gpu_nodes;
	struct node_footprint asked, after;

	for (const struct node_group *group = partition->groups;
	     group < partition->groups + partition->group_count &&
	     place(partition, group, request, &asked);
	     group++) {
		bool edited = verdict->outcome == PARTCAP_REWRITE &&
			      place(partition, group, &verdict->request, &after);

		json_array_append_new(
			shapes,
			json_pack(
				"{s:o, s:b, s:s?, s:s?, s:o, s:o, s:o, s:o*, s:b, s:o, s:o*, s:o}",
				"partition", document_text(partition->conf->name), "gpu_nodes",
				is_gpu_nodes, "totals", partition_totals_name(partition),
				"shares_with",
				partition->rules ? partition->rules->shares_with : NULL, "nodes",
				usage_group_nodes(usage, group), "node",
				json_of_amounts(shape_has(group->shape).of), "share",
				json_of_amounts(group->share), "keep_per_gpu",
				is_gpu_nodes ? keep_json(usage, group) : NULL, "lands", asked.lands,
				"footprint", footprint_json(&asked.range), "after_edits",
				edited ? footprint_json(&after.range) : NULL, "arithmetic",
				arithmetic_json(usage, partition, group, &asked.range)));
	}
}

/* A CPU job counts in the share of gpu_nodes, and in its partition's too if that has one. */
static void add_target(json_t *shapes, const struct cluster_usage *usage,
		       const struct partition *partition, const partcap_request *request,
		       const partcap_verdict *verdict)
{
	bool is_cpu_job =
		standing_of(usage->site, partition, request_asks_for_gpus(request),
			    policy_qos_borrows(usage->site->policy, slice_of(request->qos).start))
			.cpu_job;

	if (!is_cpu_job || partition_has_share(partition))
		add_shapes(shapes, usage, partition, request, verdict);
	if (is_cpu_job)
		add_shapes(shapes, usage, partition->for_cpu_jobs, request, verdict);
}

static bool check_partitions(const partcap_site *site, const char *list, partcap_error *error)
{
	struct slice name;

	if (!slice_of(list).length && !site->default_partition)
		return error_set(error, "the cluster has no default partition; name one with -p");
	while (slice_next(&list, &name))
		if (!site_find(site, name))
			return error_set(error, "the cluster has no partition \"%s\"",
					 word_safe(name).text);
	return true;
}

static json_t *explain_request(const struct cluster_usage *usage, const partcap_request *request,
			       partcap_outcome *outcome, bool *offers_partition)
{
	json_t *shapes = json_array(), *by_mode = json_array(), *result;
	const partcap_verdict *gravest;
	partcap_decision decision;
	struct targets targets;

	partcap_decide(usage->site, request, &decision);
	gravest = decision_gravest(&decision);
	*outcome = gravest->outcome;
	*offers_partition |= gravest->offers_partition != 0;
	for (size_t i = 0; i < decision.count; i++)
		json_array_append_new(by_mode, verdict_json(&decision.verdicts[i]));
	targets_resolve(usage->site, request->partition, SUBMITTED, &targets);
	for (size_t i = 0; i < targets.count; i++)
		add_target(shapes, usage,
			   site_find(usage->site, slice_of(targets.partitions[i]->conf->name)),
			   request, gravest);
	result = verdict_json(gravest);
	json_object_set_new(result, "request", options_json(request));
	json_object_set_new(result, "shapes", shapes);
	json_object_set_new(result, "by_mode", by_mode);
	return result;
}

static json_t *lines_json(const char *text)
{
	json_t *lines = json_array();

	for (size_t length; (length = strcspn(text, "\n")); text += length + (text[length] != '\0'))
		json_array_append_new(lines, json_of_format("%.*s", (int)length, text));
	return lines;
}

json_t *explain_job(const struct cluster_usage *usage, const partcap_sbatch *job, uint32_t user,
		    partcap_error *error)
{
	partcap_outcome worst = PARTCAP_ACCEPT, outcome;
	json_t *components = json_array(), *result;
	bool offers_partition = false;
	size_t gravest = 0;

	for (size_t i = 0; i < partcap_sbatch_count(job); i++) {
		partcap_request request = *partcap_sbatch_request(job, i);

		if (!check_partitions(usage->site, request.partition, error)) {
			json_decref(components);
			return NULL;
		}
		if (!request.user)
			request.user = user;
		json_array_append_new(
			components, explain_request(usage, &request, &outcome, &offers_partition));
		if (outcome > worst) {
			worst = outcome;
			gravest = i;
		}
	}
	result = json_copy(json_array_get(components, gravest));
	if (partcap_sbatch_count(job) > 1)
		json_object_set(result, "components", components);
	json_decref(components);
	json_object_set_new(result, "notes", lines_json(partcap_sbatch_notes(job)));
	json_array_append_new(json_object_get(result, "notes"),
			      note_on_release(usage->site->cluster));
	if (offers_partition)
		json_array_append_new(
			json_object_get(result, "notes"),
			json_string("explain does not see AllowGroups, AllowAccounts or AllowQos, "
				    "so the partition that it suggests may be closed to you."));
	if (!result)
		error_set(error, "out of memory");
	return result;
}
