/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "live/activity.h"

#include "live/live.h"
#include "usage/activity.h"

#ifdef HAVE_LIBSLURM

#include <slurm/slurm.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#if SLURM_VERSION_NUMBER < SLURM_VERSION_NUM(25, 5, 0)
/* What frees libslurm's strings; it is exported, but no public header declares it. */
extern void slurm_xfree(void **pointer);
#endif

#if SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(26, 5, 0)
#define slurm_free_ctl_conf slurm_free_conf
#endif

/* ENFORCE_BINDING_GRES in SelectTypeParameters. */
#define ENFORCES_BINDING (SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(23, 11, 0) ? 0x40 : 0)

static json_t *alloc_tres_json(const node_info_t *node)
{
#if SLURM_VERSION_NUMBER < SLURM_VERSION_NUM(25, 5, 0)
	char *text = NULL;
	json_t *value;

	if (slurm_get_select_nodeinfo(node->select_nodeinfo, SELECT_NODEDATA_TRES_ALLOC_FMT_STR,
				      NODE_STATE_ALLOCATED, &text))
		return NULL;
	value = document_text(slice_of(text).start);
	slurm_xfree((void **)&text);
	return value;
#else
	return document_text(slice_of(node->alloc_tres_fmt_str).start);
#endif
}

static json_t *read_nodes(partcap_error *error)
{
	node_info_msg_t *nodes = NULL;
	json_t *list;

	if (slurm_load_node(0, &nodes, SHOW_ALL | SHOW_DETAIL | SHOW_FUTURE | SHOW_LOCAL)) {
		live_fail(error, "the nodes");
		return NULL;
	}
	list = json_array();
	for (uint32_t i = 0; i < nodes->record_count; i++) {
		const node_info_t *node = &nodes->node_array[i];
		uint32_t base = node->node_state & NODE_STATE_BASE;
		bool out =
			base == NODE_STATE_DOWN || base == NODE_STATE_FUTURE ||
			node->node_state & (NODE_STATE_DRAIN | NODE_STATE_FAIL) ||
			(node->node_state & NODE_STATE_NO_RESPOND &&
			 !(node->node_state & (NODE_STATE_POWERING_UP | NODE_STATE_POWERED_DOWN)));
		bool reserved = node->node_state & (NODE_STATE_RES | NODE_STATE_MAINT);

		if (node->name)
			json_array_append_new(
				list, json_pack("{s:o, s:b, s:b, s:b, s:s*, s:o, s:o*, s:o}",
						"name", document_text(node->name), "out_of_service",
						out, "reserved", reserved, "in_maintenance",
						(node->node_state & NODE_STATE_MAINT) != 0,
						"specialised_cpus", node->cpu_spec_list, "reason",
						document_text(slice_of(node->reason).start),
						"alloc_tres", alloc_tres_json(node), "gres_used",
						document_text(slice_of(node->gres_used).start)));
	}
	slurm_free_node_info_msg(nodes);
	return list;
}

static json_t *read_partitions(const slurm_conf_t *conf, partcap_error *error)
{
	partition_info_msg_t *partitions = NULL;
	json_t *object;

	if (slurm_load_partitions(0, &partitions, SHOW_ALL | SHOW_LOCAL)) {
		live_fail(error, "the partitions");
		return NULL;
	}
	object = json_object();
	for (uint32_t i = 0; i < partitions->record_count; i++) {
		const partition_info_t *info = &partitions->partition_array[i];
		uint16_t mode =
			info->preempt_mode == NO_VAL16 ? conf->preempt_mode : info->preempt_mode;

		json_object_set_new(object, info->name,
				    json_pack("{s:i, s:s, s:s*, s:s*}", "tier", info->priority_tier,
					      "preempt_mode", live_preempt_name(mode), "allow_qos",
					      info->allow_qos, "deny_qos", info->deny_qos));
	}
	slurm_free_partition_info_msg(partitions);
	return object;
}

/* Those that take only some cores of their nodes. NULL if slurmctld does not answer. */
static json_t *read_core_reservations(void)
{
	reserve_info_msg_t *all = NULL;
	json_t *list;

	if (slurm_load_reservations(0, &all))
		return NULL;
	list = json_array();
	for (uint32_t i = 0; i < all->record_count; i++)
		if (all->reservation_array[i].core_spec_cnt)
			json_array_append_new(
				list,
				json_pack(
					"{s:o, s:o}", "name",
					document_text(all->reservation_array[i].name), "nodes",
					document_text(slice_of(all->reservation_array[i].node_list)
							      .start)));
	slurm_free_reservation_info_msg(all);
	return list;
}

json_t *live_read_conditions(partcap_error *error)
{
	slurm_conf_t *conf = NULL;
	json_t *partitions, *result;

	if (!live_connect(error))
		return NULL;
	if (slurm_load_ctl_conf(0, &conf)) {
		live_fail(error, "the configuration");
		return NULL;
	}
	error_set(error, "out of memory");
	partitions = read_partitions(conf, error);
	result =
		json_pack("{s:i, s:I, s:s, s:s, s:s, s:b, s:b, s:o, s:o}", "version",
			  ACTIVITY_VERSION, "time", (json_int_t)time(NULL), "submit_plugins",
			  slice_of(conf->job_submit_plugins).start, "select_type",
			  slice_of(conf->select_type).start, "preempt_type",
			  slice_of(conf->preempt_type).start, "enforces_binding",
			  (conf->select_type_param & ENFORCES_BINDING) != 0, "jobs_hidden",
			  conf->private_data & PRIVATE_DATA_JOBS && getuid() &&
				  getuid() != conf->slurm_user_id && !live_is_operator(),
			  "partitions", partitions, "nodes", partitions ? read_nodes(error) : NULL);
	if (strstr(slice_of(conf->preempt_type).start, "qos"))
		json_object_set_new(result, "qos", live_read_qos(conf->preempt_mode));
	json_object_set_new(result, "core_reservations", read_core_reservations());
	slurm_free_ctl_conf(conf);
	return result;
}

json_t *live_read_activity(const partcap_cluster *cluster, partcap_error *error)
{
	json_t *activity = live_read_conditions(error), *node;
	json_t *jobs = activity ? live_read_jobs(cluster, error) : NULL;
	json_t *later = jobs ? read_nodes(error) : NULL;
	size_t index;

	if (!later) {
		json_decref(jobs);
		json_decref(activity);
		return NULL;
	}
	json_object_set_new(activity, "jobs", jobs);
	/* Where a job started or ended between the calls, Slurm's own count proves nothing. */
	json_array_foreach(json_object_get(activity, "nodes"), index, node)
		if (!json_equal(node, json_array_get(later, index)))
			json_object_del(node, "alloc_tres");
	json_decref(later);
	return activity;
}

#else

json_t *live_read_conditions(partcap_error *error)
{
	live_connect(error);
	return NULL;
}

json_t *live_read_activity(const partcap_cluster *cluster, partcap_error *error)
{
	(void)cluster;
	return live_read_conditions(error);
}

#endif
