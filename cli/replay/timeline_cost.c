/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What a policy would have cost CPU jobs. Each start is put to the wrapper's own checks, on the
 * nodes that the job really had. A job that fails them is counted, and stays out of the ledger.
 */
#include "base/arith.h"
#include "replay/timeline.h"
#include "schedule/loan.h"

/* In a long history the ready GPUs are counted anew only so many times. */
#define MOST_RECOUNTS 5000

enum start {
	START_FITS,
	START_LENT,
	START_HELD_BACK,
	START_REJECTED,
	STARTS,
};

struct cost {
	const struct timeline *timeline;
	partcap_ledger *ledger;
	bool lends;
	uint64_t released_until; /* the end of the job that is released from the share */
	struct gpu_supply supply;
	uint64_t next_recount, recount_step;
	struct gpu_supply came, went; /* their `wanted` sums up the waits that began, and ended */
	uint64_t jobs[STARTS];
	double cpu_seconds[STARTS];
};

static void count_supply(struct gpu_supply *supply, const partcap_ledger *ledger)
{
	supply_open(supply, ledger->site->policy);
	for (size_t i = 0; i < ledger->node_count; i++)
		supply_add_node(supply, &ledger->nodes[i], true);
}

static bool gets_loan(struct cost *cost, const struct ledger_node *node,
		      const struct node_alloc *alloc, uint64_t now)
{
	if (!cost->lends)
		return false;
	if (loan_is_harmless(node, alloc))
		return true;
	if (now >= cost->next_recount) {
		count_supply(&cost->supply, cost->ledger);
		cost->next_recount = now + cost->recount_step;
	}
	for (size_t i = 0; i < cost->supply.count; i++)
		cost->supply.types[i].wanted =
			cost->came.types[i].wanted - cost->went.types[i].wanted;
	if (loan_judge(&cost->supply, node, alloc) != LOAN_GRANTED)
		return false;
	supply_take(&cost->supply, node, alloc);
	return true;
}

/* Under "ready", jobs that are larger than the share run one at a time. */
static bool is_released(struct cost *cost, const struct ledger_node *node,
			const struct node_alloc *alloc, const struct history_event *event)
{
	const struct history *history = cost->timeline->history;
	bool is_larger = false;

	for (partcap_resource r = 0; r < PARTCAP_RESOURCES; r++)
		is_larger |= alloc->amounts[r] > ledger_limit(node, SIDE_CPU_JOBS, r);
	if (!cost->lends || !is_larger || event->time < cost->released_until)
		return false;
	cost->released_until = or_else(history->jobs[event->job].end, history->latest);
	return true;
}

static enum start judge_start(struct cost *cost, const struct history_event *event)
{
	const struct timeline *timeline = cost->timeline;
	const struct judged_job *judged = &timeline->judged[event->job];
	enum start start = START_FITS;

	if (judged->is_rejected)
		return START_REJECTED;
	for (uint32_t i = 0;
	     !judged->is_exempt && i < timeline->history->jobs[event->job].known_nodes; i++) {
		const struct ledger_node *node =
			&cost->ledger->nodes[timeline_node(timeline, event->job, i)];
		struct node_alloc alloc = timeline_alloc(timeline, cost->ledger, event->job, i);

		if (ledger_excess(node, alloc.standing.share, &alloc) != PARTCAP_RESOURCES)
			return START_HELD_BACK;
		if (!alloc.standing.cpu_job ||
		    ledger_excess(node, SIDE_CPU_JOBS, &alloc) == PARTCAP_RESOURCES)
			continue;
		if (!gets_loan(cost, node, &alloc, event->time))
			return is_released(cost, node, &alloc, event) ? START_LENT
								      : START_HELD_BACK;
		start = START_LENT;
	}
	return start;
}

static bool start_job(struct cost *cost, const struct history_event *event)
{
	const struct timeline *timeline = cost->timeline;
	const struct history_job *job = &timeline->history->jobs[event->job];
	enum start start = judge_start(cost, event);

	if (!job->gpus_asked) {
		cost->jobs[start]++;
		cost->cpu_seconds[start] +=
			(double)job->total[PARTCAP_CPUS] *
			(double)(or_else(job->end, timeline->history->latest) - job->start);
	}
	for (uint32_t i = 0; start <= START_LENT && i < job->known_nodes; i++) {
		struct node_alloc alloc = timeline_alloc(timeline, cost->ledger, event->job, i);

		if (!ledger_add(&cost->ledger->nodes[timeline_node(timeline, event->job, i)],
				&alloc))
			return false;
	}
	return true;
}

static bool apply(struct cost *cost, const struct history_event *event)
{
	const struct history_job *job = &cost->timeline->history->jobs[event->job];

	if (event->kind == JOB_STARTS)
		return start_job(cost, event);
	if (event->kind != JOB_ENDS)
		supply_add_wanted(event->kind == WAIT_STARTS ? &cost->came : &cost->went, job->unit,
				  job->type_asked, job->gpus_asked);
	for (uint32_t i = 0; event->kind == JOB_ENDS && i < job->known_nodes; i++)
		partcap_ledger_remove(cost->ledger, event->job,
				      timeline_node(cost->timeline, event->job, i));
	return true;
}

static json_t *cost_json(const struct cost *cost)
{
	static const char *const keys[STARTS] = {"fit", "lent", "held_back", "rejected"};
	json_t *result = json_object();
	double all = 0;

	for (enum start start = 0; start < STARTS; start++) {
		json_object_set_new(result, keys[start],
				    json_pack("{s:o, s:o}", "jobs",
					      json_of_count(cost->jobs[start]), "cpu_hours",
					      json_of_hours(cost->cpu_seconds[start])));
		all += cost->cpu_seconds[start];
	}
	json_object_set_new(result, "cpu_hours", json_of_hours(all));
	json_object_set_new(result, "percent_affected",
			    json_of_percent(cost->cpu_seconds[START_HELD_BACK] +
						    cost->cpu_seconds[START_REJECTED],
					    all));
	return result;
}

json_t *timeline_cost(const struct timeline *timeline)
{
	struct cost cost = {.timeline = timeline, .ledger = partcap_ledger_create(timeline->site)};
	size_t count = timeline->event_count;
	bool ok = cost.ledger;

	if (ok && timeline->site->policy->gpu_nodes) {
		cost.lends = timeline->site->policy->gpu_nodes->lends;
		count_supply(&cost.came, cost.ledger);
		cost.went = cost.came;
	}
	if (count > MOST_RECOUNTS)
		cost.recount_step = (timeline->events[count - 1].time - timeline->events[0].time) /
				    MOST_RECOUNTS;
	for (size_t i = 0; ok && i < count; i++)
		ok = apply(&cost, &timeline->events[i]);
	partcap_ledger_destroy(cost.ledger);
	return ok ? cost_json(&cost) : NULL;
}
