/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "replay/past_wait.h"

#include "base/arith.h"
#include "footprint/choice.h"

/* Each is "" where it does not narrow the job's choice. */
struct node_choice {
	const char *partitions, *only, *exclude, *constraint;
};

bool past_waited_for_limit(const struct past_job *job)
{
	static const char *const limits[] = {"QOS",   "Assoc",	  "Max",
					     "Limit", "Licenses", "PartitionDown"};
	/* Eligible is the time at which these ended. */
	static const char *const delays[] = {"Dependency", "BeginTime", "JobHeld", "JobArrayTask"};

	for (size_t i = 0; i < COUNT_OF(delays); i++)
		if (strstr(job->reason, delays[i]))
			return !job->has_eligible;
	for (size_t i = 0; i < COUNT_OF(limits); i++)
		if (strstr(job->reason, limits[i]))
			return true;
	return false;
}

static const char *host_list(const char *list)
{
	return list && hostlist_is_small(list) ? list : "";
}

/* Nothing lists the nodes of a past reservation or partition, but the job's were among them. */
static bool knows_only_its_nodes(const struct past_entry *entry)
{
	return *entry->job->reservation || !entry->partition;
}

static struct node_choice choice_of(const struct past_entry *entry, uint32_t nodes)
{
	static const partcap_request unknown;
	const partcap_request *request =
		entry->partition ? &entry->inferred->job.request : &unknown;
	const struct past_job *job = entry->job;
	struct node_choice choice = {job->partition, host_list(request->nodes),
				     host_list(request->exclude), job->constraint};
	uint64_t named = 0;

	/* --nodelist may name only some of a job's nodes. */
	if (!hostlist_size(choice.only, &named) || named < nodes)
		choice.only = "";
	if (knows_only_its_nodes(entry))
		return (struct node_choice){"", job->nodes, "", ""};
	if (!*choice.constraint)
		choice.constraint = slice_of(request->constraint).start;
	return choice;
}

static void mark_nodes(const partcap_site *site, const struct node_choice *choice, bool *set)
{
	const partcap_cluster *cluster = site->cluster;
	const partcap_request request = {.constraint = choice->constraint};
	const char *names = choice->partitions;
	struct chosen chosen;
	struct slice name;

	for (size_t i = 0; !*names && i < cluster->node_count; i++)
		set[i] = hostlist_has(choice->only, cluster->nodes[i].name);
	while (slice_next(&names, &name)) {
		const struct partition *partition = site_find(site, name);
		const struct cluster_partition *listed;

		if (!partition)
			continue;
		listed = &cluster->partitions[partition - site->partitions];
		partition = choice_apply(partition, &request, &chosen);
		for (size_t i = 0; i < listed->node_count; i++) {
			uint32_t number = listed->nodes[i];
			const char *node = cluster->nodes[number].name;

			set[number] |= (!*choice->only || hostlist_has(choice->only, node)) &&
				       !hostlist_has(choice->exclude, node) &&
				       partition_offers(partition,
							partition_group(partition, number), false);
		}
	}
}

static const bool *add_set(struct node_sets *sets, const partcap_site *site,
			   const struct node_choice *choice, const char *key)
{
	bool **grown = array_grow(sets->sets, sets->count, sizeof(*grown)), *set;

	if (!grown)
		return NULL;
	sets->sets = grown;
	set = calloc(site->cluster->node_count + 1, sizeof(*set));
	if (!set)
		return NULL;
	if (!sets->places)
		sets->places = json_object();
	json_object_set_new(sets->places, key, json_of_count(sets->count));
	sets->sets[sets->count++] = set;
	mark_nodes(site, choice, set);
	return set;
}

bool past_set_wait(struct node_sets *sets, const partcap_site *site, const struct past_entry *entry,
		   struct history_job *added)
{
	const struct past_job *job = entry->job;
	struct node_choice choice = choice_of(entry, added->nodes);
	uint64_t from = job->has_eligible ? job->eligible : job->submit;
	uint64_t until = or_else(job->start, job->end);
	const json_t *place;
	json_t *key;

	if (!from || (until && until <= from) || (knows_only_its_nodes(entry) && !*job->nodes))
		return true;
	key = json_of_format("%s\n%s\n%s\n%s", choice.partitions, choice.only, choice.exclude,
			     choice.constraint);
	if (!key)
		return false;
	place = json_object_get(sets->places, json_string_value(key));
	added->may_use = place ? sets->sets[json_integer_value(place)]
			       : add_set(sets, site, &choice, json_string_value(key));
	added->wait_start = clamp_u32(from);
	added->wait_end = clamp_u32(until);
	json_decref(key);
	return added->may_use;
}

void node_sets_clear(struct node_sets *sets)
{
	for (size_t i = 0; i < sets->count; i++)
		free(sets->sets[i]);
	free(sets->sets);
	json_decref(sets->places);
}
