/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The running cluster, through libslurm's public API. Needs no privilege. */
#ifndef PARTCAP_LIVE_H
#define PARTCAP_LIVE_H

#include "partcap.h"

/* Call before any other use of libslurm. False if there is no Slurm to talk to. */
bool live_connect(partcap_error *error);
/* Fills `error` from libslurm's last one, and returns false. */
bool live_fail(partcap_error *error, const char *what);

partcap_cluster *live_read_cluster(partcap_error *error);

#endif
