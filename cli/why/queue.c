/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Why a job that has room still waits: the waiting jobs that rank before it. */
#include "schedule/order.h"
#include "schedule/width.h"
#include "usage/scheduler.h"
#include "usage/sides.h"
#include "why/why.h"

#define BF_RESOLUTION 60

/* Another waiting job. */
struct rival {
	const json_t *job;
	partcap_request request;
	struct queued_job *queued; /* points into `request` */
	bool ranks_above;	   /* the one asked about */
};

/* How a rival stands to that job on one node. */
enum rivalry {
	SAME_SIDE,
	WHOLE_NODE, /* it is of another side, but backfill keeps the whole node for it */
	OWN_TURN,   /* it is planned in another side's turn, and keeps nothing from this one */
};

/* Of a list of partitions, Slurm tries the one with the highest tier first. */
static const struct partition *partition_of(const struct inquiry *inquiry, const json_t *job)
{
	const char *list = member_text(job, "partition");
	const struct partition *best = NULL, *next;
	struct slice name;

	while (slice_next(&list, &name))
		if ((next = site_find(inquiry->waiting.usage->site, name)) &&
		    (!best || next->conf->priority_tier > best->conf->priority_tier))
			best = next;
	return best;
}

static struct rank rank_of(const json_t *job, const struct partition *partition)
{
	return (struct rank){
		.in_reservation = json_object_get(json_object_get(job, "request"), "reservation"),
		.tier = partition->conf->priority_tier,
		.priority = clamp_u32(member_count(job, "priority")),
		.submitted = (int64_t)member_count(job, "submit_time"),
		.job_id = clamp_u32(member_count(job, "id"))};
}

/* False unless `job` waits for resources. */
static bool rival_open(struct rival *rival, const struct inquiry *inquiry, const json_t *job)
{
	const struct partition *partition = partition_of(inquiry, job);
	struct rank own = rank_of(inquiry->job, inquiry->waiting.partition), its;

	if (job == inquiry->job || !partition || !activity_waits_for_resources(job))
		return false;
	its = rank_of(job, partition);
	rival->ranks_above = rank_is_above(&its, &own);
	rival->job = job;
	rival->request = activity_request(job);
	return queued_job_open(rival->queued, inquiry->waiting.usage, partition, &rival->request);
}

/* The wrapper sees more of a job than Slurm shows, and can find it wide where this does not. */
static bool is_wide(struct queued_job *queued, const json_t *job,
		    const struct partition_usage *held)
{
	const partcap_request *request = queued->resolved.request;
	const char *options = queued->partition->settings->scheduler_parameters;
	struct width width = {.standing = queued->standing,
			      .need = room_on(queued, held, false).needs,
			      .is_bound = request->flags & PARTCAP_BIND_GPUS};

	return queued->is_exempt || queued->is_released || request_is_exclusive(request) ||
	       strchr(member_text(job, "label"), '+') ||
	       queued->partition->conf->oversubscribe == PARTCAP_OVERSUBSCRIBE_EXCLUSIVE ||
	       request->tasks_per_socket || request->sockets_per_node ||
	       (request->licenses && scheduler_has_option(options, "bf_licenses")) ||
	       width_exceeds_side(&width, queued->usage->nodes[held->node].ledger);
}

static enum rivalry rivalry_on(struct inquiry *inquiry, struct rival *rival, uint32_t node)
{
	struct queued_job *own = &inquiry->waiting, *its = rival->queued;
	const struct node_usage *on_node = &own->usage->nodes[node];
	const struct partition_usage *ours = usage_find(own->usage, node, own->partition);
	const struct partition_usage *theirs = usage_find(own->usage, node, its->partition);
	const partcap_site *site = own->usage->site;

	if (!theirs || side_on_node(on_node, ours, own->standing) ==
			       side_on_node(on_node, theirs, its->standing))
		return SAME_SIDE;
	if (own->standing.side == its->standing.side ||
	    !(side_has_turns(site, own->standing.side) || side_has_turns(site, its->standing.side)))
		return WHOLE_NODE;
	return is_wide(own, inquiry->job, ours) || is_wide(its, rival->job, theirs) ? WHOLE_NODE
										    : OWN_TURN;
}

static uint64_t option(const struct inquiry *inquiry, const char *name, uint64_t fallback)
{
	return scheduler_option(inquiry->waiting.partition->settings->scheduler_parameters, name,
				fallback);
}

/* Backfill starts a job on a planned node only if its time limit ends before the plan begins. */
static bool would_delay(const struct inquiry *inquiry, const json_t *other)
{
	uint64_t minutes = member_count(inquiry->job, "time_limit_minutes"), count;
	uint64_t end = plus(plus(member_count(inquiry->activity, "time"), times(minutes, 60)),
			    option(inquiry, "bf_resolution", BF_RESOLUTION));

	return hostlist_size(member_text(other, "planned_nodes"), &count) && count &&
	       (!minutes || end >= member_count(other, "planned_start"));
}

static void add_ahead(struct inquiry *inquiry, const json_t *other)
{
	json_t *summary = job_summary_json(other);

	json_object_set(summary, "planned_nodes", json_object_get(other, "planned_nodes"));
	json_object_set(summary, "planned_start", json_object_get(other, "planned_start"));
	json_array_append_new(inquiry->ahead, summary);
}

static struct word word_job(const json_t *job)
{
	struct word word;
	struct text text = text_open(word.text, sizeof(word.text));

	text_add(&text, "%.30s of %.32s in partition %.50s", activity_job_name(job),
		 member_text(job, "user"), member_text(job, "partition"));
	return word;
}

/* The plans that keep a job off the nodes that have room for it. */
struct plans {
	bool of_any_side; /* it has been planned as a wide job */
	const json_t *first;
	size_t nodes_left; /* in `numbers` */
	bool cross_sides, bar_loans;
};

static bool keeps_node(struct inquiry *inquiry, struct plans *plans, struct rival *rival,
		       uint32_t node)
{
	const char *name = inquiry->waiting.usage->site->cluster->nodes[node].name;
	enum rivalry rivalry;

	if (!hostlist_has(member_text(rival->job, "planned_nodes"), name))
		return false;
	/* A loan may delay no plan, whatever its side or rank. */
	if (inquiry->rooms[node].needs_loan) {
		plans->bar_loans |= !plans->first;
		return true;
	}
	if (!rival->ranks_above)
		return false;
	rivalry = rivalry_on(inquiry, rival, node);
	if (rivalry == OWN_TURN && !plans->of_any_side)
		return false;
	plans->cross_sides |= rivalry != SAME_SIDE;
	return true;
}

/* False if enough nodes in that state are left for the job. */
static bool find_plans(struct inquiry *inquiry, enum node_state state, struct plans *plans)
{
	const json_t *other;
	struct queued_job queued;
	struct rival rival = {.queued = &queued};
	size_t index;

	for (uint32_t node = 0; node < inquiry->waiting.usage->node_count; node++)
		if (inquiry->rooms[node].state == state)
			inquiry->numbers[plans->nodes_left++] = node;
	json_array_foreach(json_object_get(inquiry->activity, "jobs"), index, other) {
		size_t before = plans->nodes_left;

		if (!before || !would_delay(inquiry, other) || !rival_open(&rival, inquiry, other))
			continue;
		plans->nodes_left = 0;
		for (size_t i = 0; i < before; i++)
			if (!keeps_node(inquiry, plans, &rival, inquiry->numbers[i]))
				inquiry->numbers[plans->nodes_left++] = inquiry->numbers[i];
		if (plans->nodes_left == before)
			continue;
		add_ahead(inquiry, other);
		plans->first = plans->first ? plans->first : other;
	}
	if (plans->first && plans->nodes_left < inquiry->waiting.resolved.min_nodes)
		return true;
	json_array_clear(inquiry->ahead);
	return false;
}

static const char *why_whole_nodes(const struct inquiry *inquiry)
{
	const struct cluster_usage *usage = inquiry->waiting.usage;

	for (uint32_t node = 0; node < usage->node_count; node++)
		if (inquiry->rooms[node].state == HAS_ROOM && usage->nodes[node].ledger->is_split &&
		    usage->site->policy->plans_by_share &&
		    !wrapper_fault(usage->site->cluster->settings.wrapper))
			return " One of the two may need more than its side of a node, so they are "
			       "planned together.";
	return " Backfill has reserved the whole of each node, although the two jobs would use "
	       "different parts of it. `partcap doctor` says what helps.";
}

/* Backfill has then seen the job, and found something in its way. */
static bool is_planned_for_later(const struct inquiry *inquiry)
{
	return *member_text(inquiry->job, "planned_nodes") &&
	       member_count(inquiry->job, "planned_start") >
		       plus(member_count(inquiry->activity, "time"),
			    option(inquiry, "bf_resolution", BF_RESOLUTION));
}

bool answer_by_plans(struct inquiry *inquiry, enum node_state state, struct why_answer *answer)
{
	struct plans plans = {0};
	struct word nodes;

	if (!find_plans(inquiry, state, &plans)) {
		plans = (struct plans){.of_any_side = true};
		if (!is_planned_for_later(inquiry) || !find_plans(inquiry, state, &plans))
			return false;
	}
	nodes = word_safe(slice_of(member_text(plans.first, "planned_nodes")));
	if (plans.bar_loans)
		answer_set(answer, "nodes-planned", THE_SPLIT,
			   "It needs a loan, and a loan may delay no plan. So it waits behind job "
			   "%s, for which backfill has reserved %s.",
			   word_job(plans.first).text, nodes.text);
	else
		answer_set(
			answer, "nodes-planned", plans.cross_sides ? THE_SPLIT : CANNOT_TELL,
			"It has room, but waits behind job %s, for which backfill has reserved %s. "
			"Only a job whose time limit ends before that one starts can go first.%s",
			word_job(plans.first).text, nodes.text,
			plans.cross_sides ? why_whole_nodes(inquiry) : "");
	return true;
}

/* A node with room that is also in the rival's partition, or -1. */
static int64_t common_node(const struct inquiry *inquiry, const struct rival *rival)
{
	for (uint32_t node = 0; node < inquiry->waiting.usage->node_count; node++)
		if (inquiry->rooms[node].state == HAS_ROOM &&
		    usage_find(inquiry->waiting.usage, node, rival->queued->partition))
			return node;
	return -1;
}

/* The jobs ahead of the one asked about. */
struct queue_ahead {
	uint64_t tried, tried_in_partition; /* by backfill, in the same cycle */
	const json_t *first;		    /* of those that stop the main scheduler */
	enum rivalry rivalry;		    /* of `first` */
};

static struct queue_ahead look_ahead(struct inquiry *inquiry)
{
	bool goes_on = main_scheduler_goes_on(inquiry->waiting.usage->site->cluster);
	struct queue_ahead ahead = {0};
	struct rank best = {0}, rank;
	struct queued_job queued;
	struct rival rival = {.queued = &queued};
	const json_t *other;
	size_t index;

	json_array_foreach(json_object_get(inquiry->activity, "jobs"), index, other) {
		enum rivalry rivalry;
		int64_t node;

		if (!rival_open(&rival, inquiry, other) || !rival.ranks_above)
			continue;
		node = common_node(inquiry, &rival);
		rivalry = node < 0 ? SAME_SIDE : rivalry_on(inquiry, &rival, (uint32_t)node);
		ahead.tried += rivalry != OWN_TURN;
		ahead.tried_in_partition +=
			rivalry != OWN_TURN && queued.partition == inquiry->waiting.partition;
		rank = rank_of(other, queued.partition);
		if (node < 0 || (rivalry == OWN_TURN && goes_on) ||
		    (ahead.first && !rank_is_above(&rank, &best)))
			continue;
		ahead.first = other;
		ahead.rivalry = rivalry;
		best = rank;
	}
	return ahead;
}

void answer_by_queue(struct inquiry *inquiry, struct why_answer *answer)
{
	const partcap_cluster *cluster = inquiry->waiting.usage->site->cluster;
	uint64_t depth = option(inquiry, "bf_max_job_test", BF_MAX_JOB_TEST);
	uint64_t each = option(inquiry, "bf_max_job_part", 0);
	bool backfills = cluster->settings.backfills || !scheduler_is_known(cluster);
	struct queue_ahead ahead = look_ahead(inquiry);
	bool by_partition = each && ahead.tried_in_partition >= each;
	enum blame blame = ahead.rivalry == SAME_SIDE ? CANNOT_TELL : THE_SPLIT;

	if (!ahead.first) {
		answer_set(answer, "has-room", CANNOT_TELL,
			   "Its share and the nodes have room, and partcap cannot tell what holds "
			   "it. It does not see reservations, licenses, topology or which cores "
			   "are free, and the scheduler may not have come to the job yet.");
		return;
	}
	add_ahead(inquiry, ahead.first);
	if (backfills && (by_partition || (ahead.tried >= depth && (!each || each >= depth))))
		answer_set(answer, "queue-too-deep", blame,
			   "It has room, but is queued behind %s, such as job %s. Backfill stops "
			   "at %s=%" PRIu64 ", so it does not try this one.",
			   word_count(ahead.tried, "waiting job").text, word_job(ahead.first).text,
			   by_partition ? "bf_max_job_part" : "bf_max_job_test",
			   by_partition ? each : depth);
	else
		answer_set(answer, "behind-other-job", blame,
			   "It has room, but waits behind job %s, since the main scheduler starts "
			   "no later job on that partition's nodes. %s",
			   word_job(ahead.first).text,
			   !backfills ? "There is no backfill to start it."
			   : ahead.rivalry == OWN_TURN
				   ? "Backfill can start it in its side's next turn."
				   : "Only backfill can start it. If backfill has run since, "
				     "partcap cannot tell why it did not.");
}
