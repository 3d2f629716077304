/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Findings about how one side of a node can keep the other waiting while the share holds. */
#include "base/arith.h"
#include "doctor/doctor.h"
#include "usage/scheduler.h"
#include "usage/sides.h"
#include "usage/sockets.h"

#define RELEASE_RESTRICTS_CORES 2405
/* bf_max_job_part is advised as this part of bf_max_job_test, or less with more partitions. */
#define DEPTH_PARTS 5

/* A partition for CPU jobs and one for GPU jobs that have a node in common. */
struct pair {
	const struct partition *cpu, *gpu;
};

struct pairs {
	struct pair any, by_whole_nodes, unequal;
};

static bool is_for_cpu_jobs(const struct partition_usage *held)
{
	return usage_is_split(held) && !held->for_gpu_jobs && !partition_borrows(held->partition) &&
	       !held->partition->conf->closed;
}

static struct pairs find_pairs(const struct cluster_usage *usage)
{
	struct pairs pairs = {0};

	for (const struct partition_usage *held = usage->partitions;
	     held < usage->partitions + usage->partition_count; held++) {
		const struct node_usage *on_node = &usage->nodes[held->node];

		for (size_t i = 0; is_for_cpu_jobs(held) && i < on_node->partition_count; i++) {
			struct pair pair = {held->partition, on_node->partitions[i].partition};

			if (!on_node->partitions[i].for_gpu_jobs)
				continue;
			pairs.any = pair;
			if (partition_plans_by_share(usage->site, pair.cpu))
				continue;
			pairs.by_whole_nodes = pair;
			if (pair.cpu->conf->priority_tier != pair.gpu->conf->priority_tier)
				pairs.unequal = pair;
		}
	}
	return pairs;
}

static const char *way_to_plan_by_share(const struct partition *partition)
{
	if (!partition_is_wrapped(partition))
		return "use \"totals\": \"exact\" (with partcap's wrapper loaded)";
	return scheduler_has_magnetic_slot(partition->cluster)
		       ? "take bf_allow_magnetic_slot out of SchedulerParameters"
		       : "set \"plan_by_share\": true in the policy";
}

static void check_plans(struct checkup *checkup, struct pair pair)
{
	if (scheduler_parameter(checkup->usage->site->cluster, "bf_job_part_count_reserve", 0) == 1)
		return;
	checkup_add(
		checkup, false, "backfill-plans-whole-nodes", NULL,
		json_of_format("backfill reserves whole nodes for a waiting job. So a job that "
			       "waits in %s can keep later jobs of %s from idle GPUs, and a "
			       "waiting GPU job can keep CPU jobs from idle CPUs",
			       pair.cpu->conf->name, pair.gpu->conf->name),
		json_of_format("%s, so that CPU jobs and GPU jobs are planned separately. Or add "
			       "bf_job_part_count_reserve=1 to SchedulerParameters: it helps in "
			       "part, but in every partition only the first waiting job then has a "
			       "plan and a start estimate, and large jobs wait longer",
			       way_to_plan_by_share(pair.cpu)));
}

static void check_tiers(struct checkup *checkup, struct pair pair)
{
	bool gpus_first = pair.gpu->conf->priority_tier > pair.cpu->conf->priority_tier;
	const struct partition *high = gpus_first ? pair.gpu : pair.cpu;
	const struct partition *low = gpus_first ? pair.cpu : pair.gpu;

	checkup_add(
		checkup, false, "tiers-unequal", low->conf->name,
		json_of_format("its PriorityTier=%" PRIu32 " is below the %" PRIu32
			       " of %s, so as long as jobs wait in %s, few of its own jobs start, "
			       "even where there is room for them",
			       low->conf->priority_tier, high->conf->priority_tier,
			       high->conf->name, high->conf->name),
		json_of_format(
			"%s; or give %s PriorityTier=%" PRIu32
			" too. With equal tiers, the partition whose waiting jobs have the higher "
			"priority can still delay the other%s",
			way_to_plan_by_share(pair.cpu), low->conf->name, high->conf->priority_tier,
			partition_preempts(high, low) ? ", and neither preempts the other" : ""));
}

static void check_depth(struct checkup *checkup, struct pair pair)
{
	const partcap_cluster *cluster = checkup->usage->site->cluster;
	uint64_t depth = scheduler_parameter(cluster, "bf_max_job_test", BF_MAX_JOB_TEST);
	uint64_t each = scheduler_parameter(cluster, "bf_max_job_part", 0);

	if (each && each < depth)
		return;
	checkup_add(
		checkup, false, "backfill-depth", NULL,
		json_of_format("backfill tries only the first %" PRIu64
			       " waiting jobs (bf_max_job_test). If that many wait in %s, later "
			       "jobs of %s do not start, even on idle GPUs",
			       depth, pair.cpu->conf->name, pair.gpu->conf->name),
		json_of_format("add bf_max_job_part=%" PRIu64
			       " to SchedulerParameters; backfill then tries only that many jobs "
			       "of any one partition",
			       max_of(depth / max_of(cluster->partition_count, DEPTH_PARTS), 1)));
}

static void check_scheduler(struct checkup *checkup)
{
	const partcap_cluster *cluster = checkup->usage->site->cluster;
	struct pairs pairs = find_pairs(checkup->usage);

	if (!pairs.any.cpu || !scheduler_is_known(cluster))
		return;
	if (!cluster->settings.backfills) {
		checkup_add(checkup, false, "backfill-missing", NULL,
			    json_of_format("without backfill, the first job that waits in %s or %s "
					   "stops all later jobs of both",
					   pairs.any.cpu->conf->name, pairs.any.gpu->conf->name),
			    json_string("use SchedulerType=sched/backfill"));
		return;
	}
	if (pairs.by_whole_nodes.cpu)
		check_plans(checkup, pairs.by_whole_nodes);
	if (pairs.unequal.cpu)
		check_tiers(checkup, pairs.unequal);
	check_depth(checkup, pairs.any);
}

/* The CPUs of the shares that Slurm may put on any socket. The wrapper spreads its own. */
static uint64_t cpus_placed_freely(const struct node_usage *on_node)
{
	uint64_t cpus = 0;

	for (const struct partition_usage *held = on_node->partitions;
	     held < on_node->partitions + on_node->partition_count; held++)
		if (usage_is_cpu_side(held) && !held->preemptible &&
		    !(partition_is_wrapped(held->partition) && usage_is_capped(held, PARTCAP_CPUS)))
			cpus = plus(cpus, held->group->share[PARTCAP_CPUS]);
	return cpus;
}

static void check_sockets(struct checkup *checkup)
{
	const struct cluster_usage *usage = checkup->usage;
	bool is_enforced = member_is_true(checkup->conditions, "enforces_binding"), starves = false;
	uint64_t cores = UINT64_MAX;
	char other_fix[200];
	struct text text = text_open(other_fix, sizeof(other_fix));

	for (uint32_t node = 0; node < usage->node_count; node++) {
		const struct node_usage *on_node = &usage->nodes[node];
		uint64_t taken = cpus_placed_freely(on_node), core = on_node->shape->first.threads;

		if (!on_node->binds_gpus || !taken || node_restricted_cpus(on_node))
			continue;
		for (uint32_t socket = 0; socket < on_node->shape->first.sockets; socket++) {
			uint64_t left = minus(socket_cpus(on_node, socket), taken);
			uint64_t gpus = on_node->socket_gpus[socket],
				 need = socket_gpu_need(on_node, socket);

			if (left >= gpus * need)
				continue;
			checkup_mark(checkup, node);
			starves |= left < gpus * core;
			cores = min_of(cores, max_of(need / core, 1));
		}
	}
	if (!checkup->node_count)
		return;
	if (usage->site->cluster->settings.release >= RELEASE_RESTRICTS_CORES)
		text_add(&text,
			 ". Or give these nodes RestrictedCoresPerGPU=%" PRIu64
			 ", though no CPU job can then borrow those cores. MaxCPUsPerSocket does "
			 "not prevent it",
			 cores);
	checkup_add(checkup, is_enforced && starves, "gpus-bound-to-sockets", NULL,
		    json_of_format(
			    "their GPUs are bound to sockets, and CPU jobs can fill a socket "
			    "within their share. %s",
			    is_enforced ? "Under ENFORCE_BINDING_GRES no job then starts on that "
					  "socket's GPUs"
					: "Jobs on that socket's GPUs then get another socket's "
					  "cores, and jobs with --gres-flags=enforce-binding wait"),
		    json_of_format("use \"totals\": \"exact\" (with partcap's wrapper loaded), "
				   "which keeps cores on each GPU's socket%s",
				   other_fix));
}

static void check_uncapped(struct checkup *checkup, const struct partition *partition)
{
	const struct cluster_usage *usage = checkup->usage;
	partcap_resource open = PARTCAP_CPUS;

	for (const struct partition_usage *held = usage->partitions;
	     held < usage->partitions + usage->partition_count; held++) {
		if (held->partition != partition || !usage_is_cpu_side(held) || held->preemptible ||
		    !held->group->shape->gpus || partition->defaults.memory_untracked ||
		    (usage_is_capped(held, PARTCAP_CPUS) && usage_is_capped(held, PARTCAP_MEMORY)))
			continue;
		open = usage_is_capped(held, PARTCAP_CPUS) ? PARTCAP_MEMORY : PARTCAP_CPUS;
		checkup_mark(checkup, held->node);
	}
	if (checkup->node_count)
		checkup_add(checkup, false, "resource-uncapped", partition->conf->name,
			    json_of_format("its share lets its jobs take all the %s of these "
					   "nodes, and leave none for their GPUs",
					   open == PARTCAP_CPUS ? "CPUs" : "memory"),
			    json_of_format("give the share a \"%s\" below what the nodes have",
					   share_keys[open]));
}

void checkup_waits(struct checkup *checkup)
{
	for (size_t i = 0; i < checkup->usage->site->partition_count; i++)
		check_uncapped(checkup, &checkup->usage->site->partitions[i]);
	check_sockets(checkup);
	check_scheduler(checkup);
}
