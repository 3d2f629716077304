/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "usage/usage.h"

#include <stdlib.h>

#include "base/arith.h"
#include "site/allowance.h"
#include "usage/sides.h"
#include "usage/sockets.h"

static bool is_for_cpu_jobs(const struct partition_usage *held)
{
	return usage_is_cpu_side(held) &&
	       !(held->group->capped[PARTCAP_GPUS] && held->group->share[PARTCAP_GPUS]);
}

uint64_t node_gpu_default(const struct node_usage *on_node, partcap_resource resource)
{
	uint64_t most = 0;

	for (size_t i = 0; i < on_node->partition_count; i++) {
		const partcap_defaults *defaults = &on_node->partitions[i].partition->defaults;

		most = max_of(most, resource ? defaults->memory_per_gpu : defaults->cpus_per_gpu);
	}
	return most;
}

/*
 * The keep of gpu_nodes; or the least allowance; or a GPU's part of what CPU partitions' shares
 * leave; or Slurm's default.
 */
static uint64_t gpu_need(const struct node_usage *on_node, partcap_resource resource)
{
	const struct gpu_ask any_gpu = {GPU_WHOLE, slice_of(NULL), {0}};
	const struct keep *keep = on_node->ledger->keep;
	uint64_t allowance = UINT64_MAX, shared = 0;

	if (keep && keep->total[resource])
		return div_up(keep->total[resource], on_node->has[PARTCAP_GPUS]);
	for (const struct partition_usage *held = on_node->partitions;
	     held < on_node->partitions + on_node->partition_count; held++) {
		if (partition_mode(held->partition) != PARTCAP_MODE_OFF &&
		    held->group->has_allowance[resource])
			allowance =
				min_of(allowance, group_allowance(held->group, resource, &any_gpu));
		if (is_for_cpu_jobs(held) && usage_is_capped(held, resource))
			shared = plus(shared, held->group->share[resource]);
	}
	if (allowance != UINT64_MAX)
		return max_of(allowance / ALLOWANCE_PARTS, 1);
	shared = shared ? minus(on_node->has[resource], shared) : 0;
	return or_else(div_down(shared, on_node->has[PARTCAP_GPUS]),
		       or_else(node_gpu_default(on_node, resource), 1));
}

static void add_partitions(struct cluster_usage *usage)
{
	const partcap_site *site = usage->site;

	for (size_t p = 0; p < site->partition_count; p++) {
		const struct cluster_partition *partition = &site->cluster->partitions[p];

		for (size_t i = 0; i < partition->node_count; i++) {
			uint32_t node = partition->nodes[i];
			struct node_usage *on_node = &usage->nodes[node];

			if (on_node->partitions)
				on_node->partitions[on_node->partition_count] =
					(struct partition_usage){
						.partition = &site->partitions[p],
						.group =
							partition_group(&site->partitions[p], node),
						.node = node,
						.share = standing_of(site, &site->partitions[p],
								     true, false)
								 .share};
			on_node->partition_count++;
		}
	}
}

bool usage_open(struct cluster_usage *usage, const partcap_site *site)
{
	const partcap_cluster *cluster = site->cluster;
	struct partition_usage *next;

	*usage = (struct cluster_usage){.site = site, .node_count = cluster->node_count};
	for (size_t p = 0; p < cluster->partition_count; p++)
		usage->partition_count += cluster->partitions[p].node_count;
	usage->nodes = calloc(usage->node_count + 1, sizeof(*usage->nodes));
	next = usage->partitions = calloc(usage->partition_count + 1, sizeof(*usage->partitions));
	usage->ledger = partcap_ledger_create(site);
	if (!usage->nodes || !usage->partitions || !usage->ledger) {
		usage_close(usage);
		return false;
	}
	/* Once to count each node's partitions, and once to fill them. */
	add_partitions(usage);
	for (size_t i = 0; i < usage->node_count; i++) {
		const struct shape *shape = &cluster->shapes[cluster->nodes[i].shape];
		size_t count = usage->nodes[i].partition_count;

		usage->nodes[i] = (struct node_usage){
			.shape = shape, .ledger = &usage->ledger->nodes[i], .partitions = next};
		for (int r = 0; r < PARTCAP_RESOURCES; r++)
			usage->nodes[i].has[r] = shape_has(shape).of[r];
		next += count;
	}
	add_partitions(usage);
	for (struct node_usage *node = usage->nodes; node < usage->nodes + usage->node_count;
	     node++) {
		sides_find(node);
		sockets_bind(node, cluster->nodes[node - usage->nodes].gres);
		sockets_set_aside(node, "");
		node->gpu_needs[PARTCAP_CPUS] = gpu_need(node, PARTCAP_CPUS);
		node->gpu_needs[PARTCAP_MEMORY] = gpu_need(node, PARTCAP_MEMORY);
		node->gpu_needs[PARTCAP_GPUS] = 1;
	}
	return true;
}

void usage_close(struct cluster_usage *usage)
{
	partcap_ledger_destroy(usage->ledger);
	free(usage->nodes);
	free(usage->partitions);
	*usage = (struct cluster_usage){0};
}

json_t *usage_group_nodes(const struct cluster_usage *usage, const struct node_group *group)
{
	uint32_t *numbers = calloc((size_t)group->node_count + 1, sizeof(*numbers));
	size_t count = 0;
	json_t *names;

	if (!numbers)
		return NULL;
	for (size_t i = 0; i < usage->partition_count && count < group->node_count; i++) {
		const struct partition_usage *held = &usage->partitions[i];
		const struct partition *for_cpu_jobs = held->partition->for_cpu_jobs;

		if (held->group == group ||
		    (for_cpu_jobs && partition_group(for_cpu_jobs, held->node) == group))
			numbers[count++] = held->node;
	}
	names = json_of_nodes(usage->site->cluster, numbers, count);
	free(numbers);
	return names;
}

struct gpu_count node_gpus_count(const struct node_usage *on_node)
{
	const struct keep *given = on_node->ledger->keep;
	struct ledger_node view = *on_node->ledger;
	struct keep keep = {0};

	view.keep = &keep;
	memcpy(view.by_owners.gpus, view.by_all.gpus, sizeof(view.by_all.gpus));
	for (int r = 0; r < PARTCAP_GPUS; r++) {
		view.by_owners.of[r] = minus(on_node->used[r], on_node->preemptible[r]);
		/* No job strands a GPU whose need is more than an idle node has. */
		for (size_t i = 0; view.by_owners.of[r] && i < on_node->shape->kind_count; i++)
			keep.of_kind[i][r] = given && given->total[r]
						     ? given->of_kind[i][r]
						     : (double)on_node->gpu_needs[r];
	}
	return gpus_count(&view, NULL);
}

uint64_t node_stranded_gpus(const struct node_usage *on_node)
{
	return on_node->has[PARTCAP_GPUS]
		       ? (uint64_t)(node_gpus_count(on_node).stranded + 1 - GPUS_EPSILON)
		       : 0;
}
