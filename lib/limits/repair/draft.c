/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "repair/draft.h"

#include <string.h>

void draft_start(struct draft *draft, const partcap_request *request)
{
	draft->request = *request;
	draft->step_threads = draft->total_cpus = 0;
	draft->step_tres = false;
	draft->footprint = (partcap_footprint){0};
}

static const char *adopt(const char *string, const char *from, char *to)
{
	return string == from ? memcpy(to, from, strlen(from) + 1) : string;
}

void draft_copy(struct draft *to, const struct draft *from)
{
	to->request = from->request;
	to->step_threads = from->step_threads;
	to->step_tres = from->step_tres;
	to->footprint = from->footprint;
	to->total_cpus = from->total_cpus;
	to->request.tres_per_node =
		adopt(from->request.tres_per_node, from->tres_per_node, to->tres_per_node);
	to->request.cpus_per_tres =
		adopt(from->request.cpus_per_tres, from->cpus_per_tres, to->cpus_per_tres);
	to->request.memory_per_tres =
		adopt(from->request.memory_per_tres, from->memory_per_tres, to->memory_per_tres);
	to->request.licenses = adopt(from->request.licenses, from->licenses, to->licenses);
	to->request.tres_per_job =
		adopt(from->request.tres_per_job, from->tres_per_job, to->tres_per_job);
	to->request.exclude = adopt(from->request.exclude, from->exclude, to->exclude);
	to->request.tres_per_task =
		adopt(from->request.tres_per_task, from->tres_per_task, to->tres_per_task);
}
