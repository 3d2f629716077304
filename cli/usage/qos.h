/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What preempt/qos makes of a job's QOS. `conditions` is as in activity.h. */
#ifndef PARTCAP_USAGE_QOS_H
#define PARTCAP_USAGE_QOS_H

#include "usage/usage.h"

bool qos_is_allowed(const json_t *conditions, const struct partition *partition, const char *qos);
/* The PreemptMode by which jobs of `qos` preempt those of `victim`; "" if they do not. */
const char *qos_preempt_mode(const json_t *conditions, const char *qos, const char *victim);
/* In a way that frees the victim's memory too. */
bool qos_preempts(const json_t *conditions, const char *qos, const char *victim);
/* Whether an ordinary GPU job that comes to the node preempts the jobs of `victim`. */
bool qos_yields_to_gpu_jobs(const json_t *conditions, const struct node_usage *on_node,
			    const char *victim);

#endif
