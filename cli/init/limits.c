/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "init/limits.h"

#include "base/arith.h"
#include "doctor/doctor.h"
#include "init/entry.h"
#include "site/allowance.h"

#define PARTITION_KEY "PartitionName="

static const char *const lifting[LIMIT_SETTINGS] = {"MaxCPUsPerNode=UNLIMITED",
						    "MaxCPUsPerSocket=UNLIMITED", "MaxMemPerCPU=0"};

bool limit_read_lifted(const partcap_site *site, struct slice line, struct lifted_limit *limit)
{
	const char *space = memchr(line.start, ' ', line.length);
	size_t key = strlen(PARTITION_KEY);

	*limit = (struct lifted_limit){0};
	if (space && !strncmp(line.start, PARTITION_KEY, key)) {
		size_t length = (size_t)(space - line.start);

		limit->partition = site_find(site, (struct slice){line.start + key, length - key});
		line = (struct slice){space + 1, line.length - length - 1};
	}
	while (limit->setting < LIMIT_SETTINGS && !slice_is(line, lifting[limit->setting]))
		limit->setting++;
	return limit->setting < LIMIT_SETTINGS;
}

uint64_t limit_cpu_cap(const struct partition *partition, const struct shape *shape)
{
	const partcap_partition *conf = partition->conf;
	uint64_t by_socket = times(conf->max_cpus_per_socket, shape->first.sockets);
	uint64_t cap = min_of(or_else(conf->max_cpus_per_node, UINT64_MAX),
			      or_else(by_socket, UINT64_MAX));

	return cap < shape->first.cpus ? cap : 0;
}

/* The most that the policy lets the partition hold of a node. */
static uint64_t policy_limit(const struct partition *partition, const struct node_group *group,
			     partcap_resource resource)
{
	uint64_t most = min_of(shape_has(group->shape).of[resource], group->share[resource]);

	if (group->has_allowance[resource] && partition->requires_gpu)
		return min_of(most, group_allowance_total(group, resource));
	return most;
}

static bool partition_has_equal(const struct partition *partition, enum limit_setting setting)
{
	for (const struct node_group *group = partition->groups;
	     group < partition->groups + partition->group_count; group++) {
		uint64_t cpus =
			or_else(limit_cpu_cap(partition, group->shape), group->shape->first.cpus);

		if (setting == MAX_MEM_PER_CPU
			    ? !group->capped[PARTCAP_MEMORY] ||
				      policy_limit(partition, group, PARTCAP_MEMORY) >
					      times(cpus, partition_max_per_cpu(partition))
			    : policy_limit(partition, group, PARTCAP_CPUS) > cpus)
			return false;
	}
	return true;
}

bool limit_has_equal(const partcap_site *site, const struct lifted_limit *limit)
{
	if (limit->partition)
		return partition_has_equal(limit->partition, limit->setting);
	/* The cluster's value holds in each partition that has none of its own. */
	for (size_t i = 0; i < site->partition_count; i++)
		if (!site->partitions[i].conf->defaults.max_memory.mb &&
		    !partition_has_equal(&site->partitions[i], limit->setting))
			return false;
	return true;
}

struct word limit_name(const struct lifted_limit *limit)
{
	const char *line = lifting[limit->setting];
	struct word name;
	struct text text = text_open(name.text, sizeof(name.text));

	text_add(&text, "%.*s of ", (int)strcspn(line, "="), line);
	if (limit->partition)
		text_add(&text, "partition %s", limit->partition->conf->name);
	else
		text_add(&text, "the cluster");
	return name;
}

/* The partition's cap, or less where that and the other shares would add up to more than a node. */
static uint64_t cap_beside_shares(const struct cluster_usage *usage,
				  const struct partition *partition)
{
	uint64_t cap = UINT64_MAX;

	for (uint32_t i = 0; i < usage->node_count; i++) {
		const struct node_usage *node = &usage->nodes[i];
		uint64_t rest = node->has[PARTCAP_CPUS];

		if (!usage_find(usage, i, partition))
			continue;
		for (const struct partition_usage *held = node->partitions;
		     held < node->partitions + node->partition_count; held++)
			if (usage_stands_for_share(held) && usage_is_capped(held, PARTCAP_CPUS))
				rest = minus(rest, held->group->share[PARTCAP_CPUS]);
		cap = min_of(cap, or_else(limit_cpu_cap(partition, node->shape), UINT64_MAX));
		if (rest && rest < node->has[PARTCAP_CPUS])
			cap = min_of(cap, rest);
	}
	return cap;
}

bool limit_move_to_plan(json_t *plan, const struct cluster_usage *usage, const char *fix)
{
	const partcap_site *site = usage->site;
	uint64_t cap[PARTCAP_GPUS] = {0};
	const struct partition *partition;
	struct lifted_limit limit;
	json_t *entry, *rules;

	if (strncmp(fix, FIX_SETS, strlen(FIX_SETS)) != 0 ||
	    !limit_read_lifted(site, slice_of(fix + strlen(FIX_SETS)), &limit) ||
	    !limit.partition || limit.setting == MAX_MEM_PER_CPU || limit_has_equal(site, &limit) ||
	    partition_has_share(limit.partition))
		return false;
	partition = limit.partition;
	cap[PARTCAP_CPUS] = cap_beside_shares(usage, partition);
	if (!policy_has_exact(site->policy) && !partition->requires_gpu)
		return false;
	entry = entry_find(plan, partition->conf->name, true);
	rules = entry_rules(entry);
	if (policy_has_exact(site->policy)) {
		json_object_set_new(rules, "totals", json_string(totals_names[TOTALS_EXACT]));
		json_object_set_new(rules, "share", amounts_as_rule(cap));
	} else {
		cap[PARTCAP_CPUS] = max_of(div_down(cap[PARTCAP_CPUS], partition->largest_gpus), 1);
		json_object_set_new(rules, "per_gpu", amounts_as_rule(cap));
	}
	entry_say(entry, json_of_format("This takes the place of %s, against which this Slurm also "
					"counts other partitions' jobs.",
					limit_name(&limit).text));
	return true;
}
