/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Looks up a policy's users and groups in a thread, since a directory server can hang. */
#ifndef PARTCAP_LOOKUP_H
#define PARTCAP_LOOKUP_H

#include "partcap.h"

struct lookup;

/* Starts on a copy of a good policy's text. NULL if it cannot. */
struct lookup *lookup_start(const char *text, size_t length);
/* True once it has ended, after waiting up to `wait_ms`. `*policy` is NULL if it failed. */
bool lookup_take(struct lookup *lookup, unsigned wait_ms, partcap_policy **policy);
/* Never waits: a thread that still runs cleans up after itself. */
void lookup_release(struct lookup *lookup);

#endif
