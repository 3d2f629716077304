/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Looks for an unsafe job among those that an update could leave behind. */
#ifndef PARTCAP_UPDATE_CHECK_H
#define PARTCAP_UPDATE_CHECK_H

#include "site/site.h"

struct update {
	const partcap_site *site;
	const partcap_request *job, *change;
};

/* An unsafe job that an update could leave behind. */
struct unsafe_update {
	const struct partition *partition;
	struct partition copy; /* that `partition` may point to */
	partcap_request job;
	bool midway, unseen;
	bool never_fits;		   /* the wrapper would keep it from starting there */
	const struct exemption *exemption; /* that let one pass */
};

/* The partition with the rules that bind the job after the update, or NULL. It may point to `copy`.
 */
const struct partition *update_rules(const struct update *update, const struct partition *partition,
				     partcap_mode mode, struct partition *copy);
/* A job from before the policy may be unsafe, and must still take other updates. */
bool update_concerns(const struct update *update, const struct partition *partition);
bool update_find_unsafe(const struct update *update, partcap_mode mode,
			struct unsafe_update *unsafe);

#endif
