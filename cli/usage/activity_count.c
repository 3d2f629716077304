/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Enters what the running jobs hold in the ledger. */
#include "base/arith.h"
#include "common/gres_list.h"
#include "site/token.h"
#include "usage/activity.h"
#include "usage/scheduler.h"
#include "usage/sockets.h"

int64_t activity_hold(const partcap_cluster *cluster, const json_t *hold, uint64_t *amounts)
{
	int64_t node = cluster_find_node(cluster, slice_of(member_text(hold, "node")));
	uint64_t core;

	if (node < 0)
		return -1;
	/* Even where Slurm counts threads, no other job gets the rest of a core. */
	core = cluster->shapes[cluster->nodes[node].shape].first.threads;
	amounts[PARTCAP_CPUS] =
		core * div_up(member_count(hold, "cpus"),
			      min_of(or_else(member_count(hold, "threads_per_core"), core), core));
	amounts[PARTCAP_MEMORY] = member_count(hold, "memory_mb");
	amounts[PARTCAP_GPUS] = gres_list_gpus(member_text(hold, "gres"));
	return node;
}

/* False if the job holds more than it is charged. */
static bool count_tokens(struct partition_usage *held, const json_t *job, const uint64_t *amounts)
{
	bool covered = true;

	for (partcap_resource r = 0; held && r < PARTCAP_RESOURCES; r++) {
		uint64_t charged;

		if (!held->partition->has_token[r])
			continue;
		charged = token_amount(member_text(job, "tokens"),
				       token_name(held->partition, r).text);
		held->tokens[r] = plus(held->tokens[r], charged);
		covered &= amounts[r] <= charged;
	}
	return covered;
}

/* Returns a bit for each GPU that the job has shards or MPS of. */
static uint64_t count_kinds(struct node_usage *on_node, const char *gres)
{
	const struct shape *shape = on_node->shape;
	struct gres_item item;
	uint64_t shared = 0;

	while (gres_list_next(&gres, &item)) {
		for (size_t i = 0; i < shape->kind_count; i++)
			if (shape->kinds[i].unit == item.unit &&
			    slice_is(shape->kinds[i].type, item.type.text))
				on_node->kinds_used[i] = plus(on_node->kinds_used[i], item.count);
		/* Where Slurm does not say which GPU it is, the last bit stands for it. */
		if (item.unit != GPU_WHOLE)
			shared |= or_else(item.indexes, (uint64_t)1 << 63);
	}
	on_node->shared_gpus |= shared;
	return shared;
}

/* False if memory ran out. */
static bool count_hold(struct cluster_usage *usage, const struct partition *partition,
		       const json_t *given, uint32_t node, struct hold *hold)
{
	struct partition_usage *held = usage_find(usage, node, partition);
	struct node_usage *on_node = &usage->nodes[node];
	bool preemptible = held && held->preemptible;

	usage_add(usage, node, partition, hold->amounts);
	hold->shared_gpus = count_kinds(on_node, member_text(given, "gres"));
	hold->cores = sockets_add(on_node, held, given, usage->site->cluster->nodes[node].gres);
	if (!preemptible)
		cores_add_all(&on_node->kept_busy, &hold->cores);
	/* The wrapper keeps a suspended job's CPUs in the share, since it will resume. */
	hold->is_suspended = json_object_get(given, "suspended_cpus");
	if (held && partition_is_wrapped(partition))
		hold->amounts[PARTCAP_CPUS] =
			plus(hold->amounts[PARTCAP_CPUS], member_count(given, "suspended_cpus"));
	return ledger_add(on_node->ledger, hold);
}

static void mark_states(const json_t *activity, struct cluster_usage *usage)
{
	json_t *state;
	size_t index;

	json_array_foreach(json_object_get(activity, "nodes"), index, state) {
		int64_t node = cluster_find_node(usage->site->cluster,
						 slice_of(member_text(state, "name")));

		if (node < 0)
			continue;
		usage->nodes[node].out_of_service = member_is_true(state, "out_of_service");
		usage->nodes[node].reserved = member_is_true(state, "reserved");
	}
}

json_t *activity_count(const json_t *activity, struct cluster_usage *usage)
{
	json_t *notes = json_array(), *job, *given;
	size_t index, at, astray = 0, estimated = 0, uncharged = 0;

	mark_states(activity, usage);
	json_array_foreach(json_object_get(activity, "jobs"), index, job) {
		const struct partition *partition =
			site_find(usage->site, slice_of(member_text(job, "partition")));
		bool covered = true;

		estimated += member_is_true(job, "estimated");
		json_array_foreach(json_object_get(job, "holds"), at, given) {
			struct hold hold = {
				.job_id = (uint32_t)index,
				.standing = standing_of(usage->site, partition, true, false)};
			int64_t node = activity_hold(usage->site->cluster, given, hold.amounts);

			astray += node < 0;
			if (node < 0)
				continue;
			covered &= count_tokens(usage_find(usage, (uint32_t)node, partition), job,
						hold.amounts);
			if (!count_hold(usage, partition, given, (uint32_t)node, &hold)) {
				json_decref(notes);
				return NULL;
			}
		}
		uncharged += !covered;
	}
	if (uncharged)
		json_array_append_new(
			notes, json_of_format("Slurm does not count %s towards a share, for lack "
					      "of tokens: exempt, or older than the policy.",
					      word_count(uncharged, "running job").text));
	if (member_is_true(activity, "jobs_hidden"))
		json_array_append_new(
			notes,
			json_string("PrivateData may hide other users' jobs, which are then not "
				    "counted. Run this as an operator or as SlurmUser."));
	if (astray)
		json_array_append_new(notes,
				      json_of_format("Jobs hold %s that the snapshot lacks; take a "
						     "new one with `partcap snapshot`.",
						     word_count(astray, "node").text));
	if (estimated)
		json_array_append_new(notes, json_of_format("For %s Slurm gave only totals, which "
							    "are spread evenly over the nodes.",
							    word_count(estimated, "job").text));
	return notes;
}
