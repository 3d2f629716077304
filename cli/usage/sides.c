/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "usage/sides.h"

#include "base/arith.h"
#include "usage/scheduler.h"

/* How plainly a partition is the way to a node's GPUs. The plainest on a node count. */
enum gpu_route {
	NO_ROUTE,
	BESIDE_A_SHARE, /* it has a share with GPUs, and is not the only one with a share */
	UNCAPPED,
	DECLARED, /* by its rules, its name or its defaults */
};

bool partition_named_for_cpus(const struct partition *partition)
{
	return strcasestr(partition->conf->name, "nogpu") ||
	       strcasestr(partition->conf->name, "cpu");
}

bool partition_named_for_gpus(const struct partition *partition)
{
	const char *name = partition->conf->name;

	if (partition_named_for_cpus(partition))
		return false;
	for (size_t i = 0; i < partition->group_count; i++) {
		const struct shape *shape = partition->groups[i].shape;

		if (shape->gpus && shape->kinds[0].type.length &&
		    strcasestr(name, word_safe(shape->kinds[0].type).text))
			return true;
	}
	return strcasestr(name, "gpu");
}

static enum gpu_route route_of(const struct partition_usage *held, size_t shares)
{
	const struct partition *partition = held->partition;
	const partcap_defaults *own = &partition->conf->defaults;
	bool has_rules = partition_mode(partition) != PARTCAP_MODE_OFF;

	if (!held->group->shape->gpus || partition->conf->closed || partition_borrows(partition) ||
	    (has_rules && !held->group->share[PARTCAP_GPUS]))
		return NO_ROUTE;
	if ((has_rules && (partition->requires_gpu || partition->knows_gpu_jobs)) ||
	    partition_named_for_gpus(partition))
		return DECLARED;
	/* gpu_nodes expects GPU jobs in any partition. */
	if (!usage_is_split(held) && partition->for_cpu_jobs &&
	    partition_mode(partition->for_cpu_jobs) != PARTCAP_MODE_OFF &&
	    !partition_named_for_cpus(partition))
		return DECLARED;
	if (!usage_is_split(held))
		return own->cpus_per_gpu || own->memory_per_gpu ? DECLARED : UNCAPPED;
	return shares > 1 && !partition_named_for_cpus(partition) ? BESIDE_A_SHARE : NO_ROUTE;
}

/* The share's owner does, or on a node that the owner lacks, the first of its partitions. */
static bool leads_share(const struct node_usage *on_node, const struct partition_usage *held)
{
	const struct partition *owner = held->partition->share_owner;

	for (const struct partition_usage *other = on_node->partitions;
	     owner != held->partition && other < on_node->partitions + on_node->partition_count;
	     other++)
		if (other->partition == owner ||
		    (other < held && other->partition->share_owner == owner))
			return false;
	return true;
}

static bool is_preemptible(const struct node_usage *on_node, const struct partition_usage *held)
{
	const struct partition *partition = held->partition;

	/* Where the settings cannot be seen, the policy's word is taken. */
	if (partition_borrows(partition) &&
	    (partition->settings->preempt_type == PARTCAP_PREEMPT_BY_QOS ||
	     !scheduler_is_known(partition->cluster)))
		return true;
	/* An ordinary GPU job comes by the default partition, even where an urgent one outranks it.
	 */
	if (held->for_gpu_jobs && partition->conf->is_default)
		return false;
	for (size_t i = 0; preemption_frees(partition) && i < on_node->partition_count; i++)
		if (on_node->partitions[i].for_gpu_jobs &&
		    partition_preempts(on_node->partitions[i].partition, partition))
			return true;
	return false;
}

bool partition_lends_to(const struct cluster_usage *usage, const struct partition *partition,
			const struct partition *borrower)
{
	if (partition_borrows(partition) || partition->conf->closed)
		return false;
	for (const struct partition_usage *held = usage->partitions;
	     held < usage->partitions + usage->partition_count; held++)
		if (held->partition == partition && (held->for_gpu_jobs || usage_is_split(held)) &&
		    usage_find(usage, held->node, borrower))
			return true;
	return false;
}

bool node_has_cpu_jobs_share(const struct node_usage *on_node)
{
	const struct keep *keep = on_node->ledger->keep;

	if (!keep || !keep->group->share[PARTCAP_CPUS] || !keep->group->share[PARTCAP_MEMORY])
		return false;
	for (size_t i = 0; i < on_node->partition_count; i++) {
		const struct partition *partition = on_node->partitions[i].partition;

		if (!partition->conf->closed && !partition->requires_gpu &&
		    !partition_borrows(partition) &&
		    partition->conf->oversubscribe != PARTCAP_OVERSUBSCRIBE_EXCLUSIVE)
			return true;
	}
	return false;
}

bool node_is_split(const struct node_usage *on_node)
{
	for (size_t i = 0; on_node->shape->gpus && i < on_node->partition_count; i++)
		if (usage_is_cpu_side(&on_node->partitions[i]))
			return true;
	return node_has_cpu_jobs_share(on_node);
}

int side_on_node(const struct node_usage *on_node, const struct partition_usage *held,
		 struct standing standing)
{
	if (standing.borrows)
		return SIDE_BORROWERS;
	if (standing.cpu_job && on_node->ledger->keep)
		return SIDE_CPU_JOBS;
	return held && usage_is_split(held) && !held->for_gpu_jobs ? held->share : SIDE_REST;
}

struct word word_side(const partcap_site *site, int side)
{
	struct word word;
	struct text text = text_open(word.text, sizeof(word.text));

	if (side >= 0)
		text_add(&text, "jobs of ");
	side_add_name(site, side, &text);
	return word;
}

void sides_find(struct node_usage *on_node)
{
	struct partition_usage *end = on_node->partitions + on_node->partition_count, *held;
	uint64_t plainest = BESIDE_A_SHARE;
	size_t shares = 0;

	for (held = on_node->partitions; held < end; held++) {
		held->leads_share = leads_share(on_node, held);
		shares += usage_stands_for_share(held) && usage_is_split(held);
	}
	for (held = on_node->partitions; held < end; held++)
		plainest = max_of(plainest, route_of(held, shares));
	for (held = on_node->partitions; held < end; held++)
		held->for_gpu_jobs = route_of(held, shares) == plainest;
	for (held = on_node->partitions; held < end; held++)
		held->preemptible = is_preemptible(on_node, held);
}
