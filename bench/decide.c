/* SPDX-License-Identifier: GPL-2.0-or-later */
/* decide POLICY SNAPSHOT SBATCH-OPTION...: prints the code and the nanoseconds of one decision. */
#include <stdio.h>

#include "clock.h"
#include "partcap.h"

static double time_batch(const partcap_site *site, const partcap_request *request, long calls,
			 partcap_decision *decision)
{
	double start = cpu_ns();

	for (long i = 0; i < calls; i++)
		partcap_decide(site, request, decision);
	return (cpu_ns() - start) / (double)calls;
}

static int fail(const partcap_error *error)
{
	fprintf(stderr, "%s\n", error->text);
	return 2;
}

int main(int argc, char **argv)
{
	static partcap_decision decision;
	partcap_error error = {.text = "Usage: decide POLICY SNAPSHOT SBATCH-OPTION..."};
	partcap_policy *policy = argc > 3 ? partcap_policy_load(argv[1], &error) : NULL;
	partcap_cluster *cluster = policy ? partcap_cluster_load(argv[2], &error) : NULL;
	partcap_site *site = cluster ? partcap_site_create(policy, cluster, &error) : NULL;
	partcap_sbatch *sbatch =
		site ? partcap_sbatch_parse(argc - 3, (const char **)argv + 3, NULL, 2411, &error)
		     : NULL;
	const partcap_request *request;
	double batches[BATCHES];
	long calls;

	if (!sbatch)
		return fail(&error);
	request = partcap_sbatch_request(sbatch, 0);
	calls = 1 + (long)(1e7 / time_batch(site, request, 3, &decision));
	for (int i = 0; i < BATCHES; i++)
		batches[i] = time_batch(site, request, calls, &decision);
	printf("%s %.0f\n", decision.verdicts->code, median(batches));
	return 0;
}
