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

/* A job with the request behind it. `partition` and `inferred` are NULL if its partition is gone.
 */
struct past_entry {
	const struct past_job *job;
	const struct partition *partition;
	struct past_request *inferred;
	enum basis basis;
};

/* Of the job's two lists, the one that has the GPUs, shards or MPS that it asked for. */
const struct tres_list *past_gpus_asked(const struct past_job *past,
					const partcap_cluster *cluster);
/* `partition` is the job's first partition. */
enum basis past_request_infer(const struct past_job *past, const struct partition *partition,
			      struct past_request *inferred);

#endif
