/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Findings about how waiting jobs of one side can keep the other side waiting. */
#include "usage/scheduler.h"

#include "doctor/doctor.h"
#include "schedule/order.h"
#include "usage/sides.h"

/* bf_max_job_part is advised as this part of bf_max_job_test, or less with more partitions. */
#define DEPTH_PARTS 5

/* A share and a partition for GPU jobs that have a node in common. */
struct pair {
	int side;
	const struct partition *cpu, *gpu; /* the first is NULL for the share of gpu_nodes */
};

struct pairs {
	struct pair any, by_whole_nodes, unequal;
};

static void add_pair(struct pairs *pairs, const partcap_site *site, struct pair pair)
{
	pairs->any = pair;
	if (side_has_turns(site, pair.side))
		return;
	pairs->by_whole_nodes = pair;
	if (pair.cpu && pair.cpu->conf->priority_tier != pair.gpu->conf->priority_tier)
		pairs->unequal = pair;
}

static struct pairs find_pairs(const struct cluster_usage *usage)
{
	struct pairs pairs = {0};

	for (const struct partition_usage *gpu = usage->partitions;
	     gpu < usage->partitions + usage->partition_count; gpu++) {
		const struct node_usage *on_node = &usage->nodes[gpu->node];

		if (!gpu->for_gpu_jobs)
			continue;
		if (node_has_cpu_jobs_share(on_node))
			add_pair(&pairs, usage->site,
				 (struct pair){SIDE_CPU_JOBS, NULL, gpu->partition});
		for (const struct partition_usage *cpu = on_node->partitions;
		     cpu < on_node->partitions + on_node->partition_count; cpu++)
			if (!on_node->ledger->keep && usage_is_split(cpu) && !cpu->for_gpu_jobs &&
			    !partition_borrows(cpu->partition) && !cpu->partition->conf->closed)
				add_pair(&pairs, usage->site,
					 (struct pair){cpu->share, cpu->partition, gpu->partition});
	}
	return pairs;
}

bool plans_whole_nodes(const struct cluster_usage *usage)
{
	return find_pairs(usage).by_whole_nodes.gpu;
}

uint64_t count_turns(const struct cluster_usage *usage)
{
	uint64_t most = 0;

	for (const struct node_usage *on_node = usage->nodes;
	     on_node < usage->nodes + usage->node_count; on_node++) {
		uint64_t shares = node_has_cpu_jobs_share(on_node) &&
				  side_has_turns(usage->site, SIDE_CPU_JOBS);
		bool has_borrowers = false;

		for (const struct partition_usage *held = on_node->partitions;
		     held < on_node->partitions + on_node->partition_count; held++) {
			has_borrowers |= partition_borrows(held->partition);
			/* A share with no GPU lies within that of gpu_nodes. */
			shares += usage_is_cpu_side(held) &&
				  side_has_turns(usage->site, held->share) &&
				  (!on_node->ledger->keep || held->group->share[PARTCAP_GPUS]);
		}
		if (shares && node_is_split(on_node))
			most = max_of(most, shares + 1 + has_borrowers);
	}
	return most;
}

static uint64_t option(const struct checkup *checkup, const char *name, uint64_t fallback)
{
	return scheduler_option(checkup->usage->site->cluster->settings.scheduler_parameters, name,
				fallback);
}

static const char *way_to_turns(struct pair pair)
{
	return !pair.cpu || rules_are_exact(pair.cpu->rules)
		       ? "set \"plan_by_share\": true in the policy"
		       : "use gpu_nodes or \"totals\": \"exact\"";
}

static void check_plans(struct checkup *checkup, struct pair pair)
{
	if (option(checkup, "bf_job_part_count_reserve", 0) == 1)
		return;
	checkup_add(
		checkup, false, "backfill-plans-whole-nodes", NULL,
		json_of_format("backfill reserves whole nodes for a waiting job. So waiting %s can "
			       "keep later GPU jobs from idle GPUs, and a waiting GPU job can keep "
			       "CPU jobs from idle CPUs",
			       word_side(checkup->usage->site, pair.side).text),
		json_of_format("%s, so that CPU jobs and GPU jobs are planned separately. Or add "
			       "bf_job_part_count_reserve=1 to SchedulerParameters: it helps in "
			       "part, but in every partition only the first waiting job then has a "
			       "plan and a start estimate, and large jobs wait longer",
			       way_to_turns(pair)));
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
			way_to_turns(pair), low->conf->name, high->conf->priority_tier,
			partition_preempts(high, low) ? ", and neither preempts the other" : ""));
}

static void check_depth(struct checkup *checkup, struct pair pair)
{
	const partcap_site *site = checkup->usage->site;
	uint64_t depth = option(checkup, "bf_max_job_test", BF_MAX_JOB_TEST);
	uint64_t each = option(checkup, "bf_max_job_part", 0);

	/* bf_max_job_part cannot tell the two sides of one partition apart. */
	if (pair.cpu && each && each < depth)
		return;
	checkup_add(checkup, false, "backfill-depth", NULL,
		    json_of_format("backfill tries only the first %" PRIu64
				   " waiting jobs (bf_max_job_test). If that many %s wait, later "
				   "GPU jobs do not start, even on idle GPUs",
				   depth, word_side(site, pair.side).text),
		    pair.cpu
			    ? json_of_format(
				      "add bf_max_job_part=%" PRIu64
				      " to SchedulerParameters; backfill then tries only that many "
				      "jobs of any one partition",
				      max_of(depth / max_of(site->partition_count, DEPTH_PARTS), 1))
			    : json_string(way_to_turns(pair)));
}

/* An interval that the site has chosen may allow for the turns already. */
static void check_interval(struct checkup *checkup)
{
	uint64_t turns = count_turns(checkup->usage);

	if (turns && option(checkup, "bf_interval", BF_INTERVAL) == BF_INTERVAL)
		checkup_add(checkup, false, "backfill-interval", NULL,
			    json_of_format("while jobs of %" PRIu64
					   " sides wait, each cycle of backfill plans one side, so "
					   "a side is planned every %" PRIu64
					   " s and not every %d s",
					   turns, turns * BF_INTERVAL, BF_INTERVAL),
			    json_of_format("give SchedulerParameters bf_interval=%" PRIu64,
					   max_of(BF_INTERVAL / turns, 1)));
}

void checkup_scheduler(struct checkup *checkup)
{
	const partcap_site *site = checkup->usage->site;
	struct pairs pairs = find_pairs(checkup->usage);

	if (!pairs.any.gpu || !scheduler_is_known(site->cluster))
		return;
	if (!site->cluster->settings.backfills) {
		checkup_add(checkup, false, "backfill-missing", NULL,
			    json_string("without backfill, the first job that waits on either side "
					"of a node stops all later jobs of both"),
			    json_string("use SchedulerType=sched/backfill"));
		return;
	}
	check_interval(checkup);
	/* What follows from a missing wrapper goes with it. */
	if (!pairs.by_whole_nodes.gpu || checkup_has(checkup, "wrapper-missing", NULL))
		return;
	check_plans(checkup, pairs.by_whole_nodes);
	if (pairs.unequal.gpu)
		check_tiers(checkup, pairs.unequal);
	check_depth(checkup, pairs.by_whole_nodes);
}
