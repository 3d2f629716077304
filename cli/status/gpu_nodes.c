/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The share of gpu_nodes: what CPU jobs hold and have on loan, and how many GPUs are ready. */
#include "status/survey.h"

json_t *survey_cpu_jobs(struct status_survey *survey, uint32_t number)
{
	const struct ledger_node *ledger = survey->usage->nodes[number].ledger;
	const char *name = survey->usage->site->cluster->nodes[number].name;
	struct amounts used = ledger_sum(ledger, SIDE_CPU_JOBS, NULL), share, loan = {{0}};
	bool breached = false;

	if (!ledger->keep)
		return NULL;
	for (partcap_resource r = 0; r < PARTCAP_RESOURCES; r++) {
		share.of[r] = ledger_limit(ledger, SIDE_CPU_JOBS, r);
		if (used.of[r] <= share.of[r] || !ledger_caps(ledger, SIDE_CPU_JOBS, r))
			continue;
		if (usage_lends(survey->usage)) {
			loan.of[r] = used.of[r] - share.of[r];
			continue;
		}
		breached = true;
		flag(survey, "breach", "node", name,
		     json_of_format("Jobs without a GPU hold %s of %s; their share is %s.",
				    word_amount(r, used.of[r]).text, name,
				    word_amount(r, share.of[r]).text));
	}
	return json_pack("{s:o, s:o, s:o, s:o, s:b}", "used", json_of_amounts(used.of), "in_share",
			 json_of_amounts(used.of), "share", json_of_amounts(share.of), "loan",
			 json_of_amounts(loan.of), "breach", breached);
}

static json_t *types_json(const struct cluster_usage *usage)
{
	const struct gpu_supply *supply = &usage->supply;
	json_t *types = json_array();

	for (const struct type_supply *type = supply->types; type < supply->types + supply->count;
	     type++)
		json_array_append_new(
			types,
			json_pack("{s:o, s:f, s:f, s:f, s:o?}", "type",
				  document_text(word_safe(type->type).text), "all", type->all,
				  "ready", type->ready, "wanted", type->wanted, "floor",
				  usage_lends(usage) ? json_real(supply_floor(supply, type))
						     : NULL));
	return types;
}

json_t *survey_gpu_nodes(const struct cluster_usage *usage, const json_t *nodes)
{
	partcap_mode mode = policy_gpu_nodes_mode(usage->site->policy);
	struct amounts used = {{0}}, limit = {{0}}, loan = {{0}};
	uint64_t count = 0, breached = 0;
	const json_t *node;
	size_t index;

	json_array_foreach(nodes, index, node) {
		const json_t *share = json_object_get(node, "cpu_jobs");

		for (partcap_resource r = 0; share && r < PARTCAP_RESOURCES; r++) {
			used.of[r] +=
				member_count(json_object_get(share, "used"), resource_keys[r]);
			loan.of[r] +=
				member_count(json_object_get(share, "loan"), resource_keys[r]);
			limit.of[r] +=
				min_of(ledger_limit(usage->nodes[index].ledger, SIDE_CPU_JOBS, r),
				       usage->nodes[index].has[r]);
		}
		count += share != NULL;
		breached += member_is_true(share, "breach");
	}
	return json_pack("{s:s, s:b, s:o, s:o, s:o, s:o, s:o, s:o}", "mode",
			 partcap_mode_name(mode), "lends", usage_lends(usage), "nodes",
			 json_of_count(count), "nodes_in_breach", json_of_count(breached),
			 "in_share", json_of_amounts(used.of), "limit", json_of_amounts(limit.of),
			 "loan", json_of_amounts(loan.of), "gpu_types", types_json(usage));
}
