/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Jobs and updates whose numbers lie at the ends of Slurm's ranges. Each byte picks one field. */
#include <stdio.h>

#include "support.h"

struct input {
	const char *at, *end;
};

struct job {
	partcap_request request;
	char tres[6][48];
};

static uint32_t next(struct input *input)
{
	return input->at < input->end ? (uint8_t)*input->at++ : 0;
}

/* Not given, small, near `most`, or a power of two. */
static uint64_t number(struct input *input, uint64_t most)
{
	uint32_t byte = next(input), low = byte % 64;

	if (byte < 128)
		return byte < 64 ? 0 : low;
	return byte < 192 ? most - low % 4 : min_of((uint64_t)1 << low, most);
}

static void read_job(struct input *input, struct job *job)
{
	static const char *const partitions[] = {NULL, "gpu", "cpu,gpu", "scavenge"};
	partcap_request *r = &job->request;
	uint32_t *wide[] = {&r->min_nodes, &r->max_nodes, &r->tasks, &r->min_cpus, &r->max_cpus};
	uint32_t *slim[] = {&r->segment,	  &r->tasks_per_node,	&r->tasks_per_socket,
			    &r->tasks_per_core,	  &r->tasks_per_gpu,	&r->cpus_per_task,
			    &r->cpus_per_node,	  &r->sockets_per_node, &r->threads_per_core,
			    &r->cores_per_socket, &r->plane_size};
	const char **tres[] = {&r->tres_per_job,  &r->tres_per_node, &r->tres_per_socket,
			       &r->tres_per_task, &r->cpus_per_tres, &r->memory_per_tres};

	*r = (partcap_request){.partition = partitions[next(input) % COUNT_OF(partitions)]};
	r->client = (partcap_client)(next(input) % 4);
	r->flags = next(input);
	r->flags |= next(input) % 32 << 8;
	r->memory.kind = (partcap_memory_kind)(next(input) % 3);
	r->memory.mb = r->memory.kind ? number(input, INT64_MAX) : 0;
	for (size_t i = 0; i < COUNT_OF(wide); i++)
		*wide[i] = (uint32_t)number(input, UINT32_MAX - 2);
	for (size_t i = 0; i < COUNT_OF(slim); i++)
		*slim[i] = (uint32_t)number(input, UINT16_MAX - 2);
	for (size_t i = 0; i < COUNT_OF(tres); i++) {
		uint64_t count = number(input, UINT64_MAX);

		snprintf(job->tres[i], sizeof(job->tres[i]), "gres/gpu:%" PRIu64, count);
		*tres[i] = count ? job->tres[i] : NULL;
	}
}

void fuzz(char *text, size_t size)
{
	static partcap_decision decision;
	struct input input = {text, text + size};
	const partcap_site *site = fuzz_site(next(&input));
	struct job job, change;

	read_job(&input, &job);
	read_job(&input, &change);
	fuzz_decide(site, &job.request);
	partcap_decide_update(site, &job.request, &change.request, &decision);
	assert(decision.count && decision.verdicts->outcome != PARTCAP_REWRITE);
}
