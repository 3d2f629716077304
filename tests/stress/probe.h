/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What slurmctld wants of a job_submit plugin, for those that only measure. */
#ifndef PARTCAP_PROBE_H
#define PARTCAP_PROBE_H

#include "../../job_submit_partcap/compat.h"

int job_submit(job_desc_msg_t *desc, uint32_t uid, char **message);
int job_modify(void);

#define PROBE(name)                                                                                \
	int job_modify(void)                                                                       \
	{                                                                                          \
		return SLURM_SUCCESS;                                                              \
	}                                                                                          \
	const char plugin_name[] = "partcap " name, plugin_type[] = "job_submit/" name;            \
	const uint32_t plugin_version = SLURM_VERSION_NUMBER

#endif
