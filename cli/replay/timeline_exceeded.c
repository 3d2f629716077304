/* SPDX-License-Identifier: GPL-2.0-or-later */
/* When, where and by how much past jobs exceeded a share. */
#include "base/arith.h"
#include "common/calendar.h"
#include "replay/timeline.h"

/* Of one share and one resource. */
struct breach_sum {
	uint64_t times, peak, share, peak_time, nodes;
	uint32_t peak_node;
	double node_seconds;
};

struct breach {
	uint32_t changed; /* when the jobs last went over their share of the node, or back */
	bool over;
};

struct sweep {
	const struct timeline *timeline;
	bool surely; /* a job on several nodes counts only with what each must have held */
	partcap_ledger *ledger;
	size_t most_sides; /* of one node */
	uint32_t now;
	struct breach *breaches;
	/* For each partition of the policy, and then for gpu_nodes. */
	struct breach_sum (*excesses)[PARTCAP_RESOURCES];
};

static void watch_share(struct sweep *sweep, uint32_t number, const struct node_side *side)
{
	const struct ledger_node *node = &sweep->ledger->nodes[number];
	size_t place = number * sweep->most_sides + (size_t)(side - node->sides);
	size_t row = side->side < 0 ? sweep->timeline->site->policy->count : (size_t)side->side;
	struct amounts held = ledger_sum(node, side->side, NULL);

	for (partcap_resource r = 0; r < PARTCAP_RESOURCES; r++) {
		struct breach *breach = &sweep->breaches[place * PARTCAP_RESOURCES + r];
		struct breach_sum *excess = &sweep->excesses[row][r];
		uint64_t share = ledger_limit(node, side->side, r);
		bool over = ledger_caps(node, side->side, r) && held.of[r] > share;

		if (over && held.of[r] - share > excess->peak - excess->share) {
			excess->peak = held.of[r];
			excess->share = share;
			excess->peak_node = number;
			excess->peak_time = sweep->now;
		}
		if (over == breach->over)
			continue;
		/* A job that takes over from another in the same second continues its breach. */
		excess->times += over && breach->changed != sweep->now;
		excess->nodes += !breach->changed;
		if (!over)
			excess->node_seconds += (double)(sweep->now - breach->changed);
		*breach = (struct breach){sweep->now, over};
	}
}

/* What the job must have held of a node, even if it filled all its others. */
static void lower_to_sure(struct node_alloc *alloc, const struct history_job *job,
			  struct amounts all, const struct shape *shape)
{
	for (int r = 0; r < PARTCAP_RESOURCES; r++)
		alloc->amounts[r] =
			job->known_nodes < job->nodes
				? 0
				: minus(job->total[r], all.of[r] - shape_has(shape).of[r]);
}

static bool apply(struct sweep *sweep, const struct history_event *event)
{
	const struct timeline *timeline = sweep->timeline;
	const struct history_job *job = &timeline->history->jobs[event->job];
	struct amounts all = {{0}};

	for (uint32_t i = 0; sweep->surely && i < job->known_nodes; i++)
		for (int r = 0; r < PARTCAP_RESOURCES; r++)
			all.of[r] +=
				shape_has(history_shape(timeline->history,
							timeline_node(timeline, event->job, i)))
					.of[r];
	for (uint32_t i = 0; i < job->known_nodes; i++) {
		uint32_t number = timeline_node(timeline, event->job, i);
		struct ledger_node *node = &sweep->ledger->nodes[number];
		struct node_alloc alloc = timeline_alloc(timeline, sweep->ledger, event->job, i);

		if (sweep->surely && job->nodes > 1)
			lower_to_sure(&alloc, job, all, node->shape);
		if (event->kind == JOB_ENDS)
			partcap_ledger_remove(sweep->ledger, event->job, number);
		else if (!ledger_add(node, &alloc))
			return false;
		for (size_t s = 0; s < node->side_count; s++)
			if (alloc_counts_in(&alloc, node->sides[s].side))
				watch_share(sweep, number, &node->sides[s]);
	}
	return true;
}

static bool run_sweep(struct sweep *sweep)
{
	const struct timeline *timeline = sweep->timeline;
	size_t nodes = timeline->site->cluster->node_count;
	bool ok;

	sweep->ledger = partcap_ledger_create(timeline->site);
	for (size_t i = 0; sweep->ledger && i < nodes; i++)
		sweep->most_sides = max_of(sweep->most_sides, sweep->ledger->nodes[i].side_count);
	sweep->breaches =
		calloc(nodes * sweep->most_sides * PARTCAP_RESOURCES + 1, sizeof(*sweep->breaches));
	sweep->excesses = calloc(timeline->site->policy->count + 1, sizeof(*sweep->excesses));
	ok = sweep->ledger && sweep->breaches && sweep->excesses;
	for (size_t i = 0; ok && i < timeline->event_count; i++) {
		const struct history_event *event = &timeline->events[i];

		sweep->now = event->time;
		if (event->kind == JOB_STARTS || event->kind == JOB_ENDS)
			ok = apply(sweep, event);
	}
	partcap_ledger_destroy(sweep->ledger);
	free(sweep->breaches);
	return ok;
}

static json_t *excess_json(const partcap_site *site, size_t row, partcap_resource resource,
			   const struct breach_sum *excess, uint64_t sure_times)
{
	const partcap_policy *policy = site->policy;
	const struct partition_policy *owner =
		row < policy->count ? &policy->partitions[row] : policy_gpu_nodes_rules(policy);

	return json_pack("{s:o, s:s, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o}", "partition",
			 document_text(owner->name), "resource", resource_keys[resource], "times",
			 json_of_count(excess->times), "times_for_sure",
			 json_of_count(min_of(sure_times, excess->times)), "nodes",
			 json_of_count(excess->nodes), "node_hours",
			 json_of_hours(excess->node_seconds), "share", json_of_count(excess->share),
			 "peak", json_of_count(excess->peak), "peak_node",
			 document_text(site->cluster->nodes[excess->peak_node].name), "peak_day",
			 day_json(excess->peak_time / DAY_SECONDS));
}

json_t *timeline_exceeded(const struct timeline *timeline)
{
	struct sweep likely = {.timeline = timeline}, sure = {.timeline = timeline, .surely = true};
	json_t *rows = run_sweep(&likely) && run_sweep(&sure) ? json_array() : NULL;

	for (size_t row = 0; rows && row <= timeline->site->policy->count; row++)
		for (partcap_resource r = 0; r < PARTCAP_RESOURCES; r++)
			if (likely.excesses[row][r].times)
				json_array_append_new(rows,
						      excess_json(timeline->site, row, r,
								  &likely.excesses[row][r],
								  sure.excesses[row][r].times));
	free(likely.excesses);
	free(sure.excesses);
	return rows;
}
