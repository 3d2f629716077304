/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Says why a job waits, and which starts went past a share. */
#ifndef PARTCAP_REPORT_H
#define PARTCAP_REPORT_H

#include "call.h"

/* In the job's SystemComment, unless somebody else has written there. NULL takes ours out. */
void report_comment(job_record_t *job, const char *reason);
bool report_has_comment(const job_record_t *job, const char *reason);
/* For a job that cannot start now. `planned` are the nodes that it can have later, or NULL. */
void report_waiting(struct call *call, bitstr_t *planned);
/* For a job that has just started, and is not in the ledger yet. */
void report_excess(const job_record_t *job);

#endif
