/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "usage/room.h"

#include "site/token.h"
#include "usage/scheduler.h"
#include "usage/sides.h"
#include "usage/sockets.h"

bool queued_job_open(struct queued_job *job, const struct cluster_usage *usage,
		     const struct partition *partition, const partcap_request *request)
{
	bool is_capped =
		cap_counts_other_jobs(partition) || socket_cap_counts_other_jobs(partition);
	struct slice bad;

	job->usage = usage;
	job->partition = partition;
	job->footprint.group = NULL;
	job->partition_is_idle = true;
	for (size_t i = 0; is_capped && i < usage->partition_count; i++)
		if (usage->partitions[i].partition == partition &&
		    usage->partitions[i].used[PARTCAP_CPUS])
			job->partition_is_idle = false;
	return request_resolve(request, choice_apply(partition, request, &job->chosen), RECORDED,
			       raise_of_release(partition), &job->resolved, &bad);
}

bool queued_job_may_use(const struct queued_job *job, uint32_t node)
{
	const char *name = job->usage->site->cluster->nodes[node].name;
	const char *named = job->resolved.request->nodes;
	const char *excluded = slice_of(job->resolved.request->exclude).start;
	uint64_t count;

	if (hostlist_size(excluded, &count) && hostlist_has(excluded, name))
		return false;
	return !named || !hostlist_size(named, &count) || count < job->resolved.max_nodes ||
	       hostlist_has(named, name);
}

static uint64_t need_of(const struct queued_job *job, const struct partition_usage *held,
			partcap_resource r, bool greedy)
{
	uint64_t need = greedy ? job->footprint.range.most[r] : job->footprint.range.least[r];
	bool takes_what_there_is =
		greedy || (r == PARTCAP_MEMORY && resolved_wants_all_memory(&job->resolved));

	if (takes_what_there_is && partition_is_wrapped(held->partition))
		return min_of(need, held->group->share[r]);
	return need;
}

/* What is left of the share. With tokens, `*need` becomes the job's charge, which can be more. */
static uint64_t share_left(const struct queued_job *job, const struct partition_usage *held,
			   partcap_resource r, uint64_t *need)
{
	const struct ledger_node *ledger = job->usage->nodes[held->node].ledger;
	const struct partition *partition = held->partition;
	uint64_t charge = partition->has_token[r]
				  ? token_amount(token_field(job->resolved.request, partition),
						 token_name(partition, r).text)
				  : 0;

	if (charge) {
		*need = charge;
		return minus(token_count(held->group, r), held->tokens[r]);
	}
	if (!ledger_caps(ledger, held->share, r))
		return PARTCAP_UNCAPPED;
	return minus(ledger_limit(ledger, held->share, r),
		     ledger_sum(ledger, held->share, NULL).of[r]);
}

static uint64_t held_by_other_side(const struct node_usage *on_node,
				   const struct partition_usage *held, partcap_resource r)
{
	uint64_t sum = 0;

	for (const struct partition_usage *other = on_node->partitions;
	     other < on_node->partitions + on_node->partition_count; other++)
		if (!usage_same_side(held, other) &&
		    (usage_is_split(held) || usage_is_split(other) ||
		     partition_borrows(other->partition)))
			sum = plus(sum, other->used[r]);
	return sum;
}

/* The CPUs that MaxCPUsPerSocket leaves the partition. */
static uint64_t left_by_socket_cap(const struct node_usage *on_node,
				   const struct partition_usage *held)
{
	uint64_t cap = held->partition->conf->max_cpus_per_socket, left = 0;

	if (!cap || !sockets_are_known(on_node))
		return PARTCAP_UNCAPPED;
	for (uint32_t socket = 0; socket < on_node->shape->first.sockets; socket++)
		if (held->socket_cpus[socket] < cap)
			left += min_of(cap, socket_free_cpus(on_node, socket, false));
	return left;
}

static bool all_sockets_reach(const struct node_usage *on_node, uint64_t cap)
{
	bool reach = sockets_are_known(on_node);

	for (uint32_t socket = 0; reach && socket < on_node->shape->first.sockets; socket++)
		reach = socket_cpus(on_node, socket) - socket_free_cpus(on_node, socket, false) >=
			cap;
	return reach;
}

/* The most CPUs that can be free outside the restricted cores. */
static uint64_t left_unrestricted(const struct node_usage *on_node)
{
	uint64_t left = minus(on_node->has[PARTCAP_CPUS], node_restricted_cpus(on_node));

	for (size_t i = 0; i < on_node->partition_count; i++)
		if (!on_node->partitions[i].used[PARTCAP_GPUS])
			left = minus(left, on_node->partitions[i].used[PARTCAP_CPUS]);
	return left;
}

static bool needs_own_socket(const struct resolved_request *resolved)
{
	const partcap_request *request = resolved->request;

	return resolved->gpus.count && (request->flags & PARTCAP_BIND_GPUS ||
					request->tres_per_socket || request->tasks_per_socket);
}

/* Whether the sockets of the idle GPUs have the cores for a job that must stay on them. */
static bool sockets_suit(const struct node_usage *on_node, const uint64_t *needs)
{
	uint64_t gpus = 0, cpus = 0;

	if (!on_node->binds_gpus || !sockets_are_known(on_node))
		return true;
	for (uint32_t socket = 0; socket < on_node->shape->first.sockets; socket++) {
		uint64_t idle = socket_idle_gpus(on_node, socket);
		uint64_t free = socket_free_cpus(on_node, socket, false);

		if (!idle || !free)
			continue;
		gpus += idle;
		/* A single GPU has a single socket. */
		cpus = needs[PARTCAP_GPUS] == 1 ? max_of(cpus, free) : cpus + free;
	}
	return gpus >= needs[PARTCAP_GPUS] && cpus >= needs[PARTCAP_CPUS];
}

/* For a node that has the amounts. */
static enum node_state state_of_cores(const struct queued_job *job,
				      const struct partition_usage *held, const uint64_t *needs)
{
	const struct node_usage *on_node = &job->usage->nodes[held->node];
	uint64_t cpus = needs[PARTCAP_CPUS];
	uint64_t restricted = job->resolved.gpus.count ? 0 : node_restricted_cpus(on_node);

	if (restricted && cpus > left_unrestricted(on_node))
		return RESTRICTED_CORES;
	if (cpus > left_by_socket_cap(on_node, held))
		return SOCKET_CAP_FULL;
	if (needs_own_socket(&job->resolved) && !sockets_suit(on_node, needs))
		return SOCKET_FULL;
	if (cap_counts_other_jobs(held->partition) && job->partition_is_idle &&
	    plus(plus(on_node->used[PARTCAP_CPUS], restricted), cpus) >
		    held->partition->conf->max_cpus_per_node)
		return CAP_COUNTS_OTHERS;
	if (socket_cap_counts_other_jobs(held->partition) && job->partition_is_idle &&
	    all_sockets_reach(on_node, held->partition->conf->max_cpus_per_socket))
		return SOCKET_CAP_COUNTS_OTHERS;
	return HAS_ROOM;
}

uint64_t queued_job_idle_gpus(const struct queued_job *job, const struct node_usage *on_node)
{
	const struct gpu_request *gpus = &job->resolved.gpus;
	uint64_t idle = node_idle_gpus(on_node), usable = 0;

	for (const struct gpu_ask *ask = gpus->asks; ask < gpus->asks + gpus->count; ask++) {
		uint64_t of_type = 0;

		if (ask->unit != GPU_WHOLE)
			return minus(on_node->has[PARTCAP_GPUS], on_node->used[PARTCAP_GPUS]);
		if (!ask->type.length)
			return idle;
		for (size_t i = 0; i < on_node->shape->kind_count; i++) {
			const struct node_gpus *kind = &on_node->shape->kinds[i];

			if (kind->unit == GPU_WHOLE && slice_equal(kind->type, ask->type))
				of_type += minus(kind->count, on_node->kinds_used[i]);
		}
		if (of_type < resolved_gpus_each(&job->resolved, ask))
			return 0;
		usable += of_type;
	}
	return min_of(idle, usable);
}

struct node_room room_on(struct queued_job *job, const struct partition_usage *held, bool greedy)
{
	const struct node_usage *on_node = &job->usage->nodes[held->node];
	uint64_t needs[PARTCAP_RESOURCES], cpus;
	unsigned by_share = 0, by_node = 0, by_own_side = 0, over_share = 0;
	bool by_cap;

	if (job->footprint.group != held->group)
		footprint_compute(&job->resolved, held->group, &job->footprint);
	if (!job->footprint.lands || !queued_job_may_use(job, held->node))
		return (struct node_room){.state = UNSUITED};
	cpus = held->group->cpu_cap < on_node->has[PARTCAP_CPUS]
		       ? minus(held->group->cpu_cap, held->used[PARTCAP_CPUS])
		       : PARTCAP_UNCAPPED;
	by_cap = need_of(job, held, PARTCAP_CPUS, greedy) > cpus;
	for (partcap_resource r = 0; r < PARTCAP_RESOURCES; r++) {
		uint64_t charge = needs[r] = need_of(job, held, r, greedy);
		uint64_t idle = r == PARTCAP_GPUS ? queued_job_idle_gpus(job, on_node)
						  : minus(on_node->has[r], on_node->used[r]);
		uint64_t left = share_left(job, held, r, &charge);

		if (r == PARTCAP_CPUS)
			cpus = min_of(min_of(cpus, job->footprint.range.most[r]),
				      min_of(idle, left));
		by_share |= (unsigned)(charge > left) << r;
		over_share |= (unsigned)(!greedy && usage_is_capped(held, r) &&
					 needs[r] > held->group->share[r])
			      << r;
		by_node |= (unsigned)(needs[r] > idle) << r;
		by_own_side |=
			(unsigned)(needs[r] > plus(idle, held_by_other_side(on_node, held, r)))
			<< r;
	}
	if (over_share && partition_is_wrapped(held->partition))
		return (struct node_room){.state = OVER_SHARE, .lacking = over_share};
	if (by_share || by_cap)
		return (struct node_room){.state = SHARE_FULL,
					  .lacking = by_share | (unsigned)by_cap << PARTCAP_CPUS,
					  .by_cap = !by_share};
	if (by_node)
		return (struct node_room){
			.state = NODE_FULL, .lacking = by_node, .by_other_side = !by_own_side};
	return (struct node_room){.state = state_of_cores(job, held, needs), .cpus = cpus};
}
