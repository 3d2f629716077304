/* SPDX-License-Identifier: GPL-2.0-or-later */
/* When a past GPU job waited for nodes, and which nodes it could have used. */
#ifndef PARTCAP_PAST_WAIT_H
#define PARTCAP_PAST_WAIT_H

#include "history/history.h"
#include "replay/past_request.h"

/* Jobs with the same choice of nodes share one set. It starts as zero. */
struct node_sets {
	json_t *places; /* from what narrows the choice, to a place in `sets` */
	bool **sets;
	size_t count;
};

/* Whether sacct's Reason says that something other than nodes held the job for a time unknown. */
bool past_waited_for_limit(const struct past_job *job);
/* Sets the wait of a GPU job, and its `may_use`. False if memory runs out. */
bool past_set_wait(struct node_sets *sets, const partcap_site *site, const struct past_entry *entry,
		   struct history_job *added);
void node_sets_clear(struct node_sets *sets);

#endif
