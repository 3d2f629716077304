/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Jobs that the policy lets through one by one, and that together break the split. */
#include <string.h>

#include "base/arith.h"
#include "doctor/doctor.h"
#include "rules/rules.h"
#include "site/share.h"
#include "usage/explain.h"

#define MAX_JOBS 16

struct mix {
	const partcap_site *site;
	uint32_t node;
	json_t *jobs; /* NULL once the policy would refuse one */
	uint64_t total[PARTCAP_RESOURCES];
};

static void add_job(struct mix *mix, const struct queue *queue, uint64_t cpus, uint64_t memory,
		    uint64_t gpus)
{
	char gres[40], options[PARTCAP_REPORT_SIZE];
	struct text text = text_open(gres, sizeof(gres));
	partcap_request request = {
		.partition = queue->config->name,
		.min_nodes = 1,
		.max_nodes = 1,
		.tasks = 1,
		.cpus_per_task = narrow(cpus),
		.cpus_per_node = narrow(cpus),
		.min_cpus = narrow(cpus),
		.memory = {PARTCAP_MEMORY_PER_NODE, max_of(memory, 1)},
		.tres_per_node = gres,
		.nodes = mix->site->cluster->nodes[mix->node].name,
		.user = UINT32_MAX, /* nobody who is exempt */
	};
	partcap_decision decision;
	const partcap_verdict *verdict;

	if (gpus || queue->requires_gpu)
		text_add(&text, "gres/gpu:%" PRIu64, or_else(gpus, 1));
	partcap_decide(mix->site, &request, &decision);
	verdict = decision_gravest(&decision);
	if (verdict->outcome == PARTCAP_REJECT || json_array_size(mix->jobs) == MAX_JOBS) {
		json_decref(mix->jobs);
		mix->jobs = NULL;
	}
	for (int r = 0; r < PARTCAP_RESOURCES; r++)
		mix->total[r] = plus(mix->total[r], verdict->footprint.least[r]);
	partcap_report_options(&request, options, sizeof(options));
	json_array_append_new(mix->jobs, fact_format("%s --nodelist=%s", options,
						     mix->site->cluster->nodes[mix->node].name));
}

static json_t *conclude(struct mix *mix, json_t *outcome)
{
	return json_pack("{s:O, s:o}", "jobs", mix->jobs, "outcome", outcome);
}

/* The share in as few jobs as pass, and then one core more. */
static json_t *past_the_cap(struct mix *mix, const struct queue *queue, const struct group *group)
{
	uint64_t core = group->shape->first.threads, share = group->share[PARTCAP_CPUS];
	uint64_t whole = share / core * core, last = min_of(core, minus(group->cpu_cap, whole));

	add_job(mix, queue, whole, 1, 0);
	add_job(mix, queue, last, 1, 0);
	return conclude(mix, fact_format("they hold %s of the node; the share is %s",
					 word_count(whole + core, "CPU").text,
					 word_count(share, "CPU").text));
}

/* Slurm compares one thread a job with the cap, and then hands out a socket. */
static json_t *by_sockets(struct mix *mix, const struct queue *queue, const struct group *group)
{
	const partcap_node *node = &group->shape->first;
	uint64_t socket = div_down(node->cpus, node->sockets);
	uint64_t jobs = div_down(group->share[PARTCAP_CPUS], socket) + 1;

	for (uint64_t i = 0; i < jobs && mix->jobs; i++)
		add_job(mix, queue, 1, 1, 0);
	return conclude(mix, fact_format("each holds a socket, %s in all; the share is %s",
					 word_count(jobs * socket, "CPU").text,
					 word_count(group->share[PARTCAP_CPUS], "CPU").text));
}

/* Two halves of the share, and a third job on CPUs that Slurm has counted already. */
static json_t *on_shared_cpus(struct mix *mix, const struct queue *queue, const struct group *group,
			      const char *how)
{
	uint64_t core = group->shape->first.threads, half = group->currency / core / 2 * core;
	uint64_t memory = times(half, unraised_memory_per_cpu(queue));
	partcap_resource r = PARTCAP_MEMORY;

	if (!group->priced[r] || times(memory, 3) > group->shape->first.memory ||
	    times(memory, 3) <= group->share[r]) {
		r = PARTCAP_CPUS;
		memory = 1;
	}
	for (int i = 0; i < 3; i++)
		add_job(mix, queue, max_of(half, 1), memory, 0);
	if (mix->total[r] <= group->share[r])
		return NULL;
	return conclude(mix, fact_format("%s, and they hold %s of the node; the share is %s", how,
					 word_amount(r, mix->total[r]).text,
					 word_amount(r, group->share[r]).text));
}

static json_t *mix_on(struct mix *mix, const struct queue *queue, const struct group *group,
		      const char *code)
{
	if (!strncmp(code, "cpu-cap-", 8) && group_cap_leaks(group))
		return past_the_cap(mix, queue, group);
	if (!strcmp(code, "allocation-unit") && queue->defaults.unit == PARTCAP_UNIT_SOCKET &&
	    group->priced[PARTCAP_CPUS])
		return by_sockets(mix, queue, group);
	if (!strcmp(code, "oversubscribed") && group->sums)
		return on_shared_cpus(mix, queue, group, "the third shares CPUs with the others");
	if (!strcmp(code, "suspension") && queue->totals == TOTALS_RATIO &&
	    group->priced[PARTCAP_MEMORY])
		return on_shared_cpus(mix, queue, group, "the third starts once one is suspended");
	return NULL;
}

json_t *mix_for(const struct ledger *ledger, const struct queue *queue, const char *code)
{
	json_t *found = NULL;

	for (size_t i = 0; !found && i < queue->group_count; i++) {
		struct mix mix = {ledger->site, queue->groups[i].first_node, json_array(), {0}};

		found = mix_on(&mix, queue, &queue->groups[i], code);
		json_decref(mix.jobs);
	}
	return found;
}

json_t *mix_filling(const struct ledger *ledger, uint32_t node, partcap_resource resource)
{
	const struct account *account = &ledger->nodes[node];
	struct mix mix = {ledger->site, node, json_array(), {0}};
	json_t *found = NULL;

	for (size_t i = 0; !found && i < account->seat_count; i++) {
		const struct seat *seat = &account->seats[i];
		uint64_t core = seat->group->shape->first.threads,
			 share = seat->group->share[resource];
		uint64_t amount = min_of(share, minus(account->has[resource], mix.total[resource]));

		if (!seat_caps(seat, resource) || !share)
			continue;
		if (amount)
			add_job(&mix, seat->queue, resource ? 1 : max_of(amount / core * core, 1),
				resource == PARTCAP_MEMORY ? amount : 1,
				resource == PARTCAP_GPUS ? amount : 0);
		if (amount < share && mix.total[PARTCAP_CPUS] <= account->has[PARTCAP_CPUS])
			found = conclude(
				&mix,
				fact_format("they hold all %s of the node, each within "
					    "its partition's share",
					    word_amount(resource, account->has[resource]).text));
	}
	json_decref(mix.jobs);
	return found;
}
