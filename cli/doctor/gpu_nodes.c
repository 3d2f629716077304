/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Findings about settings of Slurm that do not go with gpu_nodes. */
#include "doctor/doctor.h"
#include "usage/qos.h"
#include "usage/sides.h"

/* `partition` is one as gpu_nodes sees a CPU job in it. */
static void check_partition(struct checkup *checkup, const struct partition *partition)
{
	const partcap_memory *memory = &partition->defaults.default_memory;
	uint64_t share = partition->largest_share[PARTCAP_MEMORY];
	const char *name = partition->conf->name;

	if (!usage_lends(checkup->usage) && memory->kind == PARTCAP_MEMORY_PER_NODE && share &&
	    memory->mb > share)
		checkup_add(checkup, true, "default-over-share", name,
			    json_of_format("by Slurm's defaults a job that asks for nothing holds "
					   "%s, over the CPU jobs' share of %s, and is refused",
					   word_size(memory->mb).text, word_size(share).text),
			    json_of_format("in slurm.conf lower DefMemPerNode for PartitionName=%s",
					   name));
	if (partition->conf->oversubscribe == PARTCAP_OVERSUBSCRIBE_FORCE &&
	    !checkup_has(checkup, "wrapper-cannot-steer", name))
		advise_on_forced_sharing(checkup, name);
}

static void check_keep(struct checkup *checkup, partcap_resource resource)
{
	const struct cluster_usage *usage = checkup->usage;

	if (resource == PARTCAP_MEMORY && usage->site->cluster->settings.defaults.memory_untracked)
		return;
	for (uint32_t node = 0; node < usage->node_count; node++)
		if (node_has_cpu_jobs_share(&usage->nodes[node]) &&
		    !usage->nodes[node].ledger->keep->total[resource])
			checkup_mark(checkup, node);
	if (checkup->node_count)
		checkup_add(checkup, false, "resource-uncapped", NULL,
			    json_of_format("CPU jobs can take all the %s of these nodes, and leave "
					   "none for their GPUs",
					   resource == PARTCAP_CPUS ? "CPUs" : "memory"),
			    json_of_format("give gpu_nodes.keep_per_gpu a \"%s\"",
					   share_keys[resource]));
}

/* Whether each way to the node's GPUs is also one for CPU jobs, under a cap that these can fill. */
static bool cap_hides_gpus(const struct node_usage *on_node)
{
	uint64_t share = ledger_limit(on_node->ledger, SIDE_CPU_JOBS, PARTCAP_CPUS);
	uint64_t needed = min_of(plus(share, on_node->ledger->keep->total[PARTCAP_CPUS]),
				 on_node->has[PARTCAP_CPUS]);
	bool is_capped = false;

	for (const struct partition_usage *held = on_node->partitions;
	     held < on_node->partitions + on_node->partition_count; held++) {
		if (!held->for_gpu_jobs)
			continue;
		if (held->partition->requires_gpu ||
		    or_else(held->partition->conf->max_cpus_per_node, UINT64_MAX) >= needed)
			return false;
		is_capped = true;
	}
	return is_capped;
}

static void check_caps(struct checkup *checkup)
{
	for (uint32_t node = 0; node < checkup->usage->node_count; node++)
		if (node_has_cpu_jobs_share(&checkup->usage->nodes[node]) &&
		    cap_hides_gpus(&checkup->usage->nodes[node]))
			checkup_mark(checkup, node);
	if (checkup->node_count)
		checkup_add(checkup, false, "gpu-cap-counts-other-jobs", NULL,
			    json_string("GPU jobs come to these nodes only by partitions whose "
					"MaxCPUsPerNode counts their CPU jobs too, so they may not "
					"get the CPUs that are kept for them"),
			    json_string("once the mode is enforce, remove MaxCPUsPerNode from the "
					"partition that GPU jobs use"));
}

static void check_borrowing_qos(struct checkup *checkup)
{
	const struct cluster_usage *usage = checkup->usage;
	const char *qos;
	json_t *unused;

	json_object_foreach(json_object_get(checkup->conditions, "qos"), qos, unused) {
		for (uint32_t node = 0;
		     policy_qos_borrows(usage->site->policy, qos) && node < usage->node_count;
		     node++)
			if (usage->nodes[node].ledger->keep && usage->nodes[node].partition_count &&
			    !qos_yields_to_gpu_jobs(checkup->conditions, &usage->nodes[node], qos))
				checkup_mark(checkup, node);
		if (checkup->node_count)
			checkup_add(checkup, true, "borrower-not-preempted", NULL,
				    json_of_format("QOS %s borrows, but not every GPU job can "
						   "requeue or cancel its jobs",
						   qos),
				    json_of_format("with sacctmgr, give QOS %s PreemptMode=requeue "
						   "and put it in the Preempt list of each other "
						   "QOS; or take it out of borrowing_qos",
						   qos));
	}
}

void checkup_gpu_nodes(struct checkup *checkup)
{
	const partcap_site *site = checkup->usage->site;

	if (policy_gpu_nodes_mode(site->policy) == PARTCAP_MODE_OFF)
		return;
	for (const struct partition *partition = site->partitions;
	     partition < site->partitions + site->partition_count; partition++)
		if (partition->largest_gpus && !partition->requires_gpu &&
		    !partition_borrows(partition))
			check_partition(checkup, partition->for_cpu_jobs);
	check_keep(checkup, PARTCAP_CPUS);
	check_keep(checkup, PARTCAP_MEMORY);
	if (!checkup_has(checkup, "gpu-cap-counts-other-jobs", NULL))
		check_caps(checkup);
	check_borrowing_qos(checkup);
}
