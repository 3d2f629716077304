/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * decisions SITE [OPTIONS]: the CPU time of partcap_decide() for random requests, on the policy and
 * the snapshot in the folder SITE. Given OPTIONS, it makes that one decision, for callgrind.
 */
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "../tests/unit/random.h"
#include "partcap.h"

#define REQUESTS 20000
#define REPEATS 3

static partcap_decision decision;

/* The least of REPEATS runs, in microseconds; negative where sbatch would refuse the options. */
static double time_decision(const partcap_site *site, const char *options, int repeats)
{
	const char *words[64];
	char copy[256], *rest;
	partcap_sbatch *sbatch;
	double least = -1;
	int count = 0;

	snprintf(copy, sizeof(copy), "%s", options);
	for (char *word = strtok_r(copy, " ", &rest); word && count < 64;
	     word = strtok_r(NULL, " ", &rest))
		words[count++] = word;
	sbatch = partcap_sbatch_parse(count, words, NULL, 2411, NULL);
	for (int i = 0; sbatch && i < repeats; i++) {
		struct timespec from, to;
		double spent;

		clock_gettime(CLOCK_THREAD_CPUTIME_ID, &from);
		partcap_decide(site, partcap_sbatch_request(sbatch, 0), &decision);
		clock_gettime(CLOCK_THREAD_CPUTIME_ID, &to);
		spent = (double)(to.tv_sec - from.tv_sec) * 1e6 +
			(double)(to.tv_nsec - from.tv_nsec) / 1e3;
		least = i && least < spent ? least : spent;
	}
	partcap_sbatch_destroy(sbatch);
	return least;
}

int main(int argc, char **argv)
{
	char policy_file[512], cluster_file[512], options[256];
	partcap_policy *policy;
	partcap_cluster *cluster;
	partcap_site *site;
	partcap_error error;

	if (argc < 2)
		return 2;
	snprintf(policy_file, sizeof(policy_file), "%s/" PARTCAP_POLICY_FILE, argv[1]);
	snprintf(cluster_file, sizeof(cluster_file), "%s/" PARTCAP_SNAPSHOT_FILE, argv[1]);
	policy = partcap_policy_load(policy_file, &error);
	cluster = policy ? partcap_cluster_load(cluster_file, &error) : NULL;
	site = cluster ? partcap_site_create(policy, cluster, &error) : NULL;
	if (!site)
		fprintf(stderr, "%s\n", error.text);
	else if (argc > 2)
		time_decision(site, argv[2], 1);
	random_start(0);
	for (int i = 0; site && argc == 2 && i < REQUESTS; i++) {
		double spent;

		random_options(options, sizeof(options));
		spent = time_decision(site, options, REPEATS);
		if (spent >= 0)
			printf("%s %.2f %s\n", partcap_outcome_name(decision.verdicts->outcome),
			       spent, options);
	}
	partcap_site_destroy(site);
	partcap_cluster_destroy(cluster);
	partcap_policy_destroy(policy);
	return !site;
}
