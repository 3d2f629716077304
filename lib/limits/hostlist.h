/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Slurm's host lists: n[1-4,7],gpu[01-02]a. */
#ifndef PARTCAP_HOSTLIST_H
#define PARTCAP_HOSTLIST_H

#include "text.h"

/* How many names the list spells, repeats included. False if it is malformed. */
bool hostlist_count(const char *list, uint64_t *count);

#endif
