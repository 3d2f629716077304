/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Makes a plan, tries it on the cluster, and asks the doctor what slurm.conf then needs. */
#include "init/proposal.h"

#include <stdlib.h>

#include "init/gpu_nodes.h"
#include "init/limits.h"
#include "init/needs.h"
#include "init/proposal_plan.h"
#include "init/text.h"

/* A change for one finding can bring on another. */
#define MOST_TRIALS 3

/* A plan as a policy on the cluster. */
struct tried_plan {
	partcap_policy *policy;
	partcap_site *site;
	struct cluster_usage usage;
};

static bool try_plan(struct tried_plan *tried, const json_t *plan, const partcap_cluster *cluster,
		     partcap_error *error)
{
	char *text = proposal_text(plan, NULL);

	error_set(error, "out of memory");
	*tried = (struct tried_plan){
		.policy = text ? partcap_policy_parse(text, strlen(text), "the proposal", error)
			       : NULL};
	free(text);
	tried->site = tried->policy ? partcap_site_create(tried->policy, cluster, error) : NULL;
	return tried->site && usage_open(&tried->usage, tried->site);
}

static void close_plan(struct tried_plan *tried)
{
	usage_close(&tried->usage);
	partcap_site_destroy(tried->site);
	partcap_policy_destroy(tried->policy);
}

/* Changes the plan where a finding fails and the policy, not slurm.conf, should give way. */
static bool amend_plan(json_t *plan, const struct tried_plan *tried, const struct grounds *grounds)
{
	json_t *findings = needs_examine(&tried->usage, grounds->conditions), *finding;
	bool changed = false;
	size_t index;

	json_array_foreach(findings, index, finding)
		if (member_is_true(finding, "breaks"))
			changed |= limit_move_to_plan(plan, &tried->usage,
						      member_text(finding, "fix")) ||
				   gpu_nodes_yield(plan, finding);
	json_decref(findings);
	return changed;
}

static json_t *present(const json_t *plan, const struct cluster_usage *usage,
		       const struct grounds *grounds, partcap_error *error)
{
	const partcap_site *site = usage->site;
	json_t *result;
	char *text;

	for (size_t i = 0; i < site->policy->count; i++)
		if (!rules_suit(&site->policy->partitions[i], site->cluster->settings.release,
				false, error))
			return NULL;
	result = needs_find(usage, grounds);
	json_object_set(result, "held_per_gpu", json_object_get(plan, "held_per_gpu"));
	text = result ? proposal_text(plan, result) : NULL;
	if (!text || json_object_set(result, "policy", site->policy->document) ||
	    json_object_set_new(result, "text", document_text(text))) {
		error_set(error, "out of memory");
		json_decref(result);
		result = NULL;
	}
	free(text);
	return result;
}

json_t *proposal_for(const struct cluster_usage *usage, const struct grounds *grounds,
		     partcap_error *error)
{
	return present(NULL, usage, grounds, error);
}

static json_t *first_plan(const struct grounds *grounds, partcap_error *error)
{
	static const partcap_policy no_rules;
	const struct wishes *wishes = &grounds->wishes;
	partcap_site *site = partcap_site_create(&no_rules, grounds->cluster, error);
	struct cluster_usage usage = {0};
	json_t *plan = NULL;

	error_set(error, "out of memory");
	if (site && usage_open(&usage, site))
		plan = wishes->has_totals || wishes->cpu_partitions || grounds->no_wrapper
			       ? plan_by_partition(&usage, grounds, error)
			       : plan_gpu_nodes(&usage, grounds, error);
	usage_close(&usage);
	partcap_site_destroy(site);
	return plan;
}

json_t *proposal_make(const struct grounds *grounds, partcap_error *error)
{
	json_t *plan = first_plan(grounds, error), *result = NULL;
	bool again = plan;

	for (int trial = 1; again; trial++) {
		struct tried_plan tried;
		bool ok = try_plan(&tried, plan, grounds->cluster, error);

		again = ok && trial < MOST_TRIALS && amend_plan(plan, &tried, grounds);
		if (ok && !again) {
			gpu_nodes_explain_shares(plan, tried.site);
			result = present(plan, &tried.usage, grounds, error);
		}
		close_plan(&tried);
	}
	json_decref(plan);
	return result;
}
