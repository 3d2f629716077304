/* SPDX-License-Identifier: GPL-2.0-or-later */
/* sacct's output, as far as the verdict on each job that it lists. */
#include "replay/past_request.h"
#include "support.h"

static void take(const struct past_job *job, void *context)
{
	const partcap_site *site = fuzz_site(0);
	struct past_request inferred;

	++*(uint64_t *)context;
	past_request_infer(job, site->default_partition, &inferred);
	fuzz_decide(site, &inferred.job.request);
}

void fuzz(char *text, size_t size)
{
	uint64_t jobs = 0;
	struct sacct_reader reader = {.site = fuzz_site(0), .take = take, .context = &jobs};
	partcap_error error = {0};
	bool ok = true;

	(void)size;
	sacct_begin(&reader, "sacct");
	while (ok && text)
		ok = sacct_feed(&reader, strsep(&text, "\n"), &error);
	assert((ok && sacct_end(&reader, &error)) || error.text[0]);
	sacct_finish(&reader);
	assert(reader.counts[LINE_JOB] == jobs);
	sacct_clear(&reader);
}
