/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Narrows a partition to the nodes that a request allows itself. When in doubt, it does not. */
#ifndef PARTCAP_CHOICE_H
#define PARTCAP_CHOICE_H

#include "site/site.h"

struct chosen {
	struct partition partition;
	struct choice choice;
};

/* Always makes the copy. False for a partition whose groups cannot be told apart. */
bool choice_open(const struct partition *partition, const partcap_request *request,
		 struct chosen *chosen);

enum list_result {
	LIST_UNREAD, /* malformed, or past a limit */
	LIST_ALL_KNOWN,
	LIST_HAD_UNKNOWN,
};

/*
 * Writes the nodes of a host list that the cluster has, folded; given `partition`, only its own.
 */
enum list_result choice_rewrite_list(const partcap_cluster *cluster,
				     const struct partition *partition, const char *list,
				     struct text *out);

/* Returns `partition` itself, or its copy in `chosen`. */
static inline const struct partition *choice_apply(const struct partition *partition,
						   const partcap_request *request,
						   struct chosen *chosen)
{
	if (partition->choice || (!request->nodes && !request->exclude && !request->constraint))
		return partition;
	return choice_open(partition, request, chosen) ? &chosen->partition : partition;
}

#endif
