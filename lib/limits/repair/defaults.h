/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The edits that do not depend on placement: what a request leaves out, or may not have. */
#ifndef PARTCAP_DEFAULTS_H
#define PARTCAP_DEFAULTS_H

#include "check/check.h"
#include "repair/draft.h"

/* `found` is the check of `in` as a new job. False if there is nothing to edit. */
bool defaults_fill(const struct draft *in, const struct check *found, struct draft *out);

#endif
