/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds the groups that differ only in size, so that one of them can be judged for all. */
#ifndef PARTCAP_FAMILY_H
#define PARTCAP_FAMILY_H

#include "site/site.h"

/* The groups' limits must be set. */
void families_link(struct queue *queue);

#endif
