/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reads slurmctld's cache of associations and QOS. The caller holds its read locks. */
#ifndef PARTCAP_ACCOUNTING_H
#define PARTCAP_ACCOUNTING_H

#include "controller/compat.h"

/* Gives a request that names no account its owner's default one, as a copy in `buffer`. */
void accounting_read_default(partcap_request *request, char *buffer, size_t size);

/* Returns the job's QOS, which is valid only under the locks; NULL if it is not known yet. */
const slurmdb_qos_rec_t *accounting_read_limits(const partcap_request *request,
						const part_record_t *partition, uint32_t minutes,
						partcap_limits *limits);

#endif
