/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds the jobs that GPU jobs can already preempt. They need no share. */
#include "init/entry.h"
#include "init/gpu_nodes.h"
#include "usage/scheduler.h"

/* On each of its nodes with GPUs, some other partition is open and all of those preempt it. */
static bool gives_way(const struct cluster_usage *usage, const struct partition *partition)
{
	for (const struct node_usage *node = usage->nodes; node < usage->nodes + usage->node_count;
	     node++) {
		bool is_preempted = false;

		if (!node->shape->gpus || partition->group_of[node - usage->nodes] == NO_GROUP)
			continue;
		for (size_t i = 0; i < node->partition_count; i++) {
			const struct partition *other = node->partitions[i].partition;

			if (other == partition || other->conf->closed)
				continue;
			if (partition_preempts(other, partition))
				is_preempted = true;
			else if (!preemption_frees(other) || other->conf->is_default)
				return false;
		}
		if (!is_preempted)
			return false;
	}
	return true;
}

static bool lists_name(const json_t *names, const char *name)
{
	for (size_t i = 0; i < json_array_size(names); i++)
		if (slice_is(slice_of(json_string_value(json_array_get(names, i))), name))
			return true;
	return false;
}

/* Slurm's default QOS, and each that preempts any other, must preempt it. */
static bool qos_gives_way(json_t *all, const char *victim)
{
	bool is_preempted = false;
	const char *name;
	json_t *qos;

	if (!list_has("REQUEUE,CANCEL",
		      slice_of(member_text(json_object_get(all, victim), "preempt_mode"))))
		return false;
	json_object_foreach(all, name, qos) {
		const json_t *victims = json_object_get(qos, "preempts");

		if (lists_name(victims, victim))
			is_preempted = true;
		else if (json_array_size(victims) || !strcmp(name, "normal"))
			return false;
	}
	return is_preempted;
}

static void add_borrowing_qos(json_t *entry, json_t *all)
{
	json_t *names = json_array(), *qos;
	const char *name;

	json_object_foreach(all, name, qos)
		if (qos_gives_way(all, name))
			json_array_append_new(names, json_string(name));
	if (json_array_size(names)) {
		json_object_set(entry_rules(entry), "borrowing_qos", names);
		entry_say(entry,
			  json_string("Jobs of a \"borrowing_qos\" are preempted, so they may "
				      "use whatever is idle."));
	}
	json_decref(names);
}

void gpu_nodes_add_borrowers(json_t *plan, const struct cluster_usage *usage,
			     const struct grounds *grounds)
{
	const partcap_site *site = usage->site;

	for (const struct partition *partition = site->partitions;
	     partition < site->partitions + site->partition_count; partition++) {
		json_t *entry;

		/* GPU jobs come to the default partition too, and could not preempt its CPU jobs.
		 */
		if (!partition->largest_gpus || partition->conf->closed ||
		    partition->conf->is_default || !gives_way(usage, partition))
			continue;
		entry = entry_find(plan, partition->conf->name, true);
		entry_say(entry, json_string("Its jobs are preempted, so they may use whatever is "
					     "idle, GPUs too."));
		json_object_set_new(
			entry, "rules",
			json_pack("{s:b, s:{s:s}}", "borrows", true, "share", "gpus", "100%"));
	}
	if (site->cluster->settings.preempt_type == PARTCAP_PREEMPT_BY_QOS)
		add_borrowing_qos(json_object_get(plan, "gpu_nodes"),
				  json_object_get(grounds->conditions, "qos"));
}
