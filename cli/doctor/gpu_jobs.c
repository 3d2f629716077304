/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Whether a job that asks for one GPU, and for nothing else, starts beside a full share. */
#include "doctor/doctor.h"
#include "footprint/node_footprint.h"
#include "explain/explain.h"
#include "site/allowance.h"
#include "usage/scheduler.h"
#include "usage/sides.h"

/* What full shares leave a partition for GPU jobs on one node. */
struct rest {
	uint64_t of[PARTCAP_RESOURCES];
	bool is_beside_share;
	bool by_keep; /* the only share is that of gpu_nodes */
};

/* One such partition, over all its nodes. */
struct gpu_side {
	struct partition partition; /* as it is once memory is consumable */
	struct resolved_request job;
	uint64_t fits[PARTCAP_GPUS]; /* for each GPU, on the tightest node */
	bool lacks[PARTCAP_GPUS];
	bool breaks; /* not where only MIG slices lack, for which gpu_nodes keeps a fraction */
	/* The first node where the jobs do not fit: */
	const struct partition_usage *example;
	uint64_t needs[PARTCAP_RESOURCES];
	partcap_resource resource;
};

static struct rest rest_for(const struct cluster_usage *usage, const struct partition_usage *held)
{
	const struct node_usage *on_node = &usage->nodes[held->node];
	struct rest rest = {0};

	memcpy(rest.of, on_node->has, sizeof(rest.of));
	for (const struct partition_usage *other = on_node->partitions;
	     held->for_gpu_jobs && other < on_node->partitions + on_node->partition_count;
	     other++) {
		if (!usage_is_cpu_side(other) || usage_same_side(held, other) ||
		    partition_preempts(held->partition, other->partition))
			continue;
		rest.is_beside_share = true;
		for (partcap_resource r = 0; r < PARTCAP_RESOURCES; r++)
			if (usage_is_capped(other, r))
				rest.of[r] = minus(rest.of[r], other->group->share[r]);
	}
	/* CPU jobs of any partition can fill the share of gpu_nodes, and no more than that. */
	if (held->for_gpu_jobs && node_has_cpu_jobs_share(on_node)) {
		rest.by_keep = !rest.is_beside_share;
		rest.is_beside_share = true;
		for (partcap_resource r = 0; r < PARTCAP_GPUS; r++)
			if (ledger_caps(on_node->ledger, SIDE_CPU_JOBS, r))
				rest.of[r] = on_node->has[r] -
					     ledger_limit(on_node->ledger, SIDE_CPU_JOBS, r);
	}
	rest.of[PARTCAP_GPUS] = min_of(rest.of[PARTCAP_GPUS], held->group->share[PARTCAP_GPUS]);
	rest.is_beside_share &= rest.of[PARTCAP_GPUS] > 0;
	return rest;
}

/* Whether the partition's jobs hold memory by Slurm's defaults, now or after another fix. */
static bool memory_matters(const struct cluster_usage *usage, const struct partition_usage *held,
			   const struct rest *rest)
{
	const struct node_group *group = held->group;

	return !held->partition->defaults.memory_untracked ||
	       (rest->of[PARTCAP_MEMORY] < usage->nodes[held->node].has[PARTCAP_MEMORY] &&
		!group->has_allowance[PARTCAP_MEMORY] && !group->capped[PARTCAP_MEMORY] &&
		!group->gpu_default.of[PARTCAP_MEMORY]);
}

/* The same, within the partition's own share, MaxCPUsPerNode and MaxCPUsPerSocket. */
static struct rest usable_rest(const struct cluster_usage *usage,
			       const struct partition_usage *held)
{
	const partcap_partition *conf = held->partition->conf;
	uint64_t by_socket = times(conf->max_cpus_per_socket, held->group->shape->first.sockets);
	struct rest rest = rest_for(usage, held);

	/* Under gpu_nodes any partition leads to the GPUs, so its cap need not be meant for them
	 * all. */
	if (rest.by_keep && !held->partition->requires_gpu)
		return rest;
	for (partcap_resource r = 0; r < PARTCAP_GPUS; r++)
		if (usage_is_capped(held, r))
			rest.of[r] = min_of(rest.of[r], held->group->share[r]);
	rest.of[PARTCAP_CPUS] =
		min_of(rest.of[PARTCAP_CPUS], min_of(or_else(conf->max_cpus_per_node, UINT64_MAX),
						     or_else(by_socket, UINT64_MAX)));
	return rest;
}

static void try_node(struct checkup *checkup, struct gpu_side *side,
		     const struct partition_usage *held)
{
	struct rest rest = usable_rest(checkup->usage, held);
	uint64_t core = held->group->shape->first.threads, gpus = rest.of[PARTCAP_GPUS];
	struct node_footprint footprint;
	bool fails = false;

	if (!rest.is_beside_share)
		return;
	footprint_compute(&side->job, held->group, &footprint);
	for (partcap_resource r = 0; r < PARTCAP_GPUS; r++) {
		uint64_t fits =
			r == PARTCAP_CPUS ? rest.of[r] / gpus / core * core : rest.of[r] / gpus;

		side->fits[r] = min_of(side->fits[r], fits);
		if (r == PARTCAP_MEMORY && !memory_matters(checkup->usage, held, &rest))
			continue;
		if (footprint.range.least[r] <= fits &&
		    (r == PARTCAP_CPUS || !resolved_wants_all_memory(&side->job)))
			continue;
		side->lacks[r] = fails = true;
		if (side->example && side->example != held)
			continue;
		side->example = held;
		side->resource = r;
		memcpy(side->needs, footprint.range.least, sizeof(side->needs));
	}
	if (fails)
		checkup_mark(checkup, held->node);
	side->breaks |= fails && !(rest.by_keep &&
				   shape_kept(held->group->shape, 1) < held->group->shape->gpus);
}

/* The defaults under which the jobs fit, as settings of the partition. */
static void add_settings(const struct gpu_side *side, bool has_cpu_jobs, struct text *text)
{
	const partcap_defaults *defaults = &side->partition.defaults;
	const partcap_memory *now = &defaults->default_memory;
	uint64_t limit = or_else(partition_max_per_cpu(&side->partition), UINT64_MAX);
	uint64_t fits = side->fits[PARTCAP_CPUS];
	uint64_t memory = min_of(side->fits[PARTCAP_MEMORY], times(fits, limit));
	uint64_t cpus = round_up(min_of(or_else(defaults->cpus_per_gpu, 1), fits),
				 side->partition.widest_core);

	if (defaults->cpus_per_gpu > fits)
		text_add(text, " DefCpuPerGPU=%" PRIu64, fits);
	if (defaults->memory_per_gpu > side->fits[PARTCAP_MEMORY] ||
	    (has_cpu_jobs && !defaults->memory_per_gpu && side->lacks[PARTCAP_MEMORY]))
		text_add(text, " DefMemPerGPU=%" PRIu64, memory);
	/* The other defaults would take memory from the partition's CPU jobs too. */
	if (has_cpu_jobs)
		return;
	if (!now->mb && (!defaults->memory_per_gpu || limit != UINT64_MAX))
		text_add(text, " DefMemPerCPU=%" PRIu64, max_of(memory / max_of(fits, cpus), 1));
	else if (now->kind == PARTCAP_MEMORY_PER_NODE && now->mb > memory &&
		 (!defaults->memory_per_gpu || side->lacks[PARTCAP_CPUS]))
		text_add(text, " DefMemPerNode=%" PRIu64, memory);
	else if (now->kind == PARTCAP_MEMORY_PER_CPU && !defaults->memory_per_gpu &&
		 times(now->mb, cpus) > memory)
		text_add(text, " DefMemPerCPU=%" PRIu64, max_of(memory / cpus, 1));
}

static json_t *fix_defaults(const struct gpu_side *side, const struct rest *rest)
{
	const struct gpu_amounts *by_policy = &side->example->group->gpu_default;
	const uint64_t fits[] = {side->fits[PARTCAP_CPUS], side->fits[PARTCAP_MEMORY],
				 PARTCAP_UNCAPPED};
	const char *way = rest->by_keep ? "raise keep_per_gpu" : "lower the other shares";
	char settings[200];
	struct text text = text_open(settings, sizeof(settings));

	if (!fits[PARTCAP_CPUS] || !fits[PARTCAP_MEMORY])
		return json_of_format("%s, so that each GPU is left a core and some memory", way);
	add_settings(side, rest->by_keep && !side->partition.requires_gpu, &text);
	if (text.length && !by_policy->of[side->resource])
		return json_of_format(FIX_SETS "PartitionName=%s%s", side->partition.conf->name,
				      settings);
	return json_of_format("%s, or give the partition a \"per_gpu\" and its "
			      "\"default\" of at most %s",
			      way, word_amounts(fits).text);
}

static void report_defaults(struct checkup *checkup, const struct gpu_side *side)
{
	const char *name = side->partition.conf->name;
	struct rest rest = usable_rest(checkup->usage, side->example);
	partcap_resource r = side->resource;

	if (side->partition.conf->oversubscribe == PARTCAP_OVERSUBSCRIBE_EXCLUSIVE)
		checkup_add(checkup, true, "gpu-jobs-take-whole-nodes", name,
			    json_string("OverSubscribe=EXCLUSIVE gives each GPU job a whole node, "
					"so one CPU job there keeps it waiting"),
			    json_of_format(FIX_SETS "PartitionName=%s OverSubscribe=NO", name));
	else if (side->lacks[PARTCAP_MEMORY] && resolved_wants_all_memory(&side->job))
		checkup_add(
			checkup, true, "gpu-default-memory-missing", name,
			json_string("it has no default memory, so a GPU job that names none wants "
				    "all of a node's, and one CPU job there keeps it waiting"),
			fix_defaults(side, &rest));
	else
		checkup_add(
			checkup, side->breaks, "gpu-default-over-rest", name,
			json_of_format(
				"by default a job with one GPU holds %s, so %s need %s. On %s, the "
				"%s %s",
				word_amount(r, side->needs[r]).text,
				word_count(rest.of[PARTCAP_GPUS], "such job").text,
				word_amount(r, times(side->needs[r], rest.of[PARTCAP_GPUS])).text,
				checkup->usage->site->cluster->nodes[side->example->node].name,
				rest.by_keep
					? "share of CPU jobs leaves"
					: "other shares and its own limits leave the partition",
				word_amount(r, rest.of[r]).text),
			fix_defaults(side, &rest));
}

static void check_defaults(struct checkup *checkup, const struct partition *partition)
{
	const struct cluster_usage *usage = checkup->usage;
	partcap_request request = {.partition = partition->conf->name,
				   .min_cpus = 1,
				   .tres_per_node = "gres/gpu:1",
				   .user = UINT32_MAX};
	struct gpu_side side = {.partition = *partition, .fits = {UINT64_MAX, UINT64_MAX}};
	const partcap_verdict *verdict;
	partcap_decision decision;
	struct slice bad;

	partcap_decide(usage->site, &request, &decision);
	verdict = decision_gravest(&decision);
	side.partition.defaults.memory_untracked = false;
	/* Other findings cover a refused job, and shares or allowances that are too large. */
	if (verdict->outcome == PARTCAP_REJECT || checkup_fails(checkup, "shares-exceed-node") ||
	    checkup_has(checkup, "allowances-exceed-node", partition->conf->name) ||
	    !request_resolve(verdict->outcome == PARTCAP_REWRITE ? &verdict->request : &request,
			     &side.partition, SUBMITTED, raise_of_release(partition), &side.job,
			     &bad))
		return;
	for (size_t i = 0; i < usage->partition_count; i++)
		if (usage->partitions[i].partition == partition)
			try_node(checkup, &side, &usage->partitions[i]);
	if (side.example)
		report_defaults(checkup, &side);
}

static bool is_gpu_partition(const struct partition *partition)
{
	return partition->requires_gpu || partition_named_for_gpus(partition);
}

/* Beside gpu_nodes alone a cap is the site's own limit, so it gets advice and no line to paste. */
static void report_cap(struct checkup *checkup, const struct partition *partition,
		       const char *setting, json_t *cause, json_t *fix)
{
	const partcap_policy *policy = checkup->usage->site->policy;
	bool breaks = fix || policy_gpu_nodes_mode(policy) == PARTCAP_MODE_OFF;

	if (!fix)
		fix = json_of_format("%sPartitionName=%s %s=UNLIMITED",
				     breaks ? FIX_SETS : "if you can do without that limit, set ",
				     partition->conf->name, setting);
	checkup_add(checkup, breaks, "gpu-cap-counts-other-jobs", partition->conf->name, cause,
		    fix);
}

/* The most CPUs that full shares hold of a node, with a GPU job of the partition beside them. */
static uint64_t cpus_with_one_job(const struct cluster_usage *usage,
				  const struct partition *partition)
{
	uint64_t most = 0;

	for (const struct partition_usage *held = usage->partitions;
	     held < usage->partitions + usage->partition_count; held++) {
		struct rest rest =
			held->partition == partition ? rest_for(usage, held) : (struct rest){0};
		const partcap_node *node = &held->group->shape->first;

		if (rest.is_beside_share && (!rest.by_keep || is_gpu_partition(partition)))
			most = max_of(
				most,
				or_else(node->cpus - rest.of[PARTCAP_CPUS], node->cpus) +
					max_of(partition->defaults.cpus_per_gpu, node->threads));
	}
	return most;
}

static json_t *fix_by_exact(const struct partition *partition)
{
	return json_of_format(
		"give it \"totals\": \"exact\" and a \"share\", and leave PartitionName=%s without "
		"MaxCPUsPerNode, against which Slurm 24.11 counts the other partitions' jobs",
		partition->conf->name);
}

json_t *fix_in_place_of_cap(const struct cluster_usage *usage, const struct partition *partition)
{
	uint64_t cap = UINT64_MAX;

	for (size_t i = 0; i < partition->group_count; i++)
		cap = min_of(cap, partition->groups[i].share[PARTCAP_CPUS]);
	if (partition->settings->release == RELEASE_CAP_COUNTS_ALL &&
	    cpus_with_one_job(usage, partition) > cap)
		return fix_by_exact(partition);
	return NULL;
}

static void check_cap(struct checkup *checkup, const struct partition *partition)
{
	const partcap_partition *conf = partition->conf;
	bool is_needed = partition_mode(partition) != PARTCAP_MODE_OFF &&
			 (partition->sums || partition->rules->share_from_slurm);

	if (!cap_counts_other_jobs(partition) ||
	    cpus_with_one_job(checkup->usage, partition) <= conf->max_cpus_per_node)
		return;
	report_cap(checkup, partition, "MaxCPUsPerNode",
		   json_of_format("after each start or reconfigure, until the partition has run a "
				  "job, Slurm 24.11 counts the other partitions' jobs against its "
				  "MaxCPUsPerNode=%" PRIu32
				  ", so no GPU job starts beside a full share",
				  conf->max_cpus_per_node),
		   is_needed ? fix_by_exact(partition) : NULL);
}

static void check_socket_cap(struct checkup *checkup, const struct partition *partition)
{
	const struct cluster_usage *usage = checkup->usage;
	uint64_t cap = partition->conf->max_cpus_per_socket;

	for (const struct partition_usage *held = usage->partitions;
	     socket_cap_counts_other_jobs(partition) &&
	     held < usage->partitions + usage->partition_count;
	     held++) {
		const partcap_node *node = &held->group->shape->first;
		struct rest rest =
			held->partition == partition ? rest_for(usage, held) : (struct rest){0};

		if (rest.is_beside_share &&
		    node->cpus - rest.of[PARTCAP_CPUS] >= cap * node->sockets)
			checkup_mark(checkup, held->node);
	}
	if (checkup->node_count)
		report_cap(checkup, partition, "MaxCPUsPerSocket",
			   json_of_format("after each start or reconfigure, until the partition "
					  "has run a job, Slurm up to 24.11 counts the other "
					  "partitions' jobs against its MaxCPUsPerSocket=%" PRIu64
					  ", so a full share can keep every GPU job waiting",
					  cap),
			   NULL);
}

json_t *gpu_partition_line(const partcap_site *site, const uint32_t *nodes, size_t count)
{
	json_t *names = json_of_nodes(site->cluster, nodes, count), *line;
	struct word name = {"gpu"};

	for (int number = 2; site_find(site, slice_of(name.text)); number++)
		snprintf(name.text, sizeof(name.text), "gpu%d", number);
	line = json_of_format("PartitionName=%s Nodes=%s", name.text,
			      slice_of(json_string_value(names)).start);
	json_decref(names);
	return line;
}

/* Whether shares keep a part of the node for GPUs that no partition leads to. */
static bool lacks_gpu_partition(const struct node_usage *on_node)
{
	uint64_t in_shares = 0;
	bool is_split = false;

	for (const struct partition_usage *held = on_node->partitions;
	     held < on_node->partitions + on_node->partition_count; held++) {
		if (held->for_gpu_jobs)
			return false;
		is_split |= usage_is_cpu_side(held);
		if (usage_stands_for_share(held) && usage_is_capped(held, PARTCAP_GPUS))
			in_shares = plus(in_shares, held->group->share[PARTCAP_GPUS]);
	}
	return is_split && in_shares < on_node->has[PARTCAP_GPUS];
}

static void check_gpu_partitions(struct checkup *checkup)
{
	json_t *line;

	for (uint32_t node = 0; node < checkup->usage->node_count; node++)
		if (lacks_gpu_partition(&checkup->usage->nodes[node]))
			checkup_mark(checkup, node);
	if (!checkup->node_count)
		return;
	line = gpu_partition_line(checkup->usage->site, checkup->nodes, checkup->node_count);
	checkup_add(checkup, true, "gpu-partition-missing", NULL,
		    json_string("these nodes are in no open partition for GPU jobs, so no GPU job "
				"starts there beside a full share"),
		    json_of_format(FIX_ADDS "%s", slice_of(json_string_value(line)).start));
	json_decref(line);
}

void checkup_gpu_jobs(struct checkup *checkup)
{
	const partcap_site *site = checkup->usage->site;

	check_gpu_partitions(checkup);
	for (size_t i = 0; i < site->partition_count; i++) {
		check_defaults(checkup, &site->partitions[i]);
		check_cap(checkup, &site->partitions[i]);
		check_socket_cap(checkup, &site->partitions[i]);
	}
}
