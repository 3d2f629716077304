/* SPDX-License-Identifier: GPL-2.0-or-later */
/* --constraint. None hinders a job that fits every node, or helps one that fits no node. */
#include "support.h"

void fuzz(char *text, size_t size)
{
	partcap_request request = {.constraint = text, .cpus_per_task = 4};

	(void)size;
	assert(fuzz_decide(fuzz_site(0), &request)->outcome == PARTCAP_ACCEPT);
	request.memory = (partcap_memory){PARTCAP_MEMORY_PER_NODE, 102400};
	fuzz_decide(fuzz_site(0), &request);
	request.memory.mb = 300 * 1024UL;
	assert(fuzz_decide(fuzz_site(0), &request)->outcome == PARTCAP_REJECT);
}
