/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "decide/update_edits.h"

#include "footprint/choice.h"
#include "message/note.h"
#include "message/verdict.h"
#include "site/token.h"

static bool is_outside(const char *name, void *context)
{
	const struct partition *partition = context;
	int64_t number = cluster_find_node(partition->cluster, slice_of(name));

	return number < 0 || partition->group_of[number] == NO_GROUP;
}

static bool exclude_reaches(const struct update *update, const struct partition *partition)
{
	const char *list = update->job->exclude;

	/* The owner has set another. */
	if (update->change->exclude)
		return false;
	if (update->job->flags & PARTCAP_PARTLY_SEEN)
		return true;
	return slice_of(list).length &&
	       (!hostlist_is_small(list) || !hostlist_each(list, is_outside, (void *)partition));
}

static uint64_t cpus_for_a_gpu(const struct partition *partition)
{
	uint64_t cpus = 0;

	for (size_t i = 0; partition->totals == TOTALS_RATIO && i < partition->group_count; i++)
		cpus = max_of(cpus, cpus_needed_for(&partition->groups[i], PARTCAP_GPUS, 1));
	return cpus;
}

static bool needs_fewer_cpus(const struct partition *to, const struct partition *from,
			     const partcap_request *job, const struct note *note)
{
	uint64_t now = unraised_memory_per_cpu(to), was = unraised_memory_per_cpu(from);
	uint64_t memory = times(job->memory.mb,
				job->memory.kind == PARTCAP_MEMORY_PER_CPU ? note->padded_cpus : 1);

	if (note->padded_for == PARTCAP_GPUS)
		return cpus_for_a_gpu(to) < cpus_for_a_gpu(from);
	return memory ? div_up(memory, now) < div_up(memory, was) : now > was;
}

static bool keeps_padding(const struct update *update, const struct note *note)
{
	const partcap_request *change = update->change;

	return note->padded_for != PARTCAP_RESOURCES &&
	       update->job->cpus_per_node == note->padded_cpus && !change->cpus_per_task &&
	       !change->cpus_per_node;
}

static bool lacks_tokens(const struct partition *to, const char *tres_per_node,
			 const struct partition *from)
{
	const partcap_cluster *cluster = to->cluster;

	for (partcap_resource r = 0; r < PARTCAP_RESOURCES; r++) {
		struct word name = token_name(from, r);
		uint64_t amount = token_amount(tres_per_node, name.text);

		for (size_t i = 0; amount && i < cluster->node_count; i++)
			if (to->group_of[i] != NO_GROUP &&
			    token_amount(cluster->nodes[i].gres, name.text) < amount)
				return true;
	}
	return false;
}

/* The GRES that stay in force after the update. */
static const char *gres_kept(const struct update *update)
{
	bool replaces = update->site->cluster->settings.release >= RELEASE_REPLACES_GRES;

	return replaces && update->change->tres_per_node ? update->change->tres_per_node
							 : update->job->tres_per_node;
}

static bool say_harm(const struct update *update, const struct partition *from,
		     const struct partition *to, partcap_verdict *verdict)
{
	const struct note note = note_read(update->job->note);
	const char *old = from->conf->name, *new = to->conf->name;

	if (note.excludes && exclude_reaches(update, to))
		verdict_say(verdict,
			    "The --exclude that the job got for partition %s would keep it off "
			    "nodes of partition %s too. Add ExcNodeList= to the update, or submit "
			    "a new job.",
			    old, new);
	else if (lacks_tokens(to, gres_kept(update), from))
		verdict_say(
			verdict,
			"Slurm cannot take the tokens of partition %s off the job, and nodes of "
			"partition %s lack them; submit a new job instead.",
			old, new);
	else if (keeps_padding(update, &note) && needs_fewer_cpus(to, from, update->job, &note))
		verdict_say(verdict,
			    "The job got more CPUs for its %s in partition %s, and would hold them "
			    "needlessly in partition %s; submit a new job there instead.",
			    note.padded_for == PARTCAP_GPUS ? "GPUs" : "memory", old, new);
	else
		return false;
	return true;
}

/* The partition that the job's edits were for: of those that enforce rules, the strictest. */
static const struct partition *edited_for(const struct update *update)
{
	const struct partition *found = NULL;
	struct targets targets;

	targets_resolve(update->site, update->job->partition, RECORDED, &targets);
	for (size_t i = 0; i < targets.count; i++) {
		const struct partition *partition =
			target_at(targets.partitions[i], PARTCAP_MODE_ENFORCE, update->job);

		if (partition &&
		    (!found || unraised_memory_per_cpu(partition) < unraised_memory_per_cpu(found)))
			found = partition;
	}
	return found;
}

bool move_refuse_harm(const struct update *update, const struct targets *targets,
		      partcap_verdict *verdict)
{
	const partcap_request *job = update->job;
	const struct partition *from;

	if (!update->change->partition || job->flags & PARTCAP_STARTED)
		return false;
	from = edited_for(update);
	verdict_start(verdict, job, PARTCAP_MODE_ENFORCE);
	for (size_t i = 0; from && i < targets->count; i++) {
		const struct partition *to = targets->partitions[i];

		if (list_has(job->partition, slice_of(to->conf->name)) ||
		    !say_harm(update, from, to, verdict))
			continue;
		verdict->partition = from->conf->name;
		verdict_close(verdict, PARTCAP_REJECT, CODE_EDIT_WOULD_FOLLOW);
		return true;
	}
	return false;
}

bool exclude_drop_retired(const partcap_site *site, const partcap_request *job, struct text *kept)
{
	return note_read(job->note).excludes && slice_of(job->exclude).length &&
	       choice_rewrite_list(site->cluster, NULL, job->exclude, kept) == LIST_HAD_UNKNOWN &&
	       !kept->cut;
}
