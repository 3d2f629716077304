/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "rules/charge.h"

#include <string.h>

#include "base/arith.h"
#include "rules/assess.h"

struct charge charge_of(const partcap_request *request, const struct queue *queue,
			enum origin origin)
{
	struct charge charge = {.exact = true};
	struct chosen chosen;
	struct demand demand;
	struct slice bad;

	queue = choice_apply(queue, request, &chosen);
	for (enum raise raise = RAISE_PER_NODE; raise <= RAISE_PER_TASK; raise++) {
		partcap_footprint footprint;

		if (!demand_resolve(request, queue, origin, raise, &demand, &bad))
			break;
		footprint = reach_of(&demand).footprint;
		for (int r = 0; r < PARTCAP_RESOURCES; r++) {
			if (!queue->has_token[r])
				continue;
			charge.of[r] = max_of(charge.of[r], footprint.most[r]);
			charge.exact &= footprint.least[r] == charge.of[r];
		}
		if (!demand.raised)
			break;
	}
	return charge;
}

bool charge_is_covered(const partcap_request *request, const struct queue *queue,
		       enum origin origin)
{
	struct charge charge = charge_of(request, queue, origin);

	for (partcap_resource r = 0; r < PARTCAP_RESOURCES; r++)
		if (charge.of[r] >
		    token_amount(token_field(request, queue), token_name(queue, r).text))
			return false;
	return true;
}

const char *charge_obstacle(const partcap_request *request, const struct queue *queue)
{
	if (tokens_in(request->tres_per_job) || tokens_in(request->tres_per_socket) ||
	    tokens_in(request->tres_per_task))
		return "Only partcap asks for " TOKEN_PREFIX " resources; leave them out";
	if (!queue || queue->totals != TOTALS_HRES)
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
			const struct queue *queue, const struct charge *charge)
{
	char fresh[TRES_SIZE];
	struct text text = text_open(fresh, sizeof(fresh));

	if (!queue && !tokens_in(*field))
		return true;
	tokens_copy(&text, *field, separators, false);
	if (queue)
		tokens_write(&text, queue, charge);
	*field = memcpy(buffer, fresh, text.length + 1);
	return !text.cut;
}

bool charge_write(struct draft *draft, const struct queue *queue, const struct charge *charge)
{
	enum totals totals = queue ? queue->totals : TOTALS_RATIO;

	return write_field(&draft->request.tres_per_node, draft->tres_per_node, GRES_SEPARATORS,
			   totals == TOTALS_GRES ? queue : NULL, charge) &&
	       write_field(&draft->request.licenses, draft->licenses, LICENSE_SEPARATORS,
			   totals == TOTALS_HRES ? queue : NULL, charge);
}

/* Slurm would apply --ntasks-per-gpu to the tokens too, and refuse the job. */
static void spell_tasks_per_gpu(struct draft *draft, const struct queue *queue)
{
	partcap_request *request = &draft->request;
	struct text text = text_open(draft->tres_per_job, sizeof(draft->tres_per_job));
	struct gpu_request named;
	struct demand demand;
	struct slice bad;

	if (!tres_parse_request(request, &named, &bad) ||
	    !demand_resolve(request, queue, SUBMITTED, RAISE_NONE, &demand, &bad))
		return;
	if (demand.gpus.count > named.count) {
		text_add(&text, "%sgpu:%" PRIu64, gres_prefix(queue->settings->release),
			 demand.gpus.asks[named.count].count[PER_JOB]);
		request->tres_per_job = draft->tres_per_job;
	}
	request->tasks = narrow(demand.tasks);
	request->min_cpus = narrow(
		max_of(request->min_cpus,
		       demand.overcommit ? 0 : demand.tasks * or_else(request->cpus_per_task, 1)));
	/* The option also said how many CPUs the job wants, which kept per_gpu's default away. */
	if (!request->cpus_per_task && !demand.cpus_per_gpu && demand.tasks <= demand.min_nodes)
		request->cpus_per_task = 1;
	request->tasks_per_gpu = 0;
}

/* Slurm would want room for tasks that the job does not have, and offer none. */
static void trim_tasks_per_node(partcap_request *request, const struct queue *queue)
{
	partcap_request trimmed = *request;

	trimmed.tasks_per_node = request->tasks;
	if (request->tasks && request->tasks_per_node > request->tasks &&
	    rules_check(&trimmed, queue, SUBMITTED).trouble == SAFE)
		*request = trimmed;
}

const char *charge_prepare(struct draft *draft, const struct queue *queue)
{
	struct draft pinned;
	struct demand demand;
	struct slice bad;

	if (queue->totals == TOTALS_GRES && draft->request.tasks_per_gpu)
		spell_tasks_per_gpu(draft, queue);
	if (queue->totals == TOTALS_GRES && queue->settings->release >= RELEASE_OFFERS_FOR_TASKS)
		trim_tasks_per_node(&draft->request, queue);
	if (repair_by_tightening(draft, queue, &pinned))
		draft_copy(draft, &pinned);
	if (queue->totals == TOTALS_GRES &&
	    demand_resolve(&draft->request, queue, SUBMITTED, RAISE_NONE, &demand, &bad) &&
	    demand.gpus.count && demand.cpus_per_gpu)
		return "The partition counts its jobs by tokens, beside which Slurm misplaces CPUs "
		       "that are given by the GPU; give --ntasks and --cpus-per-task instead";
	return NULL;
}
