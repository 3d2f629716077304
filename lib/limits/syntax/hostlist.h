/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Slurm's host lists: n[1-4,7],gpu[01-02]a. */
#ifndef PARTCAP_HOSTLIST_H
#define PARTCAP_HOSTLIST_H

#include "base/text.h"

/* The most names that are ever expanded. */
#define HOSTLIST_LIMIT (1U << 20)

/* How many names the list spells, repeats included. False if it is malformed. */
bool hostlist_size(const char *list, uint64_t *count);
/* Well-formed, and quick enough to expand under slurmctld's locks. */
bool hostlist_is_small(const char *list);
/* Whether a well-formed list spells `name`. It expands nothing. */
bool hostlist_has(const char *list, const char *name);

/* Why hostlist_each() fails on the list although no visit stops it. */
const char *hostlist_fault(const char *list);

/* Returns false to stop. */
typedef bool hostlist_fn(const char *name, void *context);

/* Calls `visit` for each name. False if it stopped, or if the list is malformed. */
bool hostlist_each(const char *list, hostlist_fn *visit, void *context);

/* Writes names as a list, folding runs such as n1,n2,n3 into n[1-3]. */
struct hostlist_writer {
	struct text *text;
	struct slice prefix; /* of the run that is open; the names must outlive the writer */
	int width;
	uint64_t first, last;
	bool open, bracketed;
};

/* A name's last digits, for callers that write the same name many times. */
struct name_split {
	size_t prefix;
	int width;
	uint64_t number;
};

struct name_split name_split(const char *name);
void hostlist_write_split(struct hostlist_writer *writer, const char *name,
			  const struct name_split *split);
void hostlist_write(struct hostlist_writer *writer, const char *name);
void hostlist_finish(struct hostlist_writer *writer);

#endif
