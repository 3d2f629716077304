/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "doctor/doctor.h"

#include <stdlib.h>
#include <string.h>

#include "base/arith.h"
#include "site/share.h"
#include "syntax/hostlist.h"
#include "explain/explain.h"
#include "usage/scheduler.h"

static void take_finding(const partcap_finding *given, void *context)
{
	struct checkup *checkup = context;
	const struct partition *partition =
		site_find(checkup->usage->site, slice_of(given->partition));
	bool is_wrapper = !strncmp(given->code, "wrapper-", 8);
	json_t *fix = NULL, *finding;

	/* There is one wrapper, however many shares need it. */
	if (is_wrapper && checkup_has(checkup, given->code, NULL))
		return;
	if (partition && !strncmp(given->code, "cpu-cap-", 8))
		fix = fix_in_place_of_cap(checkup->usage, partition);
	else if (!strcmp(given->code, "wrapper-missing"))
		fix = fix_for_wrapper(checkup);
	finding = checkup_add(checkup, given->breaks, given->code,
			      is_wrapper ? NULL : given->partition, document_text(given->cause),
			      fix ? fix : document_text(given->fix));
	if (partition && given->breaks)
		json_object_set_new(finding, "mix",
				    mix_for(checkup->usage, partition, given->code));
}

/* Judges a job that names nothing but, with `gres`, one GPU. */
static void check_default(struct checkup *checkup, const struct partition *partition,
			  const char *gres)
{
	const char *name = partition->conf->name;
	partcap_request request = {
		.partition = name, .min_cpus = 1, .tres_per_node = gres, .user = UINT32_MAX};
	partcap_placement placement;
	partcap_decision decision;

	partcap_decide(checkup->usage->site, &request, &decision);
	if (decision_gravest(&decision)->outcome != PARTCAP_REJECT)
		return;
	for (size_t i = 0; partcap_place(checkup->usage->site, name, i, &request, &placement);
	     i++) {
		const struct node_group *group = &partition->groups[i];

		if (gres && (!group->shape->gpus || !group->share[PARTCAP_GPUS]))
			continue;
		/* Memory first, since too much of it also raises the CPUs. */
		for (partcap_resource r = PARTCAP_GPUS; r--;) {
			uint64_t least = placement.footprint.least[r];

			if (!group->capped[r] || !group->share[r] || least <= group->share[r] ||
			    least == (r ? placement.node.memory : placement.node.cpus))
				continue;
			checkup_add(checkup, true, "default-over-share", name,
				    json_of_format("by Slurm's defaults a job that asks for %s "
						   "holds %s, over the share of %s, and is refused",
						   gres ? "one GPU" : "nothing",
						   word_amount(r, least).text,
						   word_amount(r, group->share[r]).text),
				    json_of_format("in slurm.conf lower %s for PartitionName=%s",
						   !gres ? "DefMemPerNode or DefMemPerCPU"
							 : "DefMemPerGPU or DefCpuPerGPU",
						   name));
			return;
		}
	}
}

static void check_default_ratio(struct checkup *checkup, const struct partition *partition)
{
	const partcap_memory *memory = &partition->defaults.default_memory;

	if (memory->kind == PARTCAP_MEMORY_PER_CPU && memory->mb > partition->memory_per_cpu)
		checkup_add(
			checkup, false, "default-over-ratio", partition->conf->name,
			json_of_format("DefMemPerCPU=%" PRIu64
				       " is more than the share's memory per CPU, so jobs that "
				       "name no memory get more CPUs than they ask for",
				       memory->mb),
			json_of_format("in slurm.conf set PartitionName=%s DefMemPerCPU=%" PRIu64,
				       partition->conf->name, partition->memory_per_cpu));
}

static void check_partition(struct checkup *checkup, const struct partition *partition)
{
	const char *name = partition->conf->name;
	size_t before = json_array_size(checkup->findings);

	if (partition->conf->oversubscribe != PARTCAP_OVERSUBSCRIBE_EXCLUSIVE &&
	    partition->defaults.unit < PARTCAP_UNIT_SOCKET) {
		if (!partition->requires_gpu)
			check_default(checkup, partition, NULL);
		if (before == json_array_size(checkup->findings))
			check_default(checkup, partition, "gres/gpu:1");
		if (before == json_array_size(checkup->findings) &&
		    partition->totals == TOTALS_RATIO)
			check_default_ratio(checkup, partition);
	}
	if (partition->sums && partition->conf->oversubscribe == PARTCAP_OVERSUBSCRIBE_YES)
		checkup_add(
			checkup, true, "oversubscribe-allowed", name,
			json_string(
				"OverSubscribe=YES lets jobs with --oversubscribe share CPUs, "
				"which Slurm then counts once. partcap clears that option in mode "
				"enforce, but any job that keeps it gets past MaxCPUsPerNode"),
			json_of_format("in slurm.conf set PartitionName=%s OverSubscribe=NO",
				       name));
	checkup_method(checkup, partition);
	if (partition_borrows(partition))
		checkup_borrower(checkup, partition);
}

/* Names the capped partitions of a node. True if their shares are more than it has. */
static bool is_overallocated(const struct node_usage *on_node, partcap_resource resource,
			     struct text *names, uint64_t *sum)
{
	*sum = 0;
	for (size_t i = 0; i < on_node->partition_count; i++) {
		const struct partition_usage *held = &on_node->partitions[i];

		if (!usage_stands_for_share(held) || !usage_is_capped(held, resource) ||
		    !held->group->share[resource])
			continue;
		*sum = plus(*sum, held->group->share[resource]);
		text_join(names, " and ", "%s", held->partition->conf->name);
	}
	return *sum > on_node->has[resource];
}

/* The same for all nodes that one finding covers; empty where nothing is wrong. */
static partcap_resource describe_sum(const struct node_usage *on_node, char *buffer, size_t size)
{
	for (partcap_resource r = 0; r < PARTCAP_RESOURCES; r++) {
		struct text text = text_open(buffer, size);
		uint64_t sum;

		if (is_overallocated(on_node, r, &text, &sum)) {
			text_add(&text, " add up to %s, and a node has %s",
				 word_amount(r, sum).text, word_amount(r, on_node->has[r]).text);
			return r;
		}
	}
	return PARTCAP_RESOURCES;
}

/* A share for GPU jobs only limits them, so it is never worse than none, which does not fail. */
static bool fits_without_gpu_shares(const struct node_usage *on_node)
{
	for (partcap_resource r = 0; r < PARTCAP_RESOURCES; r++) {
		uint64_t sum = 0;

		for (const struct partition_usage *held = on_node->partitions;
		     held < on_node->partitions + on_node->partition_count; held++)
			if (usage_stands_for_share(held) && usage_is_capped(held, r) &&
			    !held->partition->requires_gpu)
				sum = plus(sum, held->group->share[r]);
		if (sum && sum >= on_node->has[r])
			return false;
	}
	return true;
}

static void check_sums(struct checkup *checkup, bool *told)
{
	const struct cluster_usage *usage = checkup->usage;
	char first[400], other[sizeof(first)];

	for (uint32_t node = 0; node < usage->node_count; node++) {
		partcap_resource r = describe_sum(&usage->nodes[node], first, sizeof(first));
		json_t *finding;

		if (told[node] || r == PARTCAP_RESOURCES)
			continue;
		for (uint32_t like = node; like < usage->node_count; like++) {
			if (describe_sum(&usage->nodes[like], other, sizeof(other)) == r &&
			    !strcmp(first, other)) {
				told[like] = true;
				checkup_mark(checkup, like);
			}
		}
		finding = checkup_add(checkup, !fits_without_gpu_shares(&usage->nodes[node]),
				      "shares-exceed-node", NULL,
				      json_of_format("the shares of %s", first),
				      json_string("count them in one share with \"totals\": "
						  "\"exact\" and \"shares_with\"; or lower the "
						  "shares, and MaxCPUsPerNode with them"));
		json_object_set_new(finding, "mix", mix_filling(usage, node, r));
	}
}

static void check_unruled(struct checkup *checkup, const struct partition *partition)
{
	const struct cluster_usage *usage = checkup->usage;

	for (uint32_t node = 0; node < usage->node_count; node++) {
		const struct node_usage *on_node = &usage->nodes[node];

		for (size_t i = 0; i < on_node->partition_count; i++)
			if (usage_is_split(&on_node->partitions[i]) &&
			    usage_find(usage, node, partition))
				checkup_mark(checkup, node);
	}
	if (checkup->node_count)
		checkup_add(checkup, false, "uncapped-partition", partition->conf->name,
			    json_string("it has no rules, so its jobs can take the CPUs and memory "
					"that the shares leave for GPU jobs"),
			    json_string("give it a \"share\" or \"shares_with\"; if it is for GPU "
					"jobs, \"require_gpu\": true; if its jobs are preempted, "
					"\"borrows\": true"));
}

static bool spoils(const json_t *finding, const struct cluster_usage *usage,
		   const struct partition *partition, const struct node_group *group)
{
	const char *nodes = member_text(finding, "nodes"), *code = member_text(finding, "code");

	if (!member_is_true(finding, "breaks"))
		return false;
	if (!strcmp(code, "wrapper-missing"))
		return rules_are_exact(partition->rules);
	if (!strcmp(member_text(finding, "partition"), partition->conf->name))
		return strncmp(code, "cpu-cap-", 8) != 0 || group_cap_leaks(group) ||
		       partition->rules->share_from_slurm;
	if (*member_text(finding, "partition"))
		return false;
	for (size_t i = 0; *nodes && i < usage->partition_count; i++)
		if (usage->partitions[i].group == group &&
		    hostlist_has(nodes,
				 usage->site->cluster->nodes[usage->partitions[i].node].name))
			return true;
	return false;
}

/* null where nothing fails, but the share rests on a wrapper that could not be seen. */
static json_t *holds_json(bool holds, bool is_unverified)
{
	return holds && is_unverified ? json_null() : json_boolean(holds);
}

static void add_shapes(const struct checkup *checkup, const struct partition *partition,
		       json_t *shapes)
{
	for (const struct node_group *group = partition->groups;
	     group < partition->groups + partition->group_count; group++) {
		const struct amounts has = shape_has(group->shape);
		bool holds = true;
		json_t *finding;
		size_t index;

		json_array_foreach(checkup->findings, index, finding)
			holds &= !spoils(finding, checkup->usage, partition, group);
		json_array_append_new(
			shapes,
			json_pack("{s:o, s:o, s:o, s:o, s:o}", "partition",
				  document_text(partition->conf->name), "nodes",
				  usage_group_nodes(checkup->usage, group), "node",
				  json_of_amounts(has.of), "share", json_of_amounts(group->share),
				  "holds",
				  holds_json(holds, rules_are_exact(partition->rules) &&
							    !partition->settings->wrapper)));
	}
}

static void check_all(struct checkup *checkup, bool *told)
{
	const partcap_site *site = checkup->usage->site;

	partcap_site_audit(site, take_finding, checkup);
	check_sums(checkup, told);
	checkup_gpu_jobs(checkup);
	for (size_t i = 0; i < site->partition_count; i++) {
		if (partition_mode(&site->partitions[i]) != PARTCAP_MODE_OFF)
			check_partition(checkup, &site->partitions[i]);
		else if (!site->partitions[i].rules && !site->partitions[i].conf->closed &&
			 policy_gpu_nodes_mode(site->policy) == PARTCAP_MODE_OFF)
			check_unruled(checkup, &site->partitions[i]);
	}
	checkup_gpu_nodes(checkup);
	checkup_waits(checkup);
	checkup_greedy_jobs(checkup);
	checkup_scheduler(checkup);
	checkup_nodes(checkup);
	checkup_plugins(checkup);
	checkup_modes(checkup);
}

/* The share of gpu_nodes rests on no one partition, so it holds where the first promise does. */
static void add_gpu_node_shapes(const struct checkup *checkup, const json_t *promises,
				json_t *shapes)
{
	const struct cluster_usage *usage = checkup->usage;
	const struct partition *all = usage->site->all_nodes;
	const char *answer = member_text(json_object_get(promises, "share"), "answer");

	for (size_t i = 0; i < all->group_count; i++) {
		const struct node_group *group = &all->groups[i];
		size_t count = 0;

		for (uint32_t node = 0; group->shape->gpus && node < usage->node_count; node++)
			if (partition_group(all, node) == group)
				checkup->nodes[count++] = node;
		if (count)
			json_array_append_new(
				shapes,
				json_pack(
					"{s:n, s:o, s:o, s:o, s:o}", "partition", "nodes",
					json_of_nodes(usage->site->cluster, checkup->nodes, count),
					"node", json_of_amounts(shape_has(group->shape).of),
					"share", json_of_amounts(group->share), "holds",
					holds_json(strcmp(answer, "fails") != 0,
						   !all->settings->wrapper)));
	}
}

static json_t *notes_json(const partcap_cluster *cluster, const json_t *conditions)
{
	json_t *notes = json_array();

	if (!conditions)
		json_array_append_new(
			notes, json_string("A snapshot does not show drained nodes, reservations, "
					   "QOS, JobSubmitPlugins or ENFORCE_BINDING_GRES, so "
					   "those are not checked."));
	if (member_is_true(conditions, "jobs_hidden"))
		json_array_append_new(
			notes,
			json_string(
				"PrivateData hides other users' jobs, so partcap cannot see what "
				"they hold now. These answers are about the settings alone."));
	json_array_append_new(notes, note_on_release(cluster));
	return notes;
}

json_t *doctor_examine(const struct cluster_usage *usage, const json_t *conditions)
{
	const partcap_site *site = usage->site;
	uint32_t *nodes = calloc(usage->node_count + 1, sizeof(*nodes));
	bool *told = calloc(usage->node_count + 1, sizeof(*told)), holds = true;
	struct checkup checkup = {usage, conditions, nodes && told ? json_array() : NULL, nodes, 0};
	json_t *shapes = json_array(), *promises, *finding;
	size_t index;

	if (checkup.findings)
		check_all(&checkup, told);
	promises = promises_answer(&checkup);
	for (size_t i = 0; i < site->partition_count; i++)
		if (partition_has_share(&site->partitions[i]))
			add_shapes(&checkup, &site->partitions[i], shapes);
	if (checkup.findings && policy_gpu_nodes_mode(site->policy) != PARTCAP_MODE_OFF)
		add_gpu_node_shapes(&checkup, promises, shapes);
	json_array_foreach(checkup.findings, index, finding)
		holds &= !member_is_true(finding, "breaks");
	free(nodes);
	free(told);
	return json_pack("{s:o, s:o, s:b, s:o, s:o, s:o}", "holds",
			 holds_json(holds, checkup_has(&checkup, "wrapper-unverified", NULL)),
			 "promises", promises, "saw_node_states", conditions != NULL, "shapes",
			 shapes, "findings", checkup.findings, "notes",
			 notes_json(site->cluster, conditions));
}
