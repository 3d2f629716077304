/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "usage/room.h"

#include "schedule/sockets.h"
#include "site/token.h"
#include "usage/scheduler.h"
#include "usage/sockets.h"

bool request_asks_for_gpus(const partcap_request *request)
{
	struct gpu_request gpus;
	struct slice bad;

	return tres_parse_request(request, &gpus, &bad) && gpus.count;
}

bool request_is_exclusive(const partcap_request *request)
{
	return request->flags & (PARTCAP_EXCLUSIVE | PARTCAP_EXCLUSIVE_USER |
				 PARTCAP_EXCLUSIVE_MCS | PARTCAP_EXCLUSIVE_TOPO);
}

bool queued_job_open(struct queued_job *job, const struct cluster_usage *usage,
		     const struct partition *partition, const partcap_request *request)
{
	bool is_capped =
		cap_counts_other_jobs(partition) || socket_cap_counts_other_jobs(partition);
	struct slice bad;

	job->usage = usage;
	job->partition = partition;
	job->footprint.group = NULL;
	job->standing =
		standing_of(usage->site, partition, request_asks_for_gpus(request),
			    policy_qos_borrows(usage->site->policy, slice_of(request->qos).start));
	job->is_exempt = exemption_find(usage->site->policy, partition->settings, request,
					partition->conf->name);
	job->is_released = false;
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

/* Whether the wrapper holds the job to that share. */
static bool is_held_to(const struct queued_job *job, int side)
{
	if (job->is_exempt || !standing_counts_in(&job->standing, side) ||
	    !side_is_enforced(job->usage->site, side))
		return false;
	return side == SIDE_CPU_JOBS ? !job->is_released
				     : partition_share_is_enforced(job->partition);
}

/* A request that leaves an amount open gets no more than the wrapper's shares. */
static struct amounts needs_on(const struct queued_job *job, const struct ledger_node *ledger,
			       bool greedy)
{
	const int sides[] = {job->standing.share, SIDE_CPU_JOBS};
	const partcap_footprint *range = &job->footprint.range;
	struct amounts needs;

	for (partcap_resource r = 0; r < PARTCAP_RESOURCES; r++) {
		bool wants_all = r == PARTCAP_MEMORY && resolved_wants_all_memory(&job->resolved);

		needs.of[r] = greedy ? range->most[r] : range->least[r];
		for (size_t i = 0; i < COUNT_OF(sides); i++)
			if (is_held_to(job, sides[i]))
				needs.of[r] = min_of(needs.of[r],
						     max_of(ledger_limit(ledger, sides[i], r),
							    wants_all ? 1 : range->least[r]));
	}
	return needs;
}

/* Shards go where their side has some already, if they can. */
static uint64_t gpus_for_parts(const struct ledger_node *ledger, int side)
{
	uint64_t shared = 0;

	for (size_t i = 0; i < ledger->alloc_count; i++)
		if (alloc_counts_in(&ledger->allocs[i], side))
			shared |= ledger->allocs[i].shared_gpus;
	return or_else(shared, 1);
}

/* A bit for each resource in which the job would take the side past its share. */
static unsigned excess_bits(const struct queued_job *job, const struct ledger_node *ledger,
			    int side, const struct amounts *needs)
{
	const struct gpu_request *gpus = &job->resolved.gpus;
	unsigned bits = 0;

	for (partcap_resource r = 0; ledger_find_side(ledger, side) && r < PARTCAP_RESOURCES; r++) {
		struct node_alloc alloc = {.standing = job->standing,
					   .is_exclusive =
						   request_is_exclusive(job->resolved.request)};
		partcap_resource excess;

		if (r == PARTCAP_GPUS && gpus->count && gpus->asks[0].unit != GPU_WHOLE)
			alloc.shared_gpus = gpus_for_parts(ledger, side);
		else
			alloc.amounts[r] = needs->of[r];
		excess = ledger_excess(ledger, side, &alloc);
		bits |= excess == PARTCAP_RESOURCES ? 0 : 1U << excess;
	}
	return bits;
}

/* The state stays as it is where the share has room, or the job gets a loan. */
static void judge_share(const struct queued_job *job, const struct ledger_node *ledger, int side,
			struct node_room *room)
{
	struct node_alloc alloc = {.standing = job->standing,
				   .is_exclusive = request_is_exclusive(job->resolved.request)};
	unsigned lacking = is_held_to(job, side) ? excess_bits(job, ledger, side, &room->needs) : 0,
		 never;
	struct ledger_node idle;

	if (!lacking) {
		if (is_held_to(job, side) && !(side == SIDE_CPU_JOBS && usage_lends(job->usage)))
			room->cpus = min_of(room->cpus,
					    minus(ledger_limit(ledger, side, PARTCAP_CPUS),
						  ledger_sum(ledger, side, NULL).of[PARTCAP_CPUS]));
		return;
	}
	if (side == SIDE_CPU_JOBS && usage_lends(job->usage)) {
		memcpy(alloc.amounts, room->needs.of, sizeof(alloc.amounts));
		room->needs_loan = true;
		room->loan = loan_judge(&job->usage->supply, ledger, &alloc);
		if (room->loan == LOAN_GRANTED)
			return;
	}
	idle = *ledger;
	idle.alloc_count = 0;
	never = excess_bits(job, &idle, side, &room->needs);
	room->state = never ? OVER_SHARE : SHARE_FULL;
	room->lacking = never ? never : lacking;
	room->side = side;
}

/* What Slurm itself keeps a partition to: MaxCPUsPerNode, and the tokens that a job asks for. */
static void judge_slurms_limits(const struct queued_job *job, const struct partition_usage *held,
				struct node_room *room)
{
	const struct node_usage *on_node = &job->usage->nodes[held->node];
	const struct partition *partition = held->partition;
	unsigned lacking = 0;

	for (partcap_resource r = 0; r < PARTCAP_RESOURCES; r++)
		if (partition->has_token[r] &&
		    token_amount(token_field(job->resolved.request, partition),
				 token_name(partition, r).text) >
			    minus(token_count(held->group, r), held->tokens[r]))
			lacking |= 1U << r;
	if (held->group->cpu_cap < on_node->has[PARTCAP_CPUS]) {
		uint64_t left = minus(held->group->cpu_cap, held->used[PARTCAP_CPUS]);

		room->cpus = min_of(room->cpus, left);
		/* Under ratio that cap is how the share is kept. */
		if (room->needs.of[PARTCAP_CPUS] > left && partition->totals == TOTALS_RATIO)
			lacking = excess_bits(job, on_node->ledger, held->share, &room->needs);
		room->by_cap = room->needs.of[PARTCAP_CPUS] > left && !lacking;
		lacking |= (unsigned)(room->needs.of[PARTCAP_CPUS] > left) << PARTCAP_CPUS;
	}
	if (!lacking)
		return;
	room->state = SHARE_FULL;
	room->lacking = lacking;
	room->side = held->share;
}

/* The free CPUs that the wrapper does not keep on the GPUs' sockets. */
static uint64_t left_beside_kept_cores(const struct queued_job *job,
				       const struct node_usage *on_node)
{
	const struct ledger_node *ledger = on_node->ledger;
	const struct node_alloc all = {.standing = job->standing, .cores = ledger->usable};
	struct cores held;
	uint64_t left = 0;

	if (job->resolved.gpus.count || !sockets_are_known(on_node) ||
	    sockets_allow(ledger, &all) ||
	    !(is_held_to(job, job->standing.share) ||
	      (is_held_to(job, SIDE_CPU_JOBS) && !usage_lends(job->usage))))
		return PARTCAP_UNCAPPED;
	held = sockets_cpu_job_cores(ledger, false);
	for (uint32_t socket = 0; socket < on_node->shape->first.sockets; socket++)
		left += min_of(socket_free_cpus(on_node, socket, false),
			       (uint64_t)sockets_room(ledger, &held, socket) *
				       on_node->shape->first.threads);
	return left;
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

	if (cpus > left_beside_kept_cores(job, on_node))
		return KEPT_CORES;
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

/* Whether the node has the shards or MPS. A GPU that a job has whole gives none. */
static bool has_parts(const struct queued_job *job, const struct node_usage *on_node,
		      const struct gpu_ask *ask)
{
	struct node_alloc alloc = {0};

	return alloc_add_gpus(&alloc, on_node->ledger, ask->unit, ask->type,
			      resolved_gpus_each(&job->resolved, ask)) &&
	       node_has_room(on_node->ledger, &alloc, false);
}

uint64_t queued_job_idle_gpus(const struct queued_job *job, const struct node_usage *on_node)
{
	const struct gpu_request *gpus = &job->resolved.gpus;
	uint64_t idle = node_idle_gpus(on_node), usable = 0;

	for (const struct gpu_ask *ask = gpus->asks; ask < gpus->asks + gpus->count; ask++) {
		uint64_t of_type = 0;

		if (ask->unit != GPU_WHOLE)
			return has_parts(job, on_node, ask) ? minus(on_node->has[PARTCAP_GPUS],
								    on_node->used[PARTCAP_GPUS])
							    : 0;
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

uint64_t queued_job_finds(const struct queued_job *job, const struct node_usage *on_node,
			  partcap_resource resource)
{
	return resource == PARTCAP_GPUS ? queued_job_idle_gpus(job, on_node)
					: minus(on_node->has[resource], on_node->used[resource]);
}

struct node_room room_on(struct queued_job *job, const struct partition_usage *held, bool greedy)
{
	const struct node_usage *on_node = &job->usage->nodes[held->node];
	struct node_room room = {.state = HAS_ROOM};

	if (job->footprint.group != held->group)
		footprint_compute(&job->resolved, held->group, &job->footprint);
	if (!job->footprint.lands || !queued_job_may_use(job, held->node))
		return (struct node_room){.state = UNSUITED};
	room.needs = needs_on(job, on_node->ledger, greedy);
	room.cpus = min_of(job->footprint.range.most[PARTCAP_CPUS],
			   queued_job_finds(job, on_node, PARTCAP_CPUS));
	judge_share(job, on_node->ledger, job->standing.share, &room);
	if (room.state == HAS_ROOM)
		judge_share(job, on_node->ledger, SIDE_CPU_JOBS, &room);
	if (room.state == HAS_ROOM)
		judge_slurms_limits(job, held, &room);
	if (room.state != HAS_ROOM)
		return room;
	for (partcap_resource r = 0; r < PARTCAP_RESOURCES; r++)
		room.lacking |= (unsigned)(room.needs.of[r] > queued_job_finds(job, on_node, r))
				<< r;
	if (job->resolved.gpus.count && !queued_job_idle_gpus(job, on_node))
		room.lacking |=
			(unsigned)(room.needs.of[PARTCAP_GPUS] || job->resolved.min_nodes == 1)
			<< PARTCAP_GPUS;
	room.state = room.lacking ? NODE_FULL : state_of_cores(job, held, room.needs.of);
	return room;
}
