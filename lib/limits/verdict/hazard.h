/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Looks for an unsafe job among those that an update could leave behind. */
#ifndef PARTCAP_HAZARD_H
#define PARTCAP_HAZARD_H

#include "site/site.h"

struct update {
	const partcap_site *site;
	const partcap_request *job, *change;
};

/* An unsafe job that an update could leave behind. */
struct hazard {
	const struct queue *queue;
	partcap_request job;
	bool midway, unseen;
	const struct exemption *exemption; /* that let one pass */
};

/* A job from before the policy may be unsafe, and must still take other updates. */
bool update_concerns(const struct update *update, const struct queue *queue);
bool hazard_find(const struct update *update, partcap_mode mode, struct hazard *hazard);

#endif
