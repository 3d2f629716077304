/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What slurmctld's own copy of the accounting database says: which QOS preempts which, and who
 * is an operator. */
#include "live/activity.h"

#ifdef HAVE_LIBSLURM

#include <slurm/slurm.h>
#include <slurm/slurmdb.h>
#include <unistd.h>

/* These are exported, and in no public header. */
extern int64_t slurm_bit_size(void *bits);
extern int slurm_bit_test(void *bits, int64_t bit);

const char *live_preempt_name(uint16_t mode)
{
	if (mode & PREEMPT_MODE_REQUEUE)
		return "REQUEUE";
	if (mode & PREEMPT_MODE_CANCEL)
		return "CANCEL";
	return mode & PREEMPT_MODE_SUSPEND ? "SUSPEND" : "OFF";
}

static json_t *preempted_by(const slurmdb_qos_rec_t *qos, void *all)
{
	void *iterator = slurm_list_iterator_create(all);
	const slurmdb_qos_rec_t *other;
	json_t *names = json_array();

	while (qos->preempt_bitstr && (other = slurm_list_next(iterator)))
		if (other->name && other->id < slurm_bit_size(qos->preempt_bitstr) &&
		    slurm_bit_test(qos->preempt_bitstr, other->id))
			json_array_append_new(names, document_text(other->name));
	slurm_list_iterator_destroy(iterator);
	return names;
}

static json_t *qos_json(const slurmdb_qos_rec_t *qos, void *all, uint16_t cluster_mode)
{
	uint16_t mode = qos->preempt_mode & ~PREEMPT_MODE_WITHIN ? qos->preempt_mode : cluster_mode;

	return json_pack("{s:o, s:s, s:o}", "preempts", preempted_by(qos, all), "preempt_mode",
			 live_preempt_name(mode), "grace_time",
			 json_of_count(qos->grace_time < NO_VAL ? qos->grace_time : 0));
}

json_t *live_read_qos(uint16_t cluster_mode)
{
	assoc_mgr_info_request_msg_t request = {.flags = ASSOC_MGR_INFO_FLAG_QOS};
	assoc_mgr_info_msg_t *info = NULL;
	const slurmdb_qos_rec_t *qos;
	json_t *object = NULL;
	void *iterator;

	if (slurm_load_assoc_mgr_info(&request, &info) || !info)
		return NULL;
	if (info->qos_list) {
		object = json_object();
		iterator = slurm_list_iterator_create(info->qos_list);
		while ((qos = slurm_list_next(iterator)))
			json_object_set_new(object, qos->name,
					    qos_json(qos, info->qos_list, cluster_mode));
		slurm_list_iterator_destroy(iterator);
	}
	slurm_free_assoc_mgr_info_msg(info);
	return object;
}

bool live_is_operator(void)
{
	assoc_mgr_info_request_msg_t request = {.flags = ASSOC_MGR_INFO_FLAG_USERS};
	assoc_mgr_info_msg_t *info = NULL;
	const slurmdb_user_rec_t *user;
	bool is_operator = false;
	void *iterator;

	if (slurm_load_assoc_mgr_info(&request, &info) || !info)
		return false;
	if (info->user_list) {
		iterator = slurm_list_iterator_create(info->user_list);
		while ((user = slurm_list_next(iterator)))
			is_operator |= user->uid == getuid() &&
				       user->admin_level >= SLURMDB_ADMIN_OPERATOR;
		slurm_list_iterator_destroy(iterator);
	}
	slurm_free_assoc_mgr_info_msg(info);
	return is_operator;
}

#endif
