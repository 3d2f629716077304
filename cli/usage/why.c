/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Why a job waits: for a share, for the nodes themselves, or for something else. */
#include <stdlib.h>
#include <string.h>

#include "base/arith.h"
#include "footprint/choice.h"
#include "footprint/partition_footprint.h"
#include "footprint/target.h"
#include "site/token.h"
#include "syntax/hostlist.h"
#include "usage/activity.h"

/* What a node is to the job. */
enum standing {
	UNSUITED,
	OUT_OF_SERVICE,
	SHARE_FULL,
	NODE_FULL,
	HAS_ROOM,
	STANDINGS,
};

struct inquiry {
	const json_t *activity, *job;
	const struct cluster_usage *usage;
	const struct partition *partition;
	struct resolved_request resolved;
	unsigned char *standing; /* of each node */
	unsigned char *lacking;	 /* a bit for each resource */
	uint64_t room;		 /* the CPUs that the job could have now */
};

static bool waits_for_resources(const char *reason)
{
	static const char *const reasons[] = {"Resources", "Priority",
					      "None",	   "ReqNodeNotAvail",
					      "Licenses",  "Nodes required for job are"};

	for (size_t i = 0; i < COUNT_OF(reasons); i++)
		if (!strncmp(reason, reasons[i], strlen(reasons[i])))
			return true;
	return !*reason;
}

static bool is_candidate(const struct inquiry *inquiry, const char *node)
{
	const char *named = inquiry->resolved.request->nodes;
	const char *excluded = slice_of(inquiry->resolved.request->exclude).start;
	uint64_t count;

	if (hostlist_count(excluded, &count) && hostlist_has(excluded, node))
		return false;
	return !named || !hostlist_count(named, &count) || count < inquiry->resolved.max_nodes ||
	       hostlist_has(named, node);
}

/* With `greedy`, a node counts as full if it has less than the job could use there. */
static void judge_usage(struct inquiry *inquiry, const struct partition_usage *held, bool greedy)
{
	const struct node_usage *on_node = &inquiry->usage->nodes[held->node];
	unsigned by_share = 0, by_node = 0;
	uint64_t cpus = 0;
	struct node_footprint footprint;

	footprint_compute(&inquiry->resolved, held->group, &footprint);
	if (!footprint.lands ||
	    !is_candidate(inquiry, inquiry->usage->site->cluster->nodes[held->node].name))
		return;
	for (partcap_resource r = 0; r < PARTCAP_RESOURCES; r++) {
		uint64_t need = greedy ? footprint.range.most[r] : footprint.range.least[r];
		uint64_t cap = usage_is_capped(held, r) ? held->group->share[r] : PARTCAP_UNCAPPED;
		uint64_t idle = minus(on_node->has[r], on_node->used[r]), left, charge = 0;

		if (r == PARTCAP_CPUS && held->group->cpu_cap < on_node->has[r])
			cap = min_of(cap, held->group->cpu_cap);
		left = minus(cap, held->used[r]);
		/* The scheduler goes by what jobs are charged, which can be more than they hold. */
		if (held->partition->has_token[r])
			charge = token_amount(
				token_field(inquiry->resolved.request, held->partition),
				token_name(held->partition, r).text);
		if (charge)
			left = minus(token_count(held->group, r), held->tokens[r]);
		if (r == PARTCAP_CPUS)
			cpus = min_of(min_of(idle, left), footprint.range.most[r]);
		by_share |= (unsigned)(or_else(charge, need) > left) << r;
		by_node |= (unsigned)(need > idle) << r;
	}
	inquiry->standing[held->node] = by_share ? SHARE_FULL : by_node ? NODE_FULL : HAS_ROOM;
	inquiry->lacking[held->node] = (unsigned char)(by_share ? by_share : by_node);
	if (!by_share && !by_node)
		inquiry->room += cpus;
}

/* Returns how many nodes have room. */
static uint64_t judge_nodes(struct inquiry *inquiry, bool greedy)
{
	const struct cluster_usage *usage = inquiry->usage;
	uint64_t with_room = 0;
	size_t index;
	json_t *state;

	memset(inquiry->standing, UNSUITED, usage->node_count);
	inquiry->room = 0;
	json_array_foreach(json_object_get(inquiry->activity, "nodes"), index, state) {
		int64_t node = cluster_find_node(usage->site->cluster,
						 slice_of(member_text(state, "name")));

		if (node >= 0 && member_is_true(state, "out_of_service") &&
		    usage_find(usage, (uint32_t)node, inquiry->partition) &&
		    is_candidate(inquiry, member_text(state, "name")))
			inquiry->standing[node] = OUT_OF_SERVICE;
	}
	for (const struct partition_usage *held = usage->partitions;
	     held < usage->partitions + usage->partition_count; held++) {
		if (held->partition != inquiry->partition ||
		    inquiry->standing[held->node] != UNSUITED)
			continue;
		judge_usage(inquiry, held, greedy);
		with_room += inquiry->standing[held->node] == HAS_ROOM;
	}
	return with_room;
}

static void add_nodes(const struct inquiry *inquiry, json_t *list, enum standing standing,
		      uint32_t *numbers)
{
	static const char *const names[] = {"unsuited", "out-of-service", "share-full", "node-full",
					    "has-room"};
	bool full = standing == SHARE_FULL || standing == NODE_FULL;

	for (unsigned lacking = full; lacking < (full ? 1U << PARTCAP_RESOURCES : 1); lacking++) {
		json_t *resources;
		size_t count = 0;

		for (uint32_t node = 0; node < inquiry->usage->node_count; node++)
			if (inquiry->standing[node] == standing &&
			    (!full || inquiry->lacking[node] == lacking))
				numbers[count++] = node;
		if (!count)
			continue;
		resources = json_array();
		for (int r = 0; r < PARTCAP_RESOURCES; r++)
			if (lacking & 1U << r)
				json_array_append_new(resources, json_string(resource_keys[r]));
		json_array_append_new(
			list,
			json_pack("{s:s, s:o, s:o, s:o}", "state", names[standing], "nodes",
				  json_of_nodes(inquiry->usage->site->cluster, numbers, count),
				  "count", json_of_count(count), "lacking", resources));
	}
}

/* The PreemptMode by which the waiting job could displace `holder`; NULL if it could not. */
static const char *preemption_of(const struct inquiry *inquiry, const json_t *holder)
{
	const json_t *partitions = json_object_get(inquiry->activity, "partitions");
	const json_t *own = json_object_get(partitions, inquiry->partition->conf->name);
	const json_t *other = json_object_get(partitions, member_text(holder, "partition"));
	const char *mode = member_text(other, "preempt_mode");

	if (!strstr(member_text(inquiry->activity, "preempt_type"), "partition_prio") ||
	    member_count(other, "tier") >= member_count(own, "tier") || !strcmp(mode, "OFF"))
		return NULL;
	return *mode ? mode : NULL;
}

/* On a node whose share is full only the partition's own jobs are in the way. */
static void add_holder(const struct inquiry *inquiry, json_t *holders, json_t *job,
		       uint32_t *numbers)
{
	const partcap_cluster *cluster = inquiry->usage->site->cluster;
	bool same = !strcmp(member_text(job, "partition"), inquiry->partition->conf->name);
	uint64_t amounts[PARTCAP_RESOURCES], total[PARTCAP_RESOURCES] = {0};
	size_t index, count = 0;
	json_t *hold;

	json_array_foreach(json_object_get(job, "holds"), index, hold) {
		int64_t node = activity_hold(cluster, hold, amounts);

		if (node < 0 || count == cluster->node_count ||
		    !(inquiry->standing[node] == NODE_FULL ||
		      (same && inquiry->standing[node] == SHARE_FULL)))
			continue;
		numbers[count++] = (uint32_t)node;
		for (int r = 0; r < PARTCAP_RESOURCES; r++)
			total[r] = plus(total[r], amounts[r]);
	}
	if (count)
		json_array_append_new(
			holders, json_pack("{s:s, s:s, s:s, s:s, s:o, s:o, s:o, s:o, s:s?}", "job",
					   member_text(job, "id"), "user", member_text(job, "user"),
					   "name", member_text(job, "name"), "partition",
					   member_text(job, "partition"), "nodes",
					   json_of_nodes(cluster, numbers, count), "cpus",
					   json_of_count(total[0]), "memory_mb",
					   json_of_count(total[1]), "gpus", json_of_count(total[2]),
					   "preemptible", preemption_of(inquiry, job)));
}

/* Returns the cause: HAS_ROOM, or what stands in the way. */
static enum standing inquire(struct inquiry *inquiry, uint32_t *numbers, json_t *partitions)
{
	const struct resolved_request *resolved = &inquiry->resolved;
	partcap_footprint footprint = partition_footprint_of(resolved).range;
	json_t *nodes = json_array(), *holders = json_array(), *job;
	bool enough = judge_nodes(inquiry, false) >= resolved->min_nodes;
	enum standing cause = HAS_ROOM;
	size_t index;

	/* Tasks that Slurm may place freely can find a little on each node, yet not enough. */
	if (enough && inquiry->room < resolved->min_cpus) {
		judge_nodes(inquiry, true);
		enough = false;
	}
	for (enum standing standing = OUT_OF_SERVICE; standing < STANDINGS; standing++)
		add_nodes(inquiry, nodes, standing, numbers);
	if (!enough) {
		static const enum standing order[] = {OUT_OF_SERVICE, NODE_FULL, SHARE_FULL};

		cause = UNSUITED;
		for (size_t i = 0; i < COUNT_OF(order); i++)
			if (memchr(inquiry->standing, (int)order[i], inquiry->usage->node_count))
				cause = order[i];
		json_array_foreach(json_object_get(inquiry->activity, "jobs"), index, job)
			add_holder(inquiry, holders, job, numbers);
		sort_by_member(holders, "cpus");
	}
	json_array_append_new(partitions,
			      json_pack("{s:o, s:o, s:o, s:o, s:o, s:o}", "partition",
					document_text(inquiry->partition->conf->name),
					"needs_nodes", json_of_count(resolved->min_nodes),
					"needs_cpus", json_of_count(resolved->min_cpus),
					"needs_each", json_of_amounts(footprint.least), "nodes",
					nodes, "holders", holders));
	return cause;
}

static enum standing inquire_all(struct inquiry *inquiry, uint32_t *numbers, json_t *partitions)
{
	static const int ranks[] = {
		[OUT_OF_SERVICE] = 1, [NODE_FULL] = 2, [SHARE_FULL] = 3, [HAS_ROOM] = 4};
	partcap_request request = activity_request(inquiry->job);
	enum standing cause = UNSUITED, here;
	struct targets targets;
	struct chosen chosen;
	struct slice bad;

	targets_resolve(inquiry->usage->site, request.partition, RECORDED, &targets);
	for (size_t i = 0; i < targets.count; i++) {
		inquiry->partition = targets.partitions[i];
		if (!request_resolve(&request, choice_apply(inquiry->partition, &request, &chosen),
				     RECORDED, raise_of_release(inquiry->partition),
				     &inquiry->resolved, &bad))
			continue;
		here = inquire(inquiry, numbers, partitions);
		cause = ranks[here] > ranks[cause] ? here : cause;
	}
	return cause;
}

json_t *activity_why(const json_t *activity, struct cluster_usage *usage, const json_t *job)
{
	static const struct answer {
		const char *cause, *message;
	} answers[] = {
		[UNSUITED] = {"no-node-suits",
			      "The split is not the cause: too few nodes could run "
			      "it even when idle."},
		[OUT_OF_SERVICE] = {"nodes-out-of-service",
				    "The split is not the cause: its nodes are down or drained."},
		[SHARE_FULL] = {"share-full", "It waits for its partition's share of a node."},
		[NODE_FULL] = {"nodes-full", "The split is not the cause: its share has room, but "
					     "other jobs hold the nodes themselves."},
		[HAS_ROOM] = {"has-room",
			      "The split is not the cause: its share and the nodes have "
			      "room. Priority, a reservation or a constraint can hold it."},
		{"other-reason", "The split is not the cause: it does not wait for resources."},
		{"not-pending", "It does not wait."},
	};
	const char *reason = member_text(job, "reason"), *state = member_text(job, "state");
	struct inquiry inquiry = {.activity = activity, .job = job, .usage = usage};
	uint32_t *numbers = calloc(usage->node_count + 1, sizeof(*numbers));
	json_t *notes = activity_count(activity, usage), *partitions = json_array();
	const struct answer *answer = &answers[STANDINGS + (strcmp(state, "PENDING") != 0)];

	inquiry.standing = calloc(usage->node_count + 1, 2);
	if (!numbers || !inquiry.standing) {
		json_decref(partitions);
		partitions = NULL;
	} else if (answer == &answers[STANDINGS] && waits_for_resources(reason)) {
		inquiry.lacking = inquiry.standing + usage->node_count;
		answer = &answers[inquire_all(&inquiry, numbers, partitions)];
	}
	if (json_array_size(partitions) && strstr(member_text(activity, "preempt_type"), "qos"))
		json_array_append_new(notes,
				      json_string("Preemption goes by QOS here, so partcap "
						  "cannot tell which jobs could be preempted."));
	free(inquiry.standing);
	free(numbers);
	return json_pack("{s:s, s:s, s:s, s:s, s:s, s:s, s:b, s:s, s:o, s:o}", "job",
			 member_text(job, "id"), "name", member_text(job, "name"), "user",
			 member_text(job, "user"), "state", state, "reason", reason, "cause",
			 answer->cause, "split_is_cause", answer == &answers[SHARE_FULL], "message",
			 answer->message, "partitions", partitions, "notes", notes);
}
