/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Writes a verdict's edits into Slurm's descriptor. */
#ifndef PARTCAP_EDIT_H
#define PARTCAP_EDIT_H

#include "compat.h"

void edit_descriptor(job_desc_msg_t *desc, const partcap_verdict *verdict);

#endif
