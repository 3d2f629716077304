/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds the overrides, allowances and exemptions that do not work on this cluster. */
#include "base/arith.h"
#include "base/size.h"
#include "site/allowance.h"
#include "site/audit.h"

static const char *node_of(const struct partition *partition, const struct node_group *group)
{
	return partition->cluster->nodes[group->first_node].name;
}

/* "gpu_nodes" says nothing of a node without GPUs. */
static uint64_t overrides_at(const struct partition *partition, const struct node_group *group)
{
	return partition->rules->is_gpu_nodes && !group->shape->gpus ? 0 : group->overrides;
}

static void audit_pair(struct audit *audit, const struct partition *partition, size_t first,
		       size_t second)
{
	const struct override *overrides = partition->rules->overrides;
	const char *key = terms_clash(&overrides[first].terms, &overrides[second].terms);
	uint64_t both = (uint64_t)1 << first | (uint64_t)1 << second;

	/* On a node with both types, each GPU has the keep of its own. */
	if (partition->rules->is_gpu_nodes && overrides[first].selector == BY_GPU_TYPE &&
	    overrides[second].selector == BY_GPU_TYPE)
		return;
	for (size_t i = 0; key && i < partition->group_count; i++) {
		if ((overrides_at(partition, &partition->groups[i]) & both) != both)
			continue;
		audit_fix(audit,
			  "change one of the two, so that only the other applies to that node");
		audit_found(audit, BREAKS, "overrides-overlap",
			    "%s overlaps %s: both set %s for node %s", overrides[second].path.text,
			    overrides[first].path.text, key,
			    node_of(partition, &partition->groups[i]));
		return;
	}
}

void audit_overrides(struct audit *audit, const struct partition *partition)
{
	const struct partition_policy *rules = partition->rules;
	uint64_t used = 0;

	for (size_t i = 0; i < partition->group_count; i++)
		used |= overrides_at(partition, &partition->groups[i]);
	for (const struct partition *other = audit->site->partitions;
	     other < audit->site->partitions + audit->site->partition_count; other++)
		for (size_t i = 0; other->share_owner == partition && i < other->group_count; i++)
			used |= other->groups[i].overrides;
	for (size_t second = 0; second < rules->override_count; second++) {
		for (size_t first = 0; first < second; first++)
			audit_pair(audit, partition, first, second);
		if (used >> second & 1 || !rules->owns_overrides)
			continue;
		audit_fix(audit, "check its spelling against `partcap snapshot`");
		audit_found(audit, ADVICE, "override-unused", "%s picks %s",
			    rules->overrides[second].path.text,
			    rules->is_gpu_nodes ? "no node with a GPU" : "none of its nodes");
	}
}

/* False where the node is also in a partition that stands for the same share. */
static bool stands_for_share(const partcap_site *site, const struct partition *partition,
			     uint32_t node)
{
	const struct partition *owner = partition->share_owner;

	for (const struct partition *other = site->partitions;
	     owner != partition && other < site->partitions + site->partition_count; other++)
		if (other->share_owner == owner && other->group_of[node] != NO_GROUP &&
		    (other == owner || other < partition))
			return false;
	return true;
}

/* What the shares of other partitions can take of the group's nodes, at the worst of them. */
static uint64_t taken_by_others(const partcap_site *site, const struct partition *partition,
				const struct node_group *group, partcap_resource resource)
{
	uint64_t taken = 0;

	for (const struct partition *other = site->partitions;
	     other < site->partitions + site->partition_count; other++) {
		uint32_t at = other->group_of[group->first_node];

		/* What a job holds within its own GPUs' allowance is counted with those GPUs. */
		if (other->share_owner != partition->share_owner && at != NO_GROUP &&
		    partition_mode(other) && !partition_borrows(other) &&
		    stands_for_share(site, other, group->first_node) &&
		    other->groups[at].capped[resource] &&
		    !other->groups[at].has_allowance[resource])
			taken = plus(taken, other->groups[at].share[resource]);
	}
	return taken;
}

void audit_allowances(struct audit *audit, const struct partition *partition)
{
	for (partcap_resource r = 0; r < PARTCAP_GPUS; r++) {
		for (const struct node_group *group = partition->groups;
		     group < partition->groups + partition->group_count; group++) {
			uint64_t has = shape_has(group->shape).of[r];
			uint64_t allowed, taken;

			if (!group->has_allowance[r])
				continue;
			allowed = group_allowance_total(group, r);
			taken = taken_by_others(audit->site, partition, group, r);
			if (plus(allowed, taken) <= has)
				continue;
			audit_fix(audit, "lower per_gpu for such nodes with an override, or lower "
					 "the other shares");
			audit_found(audit, BREAKS, "allowances-exceed-node",
				    "nodes like %s have %s, but their GPUs are allowed %s and "
				    "other partitions may hold %s",
				    node_of(partition, group), word_amount(r, has).text,
				    allowed > SIZE_LIMIT ? "any amount"
							 : word_amount(r, allowed).text,
				    word_amount(r, taken).text);
			break;
		}
	}
}

/* A name under "partitions" has a finding of its own. */
static void audit_exempt_partitions(struct audit *audit, const struct exemption *exemption)
{
	for (const char **name = exemption->sorted_partitions; *name; name++) {
		if (site_find(audit->site, slice_of(*name)) ||
		    policy_find(audit->site->policy, slice_of(*name)))
			continue;
		audit_fix(audit, "correct the name in the policy; names are case-sensitive");
		audit_found(audit, ADVICE, "partition-unknown",
			    "%s names partition %s, which Slurm does not have",
			    exemption->path.text, word_safe(slice_of(*name)).text);
	}
}

void audit_exemptions(struct audit *audit)
{
	const partcap_policy *policy = audit->site->policy;

	audit->partition = "";
	for (size_t i = 0; i < policy->exemption_count; i++) {
		const struct exemption *exemption = &policy->exemptions[i];
		const char *path = exemption->path.text;

		audit_exempt_partitions(audit, exemption);
		if (exemption->expires && exemption->expires <= policy->read_at) {
			audit_fix(audit, "remove it, or move its expiry");
			audit_found(audit, ADVICE, "exemption-expired", "%s has expired", path);
		} else if (!exemption_is_checked(exemption->kind,
						 &audit->site->cluster->settings)) {
			audit_fix(audit,
				  "in slurm.conf set AccountingStorageEnforce=associations%s",
				  exemption->kind == EXEMPT_QOS ? ",qos" : "");
			audit_found(audit, ADVICE, "exemption-ignored",
				    "%s is ignored, since Slurm lets anyone name any %s", path,
				    exemption->kind == EXEMPT_QOS ? "QOS" : "account");
		} else if (exemption->unknown) {
			audit_fix(audit, "correct the name, or give its number");
			audit_found(audit, ADVICE, "exemption-unknown",
				    "%s names %s, which this host does not know", path,
				    word_safe(slice_of(exemption->unknown)).text);
		} else {
			audit_fix(audit, "keep exemptions few, and give them an expiry");
			audit_found(audit, ADVICE, "exemption",
				    "jobs under %s (%s) can exceed a share", path,
				    word_safe(slice_of(exemption->reason)).text);
		}
	}
}
