/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Writes a verdict's edits into Slurm's descriptor. */
#ifndef PARTCAP_EDIT_H
#define PARTCAP_EDIT_H

#include "controller/compat.h"

/* Adds to one of Slurm's strings, after `separator` unless it is empty. */
void edit_append(char **field, const char *separator, const char *text);
void edit_descriptor(job_desc_msg_t *desc, const partcap_verdict *verdict);

/* Of an update, for which slurmctld holds the job write lock. */
void edit_record(job_record_t *job, const partcap_verdict *verdict);

#endif
