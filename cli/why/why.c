/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Why a job waits: what each node is to it, who holds those, and which answer follows. */
#include "why/why.h"

#include <stdlib.h>

#include "common/cli.h"
#include "common/gres_list.h"
#include "common/note.h"
#include "footprint/partition_footprint.h"
#include "footprint/target.h"
#include "usage/qos.h"

#define HIDDEN "PrivateData hides other users' jobs"

/* Returns how many nodes have room; `*cpus` is what the job could have of them. */
static uint64_t judge_nodes(struct inquiry *inquiry, bool greedy, uint64_t *cpus)
{
	const struct cluster_usage *usage = inquiry->waiting.usage;
	uint64_t with_room = 0;

	*cpus = 0;
	for (uint32_t node = 0; node < usage->node_count; node++) {
		const struct partition_usage *held =
			usage_find(usage, node, inquiry->waiting.partition);
		struct node_room *room = &inquiry->rooms[node];

		*room = held ? room_on(&inquiry->waiting, held, greedy) : (struct node_room){0};
		if (room->state > OVER_SHARE && usage->nodes[node].out_of_service)
			*room = (struct node_room){.state = OUT_OF_SERVICE};
		with_room += room->state == HAS_ROOM;
		*cpus += room->state == HAS_ROOM ? room->cpus : 0;
	}
	return with_room;
}

static void add_nodes(const struct inquiry *inquiry, json_t *list, enum node_state state,
		      unsigned lacking)
{
	static const char *const names[] = {[OVER_SHARE] = "over-share",
					    [OUT_OF_SERVICE] = "out-of-service",
					    [NODE_FULL] = "node-full",
					    [SHARE_FULL] = "share-full",
					    [KEPT_CORES] = "cores-kept",
					    [RESTRICTED_CORES] = "cores-restricted",
					    [SOCKET_CAP_FULL] = "socket-cap-full",
					    [SOCKET_FULL] = "socket-full",
					    [SOCKET_CAP_COUNTS_OTHERS] =
						    "socket-cap-counts-other-jobs",
					    [CAP_COUNTS_OTHERS] = "cap-counts-other-jobs",
					    [HAS_ROOM] = "has-room"};
	const struct cluster_usage *usage = inquiry->waiting.usage;
	json_t *resources;
	size_t count = 0;

	for (uint32_t node = 0; node < usage->node_count; node++)
		if (inquiry->rooms[node].state == state && inquiry->rooms[node].lacking == lacking)
			inquiry->numbers[count++] = node;
	if (!count || (state == HAS_ROOM && member_is_true(inquiry->activity, "jobs_hidden")))
		return;
	resources = json_array();
	for (int r = 0; r < PARTCAP_RESOURCES; r++)
		if (lacking & 1U << r)
			json_array_append_new(resources, json_string(resource_keys[r]));
	json_array_append_new(
		list, json_pack("{s:s, s:o, s:o, s:o}", "state", names[state], "nodes",
				json_of_nodes(usage->site->cluster, inquiry->numbers, count),
				"count", json_of_count(count), "lacking", resources));
}

/* The PreemptMode by which the waiting job could displace `holder`; NULL if it could not. */
static const char *preemption_of(const struct inquiry *inquiry, const json_t *holder)
{
	const json_t *partitions = json_object_get(inquiry->activity, "partitions");
	const json_t *own = json_object_get(partitions, inquiry->waiting.partition->conf->name);
	const json_t *other = json_object_get(partitions, member_text(holder, "partition"));
	const char *mode = member_text(other, "preempt_mode");
	const char *type = member_text(inquiry->activity, "preempt_type");

	if (strstr(type, "qos"))
		mode = qos_preempt_mode(inquiry->activity,
					slice_of(inquiry->waiting.resolved.request->qos).start,
					member_text(holder, "qos"));
	else if (!strstr(type, "partition_prio") ||
		 member_count(other, "tier") >= member_count(own, "tier"))
		return NULL;
	return *mode && strcmp(mode, "OFF") != 0 ? mode : NULL;
}

/* Where a share or a cap is full, only the jobs that count in it are in the way. */
static bool holds_back(const struct inquiry *inquiry, const json_t *job, const json_t *hold,
		       const struct node_room *room)
{
	const partcap_site *site = inquiry->waiting.usage->site;
	struct standing standing;
	struct gres_item item;

	if (room->state <= OUT_OF_SERVICE || room->state == HAS_ROOM ||
	    (room->lacking == 1U << PARTCAP_GPUS &&
	     !gres_list_next(&(const char *){member_text(hold, "gres")}, &item)))
		return false;
	if (room->by_cap || room->state == SOCKET_CAP_FULL)
		return !strcmp(member_text(job, "partition"),
			       inquiry->waiting.partition->conf->name);
	standing = activity_standing(site, job);
	return room->state != SHARE_FULL || standing_counts_in(&standing, room->side);
}

static void add_holder(const struct inquiry *inquiry, json_t *holders, const json_t *job)
{
	const partcap_site *site = inquiry->waiting.usage->site;
	uint64_t amounts[PARTCAP_RESOURCES], total[PARTCAP_RESOURCES] = {0};
	size_t index, count = 0;
	json_t *hold, *holder;

	json_array_foreach(json_object_get(job, "holds"), index, hold) {
		int64_t node = activity_hold(site->cluster, hold, amounts);

		if (node < 0 || count == site->cluster->node_count ||
		    !holds_back(inquiry, job, hold, &inquiry->rooms[node]))
			continue;
		inquiry->numbers[count++] = (uint32_t)node;
		for (int r = 0; r < PARTCAP_RESOURCES; r++)
			total[r] = plus(total[r], amounts[r]);
	}
	if (!count)
		return;
	holder = job_summary_json(job);
	json_object_set_new(holder, "nodes", json_of_nodes(site->cluster, inquiry->numbers, count));
	for (int r = 0; r < PARTCAP_RESOURCES; r++)
		json_object_set_new(holder, resource_keys[r], json_of_count(total[r]));
	json_object_set_new(holder, "preemptible", json_pack("s?", preemption_of(inquiry, job)));
	json_array_append_new(holders, holder);
}

/* HAS_ROOM if enough nodes have; or else the state of those that come nearest to it. */
static enum node_state find_state(struct inquiry *inquiry)
{
	const struct resolved_request *resolved = &inquiry->waiting.resolved;
	enum node_state nearest = UNSUITED;
	uint64_t cpus;

	if (judge_nodes(inquiry, false, &cpus) >= resolved->min_nodes) {
		if (cpus >= resolved->min_cpus)
			return HAS_ROOM;
		/* Freely placed tasks can find a little on each node, yet not enough. */
		judge_nodes(inquiry, true, &cpus);
	}
	for (size_t node = 0; node < inquiry->waiting.usage->node_count; node++)
		if (inquiry->rooms[node].state > nearest && inquiry->rooms[node].state != HAS_ROOM)
			nearest = inquiry->rooms[node].state;
	return nearest;
}

static json_t *partition_json(const struct inquiry *inquiry, enum node_state found)
{
	const struct resolved_request *resolved = &inquiry->waiting.resolved;
	partcap_footprint footprint = partition_footprint_of(resolved).range;
	json_t *nodes = json_array(), *holders = json_array(), *job;
	size_t index;

	for (enum node_state state = OVER_SHARE; state < NODE_STATES; state++)
		for (unsigned lacking = 0; lacking < 1U << PARTCAP_RESOURCES; lacking++)
			add_nodes(inquiry, nodes, state, lacking);
	json_array_foreach(json_object_get(inquiry->activity, "jobs"), index, job)
		if (found != HAS_ROOM)
			add_holder(inquiry, holders, job);
	sort_by_member(holders, "cpus");
	return json_pack("{s:o, s:o, s:o, s:o, s:o, s:o, s:O}", "partition",
			 document_text(inquiry->waiting.partition->conf->name), "needs_nodes",
			 json_of_count(resolved->min_nodes), "needs_cpus",
			 json_of_count(resolved->min_cpus), "needs_each",
			 json_of_amounts(footprint.least), "nodes", nodes, "holders", holders,
			 "ahead", inquiry->ahead);
}

static bool comment_starts(const json_t *job, const char *words)
{
	return !strncmp(member_text(job, "system_comment"), words, strlen(words));
}

/* The wrapper has seen the real allocation, of which the footprint is only a model. */
static bool answer_by_comment(struct inquiry *inquiry, struct why_answer *answer)
{
	const struct standing *standing = &inquiry->waiting.standing;
	bool too_large = comment_starts(inquiry->job, COMMENT_PREFIX COMMENT_TOO_LARGE);

	if (!too_large && !comment_starts(inquiry->job, COMMENT_PREFIX COMMENT_WAITS))
		return false;
	for (struct node_room *room = inquiry->rooms;
	     room < inquiry->rooms + inquiry->waiting.usage->node_count; room++)
		if (room->state == HAS_ROOM)
			*room = (struct node_room){.state = too_large ? OVER_SHARE : SHARE_FULL,
						   .side = standing->cpu_job ? SIDE_CPU_JOBS
									     : standing->share};
	answer_set(answer, too_large ? "over-share" : "share-full", THE_SPLIT,
		   "When Slurm last tried to start it, the wrapper found that it %s.",
		   member_text(inquiry->job, "system_comment") + strlen(COMMENT_PREFIX));
	return true;
}

/*
 * The wrapper's comment is about the share on the nodes where the job is planned. So it does not
 * say why the job gets no loan, or no other node.
 */
static bool comment_covers_room(const struct inquiry *inquiry)
{
	const partcap_cluster *cluster = inquiry->waiting.usage->site->cluster;
	const char *planned = member_text(inquiry->job, "planned_nodes");
	uint64_t count;
	bool is_planned = hostlist_size(planned, &count) && count;

	for (size_t node = 0; node < cluster->node_count; node++)
		if (inquiry->rooms[node].state == HAS_ROOM && !inquiry->rooms[node].needs_loan &&
		    (!is_planned || hostlist_has(planned, cluster->nodes[node].name)))
			return true;
	return false;
}

/* Returns the state that the answer rests on. */
static enum node_state answer_in_partition(struct inquiry *inquiry, struct why_answer *answer)
{
	enum node_state state = find_state(inquiry);
	bool is_blind = member_is_true(inquiry->activity, "jobs_hidden") &&
			state > OUT_OF_SERVICE && state != SHARE_FULL;

	if (state == HAS_ROOM && !is_blind && !comment_covers_room(inquiry) &&
	    answer_by_plans(inquiry, state, answer))
		return state;
	if ((state == HAS_ROOM || state == UNSUITED || is_blind) &&
	    answer_by_comment(inquiry, answer))
		return state == UNSUITED ? OVER_SHARE : SHARE_FULL;
	if (is_blind)
		answer_set(answer, "cannot-see", CANNOT_TELL,
			   HIDDEN
			   ", so partcap cannot see what holds its nodes, or what is ahead of it.");
	else if (state != HAS_ROOM)
		answer_by_nodes(inquiry, state, answer);
	else if (!answer_by_plans(inquiry, state, answer))
		answer_by_queue(inquiry, answer);
	return state;
}

/* The answer is that of the partition in which the job is nearest to a start. */
static void inquire(struct inquiry *inquiry, const struct cluster_usage *usage, json_t *partitions,
		    struct why_answer *answer)
{
	partcap_request request = activity_request(inquiry->job);
	enum node_state nearest = UNSUITED, state;
	struct targets targets;
	struct why_answer here;

	answer_set(answer, "no-node-suits", CANNOT_TELL,
		   "partcap cannot tell: it does not know the job's partition, or cannot read its "
		   "request.");
	targets_resolve(usage->site, request.partition, RECORDED, &targets);
	for (size_t i = 0; i < targets.count; i++) {
		if (!queued_job_open(&inquiry->waiting, usage, targets.partitions[i], &request))
			continue;
		inquiry->ahead = json_array();
		inquiry->waiting.is_released =
			comment_starts(inquiry->job, COMMENT_PREFIX "is released from");
		state = answer_in_partition(inquiry, &here);
		json_array_append_new(partitions, partition_json(inquiry, state));
		json_decref(inquiry->ahead);
		if (state < nearest)
			continue;
		nearest = state;
		*answer = here;
	}
}

static void note_rewrite(const json_t *job, json_t *notes)
{
	const char *comment = member_text(job, "admin_comment");
	char asked[PARTCAP_REPORT_SIZE];
	bool is_kept = note_asked(comment, asked, sizeof(asked));

	json_array_append_new(notes, json_of_format("partcap rewrote this job [%s].%s%s",
						    note_code(comment).text,
						    is_kept ? " Its owner asked for " : "",
						    is_kept ? asked : ""));
}

static json_t *answer_json(const json_t *job, const char *name, const struct why_answer *answer)
{
	bool clears = answer->blame == NOT_THE_SPLIT && strcmp(answer->cause, "not-pending") != 0;

	return json_pack("{s:s, s:s, s:s, s:s, s:s, s:s, s:o, s:o, s:O*}", "job",
			 strchr(name, '_') ? name : activity_job_name(job), "name",
			 member_text(job, "name"), "user", member_text(job, "user"), "state",
			 member_text(job, "state"), "reason", member_text(job, "reason"), "cause",
			 answer->cause, "split_is_cause",
			 answer->blame == CANNOT_TELL ? json_null()
						      : json_boolean(answer->blame == THE_SPLIT),
			 "message",
			 json_of_format("%s%s", answer->message,
					clears ? " The split is not the cause." : ""),
			 "system_comment", json_object_get(job, "system_comment"));
}

json_t *activity_why(const json_t *activity, struct cluster_usage *usage, const json_t *job,
		     const char *name)
{
	struct inquiry inquiry = {.activity = activity,
				  .job = job,
				  .rooms = calloc(usage->node_count + 1, sizeof(struct node_room)),
				  .numbers = calloc(usage->node_count + 1, sizeof(uint32_t))};
	json_t *notes = activity_count(activity, usage), *partitions = json_array(), *result = NULL;
	bool rewritten = *note_code(member_text(job, "admin_comment")).text;
	struct why_answer answer = {"not-pending", NOT_THE_SPLIT, "It does not wait."};

	if (notes && inquiry.rooms && inquiry.numbers) {
		activity_count_supply(activity, usage);
		if (activity_waits_for_resources(job))
			inquire(&inquiry, usage, partitions, &answer);
		else if (!strcmp(member_text(job, "state"), "PENDING"))
			answer_by_reason(activity, job, &answer);
		else if (!strcmp(member_text(job, "state"), "REVOKED"))
			answer_set(&answer, "not-pending", NOT_THE_SPLIT,
				   "Another cluster of the federation has taken it.");
		/* As its owner wrote it, it might fit; and hidden jobs might fill its share. */
		if (json_array_size(partitions) && answer.blame == NOT_THE_SPLIT &&
		    (rewritten || member_is_true(activity, "jobs_hidden")))
			answer.blame = CANNOT_TELL;
		result = answer_json(job, name, &answer);
	}
	if (rewritten)
		note_rewrite(job, notes);
	if (json_array_size(partitions) && member_is_true(activity, "jobs_hidden"))
		json_array_append_new(notes, json_string(HIDDEN "; to see them, " SEES_ALL "."));
	if (json_array_size(partitions) && strstr(member_text(activity, "preempt_type"), "qos") &&
	    !json_object_get(activity, "qos"))
		json_array_append_new(notes,
				      json_string("Preemption goes by QOS here, so partcap cannot "
						  "tell which jobs could be preempted."));
	free(inquiry.rooms);
	free(inquiry.numbers);
	json_object_set_new(result, "partitions", partitions);
	json_object_set_new(result, "notes", notes);
	return result;
}
