/* SPDX-License-Identifier: GPL-2.0-or-later */
/* GPUs as Slurm lists them for a node or a job: gpu:h100:4(S:0-1), gpu:(null):1(IDX:2). */
#ifndef PARTCAP_GRES_LIST_H
#define PARTCAP_GRES_LIST_H

#include "syntax/tres.h"

struct gres_item {
	enum gpu_unit unit;
	struct word type; /* empty if it has none */
	uint64_t count;
	uint64_t sockets, indexes; /* a bit for each number below 64 in (S:) and (IDX:) */
};

/* The next GPU, shard or MPS entry whose count is not 0. */
bool gres_list_next(const char **cursor, struct gres_item *item);
uint64_t gres_list_gpus(const char *list);

#endif
