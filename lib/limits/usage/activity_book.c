/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Enters the running jobs' holds in a ledger. */

#include "base/arith.h"
#include "site/token.h"
#include "usage/activity.h"

int64_t activity_hold(const partcap_cluster *cluster, const json_t *hold, uint64_t *amounts)
{
	int64_t node = cluster_find_node(cluster, slice_of(fact_text_at(hold, "node")));
	uint64_t core;

	if (node < 0)
		return -1;
	/* Even where Slurm counts threads, no other job gets the rest of a core. */
	core = cluster->shapes[cluster->nodes[node].shape].first.threads;
	amounts[PARTCAP_CPUS] =
		core * div_up(fact_count_at(hold, "cpus"),
			      min_of(or_else(fact_count_at(hold, "threads_per_core"), core), core));
	amounts[PARTCAP_MEMORY] = fact_count_at(hold, "memory_mb");
	amounts[PARTCAP_GPUS] = gres_count_gpus(fact_text_at(hold, "gres"), slice_of(NULL));
	return node;
}

/* False if the job holds more than it is charged. */
static bool book_tokens(struct seat *seat, const json_t *job, const uint64_t *held)
{
	bool covered = true;

	for (partcap_resource r = 0; seat && r < PARTCAP_RESOURCES; r++) {
		uint64_t charged;

		if (!seat->queue->has_token[r])
			continue;
		charged =
			token_amount(fact_text_at(job, "tokens"), token_name(seat->queue, r).text);
		seat->tokens[r] = plus(seat->tokens[r], charged);
		covered &= held[r] <= charged;
	}
	return covered;
}

json_t *activity_book(const json_t *activity, struct ledger *ledger)
{
	json_t *notes = json_array(), *job, *hold;
	size_t index, at, astray = 0, estimated = 0, uncharged = 0;

	json_array_foreach(json_object_get(activity, "jobs"), index, job) {
		const struct queue *queue =
			site_find(ledger->site, slice_of(fact_text_at(job, "partition")));

		bool covered = true;

		estimated += fact_true_at(job, "estimated");
		json_array_foreach(json_object_get(job, "holds"), at, hold) {
			uint64_t amounts[PARTCAP_RESOURCES];
			int64_t node = activity_hold(ledger->site->cluster, hold, amounts);

			astray += node < 0;
			if (node < 0)
				continue;
			ledger_add(ledger, (uint32_t)node, queue, amounts);
			covered &= book_tokens(ledger_seat(ledger, (uint32_t)node, queue), job,
					       amounts);
		}
		uncharged += !covered;
	}
	if (uncharged)
		json_array_append_new(
			notes, fact_format("Slurm does not count %s towards a share, for lack of "
					   "tokens: exempt, or older than the policy.",
					   word_count(uncharged, "running job").text));
	if (fact_true_at(activity, "jobs_hidden"))
		json_array_append_new(notes, json_string("PrivateData may hide other users' jobs, "
							 "which are then not counted. Run this as "
							 "an operator or as SlurmUser."));
	if (astray)
		json_array_append_new(
			notes, fact_format("Jobs hold %s that the snapshot lacks; take a new "
					   "one with `partcap snapshot`.",
					   word_count(astray, "node").text));
	if (estimated)
		json_array_append_new(notes,
				      fact_format("For %s Slurm gave only totals, which are spread "
						  "evenly over the nodes.",
						  word_count(estimated, "job").text));
	return notes;
}
