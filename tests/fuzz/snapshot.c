/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A snapshot, which is either refused with a cause, or fit to judge on and to write again. */
#include "support.h"

void fuzz(char *text, size_t size)
{
	partcap_error error = {0};
	partcap_cluster *cluster = partcap_cluster_parse(text, size, "snapshot", &error), *again;
	char *dump;

	assert(cluster || (error.text[0] && !strchr(error.text, '\n')));
	if (!cluster)
		return;
	fuzz_apply(fuzz_site(size)->policy, cluster);
	dump = partcap_cluster_dump(cluster);
	assert(dump);
	again = partcap_cluster_parse(dump, strlen(dump), "dump", &error);
	assert(again && again->node_count == cluster->node_count);
	free(dump);
	partcap_cluster_destroy(again);
	partcap_cluster_destroy(cluster);
}
