/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A proposal as people read it: a policy with comments. */
#ifndef PARTCAP_INIT_TEXT_H
#define PARTCAP_INIT_TEXT_H

#include <jansson.h>

/* Without a `plan`, only the lines, ready to be pasted. `needs` may be NULL. The caller frees it.
 */
char *proposal_text(const json_t *plan, const json_t *needs);

#endif
