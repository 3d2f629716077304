/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Slurm's own select/cons_tres, which does all the placing. */
#ifndef PARTCAP_CONS_TRES_H
#define PARTCAP_CONS_TRES_H

#include "compat.h"

typedef int job_test_fn(job_record_t *job, bitstr_t *nodes, uint32_t min_nodes, uint32_t max_nodes,
			uint32_t wanted_nodes, uint16_t mode, job_list_t candidates,
			job_list_t *victims, excluded_t *excluded WINDOW_PARAMETER);

/* The operations that the wrapper has to see. Slurm gets all others straight from stock. */
extern struct cons_tres {
	job_test_fn *job_test;
	int (*job_begin)(job_record_t *job);
	int (*nodeinfo_set)(job_record_t *job);
	int (*nodeinfo_set_all)(void);
	int (*job_fini)(job_record_t *job);
	int (*job_resized)(job_record_t *job, node_record_t *node);
	int (*job_expand)(job_record_t *from, job_record_t *to);
	void (*job_mem_reduce)(job_record_t *job);
	int (*node_init)(void);
	int (*reconfigure)(void);
} cons_tres;

/* Loads the next select_cons_tres.so in PluginDir that is of this version, and starts it. */
bool cons_tres_open(void);
void cons_tres_close(void);

#endif
