/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "check/check.h"

#include "check/charge.h"
#include "check/exact.h"
#include "footprint/budget.h"

/* A job that no node takes today is judged too: tomorrow one may. */
static void check_groups(const struct resolved_request *resolved, struct fault *fault,
			 struct partition_footprint *overall)
{
	*overall = (struct partition_footprint){0};
	*fault = (struct fault){0};
	for (struct node_footprint space = {0}, *footprint = &space;
	     footprint_next(resolved, footprint);) {
		if (footprint->lands && !fault->lands)
			*fault = (struct fault){.lands = true};
		if (footprint->lands == fault->lands && fault->kind == FAULT_NONE &&
		    !footprint_is_safe(footprint, fault) && footprint->lands)
			return;
		partition_footprint_add(overall, footprint);
	}
}

/* The raise has changed within a release, so a job must be safe under both. */
static void check_raises(struct check *found)
{
	const struct resolved_request *unraised = &found->unraised;

	for (enum raise raise = RAISE_PER_NODE; raise <= RAISE_PER_TASK; raise++) {
		struct resolved_request resolved;
		struct partition_footprint overall;

		if (!request_resolve(found->request, found->partition, unraised->origin, raise,
				     &resolved, &found->fault.item)) {
			found->fault.kind = FAULT_UNREADABLE;
			return;
		}
		check_groups(&resolved, &found->fault, &overall);
		if (found->fault.kind != FAULT_NONE)
			return;
		if (raise == raise_of_release(found->partition))
			found->overall = overall;
	}
	found->overall.has_room = partition_footprint_of(unraised).has_room;
}

/* Whether the job can start within the partition's exact share, and within that of all CPU jobs. */
static bool fits_wrappers_shares(const struct resolved_request *resolved, struct fault *fault)
{
	const struct partition *partition = resolved->partition;
	bool for_cpu_jobs = partition_is_for_cpu_jobs(partition);
	const struct resolved_request *own = NULL;
	struct resolved_request as_cpu_job;
	struct partition counted;
	struct chosen chosen;
	struct slice bad;

	if (partition->totals == TOTALS_EXACT && !for_cpu_jobs) {
		if (!exact_can_fit(resolved, NULL, fault))
			return false;
		own = resolved;
	}
	if (resolved->gpus.count || !(for_cpu_jobs || partition->checks_cpu_jobs))
		return true;
	if (!for_cpu_jobs) {
		counted = partition_with_budget(partition->for_cpu_jobs, partition->budget);
		if (!request_resolve(resolved->request,
				     choice_apply(&counted, resolved->request, &chosen),
				     resolved->origin, RAISE_NONE, &as_cpu_job, &bad))
			return true;
		resolved = &as_cpu_job;
	}
	if (exact_can_fit(resolved, own, fault))
		return true;
	fault->of_gpu_nodes = true;
	return false;
}

bool check_request(const partcap_request *request, const struct partition *partition,
		   enum origin origin, struct check *found)
{
	struct fault *fault = &found->fault;
	struct slice bad;

	found->request = request;
	found->partition = partition = choice_apply(partition, request, &found->chosen);
	if (!request_resolve(request, partition, origin, RAISE_NONE, &found->unraised, &bad)) {
		/* The wrapper counts whatever Slurm makes of it. */
		if (partition_is_for_cpu_jobs(partition)) {
			*fault = (struct fault){0};
			found->overall = (struct partition_footprint){0};
			return true;
		}
		*fault = (struct fault){
			.kind = FAULT_UNREADABLE, .resource = PARTCAP_GPUS, .item = bad};
		return false;
	}

	if (partition->requires_gpu && !found->unraised.gpus.count)
		*fault = (struct fault){.kind = FAULT_NO_GPU, .resource = PARTCAP_GPUS};
	else if (!fits_wrappers_shares(&found->unraised, fault))
		return false;
	else if (!found->unraised.depends_on_raise)
		check_groups(&found->unraised, fault, &found->overall);
	else
		check_raises(found);
	if (fault->kind == FAULT_NONE && origin == RECORDED && partition_has_tokens(partition) &&
	    !charge_is_covered(request, partition, origin))
		*fault = (struct fault){.kind = FAULT_TOO_FEW_TOKENS,
					.group = partition->groups,
					.lands = fault->lands};
	if (fault->kind != FAULT_NONE)
		return false;
	if (partition->totals == TOTALS_EXACT &&
	    !(partition_is_for_cpu_jobs(partition) && found->unraised.gpus.count))
		exact_clip(partition, &found->overall.range);
	if (partition->checks_cpu_jobs && !found->unraised.gpus.count)
		exact_clip(partition->for_cpu_jobs, &found->overall.range);
	return true;
}

partcap_footprint check_footprint(const struct check *found)
{
	struct partition_footprint overall;

	if (found->fault.kind == FAULT_UNREADABLE ||
	    !partition_footprint_find(found->request, found->partition, found->unraised.origin,
				      raise_of_release(found->partition), &overall))
		return (partcap_footprint){0};
	return overall.range;
}

struct fault check_fault(const partcap_request *request, const struct partition *partition,
			 enum origin origin)
{
	struct check found;

	check_request(request, partition, origin, &found);
	return found.fault;
}
