/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The rules that a proposal gives each partition, with the reasons. */
#include "init/proposal_plan.h"

#include <stdlib.h>

#include "base/arith.h"
#include "history/sizing.h"
#include "init/entry.h"
#include "init/gpu_nodes.h"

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

static json_t *plan_partitions(const struct proposal_plan *plan, partcap_error *error)
{
	const partcap_site *site = plan->usage->site;
	json_t *result = json_pack("{s:[], s:[]}", "why", "partitions");

	for (size_t i = 0; i < site->partition_count; i++)
		if (json_array_append_new(json_object_get(result, "partitions"),
					  plan_partition(plan, &site->partitions[i], error))) {
			json_decref(result);
			return NULL;
		}
	return result;
}

/* Past jobs stand in for --keep-cpus and --keep-memory. False if memory runs out. */
static bool size_by_history(struct wishes *wishes, const struct history *history)
{
	struct gpu_use use;

	if (!sizing_measure(history, slice_of(NULL), &use))
		return false;
	for (partcap_resource r = 0; r < PARTCAP_GPUS; r++)
		wishes->keep[r] = or_else(wishes->keep[r], sizing_keep(&use, r));
	return true;
}

json_t *plan_by_partition(const struct cluster_usage *usage, const struct grounds *grounds,
			  partcap_error *error)
{
	struct wishes wishes = grounds->wishes;
	struct proposal_plan plan = {
		usage, &wishes, !grounds->no_wrapper,
		calloc(usage->site->partition_count + 1, sizeof(struct planned))};
	bool ok = plan.partitions &&
		  (!grounds->history || size_by_history(&wishes, grounds->history)) &&
		  plan_roles(&plan, error);
	json_t *result = NULL;

	if (ok && wishes.totals == TOTALS_EXACT && plan_lacks_gpu_partition(&plan)) {
		result = plan_gpu_nodes(usage, grounds, error);
		entry_say(result,
			  json_string("Some GPUs have no partition for GPU jobs alone. Under a "
				      "partition's share their jobs would wait beside idle "
				      "GPUs, so this is gpu_nodes, which has exact totals too."));
	} else if (ok) {
		result = plan_partitions(&plan, error);
		if (grounds->no_wrapper && !wishes.has_totals)
			entry_say(result,
				  json_of_format(
					  "These are shares by partition, since gpu_nodes needs "
					  "partcap's wrapper: %s.",
					  grounds->no_wrapper));
		if (grounds->history)
			entry_say(result,
				  json_of_format("Past jobs give --keep-cpus %" PRIu64
						 " --keep-memory %s.",
						 wishes.keep[PARTCAP_CPUS],
						 word_size(wishes.keep[PARTCAP_MEMORY]).text));
	}
	free(plan.partitions);
	return result;
}
