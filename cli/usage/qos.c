/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "usage/qos.h"

#include "syntax/access.h"

bool qos_is_allowed(const json_t *conditions, const struct partition *partition, const char *qos)
{
	const json_t *given =
		json_object_get(json_object_get(conditions, "partitions"), partition->conf->name);
	const struct access access = {
		.schedules = true,
		.allow_qos = json_string_value(json_object_get(given, "allow_qos")),
		.deny_qos = json_string_value(json_object_get(given, "deny_qos"))};

	return !access_bars(&access, NULL, qos);
}

const char *qos_preempt_mode(const json_t *conditions, const char *qos, const char *victim)
{
	const json_t *all = json_object_get(conditions, "qos"), *name;
	size_t index;

	json_array_foreach(json_object_get(json_object_get(all, qos), "preempts"), index, name)
		if (slice_is(slice_of(json_string_value(name)), victim))
			return member_text(json_object_get(all, victim), "preempt_mode");
	return "";
}

bool qos_preempts(const json_t *conditions, const char *qos, const char *victim)
{
	return list_has("REQUEUE,CANCEL", slice_of(qos_preempt_mode(conditions, qos, victim)));
}

/* Slurm's default QOS is, and so is each that nothing preempts. */
static bool is_ordinary(const json_t *conditions, const char *qos)
{
	const char *other;
	json_t *unused;

	if (!strcmp(qos, "normal"))
		return true;
	json_object_foreach(json_object_get(conditions, "qos"), other, unused)
		if (qos_preempts(conditions, other, qos))
			return false;
	return true;
}

/* One QOS for urgent work that preempts all others does not make their jobs count as free. */
static bool yields_in(const json_t *conditions, const struct partition *partition,
		      const char *victim)
{
	bool has_preemptor = false;
	const char *qos;
	json_t *unused;

	json_object_foreach(json_object_get(conditions, "qos"), qos, unused) {
		if (!qos_is_allowed(conditions, partition, qos))
			continue;
		if (qos_preempts(conditions, qos, victim))
			has_preemptor = true;
		else if (is_ordinary(conditions, qos))
			return false;
	}
	return has_preemptor;
}

bool qos_yields_to_gpu_jobs(const json_t *conditions, const struct node_usage *on_node,
			    const char *victim)
{
	for (size_t i = 0; *victim && i < on_node->partition_count; i++)
		if (on_node->partitions[i].for_gpu_jobs &&
		    yields_in(conditions, on_node->partitions[i].partition, victim))
			return true;
	return false;
}
