/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Tells partitions for CPU jobs from those for GPU jobs and those that borrow. */
#include "base/arith.h"
#include "init/proposal_plan.h"
#include "init/limits.h"
#include "usage/scheduler.h"
#include "usage/sides.h"

/* Many sites set MaxCPUsPerNode to all of a node's CPUs, which limits nothing. */
static bool caps_gpu_nodes(const struct partition *partition)
{
	for (size_t i = 0; i < partition->group_count; i++)
		if (partition->groups[i].shape->gpus &&
		    limit_cpu_cap(partition, partition->groups[i].shape))
			return true;
	return false;
}

static enum role infer_role(const struct partition *partition, const char *chosen)
{
	const partcap_partition *conf = partition->conf;

	if (!partition->largest_gpus || conf->closed)
		return APART;
	if (list_has(chosen, slice_of(conf->name)))
		return FOR_CPU_JOBS;
	if (partition_named_for_cpus(partition))
		return chosen ? UNCLEAR : FOR_CPU_JOBS;
	if (partition_named_for_gpus(partition) || conf->defaults.cpus_per_gpu ||
	    conf->defaults.memory_per_gpu)
		return FOR_GPU_JOBS;
	return !chosen && (caps_gpu_nodes(partition) || conf->is_default) ? FOR_CPU_JOBS : UNCLEAR;
}

static bool overlap_on_gpus(const struct partition *a, const struct partition *b)
{
	for (size_t node = 0; node < a->cluster->node_count; node++)
		if (a->group_of[node] != NO_GROUP && b->group_of[node] != NO_GROUP &&
		    partition_group(a, node)->shape->gpus)
			return true;
	return false;
}

/* Whether its jobs already give way, where those of a partition for CPU jobs do not. */
static bool can_borrow(const struct proposal_plan *plan, const struct partition *partition)
{
	const partcap_site *site = plan->usage->site;
	enum role role = planned_for(plan, partition)->role;

	if ((role != FOR_CPU_JOBS && role != UNCLEAR) || !partition->settings->preempt_type ||
	    !preemption_frees(partition) || partition->conf->is_default ||
	    list_has(plan->wishes->cpu_partitions, slice_of(partition->conf->name)))
		return false;
	for (const struct partition *other = site->partitions;
	     other < site->partitions + site->partition_count; other++)
		if (planned_for(plan, other)->role == FOR_CPU_JOBS &&
		    (other->conf->priority_tier > partition->conf->priority_tier ||
		     !other->conf->preempt_mode) &&
		    overlap_on_gpus(partition, other))
			return true;
	return false;
}

static bool is_better_owner(const struct partition *a, const struct partition *b)
{
	if (a->conf->is_default != b->conf->is_default)
		return a->conf->is_default;
	return a->node_count != b->node_count ? a->node_count > b->node_count : a < b;
}

/* Gives the node's CPU partitions one owner. True if that changed any. */
static bool join_owners(const struct proposal_plan *plan, const struct node_usage *on_node)
{
	const struct partition *best = NULL;
	bool changed = false;

	for (size_t i = 0; i < on_node->partition_count; i++) {
		const struct partition *owner =
			planned_for(plan, on_node->partitions[i].partition)->owner;

		if (owner && (!best || is_better_owner(owner, best)))
			best = owner;
	}
	for (size_t i = 0; i < on_node->partition_count; i++) {
		struct planned *planned = planned_for(plan, on_node->partitions[i].partition);

		changed |= planned->owner && planned->owner != best;
		planned->owner = planned->owner ? best : NULL;
	}
	return changed;
}

uint64_t plan_count_role(const struct proposal_plan *plan, const struct node_usage *on_node,
			 enum role role)
{
	uint64_t count = 0;

	for (size_t i = 0; i < on_node->partition_count; i++)
		count += planned_for(plan, on_node->partitions[i].partition)->role == role;
	return count;
}

uint64_t plan_sum_of_caps(const struct proposal_plan *plan, const struct node_usage *on_node)
{
	uint64_t sum = 0;

	for (size_t i = 0; i < on_node->partition_count; i++) {
		const struct partition *partition = on_node->partitions[i].partition;

		if (planned_for(plan, partition)->role == FOR_CPU_JOBS)
			sum = plus(sum, or_else(partition->conf->max_cpus_per_node, UINT64_MAX));
	}
	return plus(sum, on_node->has[PARTCAP_GPUS] * on_node->shape->first.threads) <=
			       on_node->has[PARTCAP_CPUS]
		       ? sum
		       : 0;
}

/* Only exact totals count several partitions in one share, so they are chosen for that. */
static void choose_totals(const struct proposal_plan *plan)
{
	const struct cluster_usage *usage = plan->usage;

	for (const struct partition_usage *held = usage->partitions;
	     plan->may_use_exact && !plan->wishes->has_totals &&
	     held < usage->partitions + usage->partition_count;
	     held++) {
		const struct partition *owner = planned_for(plan, held->partition)->owner;

		if (owner && owner != held->partition && held->group->shape->gpus &&
		    !plan_sum_of_caps(plan, &usage->nodes[held->node]))
			planned_for(plan, owner)->totals = TOTALS_EXACT;
	}
	for (size_t i = 0; i < usage->site->partition_count; i++)
		if (plan->partitions[i].owner)
			plan->partitions[i].totals =
				planned_for(plan, plan->partitions[i].owner)->totals;
}

bool plan_lacks_gpu_partition(const struct proposal_plan *plan)
{
	const struct cluster_usage *usage = plan->usage;

	for (const struct node_usage *node = usage->nodes; node < usage->nodes + usage->node_count;
	     node++)
		if (node->shape->gpus && plan_count_role(plan, node, FOR_CPU_JOBS) &&
		    !plan_count_role(plan, node, FOR_GPU_JOBS) &&
		    !(plan->wishes->cpu_partitions && plan_count_role(plan, node, UNCLEAR)))
			return true;
	return false;
}

static bool refuse_without_cpu_partition(const struct proposal_plan *plan, partcap_error *error)
{
	const partcap_site *site = plan->usage->site;
	char names[400];
	struct text text = text_open(names, sizeof(names));

	for (size_t i = 0; i < site->partition_count; i++)
		if (plan->partitions[i].role != APART)
			text_join(&text, ", ", "%s", site->partitions[i].conf->name);
	if (!text.length)
		return error_set(
			error,
			"no open partition has nodes with GPUs, so there is nothing to split");
	return error_set(
		error,
		"partcap cannot tell which of the partitions with GPUs (%s) is for CPU jobs; "
		"name it with --cpu-partitions%s",
		names, plan->may_use_exact ? ", or leave out --totals to get gpu_nodes" : "");
}

bool plan_roles(const struct proposal_plan *plan, partcap_error *error)
{
	const partcap_site *site = plan->usage->site;
	const char *chosen = plan->wishes->cpu_partitions;
	bool any = false, changed = true;
	struct slice name;

	for (size_t i = 0; i < site->partition_count; i++)
		plan->partitions[i] = (struct planned){infer_role(&site->partitions[i], chosen),
						       NULL, plan->wishes->totals};
	for (size_t i = 0; i < site->partition_count; i++) {
		if (can_borrow(plan, &site->partitions[i]))
			plan->partitions[i].role = BORROWS;
		if (plan->partitions[i].role == FOR_CPU_JOBS)
			plan->partitions[i].owner = &site->partitions[i];
		any |= plan->partitions[i].role == FOR_CPU_JOBS;
	}
	while (changed) {
		changed = false;
		for (size_t node = 0; node < plan->usage->node_count; node++)
			if (plan->usage->nodes[node].has[PARTCAP_GPUS])
				changed |= join_owners(plan, &plan->usage->nodes[node]);
	}
	choose_totals(plan);
	while (slice_next(&chosen, &name))
		if (!site_find(site, name) ||
		    planned_for(plan, site_find(site, name))->role == APART)
			return error_set(error,
					 "--cpu-partitions: no open partition \"%s\" has nodes "
					 "with GPUs",
					 word_safe(name).text);
	return any || refuse_without_cpu_partition(plan, error);
}
