/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Searches the layouts of a request for the one that passes with the fewest CPUs. */
#ifndef PARTCAP_SEARCH_H
#define PARTCAP_SEARCH_H

#include "repair/layout.h"

enum repair_result {
	REPAIRED,
	NO_LAYOUT_FITS,
	STEPS_WOULD_BREAK, /* the draft would be safe, but this client could not use it */
};

/* A request with its defaults filled in, and its check. It points into itself. */
struct defaulted {
	struct draft draft;
	struct check check;
	bool edited;
	struct exceeded_limit exceeded; /* by a layout that was safe */
};

/* Fills in `defaulted`, and `out` unless no layout fits. Moves the job to no other nodes. */
enum repair_result search_layouts(const struct draft *in, const struct partition *partition,
				  struct defaulted *defaulted, struct draft *out);
/* Closes the placement of a request that is safe already. False if there is nothing to gain. */
bool search_tighter(const struct draft *in, const struct partition *partition, struct draft *out);

#endif
