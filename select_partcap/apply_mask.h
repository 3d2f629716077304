/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Writes masks into slurmctld's records for one call of cons_tres, and takes them out again. */
#ifndef PARTCAP_APPLY_MASK_H
#define PARTCAP_APPLY_MASK_H

#include "call.h"

enum horizon {
	HORIZON_NOW,   /* only the candidates for preemption end */
	HORIZON_LATER, /* all jobs end in time */
	HORIZON_EMPTY, /* there are no jobs */
};

/* As call_cons_tres(), with each node as small as the call's shares. Nothing of that outlives it.
 */
int call_with_masks(const struct call *call, bitstr_t *nodes, uint16_t mode, job_list_t candidates,
		    enum horizon horizon);
void masks_close(void);

#endif
