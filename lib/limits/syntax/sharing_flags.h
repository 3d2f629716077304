/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Decodes the field into which the clients put --exclusive and --oversubscribe. For the front ends.
 */
#ifndef PARTCAP_SHARING_FLAGS_H
#define PARTCAP_SHARING_FLAGS_H

#include "base/arith.h"
#include "partcap.h"

/* From the descriptor's `shared`, whose JOB_SHARED_ values are part of Slurm's public API. */
static inline uint32_t sharing_flags(uint16_t shared)
{
	static const uint32_t flags[] = {PARTCAP_EXCLUSIVE, PARTCAP_OVERSUBSCRIBE,
					 PARTCAP_EXCLUSIVE_USER, PARTCAP_EXCLUSIVE_MCS,
					 PARTCAP_EXCLUSIVE_TOPO};

	return shared < COUNT_OF(flags) ? flags[shared] : 0;
}

#endif
