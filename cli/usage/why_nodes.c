/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Why a job waits that has too little room, told by the node that comes nearest. */
#include "usage/sides.h"
#include "usage/sockets.h"
#include "usage/why.h"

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

static void answer_unsuited(const struct inquiry *inquiry, struct answer *answer)
{
	const struct partition *partition = inquiry->waiting.partition;

	if (partition->conf->max_cpus_per_node)
		answer_set(answer, "no-node-suits", CANNOT_TELL,
			   "Too few nodes could run it even when idle. partcap cannot tell whether "
			   "that is for MaxCPUsPerNode=%" PRIu32 " on partition %s.",
			   partition->conf->max_cpus_per_node, partition->conf->name);
	else
		answer_set(answer, "no-node-suits", NOT_THE_SPLIT,
			   "Too few nodes could run it even when idle.");
}

static void answer_node_full(struct inquiry *inquiry, const struct partition_usage *held,
			     struct answer *answer)
{
	const struct node_usage *on_node = &inquiry->waiting.usage->nodes[held->node];
	struct room room = room_on(&inquiry->waiting, held, false);
	partcap_resource r = room.lacking >> PARTCAP_MEMORY & 1 ? PARTCAP_MEMORY : PARTCAP_CPUS;
	const struct partition_usage *largest = NULL;

	for (const struct partition_usage *other = on_node->partitions;
	     other < on_node->partitions + on_node->partition_count; other++)
		if (!usage_same_side(held, other) &&
		    (!largest || other->used[r] > largest->used[r]))
			largest = other;
	if (!largest || !inquiry->rooms[held->node].by_other_side) {
		answer_set(answer, "nodes-full", NOT_THE_SPLIT,
			   "Its share has room, but other jobs hold the nodes themselves.");
		return;
	}
	answer_set(answer, "nodes-full", THE_SPLIT,
		   "The other side of the node leaves it too little. On %s%s it needs %s%s, but "
		   "only %s is free, and partition %s holds %s.",
		   name_of(inquiry, held),
		   inquiry->waiting.resolved.gpus.count ? ", where GPUs are idle," : "",
		   word_amount(r, room.state == NODE_FULL
					  ? inquiry->waiting.footprint.range.least[r]
					  : inquiry->waiting.footprint.range.most[r])
			   .text,
		   r == PARTCAP_MEMORY && resolved_wants_all_memory(&inquiry->waiting.resolved)
			   ? " (all the memory: it has --mem=0, or no --mem and no default)"
			   : "",
		   word_amount(r, minus(on_node->has[r], on_node->used[r])).text,
		   largest->partition->conf->name, word_amount(r, largest->used[r]).text);
}

static void answer_share_full(const struct inquiry *inquiry, const struct partition_usage *held,
			      struct answer *answer)
{
	const struct partition *partition = held->partition;

	if (inquiry->rooms[held->node].by_cap)
		answer_set(answer, "share-full", THE_SPLIT,
			   "It waits for its partition's MaxCPUsPerNode=%" PRIu32 " of a node.",
			   partition->conf->max_cpus_per_node);
	else if (partition->share_owner != partition)
		answer_set(answer, "share-full", THE_SPLIT,
			   "It waits for partition %s's share of a node, in which %s counts too.",
			   partition->share_owner->conf->name, partition->conf->name);
	else
		answer_set(answer, "share-full", THE_SPLIT,
			   "It waits for its partition's share of a node.");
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
	bool is_planned = answer_by_plans(inquiry, CAP_COUNTS_OTHERS, &other);

	answer_set(answer, "cap-counts-other-jobs", THE_SPLIT,
		   "Partition %s has MaxCPUsPerNode=%" PRIu32 ". Until it has run a job since the "
		   "last start or reconfigure, Slurm 24.11 counts all of a node's busy and "
		   "restricted cores against that, and other jobs hold %s of %s.%s%s",
		   conf->name, conf->max_cpus_per_node,
		   word_count(inquiry->waiting.usage->nodes[held->node].used[PARTCAP_CPUS], "CPU")
			   .text,
		   name_of(inquiry, held),
		   is_planned ? " If it has run one, the cause is this: " : "",
		   is_planned ? other.message : "");
}

void answer_by_nodes(struct inquiry *inquiry, enum node_state state, struct answer *answer)
{
	const struct partition_usage *held = example_of(inquiry, state);

	switch (held ? state : UNSUITED) {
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
			   "It waits for its partition's MaxCPUsPerSocket=%" PRIu32 " of a socket.",
			   held->partition->conf->max_cpus_per_socket);
		break;
	case SOCKET_FULL:
		answer_socket_full(inquiry, held, answer);
		break;
	case CAP_COUNTS_OTHERS:
		answer_cap(inquiry, held, answer);
		break;
	default:
		answer_unsuited(inquiry, answer);
	}
}
