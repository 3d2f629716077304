/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Prints what a policy's "gpu_nodes" leaves CPU jobs of each kind of node.
 *
 *   cc shares.c -o shares $(pkg-config --cflags --libs partcap)
 *   ./shares partcap.json partcap.cluster.json
 */
#include <inttypes.h>
#include <stdio.h>

#include <partcap.h>

static void print_shares(const partcap_site *site)
{
	partcap_gpu_nodes nodes;

	for (size_t i = 0; partcap_site_gpu_nodes(site, i, &nodes); i++) {
		uint64_t cpus = nodes.share[PARTCAP_CPUS], mb = nodes.share[PARTCAP_MEMORY];

		printf("%" PRIu32 " like %s: %" PRIu64 " CPUs, %" PRIu64 " MB\n", nodes.node_count,
		       nodes.node.name, cpus == PARTCAP_UNCAPPED ? nodes.node.cpus : cpus,
		       mb == PARTCAP_UNCAPPED ? nodes.node.memory : mb);
	}
}

int main(int argc, char **argv)
{
	partcap_error error = {.text = "Usage: shares POLICY SNAPSHOT"};
	partcap_policy *policy = argc == 3 ? partcap_policy_load(argv[1], &error) : NULL;
	partcap_cluster *cluster = policy ? partcap_cluster_load(argv[2], &error) : NULL;
	partcap_site *site = cluster ? partcap_site_create(policy, cluster, &error) : NULL;
	int status = site ? 0 : 2;

	if (site)
		print_shares(site);
	else
		fprintf(stderr, "%s\n", error.text);
	partcap_site_destroy(site);
	partcap_cluster_destroy(cluster);
	partcap_policy_destroy(policy);
	return status;
}
