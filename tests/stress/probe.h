/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What slurmctld wants of a job_submit plugin, for those that only measure. */
#ifndef PARTCAP_PROBE_H
#define PARTCAP_PROBE_H

#include "controller/compat.h"

EXPORTED int job_submit(job_desc_msg_t *desc, uint32_t uid, char **message);
EXPORTED int job_modify(void);

#define PROBE(name)                                                                                \
	PLUGIN("job_submit/" name);                                                                \
	int init(void)                                                                             \
	{                                                                                          \
		return SLURM_SUCCESS;                                                              \
	}                                                                                          \
	FINI_TYPE fini(void)                                                                       \
	{                                                                                          \
		return FINI_RESULT;                                                                \
	}                                                                                          \
	int job_modify(void)                                                                       \
	{                                                                                          \
		return SLURM_SUCCESS;                                                              \
	}                                                                                          \
	int job_modify(void)

#endif
