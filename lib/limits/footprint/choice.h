/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Narrows a partition to the nodes that a request allows itself. When in doubt, it does not. */
#ifndef PARTCAP_CHOICE_H
#define PARTCAP_CHOICE_H

#include "site/site.h"

struct chosen {
	struct queue queue;
	struct choice choice;
};

/* As choice_apply(), whatever choice `queue` has. */
const struct queue *choice_renew(const struct queue *queue, const partcap_request *request,
				 struct chosen *chosen);
/* Always makes the copy. False for a partition whose groups cannot be told apart. */
bool choice_open(const struct queue *queue, const partcap_request *request, struct chosen *chosen);

/* Returns `queue` itself, or its copy in `chosen`. */
static inline const struct queue *
choice_apply(const struct queue *queue, const partcap_request *request, struct chosen *chosen)
{
	if (queue->choice || (!request->nodes && !request->exclude && !request->constraint))
		return queue;
	return choice_open(queue, request, chosen) ? &chosen->queue : queue;
}

#endif
