/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Enters what the running jobs hold in the ledger. */
#include "base/arith.h"
#include "common/gres_list.h"
#include "site/token.h"
#include "usage/activity.h"
#include "usage/qos.h"
#include "usage/scheduler.h"
#include "usage/sides.h"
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

static void count_gpus(struct node_usage *on_node, const char *gres, struct node_alloc *alloc)
{
	const struct shape *shape = on_node->shape;
	struct gres_item item;

	while (gres_list_next(&gres, &item)) {
		for (size_t i = 0; i < shape->kind_count; i++)
			if (shape->kinds[i].unit == item.unit &&
			    slice_is(shape->kinds[i].type, item.type.text))
				on_node->kinds_used[i] = plus(on_node->kinds_used[i], item.count);
		/* Where Slurm does not say which GPU it is, the last bit stands for it. */
		if (item.unit != GPU_WHOLE)
			alloc->shared_gpus |= or_else(item.indexes, (uint64_t)1 << 63);
		if (!alloc->standing.cpu_job &&
		    !alloc_add_gpus(alloc, on_node->ledger, item.unit, slice_of(item.type.text),
				    item.count))
			alloc_add_gpus(alloc, on_node->ledger, item.unit, slice_of(NULL),
				       item.count);
	}
	on_node->shared_gpus |= alloc->shared_gpus;
}

struct standing activity_standing(const partcap_site *site, const json_t *job)
{
	bool has_gpus = false;
	struct gres_item item;
	const json_t *hold;
	size_t index;

	json_array_foreach(json_object_get(job, "holds"), index, hold)
		has_gpus |= gres_list_next(&(const char *){member_text(hold, "gres")}, &item);
	return standing_of(site, site_find(site, slice_of(member_text(job, "partition"))),
			   has_gpus && !member_is_true(job, "asks_for_no_gpu"),
			   policy_qos_borrows(site->policy, member_text(job, "qos")));
}

/* A running job, while it is entered in the ledger. */
struct entry {
	const json_t *activity, *job;
	const struct partition *partition;
	struct node_alloc alloc; /* what all of them have in common */
	bool lacks_tokens;
};

/* False if memory ran out. */
static bool count_alloc(struct cluster_usage *usage, struct entry *entry, const json_t *given,
			uint32_t node)
{
	struct partition_usage *held = usage_find(usage, node, entry->partition);
	struct node_usage *on_node = &usage->nodes[node];
	bool by_qos = usage->site->cluster->settings.preempt_type == PARTCAP_PREEMPT_BY_QOS;
	bool yields =
		(held && held->preemptible) || (by_qos && entry->alloc.standing.borrows) ||
		qos_yields_to_gpu_jobs(entry->activity, on_node, member_text(entry->job, "qos"));
	struct node_alloc alloc = entry->alloc;

	for (int r = 0; r < PARTCAP_RESOURCES; r++) {
		on_node->used[r] = plus(on_node->used[r], alloc.amounts[r]);
		on_node->preemptible[r] =
			plus(on_node->preemptible[r], yields ? alloc.amounts[r] : 0);
		if (held)
			held->used[r] = plus(held->used[r], alloc.amounts[r]);
	}
	entry->lacks_tokens |= !count_tokens(held, entry->job, alloc.amounts);
	count_gpus(on_node, member_text(given, "gres"), &alloc);
	alloc.cores = sockets_add(on_node, held, given, usage->site->cluster->nodes[node].gres);
	if (!yields)
		cores_add_all(&on_node->kept_busy, &alloc.cores);
	alloc.standing.side = side_on_node(on_node, held, alloc.standing);
	/* The wrapper keeps a suspended job's CPUs in the share, since it will resume. */
	alloc.is_suspended = json_object_get(given, "suspended_cpus");
	if (alloc.standing.cpu_job || (held && partition_is_wrapped(entry->partition)))
		alloc.amounts[PARTCAP_CPUS] =
			plus(alloc.amounts[PARTCAP_CPUS], member_count(given, "suspended_cpus"));
	return ledger_add(on_node->ledger, &alloc);
}

void activity_mark_nodes(const json_t *activity, struct cluster_usage *usage)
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
		usage->nodes[node].in_maintenance = member_is_true(state, "in_maintenance");
		if (*member_text(state, "specialised_cpus"))
			sockets_set_aside(&usage->nodes[node],
					  member_text(state, "specialised_cpus"));
	}
}

json_t *activity_count(const json_t *activity, struct cluster_usage *usage)
{
	size_t index, at, astray = 0, estimated = 0, uncharged = 0;
	json_t *notes, *job, *given;

	activity_mark_nodes(activity, usage);
	json_array_foreach(json_object_get(activity, "jobs"), index, job) {
		struct entry entry = {.activity = activity,
				      .job = job,
				      .partition = site_find(
					      usage->site, slice_of(member_text(job, "partition"))),
				      .alloc = {.job_id = (uint32_t)index,
						.standing = activity_standing(usage->site, job),
						.is_exclusive = member_is_true(job, "exclusive")}};

		json_array_foreach(json_object_get(job, "holds"), at, given) {
			int64_t node =
				activity_hold(usage->site->cluster, given, entry.alloc.amounts);

			astray += node < 0;
			if (node >= 0 && !count_alloc(usage, &entry, given, (uint32_t)node))
				return NULL;
		}
		estimated += member_is_true(job, "estimated");
		uncharged += entry.lacks_tokens;
	}
	notes = json_array();
	if (uncharged)
		json_array_append_new(
			notes, json_of_format("Slurm does not count %s towards a share, for lack "
					      "of tokens: exempt, or older than the policy.",
					      word_count(uncharged, "running job").text));
	if (astray)
		json_array_append_new(notes,
				      json_of_format("Jobs hold %s that the snapshot lacks; take a "
						     "new one with `partcap snapshot`.",
						     word_count(astray, "node").text));
	if (estimated)
		json_array_append_new(notes, json_of_format("For %s Slurm gave only totals, which "
							    "are spread evenly over the nodes.",
							    word_count(estimated, "job").text));
	json_array_append_new(notes, note_on_release(usage->site->cluster));
	return notes;
}
