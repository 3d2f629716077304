/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Follows the policy file, and keeps the last good policy across faults and restarts. */
#ifndef PARTCAP_WATCH_H
#define PARTCAP_WATCH_H

#include "partcap.h"

/* Says that the decision log cannot be written, once a minute. */
void watch_log_failed(partcap_watch *watch, const partcap_error *error, int64_t time);
/* The policy, or else its last good copy, or NULL. It logs, saves and looks up nothing. */
partcap_policy *watch_peek(const char *file, const char *state_dir);

#endif
