/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Jobs that the policy lets through one by one, and that together break the split. */
#include <string.h>

#include "base/arith.h"
#include "doctor/doctor.h"
#include "check/rules.h"
#include "site/share.h"
#include "explain/explain.h"

#define MAX_JOBS 16

struct mix {
	const partcap_site *site;
	uint32_t node;
	json_t *jobs; /* NULL once the policy would refuse one */
	uint64_t total[PARTCAP_RESOURCES];
};

static void add_job(struct mix *mix, const struct partition *partition, uint64_t cpus,
		    uint64_t memory, uint64_t gpus)
{
	char gres[40], options[PARTCAP_REPORT_SIZE];
	struct text text = text_open(gres, sizeof(gres));
	partcap_request request = {
		.partition = partition->conf->name,
		.min_nodes = 1,
		.max_nodes = 1,
		.tasks = 1,
		.cpus_per_task = clamp_u32(cpus),
		.cpus_per_node = clamp_u32(cpus),
		.min_cpus = clamp_u32(cpus),
		.memory = {PARTCAP_MEMORY_PER_NODE, max_of(memory, 1)},
		.tres_per_node = gres,
		.nodes = mix->site->cluster->nodes[mix->node].name,
		.user = UINT32_MAX, /* nobody who is exempt */
	};
	partcap_decision decision;
	const partcap_verdict *verdict;

	if (gpus || partition->requires_gpu)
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
	json_array_append_new(mix->jobs, document_text(options));
}

static json_t *conclude(struct mix *mix, json_t *outcome)
{
	return json_pack("{s:O, s:o}", "jobs", mix->jobs, "outcome", outcome);
}

/* The share in as few jobs as pass, and then one core more. */
static json_t *past_the_cap(struct mix *mix, const struct partition *partition,
			    const struct node_group *group)
{
	uint64_t core = group->shape->first.threads, share = group->share[PARTCAP_CPUS];
	uint64_t whole = share / core * core, last = min_of(core, minus(group->cpu_cap, whole));

	add_job(mix, partition, whole, 1, 0);
	add_job(mix, partition, last, 1, 0);
	return conclude(mix, json_of_format("they hold %s of the node; the share is %s",
					    word_count(whole + core, "CPU").text,
					    word_count(share, "CPU").text));
}

/* Slurm compares one thread a job with the cap, and then hands out a socket. */
static json_t *by_sockets(struct mix *mix, const struct partition *partition,
			  const struct node_group *group)
{
	const partcap_node *node = &group->shape->first;
	uint64_t socket = div_down(node->cpus, node->sockets);
	uint64_t jobs = div_down(group->share[PARTCAP_CPUS], socket) + 1;

	for (uint64_t i = 0; i < jobs && mix->jobs; i++)
		add_job(mix, partition, 1, 1, 0);
	return conclude(mix, json_of_format("each holds a socket, %s in all; the share is %s",
					    word_count(jobs * socket, "CPU").text,
					    word_count(group->share[PARTCAP_CPUS], "CPU").text));
}

/* Two halves of the share, and a third job on CPUs that Slurm has counted already. */
static json_t *on_shared_cpus(struct mix *mix, const struct partition *partition,
			      const struct node_group *group, const char *how)
{
	uint64_t core = group->shape->first.threads, half = group->share_cpus / core / 2 * core;
	uint64_t memory = times(half, unraised_memory_per_cpu(partition));
	partcap_resource r = PARTCAP_MEMORY;

	if (!group->capped[r] || times(memory, 3) > group->shape->first.memory ||
	    times(memory, 3) <= group->share[r]) {
		r = PARTCAP_CPUS;
		memory = 1;
	}
	for (int i = 0; i < 3; i++)
		add_job(mix, partition, max_of(half, 1), memory, 0);
	if (mix->total[r] <= group->share[r])
		return NULL;
	return conclude(mix, json_of_format("%s, and they hold %s of the node; the share is %s",
					    how, word_amount(r, mix->total[r]).text,
					    word_amount(r, group->share[r]).text));
}

static json_t *mix_on(struct mix *mix, const struct partition *partition,
		      const struct node_group *group, const char *code)
{
	if (!strncmp(code, "cpu-cap-", 8) && group_cap_leaks(group))
		return past_the_cap(mix, partition, group);
	if (!strcmp(code, "allocation-unit") && partition->defaults.unit == PARTCAP_UNIT_SOCKET &&
	    group->capped[PARTCAP_CPUS])
		return by_sockets(mix, partition, group);
	if (!strcmp(code, "oversubscribed") && group->sums)
		return on_shared_cpus(mix, partition, group,
				      "the third shares CPUs with the others");
	if (!strcmp(code, "suspension") && partition->totals == TOTALS_RATIO &&
	    group->capped[PARTCAP_MEMORY])
		return on_shared_cpus(mix, partition, group,
				      "the third starts once one is suspended");
	return NULL;
}

json_t *mix_for(const struct cluster_usage *usage, const struct partition *partition,
		const char *code)
{
	json_t *found = NULL;

	for (size_t i = 0; !found && i < partition->group_count; i++) {
		struct mix mix = {usage->site, partition->groups[i].first_node, json_array(), {0}};

		found = mix_on(&mix, partition, &partition->groups[i], code);
		json_decref(mix.jobs);
	}
	return found;
}

json_t *mix_filling(const struct cluster_usage *usage, uint32_t node, partcap_resource resource)
{
	const struct node_usage *on_node = &usage->nodes[node];
	struct mix mix = {usage->site, node, json_array(), {0}};
	json_t *found = NULL;

	for (size_t i = 0; !found && i < on_node->partition_count; i++) {
		const struct partition_usage *held = &on_node->partitions[i];
		uint64_t core = held->group->shape->first.threads,
			 share = held->group->share[resource];
		uint64_t amount = min_of(share, minus(on_node->has[resource], mix.total[resource]));

		if (!usage_stands_for_share(held) || !usage_is_capped(held, resource) || !share)
			continue;
		if (amount)
			add_job(&mix, held->partition,
				resource ? 1 : max_of(amount / core * core, 1),
				resource == PARTCAP_MEMORY ? amount : 1,
				resource == PARTCAP_GPUS ? amount : 0);
		if (amount < share && mix.total[PARTCAP_CPUS] <= on_node->has[PARTCAP_CPUS])
			found = conclude(
				&mix,
				json_of_format("they hold all %s of the node, each within "
					       "its partition's share",
					       word_amount(resource, on_node->has[resource]).text));
	}
	json_decref(mix.jobs);
	return found;
}
