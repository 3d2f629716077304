/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Findings about settings that do not go with a partition's way of keeping totals. */
#include "base/arith.h"
#include "doctor/doctor.h"
#include "usage/scheduler.h"
#include "usage/sockets.h"

static const struct node_group *smallest_cpu_share(const struct partition *partition)
{
	const struct node_group *smallest = NULL;

	for (const struct node_group *group = partition->groups;
	     group < partition->groups + partition->group_count; group++)
		if (group->capped[PARTCAP_CPUS] && group->share[PARTCAP_CPUS] &&
		    (!smallest || group->share[PARTCAP_CPUS] < smallest->share[PARTCAP_CPUS]))
			smallest = group;
	return smallest;
}

void advise_on_forced_sharing(struct checkup *checkup, const char *name)
{
	checkup_add(checkup, false, "wrapper-cannot-steer", name,
		    json_string("under OverSubscribe=FORCE the share holds, but a shared CPU "
				"counts against it once for each job, so oversubscribing gains "
				"nothing. Start estimates can be wrong too"),
		    json_of_format("remove OverSubscribe from PartitionName=%s", name));
}

/* The wrapper keeps the share in all these cases, so what they break is jobs. */
static void check_units(struct checkup *checkup, const struct partition *partition)
{
	const struct node_group *group = smallest_cpu_share(partition);
	const char *name = partition->conf->name;
	uint64_t socket;

	if (!group)
		return;
	socket = div_down(group->shape->first.cpus, group->shape->first.sockets);
	if (partition->conf->oversubscribe == PARTCAP_OVERSUBSCRIBE_EXCLUSIVE)
		checkup_add(checkup, true, "whole-nodes", name,
			    json_string("OverSubscribe=EXCLUSIVE gives every job a whole node, "
					"which is more than the share, so no job runs there"),
			    json_of_format(FIX_SETS "PartitionName=%s OverSubscribe=NO", name));
	else if (partition->defaults.unit == PARTCAP_UNIT_SOCKET)
		checkup_add(checkup, socket > group->share[PARTCAP_CPUS], "whole-sockets", name,
			    json_of_format(
				    "Slurm hands out whole sockets of %s, so the share of %" PRIu64
				    " has room for %s a node",
				    word_count(socket, "CPU").text, group->share[PARTCAP_CPUS],
				    word_count(div_down(group->share[PARTCAP_CPUS], socket), "job")
					    .text),
			    json_string(FIX_SETS "SelectTypeParameters=CR_Core_Memory"));
	else if (partition->conf->oversubscribe == PARTCAP_OVERSUBSCRIBE_FORCE)
		advise_on_forced_sharing(checkup, name);
}

static void check_leftover_cap(struct checkup *checkup, const struct partition *partition)
{
	uint64_t cap = partition->conf->max_cpus_per_node, largest = 0;
	bool is_source = partition->rules->share_from_slurm && partition->share_owner == partition;
	char cost[400];
	struct text text = text_open(cost, sizeof(cost));

	for (const struct node_group *group = partition->groups;
	     group < partition->groups + partition->group_count; group++)
		largest = max_of(largest,
				 min_of(group->share[PARTCAP_CPUS], group->shape->first.cpus));
	if (cap && cap < largest)
		text_add(&text, "It leaves %s of a share of %" PRIu64 " unused",
			 word_count(largest - cap, "CPU").text, largest);
	if (cap_counts_other_jobs(partition))
		text_join(&text, ". ",
			  "After a start or reconfigure, Slurm 24.11 counts other partitions' "
			  "jobs%s against it, so jobs that fit can wait or be refused",
			  partition->totals == TOTALS_EXACT ? " and the cores outside the share"
							    : "");
	if (!cap || (is_source && !text.length) ||
	    checkup_has(checkup, "gpu-cap-counts-other-jobs", partition->conf->name))
		return;
	checkup_add(checkup, false, "cpu-cap-leftover", partition->conf->name,
		    json_of_format(
			    "\"totals\": \"%s\" does not need MaxCPUsPerNode=%" PRIu64 ". %s",
			    totals_names[partition->totals], cap,
			    text.length
				    ? cost
				    : "It costs nothing now, but would hold back a larger share"),
		    json_of_format("%s" FIX_SETS_LATER "PartitionName=%s MaxCPUsPerNode=UNLIMITED",
				   is_source ? "write its \"share\" into the policy; " : "",
				   partition->conf->name));
}

static void check_leftover_memory_limit(struct checkup *checkup, const struct partition *partition)
{
	const partcap_memory *own = &partition->conf->defaults.max_memory;
	const partcap_memory *all = &partition->settings->defaults.max_memory;
	uint64_t limit = partition_max_per_cpu(partition);
	uint64_t memory =
		min_of(partition->largest_share[PARTCAP_MEMORY], partition->largest_memory);
	char fix[400];
	struct text text = text_open(fix, sizeof(fix));

	if (!limit || memory <= limit * partition->widest_core)
		return;
	text_add(&text, "%s" FIX_SETS_LATER,
		 partition->rules->share_from_slurm ? "write its \"share\" into the policy; " : "");
	/* A partition's 0 stands for the cluster's value. */
	if (own->mb)
		text_add(&text, "PartitionName=%s MaxMemPerCPU=0", partition->conf->name);
	if (all->mb && all->kind == PARTCAP_MEMORY_PER_CPU)
		text_add(&text, "%sMaxMemPerCPU=0", own->mb ? "; " : "");
	checkup_add(checkup, false, "memory-limit-leftover", partition->conf->name,
		    json_of_format(
			    "MaxMemPerCPU=%" PRIu64
			    " makes Slurm itself add CPUs for memory, which \"totals\": \"%s\" is "
			    "meant to avoid: a job of one CPU with --mem=%s holds %s",
			    limit, totals_names[partition->totals], word_size(memory / 2).text,
			    word_count(round_up(div_up(memory / 2, limit), partition->widest_core),
				       "CPU")
				    .text),
		    document_text(fix));
}

static void check_reach(struct checkup *checkup, const struct partition *partition)
{
	const partcap_partition *conf = partition->conf;

	for (const struct node_group *group = partition->groups;
	     group < partition->groups + partition->group_count; group++) {
		const partcap_node *node = &group->shape->first;
		uint64_t restricted =
			node_restricted_cpus(&checkup->usage->nodes[group->first_node]);
		uint64_t by_socket =
			times(or_else(conf->max_cpus_per_socket, node->cpus), node->sockets);
		uint64_t reach = min_of(
			by_socket, minus(node->cpus, partition->requires_gpu ? 0 : restricted));

		if (!group->capped[PARTCAP_CPUS] || reach >= group->share[PARTCAP_CPUS])
			continue;
		checkup_add(checkup, false, "share-unreachable", conf->name,
			    json_of_format("%s=%" PRIu32 " leaves its CPU jobs %s on nodes like "
					   "%s, where the share is %" PRIu64
					   ", so no larger job runs%s",
					   reach == by_socket ? "MaxCPUsPerSocket"
							      : "RestrictedCoresPerGPU",
					   reach == by_socket ? conf->max_cpus_per_socket
							      : node->restricted_cores_per_gpu,
					   word_count(reach, "CPU").text, node->name,
					   group->share[PARTCAP_CPUS],
					   group->sums ? ", nor one that would be raised to more "
							 "CPUs for its memory"
						       : ""),
			    json_of_format("lower the share to %s, or loosen that setting",
					   word_count(reach, "CPU").text));
		return;
	}
}

static void check_restricted_under_cap(struct checkup *checkup, const struct partition *partition)
{
	uint64_t restricted = 0, cap = partition->conf->max_cpus_per_node;

	for (size_t i = 0; i < partition->group_count; i++)
		restricted =
			max_of(restricted,
			       node_restricted_cpus(
				       &checkup->usage->nodes[partition->groups[i].first_node]));
	if (restricted && cap_counts_other_jobs(partition) && !partition->requires_gpu)
		checkup_add(
			checkup, false, "restricted-cores-count-against-cap", partition->conf->name,
			json_of_format("until it has run a job after a start or reconfigure, Slurm "
				       "24.11 counts the cores of RestrictedCoresPerGPU against "
				       "MaxCPUsPerNode=%" PRIu64
				       ", and refuses jobs of more than %s",
				       cap, word_count(minus(cap, restricted), "CPU").text),
			json_string("run one small job there after each start and reconfigure; or "
				    "use \"totals\": \"exact\", which needs neither setting"));
}

void checkup_method(struct checkup *checkup, const struct partition *partition)
{
	if (rules_are_exact(partition->rules))
		check_units(checkup, partition);
	if (partition->totals == TOTALS_RATIO) {
		check_restricted_under_cap(checkup, partition);
	} else if (smallest_cpu_share(partition) || partition->memory_per_cpu != UINT64_MAX) {
		check_leftover_cap(checkup, partition);
		check_leftover_memory_limit(checkup, partition);
	}
	check_reach(checkup, partition);
}
