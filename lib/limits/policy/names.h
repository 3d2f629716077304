/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Lists of names in a policy: of users, accounts, QOS and the like. */
#ifndef PARTCAP_POLICY_NAMES_H
#define PARTCAP_POLICY_NAMES_H

#include "base/document.h"

/* One name or a list of them, numbers included, as a new list of strings. */
bool names_read(const struct json_cursor *cursor, json_t **names);
bool names_have(json_t *names, struct slice name, bool any_case);
/* A job that lists several may run under any of them, so each must be there. False for none. */
bool names_have_all(json_t *names, const char *list, bool any_case);

#endif
