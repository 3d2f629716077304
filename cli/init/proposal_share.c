/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Sizes the share of a partition for CPU jobs. docs/history.md has the order of its sources. */
#include <stdlib.h>

#include "base/arith.h"
#include "doctor/doctor.h"
#include "history/keep_choice.h"
#include "init/entry.h"
#include "init/limits.h"
#include "init/proposal_plan.h"
#include "usage/sides.h"
#include "site/allowance.h"

/* Of a node's CPUs and memory, where nothing else says how much its GPUs need. */
#define KEPT_PART 4
/* A site's own limit is no source where it leaves a GPU less. */
#define LEAST_MB_A_GPU 1024
/* Nor is DefMemPerGPU where it leaves a CPU of the share less. */
#define LEAST_MB_A_CPU 512
/* Above this, memory is written in whole gigabytes. */
#define ROUNDED_MB 32768

/* The partition whose share is sized, and some of the nodes that the share is for. */
struct sizing {
	const struct proposal_plan *plan;
	const struct partition *partition;
	uint32_t *nodes;
	size_t count;
};

/* The part of what CPU jobs may have of a node that is this share's. */
struct fraction {
	uint64_t part, of;
};

struct source {
	uint64_t amount;
	const char *grounds;
};

static bool counts_in_share(const struct sizing *sizing, const struct partition *partition)
{
	const struct planned *planned = planned_for(sizing->plan, partition);

	return partition == sizing->partition ||
	       (planned->totals == TOTALS_EXACT && planned->owner == sizing->partition);
}

static struct fraction fraction_on(const struct sizing *sizing, const struct node_usage *on_node)
{
	uint64_t caps = plan_sum_of_caps(sizing->plan, on_node);

	if (planned_for(sizing->plan, sizing->partition)->totals == TOTALS_EXACT)
		return (struct fraction){1, 1};
	if (caps)
		return (struct fraction){sizing->partition->conf->max_cpus_per_node, caps};
	return (struct fraction){1, plan_count_role(sizing->plan, on_node, FOR_CPU_JOBS)};
}

/* The largest that leaves CPU jobs a core, or 0. */
static uint64_t cap_on_gpu_jobs(const struct proposal_plan *plan, const struct node_usage *on_node)
{
	uint64_t most = 0;

	for (size_t i = 0; i < on_node->partition_count; i++) {
		const struct partition *partition = on_node->partitions[i].partition;
		uint64_t cap = limit_cpu_cap(partition, on_node->shape);

		if (planned_for(plan, partition)->role == FOR_GPU_JOBS &&
		    cap + on_node->shape->first.threads <= on_node->has[PARTCAP_CPUS])
			most = max_of(most, cap);
	}
	return most;
}

/* For all the node's CPU partitions together. */
static struct source cpus_by_settings(const struct sizing *sizing, const struct node_usage *on_node)
{
	uint64_t has = on_node->has[PARTCAP_CPUS], gpus = on_node->has[PARTCAP_GPUS];
	uint64_t core = on_node->shape->first.threads, least = gpus * core;
	uint64_t keep = round_up(sizing->plan->wishes->keep[PARTCAP_CPUS], core);
	uint64_t cap = or_else(plan_sum_of_caps(sizing->plan, on_node),
			       sizing->partition->conf->max_cpus_per_node);
	uint64_t gpu_cap = cap_on_gpu_jobs(sizing->plan, on_node);
	uint64_t by_default = times(round_up(node_gpu_default(on_node, PARTCAP_CPUS), core), gpus);

	if (keep)
		return (struct source){minus(has, max_of(shape_kept(on_node->shape, keep), least)),
				       "all but --keep-cpus for each GPU"};
	if (cap && cap <= minus(has, least))
		return (struct source){cap, "the present MaxCPUsPerNode"};
	if (by_default && by_default < has)
		return (struct source){has - by_default, "all but DefCpuPerGPU for each GPU"};
	if (gpu_cap > has / KEPT_PART)
		return (struct source){has - gpu_cap,
				       "all but the limit of the partition for GPU jobs"};
	return (struct source){minus(has, max_of(has / KEPT_PART, least)),
			       "a quarter are left for GPU jobs; --keep-cpus changes that"};
}

/* Slurm gives no CPU job the cores of RestrictedCoresPerGPU, whatever the share says. */
static struct source cpus_on(const struct sizing *sizing, const struct node_usage *on_node)
{
	const partcap_node *node = &on_node->shape->first;
	uint64_t restricted = times(on_node->shape->gpus,
				    (uint64_t)node->restricted_cores_per_gpu * node->threads);
	struct source source = cpus_by_settings(sizing, on_node);

	if (restricted && source.amount > minus(node->cpus, restricted))
		return (struct source){minus(node->cpus, restricted),
				       "all but RestrictedCoresPerGPU for each GPU"};
	return source;
}

/* For this share alone, which has `cpus`. */
static struct source memory_on(const struct sizing *sizing, const struct node_usage *on_node,
			       uint64_t cpus)
{
	uint64_t has = on_node->has[PARTCAP_MEMORY], gpus = on_node->has[PARTCAP_GPUS];
	uint64_t keep = sizing->plan->wishes->keep[PARTCAP_MEMORY];
	uint64_t by_limit = times(cpus, partition_max_per_cpu(sizing->partition));
	uint64_t by_default = times(node_gpu_default(on_node, PARTCAP_MEMORY), gpus);
	struct fraction own = fraction_on(sizing, on_node);
	struct source all = {
		div_down(times(has, cpus_on(sizing, on_node).amount), on_node->has[PARTCAP_CPUS]),
		"the same fraction of the node as for CPUs; --keep-memory changes that"};

	if (keep)
		all = (struct source){minus(has, shape_kept(on_node->shape, keep)),
				      "all but --keep-memory for each GPU"};
	else if (by_limit &&
		 times(by_limit, own.of) <= times(minus(has, gpus * LEAST_MB_A_GPU), own.part))
		return (struct source){by_limit, "MaxMemPerCPU for each of those CPUs"};
	else if (by_default && plus(by_default, times(cpus, LEAST_MB_A_CPU)) <= has)
		all = (struct source){has - by_default, "all but DefMemPerGPU for each GPU"};
	return (struct source){div_down(times(all.amount, own.part), own.of), all.grounds};
}

/* Whole gigabytes read better, but jobs at the site's own memory for a CPU must stay unchanged. */
static uint64_t round_memory(const struct partition *partition, uint64_t memory, uint64_t cpus)
{
	const partcap_memory *rates[] = {&partition->defaults.default_memory,
					 &partition->defaults.max_memory};
	uint64_t rounded = memory > ROUNDED_MB ? memory - memory % 1024 : memory;

	for (size_t i = 0; i < COUNT_OF(rates); i++)
		if (rates[i]->kind == PARTCAP_MEMORY_PER_CPU && times(cpus, rates[i]->mb) <= memory)
			rounded = max_of(rounded, cpus * rates[i]->mb);
	return rounded;
}

static void explain_share(const struct sizing *sizing, uint32_t node, const struct source *sources,
			  json_t *why)
{
	const struct node_usage *on_node = &sizing->plan->usage->nodes[node];
	struct fraction own = fraction_on(sizing, on_node);
	uint64_t left[] = {0, 0, PARTCAP_UNCAPPED};

	for (int r = 0; r < PARTCAP_GPUS; r++)
		left[r] = div_down(minus(on_node->has[r],
					 div_down(times(sources[r].amount, own.of), own.part)),
				   on_node->has[PARTCAP_GPUS]);
	if (!sources[PARTCAP_MEMORY].amount)
		left[PARTCAP_MEMORY] = PARTCAP_UNCAPPED;
	json_array_append_new(
		why, json_of_format("For CPU jobs. On %s (%s) this leaves each GPU %s.",
				    sizing->plan->usage->site->cluster->nodes[node].name,
				    word_amounts(on_node->has).text, word_amounts(left).text));
	json_array_append_new(why, json_of_format("CPUs: %s.", sources[PARTCAP_CPUS].grounds));
	json_array_append_new(why, json_of_format("Memory: %s.", sources[PARTCAP_MEMORY].grounds));
	if (own.part != own.of)
		json_array_append_new(
			why,
			json_string(
				"Divided with the other CPU partitions there, since shares add up. "
				"`partcap init --totals exact` counts them all in one share."));
}

/* Whether the node leaves the share a core, and some memory for it. */
static bool has_spare(const struct sizing *sizing, const struct node_usage *on_node)
{
	struct fraction own = fraction_on(sizing, on_node);
	uint64_t cpus = div_down(times(cpus_on(sizing, on_node).amount, own.part), own.of);

	return cpus >= on_node->shape->first.threads &&
	       (!site_counts_memory(sizing->plan->usage->site) ||
		memory_on(sizing, on_node, cpus).amount >= cpus);
}

/* Under ratio one share holds for all shapes, so the larger ones leave more than they need to. */
static void warn_of_roomier_node(const struct sizing *sizing, uint64_t cpus, json_t *why)
{
	const struct cluster_usage *usage = sizing->plan->usage;
	uint64_t most = 0;
	uint32_t roomiest = 0;

	for (size_t i = 0; i < sizing->count; i++) {
		const struct node_usage *on_node = &usage->nodes[sizing->nodes[i]];
		struct fraction own = fraction_on(sizing, on_node);
		uint64_t here = div_down(times(cpus_on(sizing, on_node).amount, own.part), own.of);

		if (here > most)
			roomiest = sizing->nodes[i];
		most = max_of(most, here);
	}
	if (most >= cpus + usage->nodes[roomiest].shape->first.threads)
		json_array_append_new(
			why,
			json_of_format("WARNING: nodes like %s could spare %s, but ratio holds all "
				       "nodes to the smallest share and refuses larger jobs. "
				       "`partcap init --totals exact` gives each shape its own.",
				       usage->site->cluster->nodes[roomiest].name,
				       word_count(most, "CPU").text));
}

/* The share that suits all of `sizing->nodes`, which have GPUs and something to spare. */
static json_t *size_share(const struct sizing *sizing, json_t *why)
{
	const struct node_usage *nodes = sizing->plan->usage->nodes;
	struct source sources[] = {{UINT64_MAX, ""}, {UINT64_MAX, ""}};
	uint64_t *cpus = &sources[PARTCAP_CPUS].amount, *memory = &sources[PARTCAP_MEMORY].amount,
		 core = 1;
	uint32_t tightest = 0;

	for (size_t i = 0; i < sizing->count; i++) {
		const struct node_usage *on_node = &nodes[sizing->nodes[i]];
		struct fraction own = fraction_on(sizing, on_node);
		struct source here = cpus_on(sizing, on_node);

		here.amount = div_down(times(here.amount, own.part), own.of);
		core = max_of(core, on_node->shape->first.threads);
		if (here.amount >= *cpus)
			continue;
		sources[PARTCAP_CPUS] = here;
		tightest = sizing->nodes[i];
	}
	*cpus -= *cpus % core;
	for (size_t i = 0; i < sizing->count; i++) {
		struct source here = memory_on(sizing, &nodes[sizing->nodes[i]], *cpus);

		if (here.amount < *memory)
			sources[PARTCAP_MEMORY] = here;
	}
	*memory = round_memory(sizing->partition, *memory, *cpus);
	if (!site_counts_memory(sizing->plan->usage->site))
		sources[PARTCAP_MEMORY] = (struct source){
			0, "not capped, since Slurm does not allocate it or RealMemory is not set"};
	explain_share(sizing, tightest, sources, why);
	warn_of_roomier_node(sizing, *cpus, why);
	return amounts_as_rule((uint64_t[]){max_of(*cpus, core), *memory});
}

enum which_nodes {
	WITH_GPUS,
	WITHOUT_GPUS,
	WITHOUT_GPU_PARTITION,
	WITH_SPARE,
	WITHOUT_SPARE,
};

/* Lists such nodes of the share, of one shape or with NULL of any. Returns how many they are. */
static size_t pick_nodes(struct sizing *sizing, enum which_nodes which, const struct shape *shape)
{
	sizing->count = 0;
	for (uint32_t node = 0; node < sizing->plan->usage->node_count; node++) {
		const struct node_usage *on_node = &sizing->plan->usage->nodes[node];
		bool is_in_share = false;

		for (size_t i = 0; i < on_node->partition_count; i++)
			is_in_share |= counts_in_share(sizing, on_node->partitions[i].partition);
		if (is_in_share && (!shape || on_node->shape == shape) &&
		    !on_node->has[PARTCAP_GPUS] == (which == WITHOUT_GPUS) &&
		    (which != WITHOUT_GPU_PARTITION ||
		     !plan_count_role(sizing->plan, on_node, FOR_GPU_JOBS)) &&
		    (which < WITH_SPARE || has_spare(sizing, on_node) == (which == WITH_SPARE)))
			sizing->nodes[sizing->count++] = node;
	}
	return sizing->count;
}

static json_t *picked_names(const struct sizing *sizing)
{
	return json_of_nodes(sizing->plan->usage->site->cluster, sizing->nodes, sizing->count);
}

/* The first share is the rule. Takes `share` over. */
static bool add_share(json_t *rules, const struct sizing *sizing, json_t *share)
{
	if (!json_object_get(rules, "share"))
		return !json_object_set_new(rules, "share", share);
	rules_add_override(rules,
			   json_pack("{s:o, s:o}", "nodes", picked_names(sizing), "share", share));
	return share;
}

static void skip_full_nodes(struct sizing *sizing, json_t *rules, json_t *why)
{
	uint64_t all = 0;
	json_t *names;

	if (!pick_nodes(sizing, WITHOUT_SPARE, NULL))
		return;
	/* A share cannot be written as 0 CPUs, but it can keep all that the largest node has. */
	for (size_t i = 0; i < sizing->count; i++)
		all = max_of(all, sizing->plan->usage->nodes[sizing->nodes[i]].has[PARTCAP_CPUS]);
	add_share(rules, sizing,
		  json_pack("{s:{s:o}}", "keep_per_gpu", "cpus", json_of_count(all)));
	names = picked_names(sizing);
	json_array_append_new(
		why, json_of_format(
			     "The GPUs of %s leave nothing to spare, so its jobs do not run there.",
			     word_safe(slice_of(json_string_value(names))).text));
	json_decref(names);
}

static void spare_plain_nodes(struct sizing *sizing, json_t *rules, json_t *why)
{
	uint64_t cap = member_count(json_object_get(rules, "share"), "cpus"), largest = 0;
	uint64_t present = sizing->partition->conf->max_cpus_per_node;
	bool is_ratio = planned_for(sizing->plan, sizing->partition)->totals == TOTALS_RATIO,
	     keeps_cap;
	json_t *names;

	if (!pick_nodes(sizing, WITHOUT_GPUS, NULL))
		return;
	for (size_t i = 0; i < sizing->count; i++)
		largest = max_of(largest,
				 sizing->plan->usage->nodes[sizing->nodes[i]].has[PARTCAP_CPUS]);
	/* Under the other methods MaxCPUsPerNode goes, so the share must say the same. */
	keeps_cap = !is_ratio && present && present < largest;
	add_share(rules, sizing,
		  json_pack("{s:o, s:s}", "cpus",
			    keeps_cap ? json_of_count(present) : json_string("100%"), "memory",
			    "100%"));
	if (!is_ratio || largest <= cap) {
		json_array_append_new(
			why, json_of_format("Its nodes without GPUs keep all their memory, and %s.",
					    keeps_cap ? "the present MaxCPUsPerNode"
						      : "all their CPUs"));
		return;
	}
	names = picked_names(sizing);
	json_array_append_new(
		why,
		json_of_format(
			"WARNING: its nodes without GPUs (%s) keep all their memory, but "
			"MaxCPUsPerNode=%" PRIu64
			" holds for them too, and leaves up to %s of each unused. `partcap init "
			"--totals exact` avoids that, and so does a partition of their own.",
			word_safe(slice_of(json_string_value(names))).text, cap,
			word_count(largest - cap, "CPU").text));
	json_decref(names);
}

/* Whether the admin, or the names of all its partitions, say that the share is for CPU jobs alone.
 */
static bool is_declared_for_cpu_jobs(const struct sizing *sizing)
{
	const partcap_site *site = sizing->plan->usage->site;

	for (size_t i = 0; !sizing->plan->wishes->cpu_partitions && i < site->partition_count; i++)
		if (counts_in_share(sizing, &site->partitions[i]) &&
		    !partition_named_for_cpus(&site->partitions[i]))
			return false;
	return true;
}

/* The share has no GPUs, except where its users might have no other way to them. */
static void shut_gpus(struct sizing *sizing, json_t *rules, json_t *why)
{
	size_t all = pick_nodes(sizing, WITH_GPUS, NULL);
	json_t *line;
	bool shuts = pick_nodes(sizing, WITHOUT_GPU_PARTITION, NULL) < all &&
		     is_declared_for_cpu_jobs(sizing);

	if (shuts) {
		json_object_set_new(json_object_get(rules, "share"), "gpus", json_integer(0));
		json_array_append_new(
			why,
			json_string("Its jobs get no GPU, so check that AllowGroups and "
				    "AllowAccounts let its users into a partition for GPU jobs."));
	} else if (sizing->count < all) {
		json_array_append_new(
			why,
			json_string(
				"It keeps its GPUs, and its GPU jobs count in the share. If all "
				"its users can use a partition for GPU jobs, add \"gpus\": 0."));
	}
	if (!sizing->count)
		return;
	if (shuts)
		add_share(rules, sizing, json_pack("{s:s}", "gpus", "100%"));
	line = gpu_partition_line(sizing->plan->usage->site, sizing->nodes, sizing->count);
	json_array_append_new(
		why,
		json_of_format("WARNING: partcap found no partition for GPU jobs on %s nodes with "
			       "GPUs, so this partition keeps its access to those GPUs. Its GPU "
			       "jobs count in the share, and so wait when that is full and are "
			       "refused if they are larger. Before you enforce this, add \"%s\", "
			       "send GPU jobs there, and run `partcap init` again.",
			       sizing->count < all ? "some of its" : "its",
			       slice_of(json_string_value(line)).start));
	json_decref(line);
}

json_t *plan_share(const struct proposal_plan *plan, const struct partition *partition, json_t *why,
		   partcap_error *error)
{
	const partcap_cluster *cluster = partition->cluster;
	struct sizing sizing = {plan, partition, calloc(cluster->node_count + 1, sizeof(uint32_t)),
				0};
	enum totals totals = planned_for(plan, partition)->totals;
	json_t *rules = json_pack("{s:s*}", "totals", totals ? totals_names[totals] : NULL);
	bool ok = sizing.nodes != NULL;

	/* Under ratio a partition has one MaxCPUsPerNode, and so one share for all shapes. */
	for (size_t i = 0; ok && i < (totals ? cluster->shape_count : 1); i++)
		if (pick_nodes(&sizing, WITH_SPARE, totals ? &cluster->shapes[i] : NULL))
			ok = add_share(rules, &sizing, size_share(&sizing, why));
	if (ok && !json_object_get(rules, "share"))
		ok = error_set(
			error,
			"nothing is left for partition %s on any node with GPUs; keep less with "
			"--keep-cpus and --keep-memory",
			partition->conf->name);
	if (ok) {
		skip_full_nodes(&sizing, rules, why);
		spare_plain_nodes(&sizing, rules, why);
		shut_gpus(&sizing, rules, why);
	}
	free(sizing.nodes);
	if (ok)
		return rules;
	json_decref(rules);
	return NULL;
}
