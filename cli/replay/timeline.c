/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "replay/timeline.h"

#include <stdlib.h>
#include <string.h>

#include "base/arith.h"
#include "common/calendar.h"
#include "schedule/ledger.h"
#include "syntax/hostlist.h"

#define NO_PARTITION UINT32_MAX
#define STARTS ((uint64_t)1 << 31)

struct past_run {
	uint64_t total[PARTCAP_RESOURCES];
	size_t first_node;
	uint32_t start, end;	     /* `end` is 0 for a job that still runs */
	uint32_t node_count, listed; /* those that the cluster has, and all */
	uint32_t partition;
};

/* Of one share and one resource. */
struct share_excess {
	uint64_t times, peak, share, peak_time, nodes;
	uint32_t peak_node;
	double node_seconds;
};

struct breach {
	uint32_t changed; /* when the jobs last went over their share of the node, or back */
	bool over;
};

struct sweep {
	struct cluster_usage *usage;
	partcap_ledger *ledger;
	size_t most_sides; /* of one node */
	bool surely;	   /* a job on several nodes counts only with what each must have held */
	struct share_excess *excesses;
	struct breach *breaches;
	uint64_t now, stranded, first_day;
	double stranded_seconds, *by_day;
};

struct visit {
	struct timeline *timeline;
	const partcap_cluster *cluster;
};

static bool add_node(const char *name, void *context)
{
	const struct visit *visit = context;
	struct timeline *timeline = visit->timeline;
	int64_t node = cluster_find_node(visit->cluster, slice_of(name));
	uint32_t *nodes;

	if (node < 0)
		return true;
	nodes = array_grow(timeline->nodes, timeline->node_count, sizeof(*nodes));
	if (!nodes)
		return false;
	timeline->nodes = nodes;
	timeline->nodes[timeline->node_count++] = (uint32_t)node;
	return true;
}

bool timeline_add(struct timeline *timeline, const partcap_site *site,
		  const struct partition *partition, const struct past_job *job)
{
	struct visit visit = {timeline, site->cluster};
	struct past_run run = {.first_node = timeline->node_count,
			       .start = clamp_u32(job->start),
			       .end = clamp_u32(job->end),
			       .listed = clamp_u32(job->held.nodes),
			       .partition = partition ? (uint32_t)(partition - site->partitions)
						      : NO_PARTITION};
	struct past_run *runs;

	timeline->latest = max_of(max_of(timeline->latest, clamp_u32(job->submit)),
				  max_of(run.start, run.end));
	if (!job->start || job->start == job->end || !*job->nodes)
		return true;
	if (!hostlist_each(job->nodes, add_node, &visit))
		return false;
	runs = array_grow(timeline->runs, timeline->run_count, sizeof(run));
	if (!runs)
		return false;
	timeline->runs = runs;
	memcpy(run.total, job->held.amount, sizeof(run.total));
	run.node_count = (uint32_t)(timeline->node_count - run.first_node);
	timeline->spread_jobs += run.listed > 1;
	timeline->lost_jobs += run.node_count < run.listed;
	timeline->runs[timeline->run_count++] = run;
	return true;
}

static void pass_time(struct sweep *sweep, uint64_t until)
{
	while (sweep->stranded && !sweep->surely && sweep->now < until) {
		uint64_t day = sweep->now / DAY_SECONDS,
			 stop = min_of(until, (day + 1) * DAY_SECONDS);
		double seconds = (double)sweep->stranded * (double)(stop - sweep->now);

		sweep->stranded_seconds += seconds;
		sweep->by_day[day - sweep->first_day] += seconds;
		sweep->now = stop;
	}
	sweep->now = until;
}

static void watch_share(struct sweep *sweep, uint32_t number, int side)
{
	const struct ledger_node *node = &sweep->ledger->nodes[number];
	const struct node_side *found = ledger_find_side(node, side);
	struct amounts held = ledger_sum(node, side, NULL);

	for (partcap_resource r = 0; found && r < PARTCAP_RESOURCES; r++) {
		size_t place = number * sweep->most_sides + (size_t)(found - node->sides);
		struct breach *breach = &sweep->breaches[place * PARTCAP_RESOURCES + r];
		struct share_excess *excess =
			&sweep->excesses[(size_t)side * PARTCAP_RESOURCES + r];
		uint64_t share = ledger_limit(node, side, r);
		bool over = ledger_caps(node, side, r) && held.of[r] > share;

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
		*breach = (struct breach){(uint32_t)sweep->now, over};
	}
}

/* `all` is what the job's nodes have together, and `has` what this one has. */
static uint64_t amount_on_node(const struct sweep *sweep, const struct past_run *run,
			       uint64_t total, uint64_t all, uint64_t has)
{
	if (!sweep->surely || run->listed <= 1)
		return clamp_u32(div_down(total, run->listed));
	if (run->node_count < run->listed)
		return 0;
	return clamp_u32(minus(total, all - has));
}

static bool apply(struct sweep *sweep, const struct past_run *run, uint32_t id,
		  const uint32_t *nodes, bool starts)
{
	struct cluster_usage *usage = sweep->usage;
	const struct partition *partition =
		run->partition == NO_PARTITION ? NULL : &usage->site->partitions[run->partition];
	struct hold hold = {.job_id = id,
			    .standing = standing_of(usage->site, partition, true, false)};
	uint64_t all[PARTCAP_RESOURCES] = {0};

	for (uint32_t i = 0; sweep->surely && i < run->node_count; i++)
		for (int r = 0; r < PARTCAP_RESOURCES; r++)
			all[r] += usage->nodes[nodes[i]].has[r];
	for (uint32_t i = 0; i < run->node_count; i++) {
		const struct node_usage *on_node = &usage->nodes[nodes[i]];

		for (int r = 0; r < PARTCAP_RESOURCES; r++)
			hold.amounts[r] =
				amount_on_node(sweep, run, run->total[r], all[r], on_node->has[r]);
		sweep->stranded -= node_stranded_gpus(on_node);
		(starts ? usage_add : usage_remove)(usage, nodes[i], partition, hold.amounts);
		sweep->stranded += node_stranded_gpus(on_node);
		if (!starts)
			partcap_ledger_remove(sweep->ledger, id, nodes[i]);
		else if (!ledger_add(&sweep->ledger->nodes[nodes[i]], &hold))
			return false;
		watch_share(sweep, nodes[i], hold.standing.share);
	}
	return true;
}

static int by_value(const void *left, const void *right)
{
	uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;

	return (a > b) - (a < b);
}

/* Each is a time, then whether a job starts, then its index; so ends come before starts. */
static uint64_t *sorted_events(const struct timeline *timeline, size_t *count)
{
	uint64_t *events = calloc(timeline->run_count * 2 + 1, sizeof(*events));

	*count = 0;
	for (size_t i = 0; events && i < timeline->run_count; i++) {
		uint64_t start = timeline->runs[i].start;
		uint64_t end = or_else(timeline->runs[i].end, timeline->latest);

		if (start < end) {
			events[(*count)++] = start << 32 | STARTS | i;
			events[(*count)++] = end << 32 | i;
		}
	}
	if (events)
		qsort(events, *count, sizeof(*events), by_value);
	return events;
}

static bool run_sweep(struct sweep *sweep, const struct timeline *timeline, const uint64_t *events,
		      size_t count)
{
	const partcap_site *site = sweep->usage->site;
	bool ok;

	sweep->ledger = partcap_ledger_create(site);
	for (size_t i = 0; sweep->ledger && i < site->cluster->node_count; i++)
		sweep->most_sides = max_of(sweep->most_sides, sweep->ledger->nodes[i].side_count);
	sweep->breaches =
		calloc(site->cluster->node_count * sweep->most_sides * PARTCAP_RESOURCES + 1,
		       sizeof(*sweep->breaches));
	sweep->excesses =
		calloc(site->policy->count * PARTCAP_RESOURCES + 1, sizeof(*sweep->excesses));
	ok = sweep->ledger && sweep->breaches && sweep->excesses;
	for (size_t i = 0; ok && i < count; i++) {
		uint32_t id = events[i] & (STARTS - 1);
		const struct past_run *run = &timeline->runs[id];

		pass_time(sweep, events[i] >> 32);
		ok = apply(sweep, run, id, timeline->nodes + run->first_node, events[i] & STARTS);
	}
	partcap_ledger_destroy(sweep->ledger);
	return ok;
}

static bool has_excess(const struct sweep *sweep)
{
	for (size_t i = 0; i < sweep->usage->site->policy->count * PARTCAP_RESOURCES; i++)
		if (sweep->excesses[i].times)
			return true;
	return false;
}

static json_t *excesses_json(const struct sweep *likely, const struct sweep *sure)
{
	const partcap_site *site = likely->usage->site;
	json_t *list = json_array();

	for (size_t i = 0; i < site->policy->count * PARTCAP_RESOURCES; i++) {
		const struct share_excess *excess = &likely->excesses[i];

		if (!excess->times)
			continue;
		json_array_append_new(
			list,
			json_pack(
				"{s:o, s:s, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o}", "partition",
				document_text(site->policy->partitions[i / PARTCAP_RESOURCES].name),
				"resource", resource_keys[i % PARTCAP_RESOURCES], "times",
				json_of_count(excess->times), "times_for_sure",
				json_of_count(min_of(sure->excesses[i].times, excess->times)),
				"nodes", json_of_count(excess->nodes), "node_hours",
				json_of_hours(excess->node_seconds), "share",
				json_of_count(excess->share), "peak", json_of_count(excess->peak),
				"peak_node",
				document_text(site->cluster->nodes[excess->peak_node].name),
				"peak_day", day_json(excess->peak_time / DAY_SECONDS)));
	}
	return list;
}

static json_t *days_json(const struct sweep *sweep, size_t days)
{
	json_t *list = json_array();

	for (size_t i = 0; i < days; i++)
		if (sweep->by_day[i] > 0)
			json_array_append_new(
				list, json_pack("{s:o, s:o}", "day", day_json(sweep->first_day + i),
						"gpu_hours", json_of_hours(sweep->by_day[i])));
	return list;
}

json_t *timeline_review(const struct timeline *timeline, struct cluster_usage *usage)
{
	struct sweep likely = {.usage = usage}, sure = {.usage = usage, .surely = true};
	json_t *result = NULL;
	size_t count, days;
	uint64_t *events = sorted_events(timeline, &count);

	likely.first_day = count ? (events[0] >> 32) / DAY_SECONDS : 0;
	days = count ? (events[count - 1] >> 32) / DAY_SECONDS - likely.first_day + 1 : 0;
	likely.by_day = calloc(days + 1, sizeof(*likely.by_day));
	if (events && likely.by_day && run_sweep(&likely, timeline, events, count) &&
	    (!has_excess(&likely) || run_sweep(&sure, timeline, events, count)))
		result = json_pack("{s:o, s:o, s:o}", "exceeded",
				   excesses_json(&likely, sure.excesses ? &sure : &likely),
				   "stranded_gpu_hours", json_of_hours(likely.stranded_seconds),
				   "stranded_by_day", days_json(&likely, days));
	free(likely.by_day);
	free(likely.breaches);
	free(likely.excesses);
	free(sure.breaches);
	free(sure.excesses);
	free(events);
	return result;
}

void timeline_clear(struct timeline *timeline)
{
	free(timeline->runs);
	free(timeline->nodes);
}
