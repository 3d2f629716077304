/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A policy, which is either refused with a cause or fit to judge by. */
#include "support.h"

void fuzz(char *text, size_t size)
{
	partcap_error error = {0};
	partcap_policy *policy = partcap_policy_parse(text, size, "policy", &error);
	char line[256];

	assert(policy || (error.text[0] && !strchr(error.text, '\n')));
	if (!policy)
		return;
	partcap_policy_describe(policy, 0, line, sizeof(line));
	partcap_policy_describe_gpu_nodes(policy, line, sizeof(line));
	fuzz_apply(policy, fuzz_site(0)->cluster);
	partcap_policy_destroy(policy);
}
