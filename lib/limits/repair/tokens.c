/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "repair/tokens.h"

#include <string.h>

#include "base/arith.h"
#include "check/check.h"

const char *charge_obstacle(const partcap_request *request, const struct partition *partition)
{
	if (tokens_in(request->tres_per_job) || tokens_in(request->tres_per_socket) ||
	    tokens_in(request->tres_per_task))
		return "Only partcap asks for " TOKEN_PREFIX " resources; leave them out";
	if (!partition || partition->totals != TOTALS_HRES)
		return NULL;
	if (request->flags & PARTCAP_HET_FOLLOWER)
		return "The partition counts its jobs by licenses, which Slurm allows only the "
		       "first component of a het job";
	if (request->licenses && strchr(request->licenses, '|'))
		return "The partition counts its jobs by licenses, which Slurm cannot add to a "
		       "choice of licenses (a|b)";
	return NULL;
}

bool charge_is_asked(const partcap_request *request)
{
	return tokens_in(request->tres_per_node) || tokens_in(request->licenses) ||
	       charge_obstacle(request, NULL);
}

static bool write_field(const char **field, char *buffer, const char *separators,
			const struct partition *partition, const struct charge *charge)
{
	char fresh[TRES_SIZE];
	struct text text = text_open(fresh, sizeof(fresh));

	if (!partition && !tokens_in(*field))
		return true;
	tokens_copy(&text, *field, separators, false);
	if (partition)
		tokens_write(&text, partition, charge);
	*field = memcpy(buffer, fresh, text.length + 1);
	return !text.cut;
}

bool charge_write(struct draft *draft, const struct partition *partition,
		  const struct charge *charge)
{
	enum totals totals = partition ? partition->totals : TOTALS_RATIO;

	return write_field(&draft->request.tres_per_node, draft->tres_per_node, GRES_SEPARATORS,
			   totals == TOTALS_GRES ? partition : NULL, charge) &&
	       write_field(&draft->request.licenses, draft->licenses, LICENSE_SEPARATORS,
			   totals == TOTALS_HRES ? partition : NULL, charge);
}

/* Slurm would apply --ntasks-per-gpu to the tokens too, and refuse the job. */
static void spell_tasks_per_gpu(struct draft *draft, const struct partition *partition)
{
	partcap_request *request = &draft->request;
	struct text text = text_open(draft->tres_per_job, sizeof(draft->tres_per_job));
	struct gpu_request named;
	struct resolved_request resolved;
	struct slice bad;

	if (!tres_parse_request(request, &named, &bad) ||
	    !request_resolve(request, partition, SUBMITTED, RAISE_NONE, &resolved, &bad))
		return;
	if (resolved.gpus.count > named.count) {
		text_add(&text, "%sgpu:%" PRIu64, gres_prefix(partition->settings->release),
			 resolved.gpus.asks[named.count].count[PER_JOB]);
		request->tres_per_job = draft->tres_per_job;
	}
	request->tasks = clamp_u32(resolved.tasks);
	request->min_cpus = clamp_u32(max_of(
		request->min_cpus,
		resolved.overcommit ? 0 : resolved.tasks * or_else(request->cpus_per_task, 1)));
	/* The option also said how many CPUs the job wants, which kept per_gpu's default away. */
	if (!request->cpus_per_task && !resolved.cpus_per_gpu &&
	    resolved.tasks <= resolved.min_nodes)
		request->cpus_per_task = 1;
	request->tasks_per_gpu = 0;
}

/* Slurm would want room for tasks that the job does not have, and offer none. */
static void trim_tasks_per_node(partcap_request *request, const struct partition *partition)
{
	partcap_request trimmed = *request;

	trimmed.tasks_per_node = request->tasks;
	if (request->tasks && request->tasks_per_node > request->tasks &&
	    check_fault(&trimmed, partition, SUBMITTED).kind == FAULT_NONE)
		*request = trimmed;
}

const char *charge_prepare(struct draft *draft, const struct partition *partition)
{
	struct draft pinned;
	struct resolved_request resolved;
	struct slice bad;

	if (partition->totals == TOTALS_GRES && draft->request.tasks_per_gpu)
		spell_tasks_per_gpu(draft, partition);
	if (partition->totals == TOTALS_GRES &&
	    partition->settings->release >= RELEASE_OFFERS_FOR_TASKS)
		trim_tasks_per_node(&draft->request, partition);
	if (search_tighter(draft, partition, &pinned))
		draft_copy(draft, &pinned);
	if (partition->totals == TOTALS_GRES &&
	    request_resolve(&draft->request, partition, SUBMITTED, RAISE_NONE, &resolved, &bad) &&
	    resolved.gpus.count && resolved.cpus_per_gpu)
		return "The partition counts its jobs by tokens, beside which Slurm misplaces CPUs "
		       "that are given by the GPU; give --ntasks and --cpus-per-task instead";
	return NULL;
}
