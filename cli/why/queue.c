/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Why a job that has room still waits: the waiting jobs that rank before it. */
#include "base/size.h"
#include "usage/scheduler.h"
#include "usage/sides.h"
#include "why/why.h"

#define BEHIND_COMMENT "partcap: waits behind job "
#define BF_RESOLUTION 60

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

static bool ranks_before(const struct inquiry *inquiry, const json_t *other)
{
	const struct partition *partition = partition_of(inquiry, other);
	uint64_t tier = inquiry->waiting.partition->conf->priority_tier;
	uint64_t priority = member_count(inquiry->job, "priority");

	if (!partition || !activity_waits_for_resources(other))
		return false;
	if (partition->conf->priority_tier != tier)
		return partition->conf->priority_tier > tier;
	if (member_count(other, "priority") != priority)
		return member_count(other, "priority") > priority;
	return member_count(other, "id") < member_count(inquiry->job, "id");
}

static bool is_on_other_side(const struct inquiry *inquiry, const json_t *other, uint32_t node)
{
	const struct cluster_usage *usage = inquiry->waiting.usage;
	const struct partition_usage *own = usage_find(usage, node, inquiry->waiting.partition);
	const struct partition_usage *its = usage_find(usage, node, partition_of(inquiry, other));

	return own && its && !usage_same_side(own, its) &&
	       (usage_is_split(own) || usage_is_split(its));
}

/* Whether the wrapper plans `job` on its own side of the node only. */
static bool is_planned_by_share(const struct cluster_usage *usage, const json_t *job, uint32_t node)
{
	const struct node_usage *on_node = &usage->nodes[node];
	partcap_request request = activity_request(job);

	if (request.reservation || request.licenses || strchr(member_text(job, "label"), '+') ||
	    request.flags & PARTCAP_EXCLUSIVE || (request.memory.kind && !request.memory.mb) ||
	    exemption_find(usage->site->policy, &usage->site->cluster->settings, &request,
			   request.partition))
		return false;
	for (const struct partition_usage *held = on_node->partitions;
	     held < on_node->partitions + on_node->partition_count; held++)
		if (usage_is_split(held) &&
		    partition_plans_by_share(usage->site, held->partition) &&
		    held->partition->rules->rule_modes[RULE_SHARE] == PARTCAP_MODE_ENFORCE)
			return true;
	return false;
}

/* Backfill starts a job on a planned node only if its time limit ends before the plan begins. */
static bool is_in_the_way(const struct inquiry *inquiry, const json_t *other)
{
	const partcap_cluster *cluster = inquiry->waiting.usage->site->cluster;
	uint64_t minutes = member_count(inquiry->job, "time_limit_minutes"), count;
	uint64_t end = plus(plus(member_count(inquiry->activity, "time"), times(minutes, 60)),
			    scheduler_parameter(cluster, "bf_resolution", BF_RESOLUTION));

	return hostlist_size(member_text(other, "planned_nodes"), &count) && count &&
	       ranks_before(inquiry, other) &&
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

	text_add(&text, "%.20s of %.32s in partition %.60s", member_text(job, "id"),
		 member_text(job, "user"), member_text(job, "partition"));
	return word;
}

/* Takes the nodes that the plan for `other` holds out of `numbers`. Returns how many are left. */
static size_t drop_planned(struct inquiry *inquiry, const json_t *other, size_t count,
			   bool *across_sides)
{
	const struct cluster_usage *usage = inquiry->waiting.usage;
	size_t left = 0;

	for (size_t i = 0; i < count; i++) {
		uint32_t node = inquiry->numbers[i];
		bool across = is_on_other_side(inquiry, other, node);

		if (hostlist_has(member_text(other, "planned_nodes"),
				 usage->site->cluster->nodes[node].name) &&
		    !(across && is_planned_by_share(usage, other, node)))
			*across_sides |= across;
		else
			inquiry->numbers[left++] = node;
	}
	return left;
}

static const json_t *named_by_wrapper(const struct inquiry *inquiry)
{
	const char *comment = member_text(inquiry->job, "system_comment"), *id;
	const json_t *other;

	if (strncmp(comment, BEHIND_COMMENT, strlen(BEHIND_COMMENT)) != 0)
		return NULL;
	id = comment + strlen(BEHIND_COMMENT);
	other = activity_find_job(inquiry->activity,
				  word_safe((struct slice){id, strspn(id, "0123456789_+")}).text);
	return activity_waits_for_resources(other) ? other : NULL;
}

bool answer_by_plans(struct inquiry *inquiry, enum node_state state, struct answer *answer)
{
	const json_t *first = named_by_wrapper(inquiry), *other;
	bool across_sides = false;
	size_t count = 0, index;

	if (first) {
		add_ahead(inquiry, first);
		for (uint32_t node = 0; node < inquiry->waiting.usage->node_count; node++)
			across_sides |= inquiry->rooms[node].state == state &&
					is_on_other_side(inquiry, first, node);
		answer_set(answer, "nodes-planned", across_sides ? THE_SPLIT : CANNOT_TELL,
			   "It has room, but job %s is ahead of it in the queue and is planned on "
			   "its nodes. Only a job whose time limit ends before that one starts can "
			   "go first.",
			   word_job(first).text);
		return true;
	}
	for (uint32_t node = 0; node < inquiry->waiting.usage->node_count; node++)
		if (inquiry->rooms[node].state == state)
			inquiry->numbers[count++] = node;
	json_array_foreach(json_object_get(inquiry->activity, "jobs"), index, other) {
		size_t before = count;

		if (count && is_in_the_way(inquiry, other))
			count = drop_planned(inquiry, other, count, &across_sides);
		if (count == before)
			continue;
		add_ahead(inquiry, other);
		first = first ? first : other;
	}
	if (!first || count >= inquiry->waiting.resolved.min_nodes) {
		json_array_clear(inquiry->ahead);
		return false;
	}
	answer_set(answer, "nodes-planned", across_sides ? THE_SPLIT : CANNOT_TELL,
		   "It has room, but job %s is ahead of it in the queue, and backfill has reserved "
		   "%s for that job. Only a job whose time limit ends before that one starts can "
		   "go first.%s",
		   word_job(first).text,
		   word_safe(slice_of(member_text(first, "planned_nodes"))).text,
		   across_sides
			   ? " Backfill has reserved the whole of each node, although the two jobs "
			     "would use different parts of it. `partcap doctor` says what helps."
			   : "");
	return true;
}

/* A node with room that is also in the partition of `other`, or -1. */
static int64_t common_node(const struct inquiry *inquiry, const json_t *other)
{
	const struct partition *partition = partition_of(inquiry, other);

	for (uint32_t node = 0; node < inquiry->waiting.usage->node_count; node++)
		if (inquiry->rooms[node].state == HAS_ROOM &&
		    usage_find(inquiry->waiting.usage, node, partition))
			return node;
	return -1;
}

void answer_by_queue(struct inquiry *inquiry, struct answer *answer)
{
	const partcap_cluster *cluster = inquiry->waiting.usage->site->cluster;
	uint64_t depth = scheduler_parameter(cluster, "bf_max_job_test", BF_MAX_JOB_TEST);
	uint64_t each = scheduler_parameter(cluster, "bf_max_job_part", 0), before = 0, own = 0;
	bool backfills = cluster->settings.backfills || !scheduler_is_known(cluster);
	const json_t *first = NULL, *other;
	enum blame blame = CANNOT_TELL;
	int64_t node;
	size_t index;

	json_array_foreach(json_object_get(inquiry->activity, "jobs"), index, other) {
		if (!ranks_before(inquiry, other))
			continue;
		before++;
		own += partition_of(inquiry, other) == inquiry->waiting.partition;
		if (first || (node = common_node(inquiry, other)) < 0)
			continue;
		first = other;
		add_ahead(inquiry, first);
		blame = is_on_other_side(inquiry, first, (uint32_t)node) ? THE_SPLIT : CANNOT_TELL;
	}
	if (!first)
		answer_set(answer, "has-room", CANNOT_TELL,
			   "Its share and the nodes have room, and partcap cannot tell what holds "
			   "it. It does not see reservations, licenses, topology or which cores "
			   "are free, and the scheduler may not have come to the job yet.");
	else if (backfills && (each && each < depth ? own >= each : before >= depth))
		answer_set(answer, "queue-too-deep", blame,
			   "It has room, but is queued behind %s, such as job %s. Backfill stops "
			   "at %s=%" PRIu64 ", so it does not try this one.",
			   word_count(before, "waiting job").text, word_job(first).text,
			   each && each < depth ? "bf_max_job_part" : "bf_max_job_test",
			   each && each < depth ? each : depth);
	else
		answer_set(answer, "behind-other-job", blame,
			   "It has room, but job %s is ahead of it in the queue, so the main "
			   "scheduler starts no later job on that partition's nodes. %s",
			   word_job(first).text,
			   backfills ? "Only backfill can start it. If backfill has run since, "
				       "partcap cannot tell why it did not."
				     : "There is no backfill to start it.");
}
