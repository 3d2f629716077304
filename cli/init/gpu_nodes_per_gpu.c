/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Gives per_gpu to the partitions in which one GPU job can strand the node's other GPUs. */
#include "base/arith.h"
#include "history/keep_choice.h"
#include "history/loss.h"
#include "init/entry.h"
#include "init/gpu_nodes.h"

/* A GPU's even part of the node, in whole cores. */
static struct amounts allowance_on(const partcap_site *site, const struct shape *shape)
{
	uint64_t cpus = shape_even_part(shape, PARTCAP_CPUS), core = shape->first.threads;

	return (struct amounts){
		{max_of(cpus - cpus % core, core),
		 site_counts_memory(site) ? shape_even_part(shape, PARTCAP_MEMORY) : 0}};
}

/* Of its groups with GPUs, the one with the most nodes; NULL if no job could strand a GPU. */
static const struct node_group *usual_group(const struct partition *partition)
{
	const struct node_group *usual = NULL;

	if (partition->conf->closed || partition->largest_gpus < 2 ||
	    partition->conf->oversubscribe == PARTCAP_OVERSUBSCRIBE_EXCLUSIVE)
		return NULL;
	for (const struct node_group *group = partition->groups;
	     group < partition->groups + partition->group_count; group++)
		if (group->shape->gpus && (!usual || group->node_count > usual->node_count))
			usual = group;
	return usual;
}

static uint64_t count_greedy_jobs(const struct history *history, size_t partition)
{
	uint64_t count = 0;

	for (const struct history_job *job = history->jobs;
	     job < history->jobs + history->job_count; job++)
		count += job->partition == partition && sizing_is_past_even_part(history, job);
	return count;
}

static void add_allowances(json_t *rules, const partcap_site *site,
			   const struct partition *partition)
{
	struct amounts usual = allowance_on(site, usual_group(partition)->shape);

	json_object_set_new(rules, "per_gpu", amounts_as_rule(usual.of));
	for (size_t i = 0; i < min_of(partition->group_count, MAX_OVERRIDES); i++) {
		const struct shape *shape = partition->groups[i].shape;
		struct amounts own = shape->gpus ? allowance_on(site, shape) : usual;

		if (memcmp(&own, &usual, sizeof(own)) != 0)
			rules_add_override(
				rules, json_pack("{s:o, s:o}", "nodes",
						 nodes_of_shape(site->cluster, shape, partition),
						 "per_gpu", amounts_as_rule(own.of)));
	}
}

static void say_why(json_t *entry, const struct loss *loss)
{
	char cause[400];
	struct text text = text_open(cause, sizeof(cause));

	text_add(&text,
		 "\"per_gpu\" refuses a GPU job that takes more than its GPUs' part of a node, "
		 "which can strand the other GPUs. ");
	if (loss_is_small(loss, OBSTACLE_GPU_JOBS))
		text_add(&text, "No large loss from that is known, so \"modes\" has it only log. "
				"Delete \"modes\" to enforce it.");
	else
		text_add(&text, "That cost %.1f%% of past GPU-hours.",
			 loss_percent(loss, OBSTACLE_GPU_JOBS));
	entry_say(entry, json_string(cause));
}

bool gpu_nodes_add_per_gpu(json_t *plan, const partcap_site *site, const struct grounds *grounds)
{
	const struct history *history = grounds->history;
	bool knows_nodes = history && history->node_count, said = false;
	struct loss loss = {0};

	if (history && !loss_measure(history, &loss))
		return false;
	for (size_t i = 0; i < site->partition_count; i++) {
		const struct partition *partition = &site->partitions[i];
		uint64_t greedy = knows_nodes ? count_greedy_jobs(history, i) : 0;
		json_t *entry;

		if (!usual_group(partition) || (knows_nodes && !greedy) ||
		    entry_find(plan, partition->conf->name, false))
			continue;
		entry = entry_find(plan, partition->conf->name, true);
		if (!said)
			say_why(entry, &loss);
		said = true;
		if (greedy)
			entry_say(entry, json_of_format("Here %s took more than that part.",
							word_count(greedy, "past job").text));
		add_allowances(entry_rules(entry), site, partition);
		if (loss_is_small(&loss, OBSTACLE_GPU_JOBS))
			json_object_set_new(entry_rules(entry), "modes",
					    json_pack("{s:s}", "per_gpu", "dry-run"));
	}
	loss_clear(&loss);
	return true;
}
