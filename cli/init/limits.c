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

/* The partition's cap on such nodes, or less where the other shares leave less of them. */
static uint64_t cap_beside_shares(const struct cluster_usage *usage,
				  const struct partition *partition, const struct shape *shape)
{
	uint64_t cap = or_else(limit_cpu_cap(partition, shape), shape->first.cpus);

	for (uint32_t i = 0; i < usage->node_count; i++) {
		const struct node_usage *node = &usage->nodes[i];
		uint64_t rest = node->has[PARTCAP_CPUS];

		if (node->shape != shape || !usage_find(usage, i, partition))
			continue;
		for (const struct partition_usage *held = node->partitions;
		     held < node->partitions + node->partition_count; held++)
			if (usage_stands_for_share(held) && usage_is_capped(held, PARTCAP_CPUS))
				rest = minus(rest, held->group->share[PARTCAP_CPUS]);
		cap = min_of(cap, or_else(rest, cap));
	}
	return cap;
}

/* As a "share" where there is the wrapper to keep it, and else as "per_gpu". */
static void add_equal_rule(json_t *rules, const struct cluster_usage *usage,
			   const struct partition *partition, bool as_share)
{
	const char *key = as_share ? "share" : "per_gpu";
	uint64_t usual = 0;

	if (as_share)
		json_object_set_new(rules, "totals", json_string(totals_names[TOTALS_EXACT]));
	for (size_t i = 0; i < partition->group_count; i++) {
		const struct shape *shape = partition->groups[i].shape;
		uint64_t cpus = cap_beside_shares(usage, partition, shape);
		uint64_t amounts[PARTCAP_GPUS] = {
			as_share ? cpus : max_of(div_down(cpus, shape->gpus), 1)};

		if (!usual)
			json_object_set_new(rules, key, amounts_as_rule(amounts));
		else if (amounts[PARTCAP_CPUS] != usual)
			rules_add_override(rules, json_pack("{s:o, s:o}", "nodes",
							    nodes_of_shape(partition->cluster,
									   shape, partition),
							    key, amounts_as_rule(amounts)));
		usual = or_else(usual, amounts[PARTCAP_CPUS]);
	}
}

bool limit_move_to_plan(json_t *plan, const struct cluster_usage *usage, const char *fix)
{
	const partcap_site *site = usage->site;
	bool has_wrapper = policy_has_exact(site->policy);
	struct lifted_limit limit;
	json_t *entry;

	if (strncmp(fix, FIX_SETS, strlen(FIX_SETS)) != 0 ||
	    !limit_read_lifted(site, slice_of(fix + strlen(FIX_SETS)), &limit) ||
	    !limit.partition || limit.setting == MAX_MEM_PER_CPU || limit_has_equal(site, &limit) ||
	    partition_has_share(limit.partition) ||
	    (!has_wrapper && (!limit.partition->requires_gpu || limit.partition->knows_gpu_jobs)))
		return false;
	entry = entry_find(plan, limit.partition->conf->name, true);
	if (json_object_get(entry_rules(entry), "share"))
		return false;
	add_equal_rule(entry_rules(entry), usage, limit.partition, has_wrapper);
	entry_say(entry, json_of_format("This takes the place of %s, against which this Slurm also "
					"counts other partitions' jobs.",
					limit_name(&limit).text));
	return true;
}
