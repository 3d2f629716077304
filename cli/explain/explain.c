/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "explain/explain.h"

#include <string.h>

#include "footprint/target.h"
#include "runtime/decision_log.h"
#include "check/rules.h"
#include "site/token.h"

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
static json_t *arithmetic_json(const struct partition *partition, const struct node_group *group,
			       const partcap_footprint *footprint)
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
		if (partition->totals == TOTALS_EXACT)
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

static void add_shapes(json_t *shapes, const struct cluster_usage *usage,
		       const struct partition *partition, const partcap_request *request,
		       const partcap_verdict *verdict)
{
	const char *name = partition->conf->name;
	partcap_placement asked, after;

	for (size_t i = 0; partcap_place(usage->site, name, i, request, &asked); i++) {
		const struct node_group *group = &partition->groups[i];
		const struct amounts has = shape_has(group->shape);
		bool edited = verdict->outcome == PARTCAP_REWRITE &&
			      partcap_place(usage->site, name, i, &verdict->request, &after);

		json_array_append_new(
			shapes,
			json_pack("{s:o, s:s?, s:s?, s:o, s:o, s:o, s:b, s:o, s:o*, s:o}",
				  "partition", document_text(name), "totals",
				  partition_totals_name(partition), "shares_with",
				  partition->rules ? partition->rules->shares_with : NULL, "nodes",
				  usage_group_nodes(usage, group), "node", json_of_amounts(has.of),
				  "share", json_of_amounts(asked.share), "lands", asked.lands,
				  "footprint", footprint_json(&asked.footprint), "after_edits",
				  edited ? footprint_json(&after.footprint) : NULL, "arithmetic",
				  arithmetic_json(partition, group, &asked.footprint)));
	}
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
			       partcap_outcome *outcome)
{
	json_t *shapes = json_array(), *by_mode = json_array(), *result;
	const partcap_verdict *gravest;
	partcap_decision decision;
	struct targets targets;

	partcap_decide(usage->site, request, &decision);
	gravest = decision_gravest(&decision);
	*outcome = gravest->outcome;
	for (size_t i = 0; i < decision.count; i++)
		json_array_append_new(by_mode, verdict_json(&decision.verdicts[i]));
	targets_resolve(usage->site, request->partition, SUBMITTED, &targets);
	for (size_t i = 0; i < targets.count; i++)
		add_shapes(shapes, usage, targets.partitions[i], request, gravest);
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
	size_t gravest = 0;

	for (size_t i = 0; i < partcap_sbatch_count(job); i++) {
		partcap_request request = *partcap_sbatch_request(job, i);

		if (!check_partitions(usage->site, request.partition, error)) {
			json_decref(components);
			return NULL;
		}
		if (!request.user)
			request.user = user;
		json_array_append_new(components, explain_request(usage, &request, &outcome));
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
	if (!result)
		error_set(error, "out of memory");
	return result;
}
