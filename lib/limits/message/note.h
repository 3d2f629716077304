/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The note in a rewritten job's AdminComment, which is all that an update knows of the rewrite. */
#ifndef PARTCAP_MESSAGE_NOTE_H
#define PARTCAP_MESSAGE_NOTE_H

#include "base/text.h"

struct note {
	uint32_t tasks, tasks_per_node; /* 0 unless Slurm would count them otherwise */
	partcap_resource padded_for;	/* PARTCAP_RESOURCES if it got no CPUs for another */
	uint64_t padded_cpus;		/* the pn_min_cpus that it got */
	bool excludes;
	bool lays_out; /* it set the job's nodes, tasks or CPUs */
};

/* `comment` may be NULL. */
struct note note_read(const char *comment);
/* Each as " name=value". */
void note_add_edits(struct text *text, const partcap_verdict *verdict);

#endif
