/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What past jobs lost, and what a policy, or each of two, would have done to them. */
#ifndef PARTCAP_REPLAY_H
#define PARTCAP_REPLAY_H

#include "replay/as_ratio.h"
#include "replay/past.h"
#include "replay/tally.h"
#include "replay/timeline.h"

#define MAX_POLICIES 2

/* What one policy makes of the jobs. */
struct replay_result {
	struct as_ratio as_ratio;
	struct tally tally;
	struct judged_job *judged; /* by the job's place in the history */
	json_t *examples;	   /* for each code, its first few jobs */
	double ratio_cpu_seconds;  /* what `as_ratio` adds */
	double rejected_cpu_seconds, lent_cpu_seconds;
};

/* The caller sets the first two members and clears the rest. The sites are of one cluster. */
struct replay {
	const partcap_site *sites[MAX_POLICIES];
	size_t policy_count; /* may be 0 */
	struct past past;
	struct replay_result results[MAX_POLICIES];
	uint64_t changes[OUTCOMES][OUTCOMES]; /* by the first policy's outcome and the second's */
	double cpu_seconds;		      /* that all jobs held */
	double rewritten_cpu_seconds;	      /* of those, what partcap's rewrites had added */
	uint64_t from_totals, from_notes, without_note, unjudged, rounded, unfinished;
	json_t *unknown; /* how many jobs name each partition that the cluster lacks */
	json_t *uids;	 /* by name; NULL where no policy has exemptions */
};

/* Has each job judged as past_read() reads it into `replay->past`. False if memory runs out. */
bool replay_prepare(struct replay *replay);
void replay_clear(struct replay *replay);

json_t *replay_json(const struct replay *replay);

#endif
