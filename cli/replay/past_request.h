/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The request behind a past job. Accounting keeps its totals, but not how it was spelled. */
#ifndef PARTCAP_PAST_REQUEST_H
#define PARTCAP_PAST_REQUEST_H

#include "replay/sacct/sacct.h"
#include "sbatch/sbatch.h"

enum basis {
	FROM_SUBMIT_LINE, /* its options account for the job's amounts */
	FROM_NOTE,	  /* partcap rewrote it, and kept what its owner asked for */
	FROM_TOTALS,
	NO_BASIS, /* the file cannot show what it asked for */
};

/* The request is `job.request`; it points into this and into the past job. */
struct past_request {
	struct sbatch_component job;
	char line[PARTCAP_REPORT_SIZE];
};

/* `partition` is the job's first partition. */
enum basis past_request_infer(const struct past_job *past, const struct partition *partition,
			      struct past_request *inferred);

#endif
