/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds where "gpu_nodes" cannot do on this cluster what it says. */
#include "base/arith.h"
#include "site/audit.h"
#include "site/keep.h"

static const char *node_of(const partcap_site *site, const struct keep *keep)
{
	return site->cluster->nodes[keep->group->first_node].name;
}

static bool exceeds_node(const struct keep *keep, partcap_resource resource)
{
	return keep->total[resource] > shape_has(keep->group->shape).of[resource];
}

/* The key of the policy from which these nodes take their keep. */
static struct word key_of(const partcap_site *site, const struct keep *keep,
			  partcap_resource resource)
{
	const struct partition_policy *rules = site->all_nodes->rules;
	const char *place = rules->name;
	struct word key;
	struct text text = text_open(key.text, sizeof(key.text));

	for (size_t i = 0; i < rules->override_count; i++)
		if (keep->group->overrides >> i & 1 && rules->overrides[i].terms.keep.of[resource])
			place = rules->overrides[i].path.text;
	text_add(&text, "%s.keep_per_gpu.%s", place, share_keys[resource]);
	return key;
}

static void report_too_large(struct audit *audit, const struct keep *keep,
			     partcap_resource resource, bool fits_elsewhere)
{
	const struct shape *shape = keep->group->shape;

	audit_fix(audit, "lower it%s", fits_elsewhere ? " for such nodes" : "");
	audit_found(audit, fits_elsewhere ? ADVICE : BREAKS, "keep-exceeds-node",
		    "%s is more than %s can keep: %s has %s, but would keep %s for its %s, "
		    "so CPU jobs get no share of it",
		    key_of(audit->site, keep, resource).text,
		    fits_elsewhere ? "some nodes" : "any node", node_of(audit->site, keep),
		    word_amount(resource, shape_has(shape).of[resource]).text,
		    word_amount(resource, keep->total[resource]).text,
		    word_count(shape->gpus, "GPU").text);
}

static void audit_keep(struct audit *audit, partcap_resource resource)
{
	const partcap_site *site = audit->site;
	const struct keep *too_large = NULL, *takes_all = NULL;
	bool fits_somewhere = false;

	for (size_t i = 0; i < site->all_nodes->group_count; i++) {
		const struct keep *keep = &site->keeps[i];

		if (!keep->group->shape->gpus)
			continue;
		fits_somewhere |= !exceeds_node(keep, resource);
		if (!too_large && exceeds_node(keep, resource))
			too_large = keep;
		if (!takes_all && !keep->group->share[resource])
			takes_all = keep;
	}
	if (too_large) {
		report_too_large(audit, too_large, resource, fits_somewhere);
	} else if (takes_all) {
		audit_fix(audit, "lower it, if CPU jobs should have a share there");
		audit_found(audit, ADVICE, "keep-leaves-nothing",
			    "%s leaves CPU jobs no share of nodes like %s",
			    key_of(site, takes_all, resource).text, node_of(site, takes_all));
	}
}

static bool caps_any(const struct partition *partition, partcap_resource resource)
{
	for (size_t i = 0; i < partition->group_count; i++)
		if (partition->groups[i].capped[resource])
			return true;
	return false;
}

/* Each is said once, since its cause is as a rule one line that all partitions inherit. */
static void audit_memory(struct audit *audit)
{
	const struct partition *untracked = NULL, *no_default = NULL;

	for (size_t i = 0; i < audit->site->partition_count; i++) {
		const struct partition *partition = &audit->site->cpu_job_partitions[i];

		if (!caps_any(partition, PARTCAP_MEMORY))
			continue;
		if (partition->defaults.memory_untracked)
			untracked = partition;
		else if (!partition->defaults.default_memory.mb)
			no_default = partition;
	}
	if (untracked) {
		audit_fix(
			audit,
			"in slurm.conf set SelectTypeParameters=CR_Core_Memory, or keep only CPUs");
		audit_found(
			audit, BREAKS, "memory-not-consumable",
			"gpu_nodes keeps memory, but in partition %s memory is not a consumable "
			"resource, so Slurm allocates none",
			word_safe(slice_of(untracked->conf->name)).text);
	}
	if (no_default) {
		audit_fix(audit, "in slurm.conf set DefMemPerCPU");
		audit_found(audit, ADVICE, "memory-default-missing",
			    "gpu_nodes keeps memory, but partition %s has no default memory, so a "
			    "CPU job that "
			    "names none takes all of the share's",
			    word_safe(slice_of(no_default->conf->name)).text);
	}
}

static void audit_whole_nodes(struct audit *audit)
{
	for (size_t i = 0; i < audit->site->partition_count; i++) {
		const struct partition *partition = &audit->site->partitions[i];

		if (!partition->largest_gpus || partition_borrows(partition) ||
		    partition->requires_gpu)
			continue;
		audit->partition = partition->conf->name;
		audit_exclusive(audit, partition->for_cpu_jobs);
		if (partition->conf->oversubscribe != PARTCAP_OVERSUBSCRIBE_EXCLUSIVE)
			continue;
		audit_fix(audit,
			  "if its CPU jobs should run on nodes with GPUs, in slurm.conf set "
			  "PartitionName=%s OverSubscribe=NO",
			  audit->partition);
		audit_found(audit, ADVICE, "whole-nodes",
			    "OverSubscribe=EXCLUSIVE gives every job a whole node, which is more "
			    "than the share of gpu_nodes");
	}
	audit->partition = "";
}

static void audit_borrowing_qos(struct audit *audit)
{
	const partcap_site *site = audit->site;

	if (!site->policy->gpu_nodes->borrowing_qos ||
	    site->cluster->settings.preempt_type == PARTCAP_PREEMPT_BY_QOS)
		return;
	audit_fix(audit, "in slurm.conf set PreemptType=preempt/qos, or remove borrowing_qos");
	audit_found(audit, BREAKS, "borrower-not-preempted",
		    "gpu_nodes.borrowing_qos lets jobs take what GPUs keep, but Slurm does not "
		    "preempt by QOS");
}

void audit_gpu_nodes(struct audit *audit)
{
	const struct partition *all = audit->site->all_nodes;

	audit->partition = "";
	if (policy_gpu_nodes_mode(audit->site->policy) == PARTCAP_MODE_OFF)
		return;
	audit_exact(audit, all);
	if (!all->largest_gpus) {
		audit_fix(audit,
			  "in slurm.conf give the nodes their Gres=gpu:COUNT, or remove gpu_nodes");
		audit_found(audit, BREAKS, "no-gpus",
			    "gpu_nodes limits nothing, since no node has a GPU");
		return;
	}
	audit_keep(audit, PARTCAP_CPUS);
	audit_keep(audit, PARTCAP_MEMORY);
	audit_overrides(audit, all);
	audit_memory(audit);
	audit_whole_nodes(audit);
	audit_borrowing_qos(audit);
}
