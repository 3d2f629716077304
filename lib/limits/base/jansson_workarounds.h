/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Keeps jansson's own faults out of slurmctld. */
#ifndef PARTCAP_JANSSON_WORKAROUNDS_H
#define PARTCAP_JANSSON_WORKAROUNDS_H

#include <jansson.h>
#include <stdbool.h>

/* json-c, which Slurm may load, exports a json_object_get() that does something else. */
bool jansson_is_bound(void);

/* Of a text's first value. */
struct outline {
	size_t length, longest_token;
	bool closed; /* its strings and brackets all end */
};

/* On failure `syntax` has the cause and the position; no cause if memory ran out. */
json_t *jansson_load(const char *text, const struct outline *outline, json_error_t *syntax);
/* json_dumps(), but all of the text or NULL. */
char *jansson_dump(const json_t *value, size_t flags);

#endif
