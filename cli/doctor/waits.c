/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Findings about how jobs can take what a GPU needs while the share holds. */
#include "base/arith.h"
#include "doctor/doctor.h"
#include "site/allowance.h"
#include "usage/scheduler.h"
#include "usage/sides.h"
#include "usage/sockets.h"

#define RELEASE_RESTRICTS_CORES 2405

/* The CPUs of the shares that Slurm may put on any socket. The wrapper spreads its own. */
static uint64_t cpus_placed_freely(const struct node_usage *on_node)
{
	uint64_t cpus = 0;

	for (const struct partition_usage *held = on_node->partitions;
	     held < on_node->partitions + on_node->partition_count; held++)
		if (usage_is_cpu_side(held) && !held->preemptible &&
		    !(partition_is_wrapped(held->partition) && usage_is_capped(held, PARTCAP_CPUS)))
			cpus = plus(cpus, held->group->share[PARTCAP_CPUS]);
	return cpus;
}

static void check_sockets(struct checkup *checkup)
{
	const struct cluster_usage *usage = checkup->usage;
	bool is_enforced = member_is_true(checkup->conditions, "enforces_binding"), starves = false;
	uint64_t cores = UINT64_MAX;
	char other_fix[200];
	struct text text = text_open(other_fix, sizeof(other_fix));

	for (uint32_t node = 0; node < usage->node_count; node++) {
		const struct node_usage *on_node = &usage->nodes[node];
		uint64_t taken = cpus_placed_freely(on_node), core = on_node->shape->first.threads;

		if (!on_node->binds_gpus || !taken || node_restricted_cpus(on_node) ||
		    ledger_caps(on_node->ledger, SIDE_CPU_JOBS, PARTCAP_CPUS))
			continue;
		for (uint32_t socket = 0; socket < on_node->shape->first.sockets; socket++) {
			uint64_t left = minus(socket_cpus(on_node, socket), taken);
			uint64_t gpus = on_node->socket_gpus[socket],
				 need = socket_gpu_need(on_node, socket);

			if (left >= gpus * need)
				continue;
			checkup_mark(checkup, node);
			starves |= left < gpus * core;
			cores = min_of(cores, max_of(need / core, 1));
		}
	}
	if (!checkup->node_count)
		return;
	if (usage->site->cluster->settings.release >= RELEASE_RESTRICTS_CORES)
		text_add(&text,
			 ". Or give these nodes RestrictedCoresPerGPU=%" PRIu64
			 ", though no CPU job can then borrow those cores. MaxCPUsPerSocket does "
			 "not prevent it",
			 cores);
	checkup_add(checkup, is_enforced && starves, "gpus-bound-to-sockets", NULL,
		    json_of_format(
			    "their GPUs are bound to sockets, and CPU jobs can fill a socket "
			    "within their share. %s",
			    is_enforced ? "Under ENFORCE_BINDING_GRES no job then starts on that "
					  "socket's GPUs"
					: "Jobs on that socket's GPUs then get another socket's "
					  "cores, and jobs with --gres-flags=enforce-binding wait"),
		    json_of_format("use gpu_nodes or \"totals\": \"exact\", "
				   "which keeps cores on each GPU's socket%s",
				   other_fix));
}

static void check_uncapped(struct checkup *checkup, const struct partition *partition)
{
	const struct cluster_usage *usage = checkup->usage;
	partcap_resource open = PARTCAP_CPUS;

	for (const struct partition_usage *held = usage->partitions;
	     held < usage->partitions + usage->partition_count; held++) {
		if (held->partition != partition || !usage_is_cpu_side(held) || held->preemptible ||
		    !held->group->shape->gpus || partition->defaults.memory_untracked ||
		    usage->nodes[held->node].ledger->keep ||
		    (usage_is_capped(held, PARTCAP_CPUS) && usage_is_capped(held, PARTCAP_MEMORY)))
			continue;
		open = usage_is_capped(held, PARTCAP_CPUS) ? PARTCAP_MEMORY : PARTCAP_CPUS;
		checkup_mark(checkup, held->node);
	}
	if (checkup->node_count)
		checkup_add(checkup, false, "resource-uncapped", partition->conf->name,
			    json_of_format("its share lets its jobs take all the %s of these "
					   "nodes, and leave none for their GPUs",
					   open == PARTCAP_CPUS ? "CPUs" : "memory"),
			    json_of_format("give the share a \"%s\" below what the nodes have",
					   share_keys[open]));
}

static bool has_share_without_wrapper(const struct node_usage *on_node)
{
	for (size_t i = 0;
	     !on_node->ledger->keep && on_node->shape->gpus && i < on_node->partition_count; i++)
		if (usage_is_cpu_side(&on_node->partitions[i]) &&
		    !rules_are_exact(on_node->partitions[i].partition->rules))
			return true;
	return false;
}

static void check_reservation(struct checkup *checkup, const json_t *reservation)
{
	const struct cluster_usage *usage = checkup->usage;
	const char *nodes = member_text(reservation, "nodes");
	uint64_t count;

	for (uint32_t node = 0; hostlist_size(nodes, &count) && node < usage->node_count; node++)
		if (has_share_without_wrapper(&usage->nodes[node]) &&
		    hostlist_has(nodes, usage->site->cluster->nodes[node].name))
			checkup_mark(checkup, node);
	if (checkup->node_count)
		checkup_add(
			checkup, false, "cores-reserved", NULL,
			json_of_format("reservation %s keeps cores of these nodes, and only the "
				       "wrapper counts idle reserved cores in a share. Beside a "
				       "full share they come out of what the GPUs need",
				       word_safe(slice_of(member_text(reservation, "name"))).text),
			json_string("use gpu_nodes or \"totals\": \"exact\"; or lower the share by "
				    "those cores while the reservation lasts"));
}

void checkup_waits(struct checkup *checkup)
{
	const json_t *reservation;
	size_t index;

	for (size_t i = 0; i < checkup->usage->site->partition_count; i++)
		check_uncapped(checkup, &checkup->usage->site->partitions[i]);
	check_sockets(checkup);
	json_array_foreach(json_object_get(checkup->conditions, "core_reservations"), index,
			   reservation)
		check_reservation(checkup, reservation);
}

static bool admits_greedy_jobs(const struct node_usage *on_node, const struct partition_usage *held)
{
	const struct partition *partition = held->partition;
	const bool *limited = held->group->has_allowance;

	return held->for_gpu_jobs && !held->preemptible && on_node->has[PARTCAP_GPUS] > 1 &&
	       partition->conf->oversubscribe != PARTCAP_OVERSUBSCRIBE_EXCLUSIVE &&
	       (!limited[PARTCAP_CPUS] ||
		(!limited[PARTCAP_MEMORY] && !partition->defaults.memory_untracked)) &&
	       node_is_split(on_node);
}

/* Under gpu_nodes a GPU job may use what is idle, so its part is the node's and not the keep. */
static uint64_t part_of_one_gpu(const struct node_usage *on_node, partcap_resource resource)
{
	uint64_t cards = max_of(shape_kept(on_node->shape, 1), 1),
		 part = on_node->has[resource] / cards;

	if (!on_node->ledger->keep && on_node->gpu_needs[resource] > 1)
		part = min_of(part,
			      times(on_node->gpu_needs[resource], on_node->has[PARTCAP_GPUS]) /
				      cards);
	return resource == PARTCAP_MEMORY && part > 1024 ? part / 1024 * 1024 : max_of(part, 1);
}

void checkup_greedy_jobs(struct checkup *checkup)
{
	const struct cluster_usage *usage = checkup->usage;
	uint64_t part[PARTCAP_GPUS] = {UINT64_MAX, UINT64_MAX};
	bool differs = false;
	char names[300];
	struct text text = text_open(names, sizeof(names));

	for (const struct partition_usage *held = usage->partitions;
	     held < usage->partitions + usage->partition_count; held++) {
		const struct node_usage *on_node = &usage->nodes[held->node];

		if (!admits_greedy_jobs(on_node, held))
			continue;
		checkup_mark(checkup, held->node);
		if (!list_has(names, slice_of(held->partition->conf->name)))
			text_join(&text, ",", "%s", held->partition->conf->name);
		for (partcap_resource r = 0; r < PARTCAP_GPUS; r++) {
			uint64_t here = part_of_one_gpu(on_node, r);

			differs |= part[r] != UINT64_MAX && part[r] != here;
			part[r] = min_of(part[r], here);
		}
	}
	if (checkup->node_count)
		checkup_add(checkup, false, "gpu-job-strands-gpus", NULL,
			    json_string("a job with one GPU can take the CPUs or memory that the "
					"node's other GPUs need"),
			    json_of_format(
				    "in the policy give partition %s a \"per_gpu\", such as "
				    "{\"cpus\": %" PRIu64 ", \"memory\": \"%s\"}%s",
				    names, part[PARTCAP_CPUS], word_size(part[PARTCAP_MEMORY]).text,
				    differs ? ", with \"overrides\" for the larger nodes" : ""));
}
