/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The policy and the site in force. */
#ifndef PARTCAP_STATE_H
#define PARTCAP_STATE_H

#include "compat.h"

/* Writes to slurmctld's log, with the same prefix on every release. */
partcap_log_fn log_line;
void state_set_log_prefix(const char *prefix);

/* Reads the policy. The view has no site, and lasts until the first hook. */
partcap_view state_open(void);
void state_close(void);

/* Brings the state up to date and holds it, so that verdicts can point into it. */
partcap_view state_acquire(void);
/* The two halves of that, for a caller that does not always have the locks to refresh. */
void state_lock(void);
partcap_view state_refresh(void);

/* While it is held: */
void state_recheck_cluster(void);
partcap_holder *state_holder(void);
void state_record(const partcap_decision *decision, const partcap_request *request);
void state_release(void);

#endif
