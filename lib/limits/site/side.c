/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "site/side.h"

#include "base/word.h"

struct side side_get(const partcap_site *site, int side)
{
	const struct partition_policy *owner;

	if (side == SIDE_CPU_JOBS)
		return (struct side){.mode = policy_gpu_nodes_mode(site->policy),
				     .for_cpu_jobs = true};
	if (side < 0)
		return (struct side){.mode = PARTCAP_MODE_OFF};
	owner = &site->policy->partitions[side];
	return (struct side){owner, owner->rule_modes[RULE_SHARE],
			     !owner->require_gpu && !owner->has[RULE_PER_GPU]};
}

void side_add_name(const partcap_site *site, int side, struct text *text)
{
	if (side >= 0)
		text_add(text, "partition %s",
			 word_safe(slice_of(site->policy->partitions[side].name)).text);
	else if (side == SIDE_CPU_JOBS)
		text_add(text, "jobs without a GPU");
	else
		text_add(text, side == SIDE_REST ? "GPU jobs" : "borrowing jobs");
}

void side_add_share(const partcap_site *site, int side, partcap_resource resource,
		    struct text *text)
{
	static const char *const names[] = {"CPUs", "memory", "GPUs"};

	if (side < 0)
		text_add(text, "the share of %s for ", names[resource]);
	side_add_name(site, side, text);
	if (side >= 0)
		text_add(text, "'s share of %s", names[resource]);
}

static bool rules_have_share(const struct partition_policy *rules)
{
	return rules && rules->has[RULE_SHARE] && rules->rule_modes[RULE_SHARE] != PARTCAP_MODE_OFF;
}

bool partition_has_share(const struct partition *partition)
{
	return partition && rules_have_share(partition->rules);
}

bool partition_share_is_enforced(const struct partition *partition)
{
	return partition && rules_are_exact(partition->rules) &&
	       partition->rules->rule_modes[RULE_SHARE] == PARTCAP_MODE_ENFORCE;
}

/* A partition whose own mode is off still counts in a share that it shares. */
static int share_of(const partcap_site *site, const struct partition *partition)
{
	const struct partition_policy *owner =
		partition && partition->rules ? partition->rules->share_owner : NULL;

	return rules_have_share(owner) ? (int)(owner - site->policy->partitions) : SIDE_REST;
}

static bool slurm_preempts(const struct partition *partition)
{
	return partition->settings->preempt_type &&
	       (partition->conf->preempt_mode ||
		partition->settings->preempt_type == PARTCAP_PREEMPT_BY_QOS);
}

struct standing standing_of(const partcap_site *site, const struct partition *partition,
			    bool asks_for_gpus, bool qos_borrows)
{
	partcap_mode mode = policy_gpu_nodes_mode(site->policy);
	bool by_partition = partition && partition_borrows(partition);
	bool by_qos = qos_borrows && mode != PARTCAP_MODE_OFF;
	bool has_own_side = partition_share_is_enforced(partition) && !by_partition;
	struct standing standing = {.share = share_of(site, partition),
				    .borrows = by_partition || by_qos,
				    .side = SIDE_REST};

	standing.cpu_job = mode != PARTCAP_MODE_OFF && !asks_for_gpus && !standing.borrows;
	if ((by_partition && partition->rules->mode == PARTCAP_MODE_ENFORCE &&
	     slurm_preempts(partition)) ||
	    (by_qos && mode == PARTCAP_MODE_ENFORCE))
		standing.side = SIDE_BORROWERS;
	/* A partition's share with no GPU lies within the share of all CPU jobs. */
	else if (standing.cpu_job && mode == PARTCAP_MODE_ENFORCE &&
		 (!has_own_side || !partition->largest_share[PARTCAP_GPUS]))
		standing.side = SIDE_CPU_JOBS;
	else if (has_own_side)
		standing.side = standing.share;
	return standing;
}
