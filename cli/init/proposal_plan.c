/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The rules that a proposal gives each partition, with the reasons. */
#include "init/proposal_plan.h"

#include <stdlib.h>

static json_t *entry_json(const struct partition *partition, json_t *why, json_t *rules)
{
	return json_pack("{s:o, s:[o], s:o*}", "name", document_text(partition->conf->name), "why",
			 why, "rules", rules);
}

static json_t *plan_for_cpu_jobs(const struct proposal_plan *plan,
				 const struct partition *partition, partcap_error *error)
{
	const struct planned *planned = planned_for(plan, partition);
	json_t *why;

	if (planned->totals == TOTALS_EXACT && planned->owner != partition)
		return entry_json(
			partition,
			json_of_format("For CPU jobs too, so they count in the share of %s.",
				       planned->owner->conf->name),
			json_pack("{s:o}", "shares_with",
				  document_text(planned->owner->conf->name)));
	why = json_array();
	if (planned->totals == TOTALS_EXACT && !plan->wishes->has_totals)
		json_array_append_new(
			why,
			json_string("Exact totals, since only they count several partitions in one "
				    "share. They need partcap's wrapper in slurmctld; `partcap "
				    "init --totals ratio` divides the share instead."));
	return json_pack("{s:o, s:o, s:o}", "name", document_text(partition->conf->name), "why",
			 why, "rules", plan_share(plan, partition, why, error));
}

static json_t *left_alone(const struct partition *partition, const char *because)
{
	return entry_json(
		partition,
		json_of_format("Partition %s is left alone: %s.", partition->conf->name, because),
		NULL);
}

static json_t *plan_partition(const struct proposal_plan *plan, const struct partition *partition,
			      partcap_error *error)
{
	switch (planned_for(plan, partition)->role) {
	case FOR_CPU_JOBS:
		return plan_for_cpu_jobs(plan, partition, error);
	case FOR_GPU_JOBS:
		return entry_json(partition,
				  json_string("For GPU jobs. A job without a GPU would take what "
					      "is kept for them."),
				  json_pack("{s:b}", "require_gpu", true));
	case BORROWS:
		return entry_json(partition,
				  json_string("Its jobs are preempted, so they may use any idle "
					      "CPUs and memory. They get no GPU; to allow that, "
					      "add \"share\": {\"gpus\": \"100%\"}."),
				  json_pack("{s:b}", "borrows", true));
	case UNCLEAR:
		return left_alone(partition,
				  "partcap cannot tell what it is for, and its jobs can take what "
				  "is kept for GPU jobs. If it is for CPU jobs, name it in "
				  "--cpu-partitions; if for GPU jobs, give it \"require_gpu\": "
				  "true; if its jobs may be preempted, \"borrows\": true");
	default:
		return left_alone(partition, partition->conf->closed ? "it takes no jobs"
								     : "its nodes have no GPU");
	}
}

json_t *proposal_plan(const partcap_cluster *cluster, const struct wishes *wishes,
		      partcap_error *error)
{
	static const partcap_policy no_rules;
	partcap_site *site = partcap_site_create(&no_rules, cluster, error);
	struct cluster_usage usage = {0};
	struct proposal_plan plan = {&usage, wishes,
				     calloc(cluster->partition_count + 1, sizeof(struct planned))};
	json_t *partitions = json_array();
	bool ok;

	error_set(error, "out of memory");
	ok = site && plan.partitions && usage_open(&usage, site) && plan_roles(&plan, error);
	for (size_t i = 0; ok && i < site->partition_count; i++)
		ok = !json_array_append_new(partitions,
					    plan_partition(&plan, &site->partitions[i], error));
	usage_close(&usage);
	partcap_site_destroy(site);
	free(plan.partitions);
	if (ok)
		return partitions;
	json_decref(partitions);
	return NULL;
}
