/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "repair/suggest.h"

#include "base/arith.h"
#include "check/slurm_limits.h"
#include "footprint/spread.h"
#include "footprint/target.h"
#include "repair/steps.h"

#define MB_PER_GB UINT64_C(1024)
#define MAX_OTHER_PARTITIONS 16

/* Where memory has to give way, it is offered in whole gigabytes unless it is little. */
static uint64_t rounded(enum amount which, uint64_t amount)
{
	return which == AMOUNT_MEMORY && amount >= 8 * MB_PER_GB ? amount / MB_PER_GB * MB_PER_GB
								 : amount;
}

static uint64_t most_of(const struct candidate *candidate, enum amount which, uint64_t wanted)
{
	uint64_t most = candidate_ceiling(candidate, which);

	return wanted <= most ? wanted : rounded(which, most);
}

/* Sets one amount to the most, up to `wanted`, that passes; the suggestion passes as it is. */
static void grow(struct candidate *candidate, enum amount which, uint64_t wanted, char *options)
{
	uint64_t good = candidate->amount[which], bad = most_of(candidate, which, wanted);

	if (bad <= good)
		return;
	candidate->amount[which] = bad;
	if (candidate_passes(candidate, options))
		return;
	while (rounded(which, good) < rounded(which, bad - 1)) {
		uint64_t middle = good + (bad - good) / 2;

		candidate->amount[which] =
			rounded(which, middle) > good ? rounded(which, middle) : middle;
		if (candidate_passes(candidate, options))
			good = candidate->amount[which];
		else
			bad = candidate->amount[which];
	}
	candidate->amount[which] = rounded(which, good);
}

/* As much of the request as passes: its nodes first, then GPUs, tasks, CPUs and memory. */
static bool suggest_smaller(struct candidate *candidate, bool has_failed, char *options)
{
	uint64_t wanted[AMOUNTS];

	/* Mostly it is enough to cut each amount to its ceiling. */
	for (enum amount i = 0; i < AMOUNTS; i++) {
		wanted[i] = candidate->amount[i];
		candidate->amount[i] = max_of(most_of(candidate, i, wanted[i]), i != AMOUNT_GPUS);
		has_failed &= candidate->amount[i] == wanted[i];
	}
	if (!has_failed && candidate_passes(candidate, options))
		return true;
	for (enum amount i = 0; i < AMOUNTS; i++)
		candidate->amount[i] =
			i != AMOUNT_GPUS || candidate_needs_gpu(candidate->partition);
	candidate->amount[AMOUNT_NODES] =
		candidate_fewest_nodes(candidate->partition, candidate->given);
	if (!candidate_passes(candidate, options)) {
		/* One shard may allow less than a core. */
		candidate->amount[AMOUNT_GPUS] *= wanted[AMOUNT_GPUS];
		if (candidate->amount[AMOUNT_GPUS] < 2 || !candidate_passes(candidate, options))
			return false;
	}
	for (enum amount i = 0; i < AMOUNTS; i++)
		grow(candidate, i, wanted[i], options);
	/* Where the rounded amounts fail, `options` keeps the last that passed. */
	candidate_passes(candidate, options);
	return true;
}

static bool suggest_spread(const struct partition *partition,
			   const struct resolved_request *resolved, char *options)
{
	uint64_t nodes = resolved->min_nodes;

	if (resolved->whole_node || resolved_wants_all_memory(resolved) || resolved->request->nodes)
		return false;
	for (int tried = 0; tried < 16 && nodes < resolved->partition->node_count; tried++) {
		struct candidate candidate;

		nodes += max_of(nodes / 4, 1);
		candidate_start(&candidate, partition, resolved, nodes);
		/* More nodes than tasks help only where --mem or GPUs are split among them. */
		if (nodes > candidate.all_tasks &&
		    (resolved->tasks || resolved->request->cpus_per_task))
			return false;
		if (candidate_passes(&candidate, options))
			return true;
	}
	return false;
}

static bool suggest_more_gpus(const struct partition *partition,
			      const struct resolved_request *resolved, char *options)
{
	struct candidate candidate;

	candidate_start(&candidate, partition, resolved, resolved->min_nodes);
	for (int tried = 0; tried < 24 && !resolved->whole_node; tried++) {
		candidate.amount[AMOUNT_GPUS] = plus(candidate.amount[AMOUNT_GPUS],
						     max_of(candidate.amount[AMOUNT_GPUS] / 4, 1));

		if (candidate_passes(&candidate, options))
			return true;
	}
	return false;
}

/* All that some requests lack is a task count, which srun would otherwise guess. */
static bool suggest_task_count(const struct partition *partition,
			       const struct resolved_request *resolved, char *options)
{
	struct draft draft;
	partcap_request *request = &draft.request;

	if (!is_interactive(resolved->request) ||
	    !(resolved->request->cpus_per_task || resolved->request->threads_per_core) ||
	    resolved->tasks || resolved->tasks_per_node)
		return false;
	draft_start(&draft, resolved->request);
	request->min_nodes = request->max_nodes =
		(uint32_t)max_of(request->min_nodes, request->max_nodes);
	request->tasks = clamp_u32(or_else(request->max_nodes, 1));
	/* The clients refuse a wider one. */
	request->plane_size = spread_widest_plane(request->tasks, request->max_nodes);
	request->nodes = request->exclude = request->constraint = NULL;
	return draft_passes(&draft, partition, options);
}

/* 0 for a partition that is no place for the job. The policy's own come first, borrowers last. */
static int rank_as_other(const struct partition *partition, const struct partition *from,
			 const partcap_request *request, bool has_gpus)
{
	if (partition->conf == from->conf || partition->conf->closed ||
	    list_has(request->partition, slice_of(partition->conf->name)) ||
	    limits_bar_partition(request, partition))
		return 0;
	if (has_gpus ? !partition->largest_gpus || !partition->largest_share[PARTCAP_GPUS]
		     : candidate_needs_gpu(partition))
		return 0;
	if (partition_borrows(partition))
		return 1;
	return partition->rules && !partition_is_for_cpu_jobs(partition) ? 3 : 2;
}

/* A candidate has one kind of GPU and never a whole node, so for some jobs it would be another job.
 */
static bool passes_in(const struct partition *other, const partcap_request *request,
		      struct budget *budget, struct move *move)
{
	const struct partition partition = partition_with_budget(other, budget);
	partcap_request moved = request_moved(request, other);
	struct resolved_request resolved;
	struct candidate candidate;
	struct draft draft;
	struct slice bad;

	if (!request_resolve(&moved, &partition, SUBMITTED, RAISE_NONE, &resolved, &bad) ||
	    resolved.gpus.count > 1)
		return false;
	move->as_it_is = resolved.whole_node;
	if (move->as_it_is) {
		draft_start(&draft, &moved);
		/* sbatch derives -c from --cpus-per-gpu, and refuses a user who types both. */
		return !(resolved.gpus.cpus_each && moved.cpus_per_task) &&
		       draft_passes(&draft, &partition, move->options);
	}
	candidate_start(&candidate, &partition, &resolved, resolved.min_nodes);
	return candidate_passes(&candidate, move->options);
}

const struct partition *suggest_partition(const partcap_site *site, const struct partition *from,
					  const partcap_request *request, struct budget *budget,
					  struct move *move)
{
	const struct partition *first = NULL;
	struct gpu_request gpus;
	struct slice bad;
	int tried = 0;

	*move->options = '\0';
	if (!tres_parse_request(request, &gpus, &bad))
		return NULL;
	for (int rank = 3; rank; rank--) {
		for (size_t i = 0; i < site->partition_count && tried < MAX_OTHER_PARTITIONS; i++) {
			const struct partition *other = &site->partitions[i];
			struct partition copy;
			const struct partition *binding = target_with_gpu_nodes(
				site, other, PARTCAP_MODE_DRY_RUN, request, &copy);

			if (!gpus.count && binding)
				other = binding;
			if (rank_as_other(other, from, request, gpus.count) != rank)
				continue;
			tried++;
			first = first ? first : &site->partitions[i];
			if (passes_in(other, request, budget, move))
				return &site->partitions[i];
		}
	}
	return first;
}

static void suggest_within_choice(const struct partition *whole, const struct check *found,
				  struct budget *budget, struct suggestions *out)
{
	const struct resolved_request *resolved = &found->unraised;
	const struct partition partition = partition_with_budget(whole, budget);
	const struct partition narrowed = partition_with_budget(found->partition, budget);
	struct candidate same;

	candidate_start(&same, &partition, resolved, resolved->min_nodes);
	/* Once for the whole search: a long --exclude takes milliseconds to expand. */
	if (!found->request->prefer)
		same.narrowed = &narrowed;
	out->any = true;
	if (suggest_task_count(&partition, resolved, out->same)) {
		if (found->request->max_nodes <= found->request->min_nodes)
			out->tasks_to_add = clamp_u32(or_else(found->request->min_nodes, 1));
		return;
	}
	if (!resolved->whole_node && candidate_passes(&same, out->same))
		return;
	out->any = suggest_smaller(&same, !resolved->whole_node, out->smaller);
	if (!out->any)
		*out->smaller = '\0';
	out->drops_gpus = out->any && resolved->gpus.count && !same.amount[AMOUNT_GPUS];
	out->any |= (found->fault.kind == FAULT_OVER_ALLOWANCE &&
		     suggest_more_gpus(&partition, resolved, out->more_gpus)) ||
		    suggest_spread(&partition, resolved, out->spread);
}

void suggest_requests(const struct partition *whole, const struct check *found,
		      struct budget *budget, struct suggestions *out)
{
	partcap_request anywhere = *found->request;
	struct check unchosen;

	*out = (struct suggestions){0};
	if (found->fault.kind == FAULT_UNREADABLE)
		return;
	suggest_within_choice(whole, found, budget, out);
	if (out->any || !(anywhere.nodes || anywhere.exclude || anywhere.constraint))
		return;
	/* The nodes that the job chose may have no share at all. */
	anywhere.nodes = anywhere.exclude = anywhere.constraint = NULL;
	check_request(&anywhere, whole, SUBMITTED, &unchosen);
	suggest_within_choice(whole, &unchosen, budget, out);
	out->drops_choice = true;
}
