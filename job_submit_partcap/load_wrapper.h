/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Puts the wrapper in the place of the select plugin that slurmctld has loaded. */
#ifndef PARTCAP_LOAD_WRAPPER_H
#define PARTCAP_LOAD_WRAPPER_H

#include "controller/compat.h"

/* Call it from init(). It ends slurmctld where `policy`, which may be NULL, would go unkept. */
void load_wrapper(const partcap_policy *policy);

#endif
