/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The running cluster's jobs and node states, as the document of activity.h. */
#ifndef PARTCAP_LIVE_ACTIVITY_H
#define PARTCAP_LIVE_ACTIVITY_H

#include "common/json_util.h"

json_t *live_read_activity(const partcap_cluster *cluster, partcap_error *error);
/* The same without the jobs. */
json_t *live_read_conditions(partcap_error *error);
/* Its "jobs". */
json_t *live_read_jobs(const partcap_cluster *cluster, partcap_error *error);
/* Its "qos", or NULL where slurmctld does not show them. Both take Slurm's PreemptMode bits. */
json_t *live_read_qos(uint16_t cluster_mode);
const char *live_preempt_name(uint16_t mode);
/* Whether accounting makes this user an operator or administrator, from whom nothing is private. */
bool live_is_operator(void);

#endif
