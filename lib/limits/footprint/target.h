/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The partitions in which a job may end up. */
#ifndef PARTCAP_TARGET_H
#define PARTCAP_TARGET_H

#include "footprint/resolved_request.h"

#define MAX_TARGETS 1024
#define TOO_MANY_TARGETS "The job names too many partitions to be judged; name fewer"

struct targets {
	size_t count;
	size_t group_count; /* of those that have rules */
	unsigned modes;	    /* a bit for each partcap_mode among them */
	bool too_many;
	const struct partition *partitions[MAX_TARGETS];
};

/* A queued job stays in a partition that closes; only a new one moves to its alternate. */
void targets_resolve(const partcap_site *site, const char *list, enum origin origin,
		     struct targets *targets);

/* The modes to judge in, as bits, given that a request may bring its own. */
unsigned targets_modes(const struct targets *targets, const partcap_request *request);
/* The partition with the rules that bind in `mode`; NULL if none does. */
const struct partition *target_at(const struct partition *partition, partcap_mode mode,
				  const partcap_request *request);
/*
 * The same with "gpu_nodes" on top, for check_request(); NULL if no rule of either kind binds. The
 * result may point to `copy`.
 */
const struct partition *target_with_gpu_nodes(const partcap_site *site,
					      const struct partition *partition, partcap_mode mode,
					      const partcap_request *request,
					      struct partition *copy);
/* Whether the job's partition or QOS lets it use what GPUs keep, since GPU jobs preempt it. */
bool target_lets_borrow(const partcap_site *site, const struct partition *partition,
			const partcap_request *request);

#endif
