/* SPDX-License-Identifier: GPL-2.0-or-later */
/* job_submit/heap: answers a job named "heap" with the bytes that slurmctld has allocated. */
#include <malloc.h>
#include <string.h>

#include "probe.h"

PROBE("heap");

int job_submit(job_desc_msg_t *desc, uint32_t uid, char **message)
{
	(void)uid;
	if (!desc->name || strcmp(desc->name, "heap") != 0)
		return SLURM_SUCCESS;
	xstrfmtcat(*message, "heap=%zu", mallinfo2().uordblks + mallinfo2().hblkhd);
	return SLURM_ERROR;
}
