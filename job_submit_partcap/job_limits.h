/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reads what a new job's reservation, partitions, QOS and association allow it. */
#ifndef PARTCAP_JOB_LIMITS_H
#define PARTCAP_JOB_LIMITS_H

#include "controller/compat.h"

#define MAX_LIMITED_PARTITIONS 32

/* What a request points to afterwards. */
struct job_limits {
	char account[256];
	char default_qos[256]; /* empty where it is not known */
	partcap_limits all[MAX_LIMITED_PARTITIONS + 1];
};

/* Gives the request its limits, and its owner's default account if it names none. */
void job_limits_read(const job_desc_msg_t *desc, partcap_request *request,
		     struct job_limits *limits);
/* As partcap_decide(), but a refusal names no other partition that is closed to the job. */
void job_limits_decide(const partcap_site *site, const job_desc_msg_t *desc,
		       partcap_request *request, const struct job_limits *limits,
		       partcap_decision *decision);

#endif
