/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Findings about the nodes' health. */
#include <string.h>

#include "doctor/doctor.h"

static bool is_gres_fault(const json_t *state)
{
	const char *reason = member_text(state, "reason");

	return member_is_true(state, "out_of_service") && strstr(reason, "gres/") &&
	       (strstr(reason, "count") || strstr(reason, "onfigured"));
}

static void check_drained(struct checkup *checkup, json_t *states)
{
	const partcap_cluster *cluster = checkup->usage->site->cluster;
	json_t *told = json_object(), *state, *like;
	size_t index, at;

	json_array_foreach(states, index, state) {
		const char *reason = member_text(state, "reason");

		if (!is_gres_fault(state) || json_object_get(told, reason))
			continue;
		json_object_set_new(told, reason, json_true());
		json_array_foreach(states, at, like) {
			int64_t node =
				cluster_find_node(cluster, slice_of(member_text(like, "name")));

			if (node >= 0 && is_gres_fault(like) &&
			    !strcmp(reason, member_text(like, "reason")))
				checkup_mark(checkup, (uint32_t)node);
		}
		checkup_add(checkup, true, "gres-mismatch", NULL,
			    json_of_format("Slurm has drained these nodes, so no job gets their "
					   "GPUs: %s",
					   word_safe(slice_of(reason)).text),
			    json_string("repair the nodes, or make Gres= in slurm.conf and "
					"gres.conf agree with `slurmd -G`; then `scontrol "
					"update NodeName=... State=RESUME`"));
	}
	json_decref(told);
}

static bool has_fewer_gpus(const struct shape *shape, const struct shape *other)
{
	return shape->gpus && shape->gpus < other->gpus && shape->first.cpus == other->first.cpus &&
	       shape->first.memory == other->first.memory &&
	       slice_equal(shape->kinds[0].type, other->kinds[0].type);
}

static size_t count_nodes(const partcap_cluster *cluster, size_t shape)
{
	size_t count = 0;

	for (uint32_t node = 0; node < cluster->node_count; node++)
		count += cluster->nodes[node].shape == shape;
	return count;
}

static void check_lost_gpus(struct checkup *checkup, size_t index)
{
	const partcap_cluster *cluster = checkup->usage->site->cluster;
	const struct shape *shape = &cluster->shapes[index];

	for (size_t other = 0; other < cluster->shape_count; other++) {
		if (!has_fewer_gpus(shape, &cluster->shapes[other]) ||
		    count_nodes(cluster, index) > count_nodes(cluster, other))
			continue;
		for (uint32_t node = 0; node < cluster->node_count; node++)
			if (cluster->nodes[node].shape == index)
				checkup_mark(checkup, node);
		checkup_add(checkup, false, "fewer-gpus", NULL,
			    json_of_format("these nodes have %s where like nodes such as %s have "
					   "%" PRIu64 ", so they are a shape of their own",
					   word_count(shape->gpus, "GPU").text,
					   cluster->shapes[other].first.name,
					   cluster->shapes[other].gpus),
			    json_string("if a GPU is lost, replace it and restore Gres="));
		return;
	}
}

void checkup_nodes(struct checkup *checkup)
{
	const partcap_cluster *cluster = checkup->usage->site->cluster;
	const json_t *conditions = checkup->conditions;

	for (size_t i = 0; i < cluster->shape_count; i++)
		check_lost_gpus(checkup, i);
	check_drained(checkup, json_object_get(conditions, "nodes"));
}
