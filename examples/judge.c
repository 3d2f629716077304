/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Judges one job with the installed libpartcap.
 *
 *   cc judge.c -o judge $(pkg-config --cflags --libs partcap)
 *   ./judge partcap.json partcap.cluster.json cpu 102400
 */
#include <stdio.h>
#include <stdlib.h>

#include <partcap.h>

static int judge(const partcap_site *site, const char *partition, uint64_t mb)
{
	partcap_request request = {.partition = partition, .memory = {PARTCAP_MEMORY_PER_NODE, mb}};
	partcap_decision decision;
	const partcap_verdict *verdict = decision.verdicts;

	partcap_decide(site, &request, &decision);
	printf("%s [%s]\n", partcap_outcome_name(verdict->outcome), verdict->code);
	if (verdict->message[0])
		puts(verdict->message);
	return verdict->outcome == PARTCAP_REJECT;
}

int main(int argc, char **argv)
{
	partcap_cluster *cluster = NULL;
	partcap_site *site = NULL;
	partcap_policy *policy;
	partcap_error error;
	int status = 2;

	if (argc != 5) {
		fputs("Usage: judge POLICY SNAPSHOT PARTITION MB\n", stderr);
		return status;
	}
	policy = partcap_policy_load(argv[1], &error);
	if (policy)
		cluster = partcap_cluster_load(argv[2], &error);
	if (cluster)
		site = partcap_site_create(policy, cluster, &error);
	if (site)
		status = judge(site, argv[3], strtoull(argv[4], NULL, 10));
	else
		fprintf(stderr, "%s\n", error.text);
	partcap_site_destroy(site);
	partcap_cluster_destroy(cluster);
	partcap_policy_destroy(policy);
	return status;
}
