/* SPDX-License-Identifier: GPL-2.0-or-later */
/* TRES strings: a node's GRES, and a request's six fields, one to a line. */
#include "support.h"

void fuzz(char *text, size_t size)
{
	partcap_request request = {.partition = "gpu,scavenge"};
	const char **fields[] = {&request.tres_per_job,	   &request.tres_per_node,
				 &request.tres_per_socket, &request.tres_per_task,
				 &request.cpus_per_tres,   &request.memory_per_tres};
	struct node_gpus kind;

	for (const char *cursor = text; tres_next_gpus(&cursor, &kind);)
		assert(kind.count && kind.type.start + kind.type.length <= text + size);
	for (size_t i = 0; i < COUNT_OF(fields); i++)
		*fields[i] = strsep(&text, "\n");
	fuzz_decide(fuzz_site(0), &request);
	request.partition = "cpu";
	fuzz_decide(fuzz_site(size), &request);
}
