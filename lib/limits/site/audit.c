/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds the settings under which no rewrite can keep the promise. */
#include "site/audit.h"

#include "base/arith.h"
#include "site/share.h"

void audit_fix(struct audit *audit, const char *format, ...)
{
	struct text text = text_open(audit->fix, sizeof(audit->fix));
	va_list arguments;

	va_start(arguments, format);
	text_add_list(&text, format, arguments);
	va_end(arguments);
}

void audit_found(struct audit *audit, enum weight weight, const char *code, const char *format, ...)
{
	char cause[512];
	struct text text = text_open(cause, sizeof(cause));
	partcap_finding finding = {code, audit->partition, weight == BREAKS, cause, audit->fix};
	va_list arguments;

	va_start(arguments, format);
	text_add_list(&text, format, arguments);
	va_end(arguments);
	audit->broken += finding.breaks;
	if (audit->report)
		audit->report(&finding, audit->context);
}

/* Whether RestrictedCoresPerGPU alone keeps jobs without a GPU within the share. */
static bool restricted_cores_suffice(const struct partition *partition,
				     const struct node_group *group)
{
	const partcap_cluster *cluster = partition->cluster;
	const partcap_node *node = &group->shape->first;
	uint64_t cores = minus(times(node->sockets, node->cores),
			       times(node->restricted_cores_per_gpu, group->shape->gpus));

	if (group->share[PARTCAP_GPUS] || group->shape->kind_count != 1 ||
	    times(cores, node->threads) > group->share[PARTCAP_CPUS])
		return false;
	/* It does nothing on a node whose gres.conf lacks Cores=. */
	for (size_t i = 0; i < cluster->node_count; i++)
		if (partition->group_of[i] != NO_GROUP && partition_group(partition, i) == group &&
		    !strstr(cluster->nodes[i].gres, "(S:"))
			return false;
	return true;
}

static void audit_cpu_cap(struct audit *audit, const struct partition *partition)
{
	const struct node_group *worst = NULL;
	uint64_t cap = partition->conf->max_cpus_per_node, wanted = UINT64_MAX, threads = 1;

	for (const struct node_group *group = partition->groups;
	     group < partition->groups + partition->group_count; group++) {
		uint64_t share = group->share[PARTCAP_CPUS];

		/* No job runs where the share is nothing. */
		if (!group->capped[PARTCAP_CPUS] || !share)
			continue;
		threads = max_of(threads, group->shape->first.threads);
		wanted = min_of(wanted, share);
		if (group_cap_leaks(group) && !restricted_cores_suffice(partition, group) &&
		    (!worst || share < worst->share[PARTCAP_CPUS]))
			worst = group;
	}
	if (!worst)
		return;
	audit_fix(audit, "in slurm.conf set PartitionName=%s MaxCPUsPerNode=%" PRIu64,
		  audit->partition, max_of(wanted / threads, 1) * threads);
	if (!cap)
		audit_found(audit, BREAKS, "cpu-cap-missing",
			    "MaxCPUsPerNode is not set, so nothing limits what the partition's "
			    "jobs together hold of a node");
	else if (cap > worst->share[PARTCAP_CPUS])
		audit_found(audit, BREAKS, "cpu-cap-too-high",
			    "MaxCPUsPerNode=%" PRIu64 " is above the share of %s on nodes like %s",
			    cap, word_count(worst->share[PARTCAP_CPUS], "CPU").text,
			    audit->site->cluster->nodes[worst->first_node].name);
	else
		audit_found(audit, BREAKS, "cpu-cap-splits-core",
			    "MaxCPUsPerNode=%" PRIu64 " splits a core of %" PRIu32
			    " threads, and Slurm hands out the whole core",
			    cap, worst->shape->first.threads);
}

void audit_exclusive(struct audit *audit, const struct partition *partition)
{
	const char *setting = partition_exclusive_setting(partition);
	bool is_split = false;

	for (size_t i = 0; i < partition->group_count; i++)
		is_split |= partition->groups[i].shape->gpus &&
			    (partition->groups[i].capped[PARTCAP_CPUS] ||
			     partition->groups[i].capped[PARTCAP_GPUS]);
	if (!setting || !is_split)
		return;
	audit_fix(audit, "in slurm.conf set PartitionName=%s %s=NO", audit->partition, setting);
	if (partition->totals == TOTALS_EXACT)
		audit_found(audit, partition->rules->is_gpu_nodes ? ADVICE : BREAKS, "whole-nodes",
			    "with %s=YES each job keeps others off its nodes, so a job of the "
			    "share gets no node with GPUs",
			    setting);
	else
		audit_found(audit, ADVICE, "exclusive-partition",
			    "with %s=YES one small job keeps other users' GPU jobs off its nodes",
			    setting);
}

static void audit_scheduling(struct audit *audit, const struct partition *partition)
{
	if (partition->conf->oversubscribe == PARTCAP_OVERSUBSCRIBE_FORCE &&
	    partition->totals == TOTALS_RATIO) {
		audit_fix(audit, "in slurm.conf set PartitionName=%s OverSubscribe=NO",
			  audit->partition);
		audit_found(
			audit, BREAKS, "oversubscribed",
			"OverSubscribe=FORCE lets jobs share CPUs, which Slurm then counts once");
	}
	if (partition->conf->oversubscribe == PARTCAP_OVERSUBSCRIBE_EXCLUSIVE) {
		audit_fix(audit, "in slurm.conf set PartitionName=%s OverSubscribe=NO",
			  audit->partition);
		audit_found(audit, BREAKS, "whole-nodes",
			    "OverSubscribe=EXCLUSIVE gives every job a whole node");
	}
	if (partition->defaults.suspends ||
	    (partition->settings->gang &&
	     partition->conf->oversubscribe != PARTCAP_OVERSUBSCRIBE_NO)) {
		audit_fix(audit,
			  "take GANG and SUSPEND out of PreemptMode; REQUEUE and CANCEL are safe");
		audit_found(audit, BREAKS, "suspension",
			    "a suspended job gives up its CPUs but keeps its memory and GPUs");
	}
	if (partition->defaults.unit >= PARTCAP_UNIT_SOCKET) {
		audit_fix(audit, "in slurm.conf set SelectType=select/cons_tres "
				 "SelectTypeParameters=CR_Core_Memory");
		audit_found(audit, BREAKS, "allocation-unit",
			    "Slurm hands out whole %s, but checks only the CPUs that a job asks "
			    "for against MaxCPUsPerNode",
			    partition->defaults.unit == PARTCAP_UNIT_SOCKET ? "sockets" : "nodes");
	}
}

static void audit_memory(struct audit *audit, const struct partition *partition)
{
	uint64_t per_cpu = min_of(partition->memory_per_cpu,
				  or_else(partition_max_per_cpu(partition), UINT64_MAX));

	if (partition->defaults.memory_untracked) {
		audit_fix(audit, "in slurm.conf set SelectTypeParameters=CR_Core_Memory");
		audit_found(audit, BREAKS, "memory-not-consumable",
			    "memory is not a consumable resource, so Slurm allocates none");
	}
	if (!partition->defaults.default_memory.mb) {
		audit_fix(audit, "in slurm.conf set PartitionName=%s DefMemPerCPU=%" PRIu64,
			  audit->partition, per_cpu);
		audit_found(audit, ADVICE, "memory-default-missing",
			    "there is no default memory, so partcap gives %s per CPU to jobs that "
			    "name none",
			    word_size_rough(per_cpu).text);
	}
}

static void audit_memory_limit(struct audit *audit, const struct partition *partition)
{
	if (!partition_max_per_cpu(partition) || partition->defaults.default_memory.mb)
		return;
	audit_fix(audit, "in slurm.conf set PartitionName=%s DefMemPerCPU=%" PRIu64,
		  audit->partition, partition_max_per_cpu(partition));
	audit_found(audit, ADVICE, "memory-default-missing",
		    "with MaxMemPerCPU and no default memory, Slurm gives a job with --mem-per-gpu "
		    "the CPUs for all of a node's memory");
}

static void audit_partition(struct audit *audit, const struct partition *partition)
{
	if (partition->rules->share_from_slurm && !partition->rules->shares_with &&
	    !partition->conf->max_cpus_per_node) {
		audit_fix(audit,
			  "give it a \"share\", or in slurm.conf set PartitionName=%s "
			  "MaxCPUsPerNode=COUNT",
			  audit->partition);
		audit_found(audit, BREAKS, "cpu-cap-missing",
			    "it takes its share from MaxCPUsPerNode, which is not set");
	}
	if (partition->totals == TOTALS_RATIO)
		audit_cpu_cap(audit, partition);
	else if (partition->totals == TOTALS_EXACT)
		audit_exact(audit, partition);
	else
		audit_tokens(audit, partition);
	audit_overrides(audit, partition);
	audit_allowances(audit, partition);
	audit_exclusive(audit, partition);
	if (partition->sums || partition_has_tokens(partition))
		audit_scheduling(audit, partition);
	if (partition->memory_per_cpu != UINT64_MAX)
		audit_memory(audit, partition);
	else if (partition->knows_gpu_jobs)
		audit_memory_limit(audit, partition);
}

size_t partcap_site_audit(const partcap_site *site, partcap_finding_fn *report, void *context)
{
	struct audit audit = {.site = site, .report = report, .context = context};

	for (size_t i = 0; i < site->policy->count; i++) {
		const struct partition_policy *rules = &site->policy->partitions[i];
		const struct partition *partition = site_find(site, slice_of(rules->name));

		audit.partition = rules->name;
		if (rules->mode == PARTCAP_MODE_OFF)
			continue;
		if (partition) {
			audit_partition(&audit, partition);
			continue;
		}
		audit_fix(&audit, "correct the name in the policy; names are case-sensitive");
		audit_found(&audit, BREAKS, "partition-unknown", "Slurm has no such partition");
	}
	audit_gpu_nodes(&audit);
	audit_exemptions(&audit);
	return audit.broken;
}

struct logger {
	partcap_log_fn *log;
	void *context;
};

static void log_finding(const partcap_finding *finding, void *context)
{
	const struct logger *logger = context;
	char line[1400];
	struct text text = text_open(line, sizeof(line));

	if (*finding->partition)
		text_add(&text, "partition %s: ", word_safe(slice_of(finding->partition)).text);
	text_add(&text, "%s%s; %s [%s]", finding->breaks ? "totals do not hold: " : "",
		 finding->cause, finding->fix, finding->code);
	logger->log(finding->breaks ? PARTCAP_LOG_ERROR : PARTCAP_LOG_INFO, line, logger->context);
}

void partcap_site_log(const partcap_site *site, partcap_log_fn *log, void *context)
{
	struct logger logger = {log, context};

	partcap_site_audit(site, log_finding, &logger);
}
