/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Why a job waits that has too little room, told by the node that comes nearest. */
#include "usage/scheduler.h"
#include "usage/sockets.h"
#include "why/why.h"

static const char *name_of(const struct inquiry *inquiry, const struct partition_usage *held)
{
	return inquiry->waiting.usage->site->cluster->nodes[held->node].name;
}

/* Of the nodes in that state: one with the GPUs, and of those the one that lacks least. */
static const struct partition_usage *example_of(const struct inquiry *inquiry,
						enum node_state state)
{
	const struct cluster_usage *usage = inquiry->waiting.usage;
	const struct partition_usage *example = NULL;
	double least = 0;

	for (uint32_t node = 0; node < usage->node_count; node++) {
		const struct node_room *room = &inquiry->rooms[node];
		partcap_resource r = scarcest(room->lacking);
		double distance;

		if (room->state != state)
			continue;
		distance = (double)(r == PARTCAP_GPUS) * 2 -
			   (double)queued_job_finds(&inquiry->waiting, &usage->nodes[node], r) /
				   (double)max_of(room->needs.of[r], 1);
		if (example && distance >= least)
			continue;
		example = usage_find(usage, node, inquiry->waiting.partition);
		least = distance;
	}
	return example;
}

/* The setting that splits the partition's nodes without the policy, or NULL. */
static const char *splitting_setting(const struct partition *partition)
{
	if (partition->conf->max_cpus_per_node)
		return "its partition's MaxCPUsPerNode";
	if (partition->conf->max_cpus_per_socket)
		return "its partition's MaxCPUsPerSocket";
	for (size_t i = 0; i < partition->group_count; i++)
		if (partition->groups[i].shape->first.restricted_cores_per_gpu)
			return "the nodes' RestrictedCoresPerGPU";
	return NULL;
}

static void answer_unsuited(const struct inquiry *inquiry, struct why_answer *answer)
{
	const char *setting = splitting_setting(inquiry->waiting.partition);

	if (setting)
		answer_set(answer, "no-node-suits", CANNOT_TELL,
			   "Too few nodes could run it even when idle. partcap cannot tell whether "
			   "that is because of %s.",
			   setting);
	else
		answer_set(answer, "no-node-suits", NOT_THE_SPLIT,
			   "Too few nodes could run it even when idle.");
}

/* Empty unless the policy lends. */
static const char *why_no_loan(const struct node_room *room)
{
	static const char *const causes[] = {
		[LOAN_GRANTED] = "",
		[LOAN_NO_ROOM] = " It gets no loan, since the node is too full.",
		[LOAN_BELOW_FLOOR] = " It gets no loan, since too few GPUs would stay ready.",
		[LOAN_WANTED] =
			" It gets no loan, since waiting GPU jobs need what it could borrow."};

	return room->needs_loan ? causes[room->loan] : "";
}

static void answer_share_full(const struct inquiry *inquiry, const struct partition_usage *held,
			      struct why_answer *answer)
{
	const struct partition *partition = held->partition;
	const struct node_room *room = &inquiry->rooms[held->node];

	if (room->side == SIDE_CPU_JOBS)
		answer_set(answer, "share-full", THE_SPLIT,
			   "It waits for room in the share of jobs without a GPU.%s",
			   why_no_loan(room));
	else if (room->by_cap)
		answer_set(answer, "share-full", THE_SPLIT,
			   "With it, its partition's jobs would exceed MaxCPUsPerNode=%" PRIu32 ".",
			   partition->conf->max_cpus_per_node);
	else if (partition->share_owner != partition)
		answer_set(answer, "share-full", THE_SPLIT,
			   "It waits for room in partition %s's share, in which the jobs of %s "
			   "count too.",
			   partition->share_owner->conf->name, partition->conf->name);
	else
		answer_set(answer, "share-full", THE_SPLIT,
			   "It waits for room in partition %s's share.", partition->conf->name);
}

static void answer_socket_full(const struct inquiry *inquiry, const struct partition_usage *held,
			       struct why_answer *answer)
{
	const struct node_usage *on_node = &inquiry->waiting.usage->nodes[held->node];
	const struct ledger_node *ledger = on_node->ledger;
	uint32_t cores = on_node->shape->first.cores;
	char sockets[600];
	struct text text = text_open(sockets, sizeof(sockets));
	bool by_share = false;

	for (uint32_t socket = 0; socket < on_node->shape->first.sockets; socket++) {
		if (!socket_idle_gpus(on_node, socket))
			continue;
		text_join(&text, "; ", "socket %" PRIu32 " has %s and %s", socket,
			  word_count(socket_idle_gpus(on_node, socket), "idle GPU").text,
			  word_count(socket_free_cpus(on_node, socket, false), "free CPU").text);
		for (const struct node_alloc *alloc = ledger->allocs;
		     alloc < ledger->allocs + ledger->alloc_count; alloc++)
			by_share |=
				alloc->standing.side != SIDE_REST &&
				cores_count(&alloc->cores, socket * cores, (socket + 1) * cores);
	}
	answer_set(answer, "socket-full", by_share ? THE_SPLIT : CANNOT_TELL,
		   "It needs cores on its GPUs' own sockets, and those are too full. On %s, %s.",
		   name_of(inquiry, held), sockets);
}

/* Slurm does not show whether the partition has run a job, so a plan may be the cause instead. */
static void answer_cap(struct inquiry *inquiry, const struct partition_usage *held,
		       struct why_answer *answer)
{
	const partcap_partition *conf = held->partition->conf;
	struct why_answer other;
	enum node_state state = inquiry->rooms[held->node].state;
	bool is_planned = answer_by_plans(inquiry, state, &other),
	     by_node = state == CAP_COUNTS_OTHERS;

	answer_set(answer, "cap-counts-other-jobs", THE_SPLIT,
		   "Partition %s has %s=%" PRIu32
		   ". Until it has run a job since the last start or reconfigure, this release of "
		   "Slurm counts all partitions' jobs, and restricted cores, against that. Other "
		   "jobs hold %s of %s.%s%s",
		   conf->name, by_node ? "MaxCPUsPerNode" : "MaxCPUsPerSocket",
		   by_node ? conf->max_cpus_per_node : conf->max_cpus_per_socket,
		   word_count(inquiry->waiting.usage->nodes[held->node].used[PARTCAP_CPUS], "CPU")
			   .text,
		   name_of(inquiry, held),
		   is_planned ? " If it has run one, the cause is this: " : "",
		   is_planned ? other.message : "");
}

static void answer_over_share(const struct inquiry *inquiry, const struct partition_usage *held,
			      struct why_answer *answer)
{
	const struct node_room *room = &inquiry->rooms[held->node];
	const struct cluster_usage *usage = inquiry->waiting.usage;
	partcap_resource r = scarcest(room->lacking);
	char share[200];
	struct text text = text_open(share, sizeof(share));

	side_add_share(usage->site, room->side, r, &text);
	answer_set(
		answer, "over-share", THE_SPLIT,
		"It needs %s than all of %s, which on %s is %s.%s %s",
		request_is_exclusive(inquiry->waiting.resolved.request)
			? "a node to itself, and so more"
			: "more",
		share, name_of(inquiry, held),
		word_amount(r, ledger_limit(usage->nodes[held->node].ledger, room->side, r)).text,
		why_no_loan(room),
		room->needs_loan ? "Such jobs are released from the share one at a time, in the "
				   "order of the queue."
				 : "It starts once it asks for less, or the share is raised.");
}

void answer_by_nodes(struct inquiry *inquiry, enum node_state state, struct why_answer *answer)
{
	const struct partition_usage *held = example_of(inquiry, state);

	switch (held ? state : UNSUITED) {
	case OVER_SHARE:
		answer_over_share(inquiry, held, answer);
		break;
	case OUT_OF_SERVICE:
		answer_set(answer, "nodes-out-of-service", NOT_THE_SPLIT,
			   "Its nodes are down or drained.");
		break;
	case NODE_FULL:
		answer_node_full(inquiry, held, answer);
		break;
	case SHARE_FULL:
		answer_share_full(inquiry, held, answer);
		break;
	case KEPT_CORES:
		answer_set(answer, "cores-kept", THE_SPLIT,
			   "Its share has room, but the free cores of %s are those that are kept "
			   "on its GPUs' sockets.",
			   name_of(inquiry, held));
		break;
	case RESTRICTED_CORES:
		answer_set(answer, "cores-restricted", THE_SPLIT,
			   "The free cores of %s are kept for GPU jobs by "
			   "RestrictedCoresPerGPU=%" PRIu32 ".",
			   name_of(inquiry, held),
			   held->group->shape->first.restricted_cores_per_gpu);
		break;
	case SOCKET_CAP_FULL:
		answer_set(answer, "socket-cap-full", THE_SPLIT,
			   "With it, its partition's jobs would exceed MaxCPUsPerSocket=%" PRIu32
			   ".",
			   held->partition->conf->max_cpus_per_socket);
		break;
	case SOCKET_FULL:
		answer_socket_full(inquiry, held, answer);
		break;
	case SOCKET_CAP_COUNTS_OTHERS:
	case CAP_COUNTS_OTHERS:
		answer_cap(inquiry, held, answer);
		break;
	default:
		answer_unsuited(inquiry, answer);
	}
}
