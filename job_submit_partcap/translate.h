/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Slurm's descriptors and records as requests. The requests borrow their strings. */
#ifndef PARTCAP_TRANSLATE_H
#define PARTCAP_TRANSLATE_H

#include "controller/compat.h"

/* These two return NULL, or why a record that the request depends on cannot be read. */
const char *translate_submission(const job_desc_msg_t *desc, partcap_request *request);
const char *translate_job(const job_record_t *job, partcap_request *request);
/* The entry NAME=VALUE of a batch job's environment, or NULL. */
char **translate_find_variable(const job_desc_msg_t *desc, const char *name);
/* `job` is NULL where it cannot be read. */
void translate_update(const job_desc_msg_t *desc, const job_record_t *job, partcap_request *change);

#endif
