/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Tells CPU partitions from GPU partitions, and sizes the shares of the first. */
#include <stdlib.h>
#include <string.h>

#include "base/arith.h"
#include "doctor/proposal.h"
#include "usage/usage.h"

/* Of a node's CPUs and memory, where nothing else says how much its GPUs need. */
#define KEPT_PART 4

enum role {
	APART, /* no GPU on its nodes, or closed */
	FOR_GPU_JOBS,
	FOR_CPU_JOBS,
	UNCLEAR,
};

struct plan {
	const struct cluster_usage *usage;
	const struct wishes *wishes;
	enum role *roles;
};

static enum role *role_of(const struct plan *plan, const struct partition *partition)
{
	return &plan->roles[partition - plan->usage->site->partitions];
}

static enum role infer_role(const struct partition *partition, const char *chosen)
{
	const partcap_partition *config = partition->conf;
	bool has_gpus = false, names_gpu = strcasestr(config->name, "gpu");

	for (const struct node_group *group = partition->groups;
	     group < partition->groups + partition->group_count; group++) {
		has_gpus |= group->shape->gpus > 0;
		names_gpu |= group->shape->gpus && group->shape->kinds[0].type.length &&
			     strcasestr(config->name, word_safe(group->shape->kinds[0].type).text);
	}
	if (!has_gpus || config->closed)
		return APART;
	if (list_has(chosen, slice_of(config->name)))
		return FOR_CPU_JOBS;
	if (strcasestr(config->name, "nogpu") || strcasestr(config->name, "cpu"))
		return chosen ? UNCLEAR : FOR_CPU_JOBS;
	if (names_gpu || config->defaults.cpus_per_gpu || config->defaults.memory_per_gpu)
		return FOR_GPU_JOBS;
	return !chosen && (config->max_cpus_per_node || config->is_default) ? FOR_CPU_JOBS
									    : UNCLEAR;
}

/* What all CPU partitions may have of one node, and on what grounds. */
static uint64_t budget_of(const struct plan *plan, const struct partition_usage *held,
			  partcap_resource r, uint64_t cpus, const char **grounds)
{
	const struct node_usage *on_node = &plan->usage->nodes[held->node];
	uint64_t has = on_node->has[r], gpus = on_node->has[PARTCAP_GPUS];
	uint64_t cap = held->partition->conf->max_cpus_per_node;
	uint64_t present = r ? times(cpus, partition_max_per_cpu(held->partition)) : cap;
	uint64_t by_default = times(node_gpu_default(on_node, r), gpus);

	*grounds = r ? "--keep-memory for each GPU" : "--keep-cpus for each GPU";
	if (plan->wishes->keep[r])
		return minus(has, times(plan->wishes->keep[r], gpus));
	*grounds = r ? "MaxMemPerCPU for each of those CPUs" : "the partition's MaxCPUsPerNode";
	if (cap && present && present <= minus(has, max_of(r ? by_default : 0, gpus)))
		return present;
	*grounds = r ? "DefMemPerGPU for each GPU" : "DefCpuPerGPU for each GPU";
	if (by_default && by_default < has)
		return has - by_default;
	*grounds = r ? "the same part of the memory as of the CPUs"
		     : "a quarter of the CPUs for the GPUs; --keep-cpus changes it";
	if (r)
		return div_down(times(has, cpus), on_node->has[PARTCAP_CPUS]);
	return minus(has, max_of(has / KEPT_PART, gpus * held->group->shape->first.threads));
}

struct share {
	uint64_t amount[PARTCAP_GPUS];
	const char *grounds[PARTCAP_GPUS];
	uint32_t tightest;
	uint64_t core, rivals;
	bool has_gpu_partition, has_plain_nodes;
};

static void fit_share(const struct plan *plan, const struct partition_usage *held,
		      struct share *share)
{
	const struct node_usage *on_node = &plan->usage->nodes[held->node];
	uint64_t rivals = 0, cpus = 0;

	for (size_t i = 0; i < on_node->partition_count; i++) {
		enum role role = *role_of(plan, on_node->partitions[i].partition);

		rivals += role == FOR_CPU_JOBS;
		share->has_gpu_partition |= role != FOR_CPU_JOBS && role != APART;
	}
	share->rivals = max_of(share->rivals, rivals);
	share->core = max_of(share->core, held->group->shape->first.threads);
	for (partcap_resource r = 0; r < PARTCAP_GPUS; r++) {
		const char *grounds;
		uint64_t budget = budget_of(plan, held, r, cpus, &grounds);

		cpus = budget;
		if (div_down(budget, rivals) < share->amount[r]) {
			share->amount[r] = div_down(budget, rivals);
			share->grounds[r] = grounds;
			share->tightest = r ? share->tightest : held->node;
		}
	}
}

static json_t *explain_share(const struct plan *plan, const struct share *share)
{
	const struct node_usage *node = &plan->usage->nodes[share->tightest];
	const char *name = plan->usage->site->cluster->nodes[share->tightest].name;
	uint64_t left[] = {0, 0, PARTCAP_UNCAPPED};
	json_t *why = json_array();

	for (int r = 0; r < PARTCAP_GPUS; r++)
		left[r] = div_down(minus(node->has[r], share->amount[r] * share->rivals),
				   node->has[PARTCAP_GPUS]);
	json_array_append_new(why, json_of_format("For CPU jobs. On %s (%s) each GPU keeps %s.",
						  name, word_amounts(node->has).text,
						  word_amounts(left).text));
	json_array_append_new(why, json_of_format("CPUs: from %s.", share->grounds[PARTCAP_CPUS]));
	json_array_append_new(why,
			      json_of_format("Memory: from %s.", share->grounds[PARTCAP_MEMORY]));
	if (share->rivals > 1)
		json_array_append_new(why, json_of_format("Divided by %" PRIu64
							  ": the shares of the CPU "
							  "partitions on a node add up.",
							  share->rivals));
	if (share->has_plain_nodes)
		json_array_append_new(why,
				      json_string("MaxCPUsPerNode also caps its nodes without "
						  "GPUs; give those a partition of their own."));
	if (!share->has_gpu_partition)
		json_array_append_new(why,
				      json_string("Its nodes are in no partition for GPU jobs. Add "
						  "one before you enforce this."));
	return why;
}

/* The share that suits the nodes with GPUs in `group`, or with NULL in the whole partition. */
static json_t *size_share(const struct plan *plan, const struct partition *partition,
			  const struct node_group *group, json_t *why, partcap_error *error)
{
	const struct cluster_usage *usage = plan->usage;
	struct share share = {.amount = {UINT64_MAX, UINT64_MAX}, .core = 1};
	uint64_t *cpus = &share.amount[PARTCAP_CPUS], *memory = &share.amount[PARTCAP_MEMORY];
	json_t *reasons;

	for (const struct partition_usage *held = usage->partitions;
	     held < usage->partitions + usage->partition_count; held++)
		if (held->partition != partition || (group && held->group != group))
			continue;
		else if (held->group->shape->gpus)
			fit_share(plan, held, &share);
		else
			share.has_plain_nodes = true;
	*cpus -= *cpus % share.core;
	if (!*cpus || *memory < *cpus) {
		error_set(error,
			  "nothing is left for partition %s on %s; keep less with --keep-cpus "
			  "and --keep-memory",
			  partition->conf->name, usage->site->cluster->nodes[share.tightest].name);
		return NULL;
	}
	/* Whole gigabytes read better, but a share that MaxMemPerCPU gave must stay exact. */
	if (*memory > 32768 && *memory != times(*cpus, partition_max_per_cpu(partition)))
		*memory -= *memory % 1024;
	reasons = explain_share(plan, &share);
	json_array_extend(why, reasons);
	json_decref(reasons);
	return json_pack("{s:o, s:s, s:i}", "cpus", json_of_count(*cpus), "memory",
			 word_size(*memory).text, "gpus", 0);
}

/* With tokens each shape has a share of its own: the first as the rule, the rest as overrides. */
static json_t *rules_by_shape(const struct plan *plan, const struct partition *partition,
			      json_t *why, partcap_error *error)
{
	json_t *rules = json_pack("{s:s}", "totals", totals_names[plan->wishes->totals]);
	json_t *overrides = json_array();
	bool ok = true;

	for (const struct node_group *group = partition->groups;
	     ok && group < partition->groups + partition->group_count; group++) {
		json_t *share = group->shape->gpus
					? size_share(plan, partition, group, why, error)
					: json_pack("{s:s, s:s}", "cpus", "100%", "memory", "100%");

		if (group->shape->gpus && !json_object_get(rules, "share"))
			ok = !json_object_set_new(rules, "share", share);
		else
			ok = !json_array_append_new(overrides,
						    json_pack("{s:o, s:o}", "nodes",
							      usage_group_nodes(plan->usage, group),
							      "share", share));
	}
	if (json_array_size(overrides))
		json_object_set(rules, "overrides", overrides);
	json_decref(overrides);
	if (ok)
		return rules;
	json_decref(rules);
	return NULL;
}

static json_t *plan_share(const struct plan *plan, const struct partition *partition,
			  partcap_error *error)
{
	json_t *why = json_array();
	json_t *rules = plan->wishes->totals
				? rules_by_shape(plan, partition, why, error)
				: json_pack("{s:o}", "share",
					    size_share(plan, partition, NULL, why, error));

	return json_pack("{s:s, s:o, s:o}", "name", partition->conf->name, "why", why, "rules",
			 rules);
}

static json_t *plan_partition(const struct plan *plan, const struct partition *partition,
			      partcap_error *error)
{
	const char *name = partition->conf->name;

	switch (*role_of(plan, partition)) {
	case FOR_CPU_JOBS:
		return plan_share(plan, partition, error);
	case FOR_GPU_JOBS:
		return json_pack(
			"{s:s, s:[s], s:{s:b}}", "name", name, "why",
			"For GPU jobs. A job without a GPU would take what is kept for them.",
			"rules", "require_gpu", true);
	default:
		return json_pack(
			"{s:s, s:[o]}", "name", name, "why",
			json_of_format(
				"Partition %s is left alone: %s.", name,
				partition->conf->closed ? "it takes no jobs"
				: *role_of(plan, partition) == APART
					? "its nodes have no GPU"
					: "name it in --cpu-partitions if it is for CPU jobs"));
	}
}

static bool assign_roles(const struct plan *plan, partcap_error *error)
{
	const partcap_site *site = plan->usage->site;
	const char *chosen = plan->wishes->cpu_partitions;
	struct slice name;
	bool any = false;

	for (size_t i = 0; i < site->partition_count; i++) {
		plan->roles[i] = infer_role(&site->partitions[i], chosen);
		any |= plan->roles[i] == FOR_CPU_JOBS;
	}
	while (slice_next(&chosen, &name))
		if (!site_find(site, name) || *role_of(plan, site_find(site, name)) == APART)
			return error_set(error,
					 "--cpu-partitions: no open partition \"%s\" has nodes "
					 "with GPUs",
					 word_safe(name).text);
	return any ||
	       error_set(error, "no partition for CPU jobs has nodes with GPUs, so there is "
				"nothing to split; if one is, name it with --cpu-partitions");
}

json_t *proposal_plan(const partcap_cluster *cluster, const struct wishes *wishes,
		      partcap_error *error)
{
	static const partcap_policy no_rules;
	partcap_site *site = partcap_site_create(&no_rules, cluster, error);
	struct cluster_usage usage = {0};
	struct plan plan = {&usage, wishes,
			    calloc(cluster->partition_count + 1, sizeof(enum role))};
	json_t *partitions = json_array();
	bool ok;

	error_set(error, "out of memory");
	ok = site && plan.roles && usage_open(&usage, site) && assign_roles(&plan, error);
	for (size_t i = 0; ok && i < site->partition_count; i++)
		ok = !json_array_append_new(partitions,
					    plan_partition(&plan, &site->partitions[i], error));
	usage_close(&usage);
	partcap_site_destroy(site);
	free(plan.roles);
	if (ok)
		return partitions;
	json_decref(partitions);
	return NULL;
}
