/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Judges past jobs on the other cores while this one reads on. They are counted in their order. */
#ifndef PARTCAP_REPLAY_POOL_H
#define PARTCAP_REPLAY_POOL_H

#include "history/replay.h"

struct pool;

struct pool *pool_create(struct replay *replay);
/* A past_job_fn. */
void pool_add(const struct past_job *job, void *pool);
/* Judges and counts what is left, and frees the pool. */
void pool_finish(struct pool *pool);

#endif
