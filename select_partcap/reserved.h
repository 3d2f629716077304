/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Counts cores that are reserved for a side's jobs in that side's share. */
#ifndef PARTCAP_RESERVED_H
#define PARTCAP_RESERVED_H

#include "call.h"

/*
 * Adds to the ledger, as allocations of no job, the reserved cores that are kept from the call's
 * job while it would run. Returns the nodes that have any, or NULL. reserved_remove() takes that
 * over.
 */
bitstr_t *reserved_add(const struct call *call);
void reserved_remove(bitstr_t *nodes);

#endif
