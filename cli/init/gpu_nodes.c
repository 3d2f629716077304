/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "init/gpu_nodes.h"

#include <stdlib.h>

#include "base/arith.h"
#include "history/keep_choice.h"
#include "init/entry.h"
#include "init/limits.h"
#include "site/keep.h"
#include "usage/sides.h"

#define PROPOSED_READY "10%"
/* MaxMemPerCPU is not meant to keep memory if what it leaves is so many times less than of CPUs. */
#define TOO_LITTLE_MEMORY 4

static bool seems_for_gpu_jobs(const struct partition *partition)
{
	const partcap_defaults *own = &partition->conf->defaults;

	return partition_named_for_gpus(partition) ||
	       (!partition_named_for_cpus(partition) && (own->cpus_per_gpu || own->memory_per_gpu));
}

/*
 * What Slurm's own caps let CPU jobs hold of the node. A cap says nothing of them where it is on a
 * partition with GPU defaults or a GPU's name, or where they plainly go to an uncapped one.
 */
static struct amounts cap_on_cpu_jobs(const struct node_usage *on_node)
{
	struct amounts sum = {{0}}, largest = {{0}};
	const uint64_t *has = on_node->has;

	for (size_t i = 0; i < on_node->partition_count; i++) {
		const struct partition *partition = on_node->partitions[i].partition;
		const partcap_partition *conf = partition->conf;
		uint64_t cap = limit_cpu_cap(partition, on_node->shape);
		uint64_t memory = or_else(times(cap, partition_max_per_cpu(partition)), UINT64_MAX);

		if (conf->closed || seems_for_gpu_jobs(partition))
			continue;
		if (!cap && (conf->is_default || partition_named_for_cpus(partition)))
			return (struct amounts){{0}};
		if (cap)
			sum = (struct amounts){
				{sum.of[PARTCAP_CPUS] + cap, plus(sum.of[PARTCAP_MEMORY], memory)}};
		if (cap > largest.of[PARTCAP_CPUS])
			largest = (struct amounts){{cap, memory}};
	}
	if (sum.of[PARTCAP_CPUS] + has[PARTCAP_GPUS] > has[PARTCAP_CPUS])
		sum = largest;
	if (minus(has[PARTCAP_MEMORY], sum.of[PARTCAP_MEMORY]) * has[PARTCAP_CPUS] *
		    TOO_LITTLE_MEMORY <
	    minus(has[PARTCAP_CPUS], sum.of[PARTCAP_CPUS]) * has[PARTCAP_MEMORY])
		sum.of[PARTCAP_MEMORY] = 0;
	return sum;
}

/* Fills `caps`. Returns the setting with which the site caps its CPU jobs today, or NULL. */
static const char *find_caps(const struct cluster_usage *usage, struct amounts *caps)
{
	const char *setting = NULL;

	for (const struct node_usage *node = usage->nodes; node < usage->nodes + usage->node_count;
	     node++) {
		struct amounts cap = cap_on_cpu_jobs(node);

		if (node->shape->gpus && node->shape->first.restricted_cores_per_gpu)
			setting = "RestrictedCoresPerGPU";
		if (!node->shape->gpus || !cap.of[PARTCAP_CPUS])
			continue;
		caps[node->shape - usage->site->cluster->shapes] = cap;
		setting = "a partition's limit on CPUs";
	}
	return setting;
}

static bool check_keep(const partcap_site *site, const uint64_t *keep, partcap_error *error)
{
	const partcap_cluster *cluster = site->cluster;
	uint64_t most[PARTCAP_GPUS] = {0};
	bool has_gpus = false;

	for (size_t i = 0; i < cluster->shape_count; i++)
		for (partcap_resource r = 0; cluster->shapes[i].gpus && r < PARTCAP_GPUS; r++) {
			most[r] = max_of(most[r], shape_even_part(&cluster->shapes[i], r));
			has_gpus = true;
		}
	if (!has_gpus)
		return error_set(error, "no node has a GPU, so there is nothing to split");
	if (keep[PARTCAP_MEMORY] && !site_counts_memory(site))
		return error_set(error, "--keep-memory needs RealMemory on the nodes, and a "
					"SelectTypeParameters that ends in _Memory");
	for (partcap_resource r = 0; r < PARTCAP_GPUS; r++)
		if (keep[r] > most[r])
			return error_set(error, "--keep-%s: no node has more than %s for each GPU",
					 share_keys[r], word_amount(r, most[r]).text);
	return true;
}

static void say_who_counts(json_t *entry, const partcap_site *site)
{
	char names[2000];
	struct text text = text_open(names, sizeof(names));

	for (size_t i = 0; i < site->partition_count; i++)
		if (site->partitions[i].largest_gpus && !site->partitions[i].conf->closed)
			text_join(&text, ", ", "%s", site->partitions[i].conf->name);
	entry_say(entry,
		  json_of_format("Each node keeps CPUs and memory for its GPUs. Jobs without a "
				 "GPU share the rest, whatever their partition (%s).",
				 names));
}

static void add_ready(json_t *entry, const char *cap)
{
	if (cap) {
		entry_say(entry,
			  json_of_format(
				  "The site caps its CPU jobs already, with %s, so nothing is "
				  "lent to them, and one that fits no node's share is refused. "
				  "To lend, add \"ready\": \"%s\".",
				  cap, PROPOSED_READY));
		return;
	}
	json_object_set_new(entry_rules(entry), "ready", json_string(PROPOSED_READY));
	entry_say(entry,
		  json_string("\"ready\" lets CPU jobs go past their share while enough GPUs "
			      "stay ready for a job. So no CPU job is refused."));
}

json_t *plan_gpu_nodes(const struct cluster_usage *usage, const struct grounds *grounds,
		       partcap_error *error)
{
	const partcap_site *site = usage->site;
	struct amounts *caps = calloc(site->cluster->shape_count + 1, sizeof(*caps));
	json_t *plan = json_pack("{s:[], s:{s:s, s:[]}, s:[]}", "why", "gpu_nodes", "name",
				 "gpu_nodes", "why", "partitions");
	json_t *entry = json_object_get(plan, "gpu_nodes");
	bool ok = caps && plan && check_keep(site, grounds->wishes.keep, error);
	const char *cap = ok ? find_caps(usage, caps) : NULL;

	say_who_counts(entry, site);
	ok = ok && gpu_nodes_size(plan, site, grounds, caps);
	if (ok) {
		add_ready(entry, cap);
		gpu_nodes_add_borrowers(plan, usage, grounds);
	}
	free(caps);
	if (ok && gpu_nodes_add_per_gpu(plan, site, grounds))
		return plan;
	json_decref(plan);
	return NULL;
}

bool gpu_nodes_yield(json_t *plan, const json_t *finding)
{
	json_t *entry = entry_find(plan, member_text(finding, "partition"), false);
	json_t *rules = json_object_get(entry, "rules");
	const char *code = member_text(finding, "code");
	const char *rule = member_is_true(rules, "borrows") ? "borrows" : "per_gpu";

	if (!json_object_get(plan, "gpu_nodes") || !json_object_get(rules, rule) ||
	    !list_has("allowances-exceed-node,oversubscribed,oversubscribe-allowed,suspension,"
		      "allocation-unit,default-over-share,borrower-not-preempted",
		      slice_of(code)))
		return false;
	/* A limit that was moved here is moved again in the next trial. */
	json_object_del(entry, "rules");
	json_object_set_new(entry, "why", json_array());
	entry_say(entry,
		  json_of_format("Partition %s gets no \"%s\": %s.", member_text(entry, "name"),
				 rule, member_text(finding, "cause")));
	return true;
}

void gpu_nodes_explain_shares(json_t *plan, const partcap_site *site)
{
	json_t *entry = json_object_get(plan, "gpu_nodes");

	entry_say(entry, json_string("The share of CPU jobs is then:"));
	for (size_t i = 0; entry && i < site->all_nodes->group_count; i++) {
		const struct node_group *group = site->keeps[i].group;
		uint64_t share[] = {group->share[PARTCAP_CPUS], group->share[PARTCAP_MEMORY],
				    PARTCAP_UNCAPPED};
		struct amounts has = shape_has(group->shape);

		if (!group->shape->gpus)
			continue;
		if (!site_counts_memory(site))
			has.of[PARTCAP_MEMORY] = PARTCAP_UNCAPPED;
		entry_say(entry, json_of_format("  %s on %s like %s (%s)",
						share[PARTCAP_CPUS] && share[PARTCAP_MEMORY]
							? word_amounts(share).text
							: "nothing",
						word_count(group->node_count, "node").text,
						site->cluster->nodes[group->first_node].name,
						word_amounts(has.of).text));
	}
}
