/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Why a job waits that has too little room, told by the node that comes nearest. */
#include "usage/scheduler.h"
#include "usage/sides.h"
#include "usage/sockets.h"
#include "why/why.h"

static const char *name_of(const struct inquiry *inquiry, const struct partition_usage *held)
{
	return inquiry->waiting.usage->site->cluster->nodes[held->node].name;
}

static const struct partition_usage *example_of(const struct inquiry *inquiry,
						enum node_state state)
{
	const struct partition_usage *example = NULL;

	for (uint32_t node = 0; node < inquiry->waiting.usage->node_count; node++)
		if (inquiry->rooms[node].state == state &&
		    (!example || (inquiry->rooms[node].by_other_side &&
				  !inquiry->rooms[example->node].by_other_side)))
			example = usage_find(inquiry->waiting.usage, node,
					     inquiry->waiting.partition);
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

static void answer_unsuited(const struct inquiry *inquiry, struct answer *answer)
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

static void answer_lent(const struct inquiry *inquiry, const struct partition_usage *borrower,
			struct answer *answer)
{
	const struct partition *partition = borrower->partition;
	bool may_preempt = partition_preempts(inquiry->waiting.partition, partition) ||
			   partition->settings->preempt_type == PARTCAP_PREEMPT_BY_QOS;

	answer_set(answer, "lent", THE_SPLIT,
		   "Jobs of partition %s have borrowed what it needs of %s. %s",
		   partition->conf->name, name_of(inquiry, borrower),
		   may_preempt ? "It starts once Slurm has preempted them; `partcap doctor` says "
				 "what can delay that."
			       : "It cannot preempt them; `partcap doctor` has the fix.");
}

static partcap_resource scarcest(unsigned lacking)
{
	if (lacking >> PARTCAP_GPUS & 1)
		return PARTCAP_GPUS;
	return lacking >> PARTCAP_MEMORY & 1 ? PARTCAP_MEMORY : PARTCAP_CPUS;
}

static void answer_node_full(struct inquiry *inquiry, const struct partition_usage *held,
			     struct answer *answer)
{
	const struct node_usage *on_node = &inquiry->waiting.usage->nodes[held->node];
	struct node_room room = room_on(&inquiry->waiting, held, false);
	partcap_resource r = scarcest(room.lacking);
	uint64_t idle = r == PARTCAP_GPUS ? queued_job_idle_gpus(&inquiry->waiting, on_node)
					  : minus(on_node->has[r], on_node->used[r]);
	const partcap_footprint *footprint = &inquiry->waiting.footprint.range;
	const struct partition_usage *largest = NULL, *borrower = NULL;

	for (const struct partition_usage *other = on_node->partitions;
	     other < on_node->partitions + on_node->partition_count; other++) {
		if (usage_same_side(held, other))
			continue;
		if (!largest || other->used[r] > largest->used[r])
			largest = other;
		if (partition_borrows(other->partition) && other->used[r])
			borrower = other;
	}
	if (partition_borrows(held->partition)) {
		answer_set(answer, "nodes-full", NOT_THE_SPLIT,
			   "Its partition only borrows what is idle, and too little is idle.");
		return;
	}
	if (!largest || !inquiry->rooms[held->node].by_other_side) {
		answer_set(
			answer, "nodes-full", NOT_THE_SPLIT,
			"Other jobs hold what it needs of the nodes, and no share is in its way.");
		return;
	}
	if (borrower && footprint->least[r] <= plus(idle, borrower->used[r])) {
		answer_lent(inquiry, borrower, answer);
		return;
	}
	answer_set(
		answer, "nodes-full", THE_SPLIT,
		"Other partitions' jobs leave it too little. On %s%s it needs %s%s, but the node "
		"has only %s free, and partition %s holds %s.",
		name_of(inquiry, held),
		inquiry->waiting.resolved.gpus.count && r != PARTCAP_GPUS ? ", where GPUs are idle,"
									  : "",
		word_amount(r, room.state == NODE_FULL ? footprint->least[r] : footprint->most[r])
			.text,
		r == PARTCAP_MEMORY && resolved_wants_all_memory(&inquiry->waiting.resolved)
			? " (all the memory: it has --mem=0, or no --mem and no default)"
			: "",
		word_amount(r, idle).text, largest->partition->conf->name,
		word_amount(r, largest->used[r]).text);
}

static void answer_share_full(const struct inquiry *inquiry, const struct partition_usage *held,
			      struct answer *answer)
{
	const struct partition *partition = held->partition;

	if (inquiry->rooms[held->node].by_cap)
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
			       struct answer *answer)
{
	const struct node_usage *on_node = &inquiry->waiting.usage->nodes[held->node];
	char sockets[600];
	struct text text = text_open(sockets, sizeof(sockets));
	bool by_share = false;

	for (uint32_t socket = 0; socket < on_node->shape->first.sockets; socket++) {
		if (!socket_idle_gpus(on_node, socket))
			continue;
		text_join(&text, "; ", "socket %" PRIu32 " has %s and %s", socket,
			  word_count(socket_idle_gpus(on_node, socket), "idle GPU").text,
			  word_count(socket_free_cpus(on_node, socket, false), "free CPU").text);
		for (size_t i = 0; i < on_node->partition_count; i++)
			by_share |= !on_node->partitions[i].for_gpu_jobs &&
				    on_node->partitions[i].socket_cpus[socket];
	}
	answer_set(answer, "socket-full", by_share ? THE_SPLIT : CANNOT_TELL,
		   "It needs cores on its GPUs' own sockets, and those are too full. On %s, %s.",
		   name_of(inquiry, held), sockets);
}

/* Slurm does not show whether the partition has run a job, so a plan may be the cause instead. */
static void answer_cap(struct inquiry *inquiry, const struct partition_usage *held,
		       struct answer *answer)
{
	const partcap_partition *conf = held->partition->conf;
	struct answer other;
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
			      struct answer *answer)
{
	partcap_resource r = scarcest(inquiry->rooms[held->node].lacking);

	answer_set(answer, "over-share", THE_SPLIT,
		   "It needs more of a node than its partition's whole share, which on %s is %s. "
		   "It cannot start until it asks for less or the share is raised.",
		   name_of(inquiry, held), word_amount(r, held->group->share[r]).text);
}

void answer_by_nodes(struct inquiry *inquiry, enum node_state state, struct answer *answer)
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
