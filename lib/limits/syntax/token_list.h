/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The tokens in a list of GRES or licenses. */
#ifndef PARTCAP_TOKEN_LIST_H
#define PARTCAP_TOKEN_LIST_H

#include "base/text.h"

#define TOKEN_PREFIX "partcap_"

#define GRES_SEPARATORS ","
#define LICENSE_SEPARATORS ",;"

/* How many of that name a list holds, be it a request's or a node's. */
uint64_t token_amount(const char *list, const char *name);
bool tokens_in(const char *list);
/* Adds the items of `list` that are tokens, or those that are not. */
void tokens_copy(struct text *out, const char *list, const char *separators, bool tokens);
/* Adds one of a list's GRES tokens with a count of 1: of memory, if it has that one. */
void tokens_copy_least(struct text *out, const char *list);

/*
 * A step inherits its job's GRES, and would hold the tokens against the job's other steps. While
 * the job runs they are masked as a type with a count of 0, which Slurm passes over.
 */
void tokens_mask(struct text *out, const char *list, bool masked);

#endif
