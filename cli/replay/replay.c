/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "replay/replay.h"

#include <pwd.h>

#include "base/arith.h"
#include "common/note.h"
#include "replay/past_request.h"
#include "explain/explain.h"

#define EXAMPLES_A_CODE 3

/* A past job, with the request that it is judged by. */
struct replayed {
	const struct past_job *past;
	struct past_request *inferred;
	uint64_t cpus; /* that it would have held without partcap; 0 if it never ran */
};

static uint64_t cpus_of(const partcap_request *request, const partcap_footprint *footprint,
			const struct past_job *job)
{
	uint64_t nodes = request->max_nodes ? request->min_nodes : job->held.nodes;

	return max_of(times(footprint->least[PARTCAP_CPUS], or_else(nodes, 1)), request->min_cpus);
}

static double cpu_seconds(uint64_t cpus, const struct past_job *job)
{
	return (double)cpus * (double)job->seconds;
}

static double added_cpu_seconds(const partcap_verdict *verdict, const struct replayed *job)
{
	if (verdict->outcome != PARTCAP_REWRITE || !job->cpus)
		return 0;
	return cpu_seconds(
		minus(cpus_of(&verdict->request, &verdict->footprint, job->past), job->cpus),
		job->past);
}

/* Exemptions go by uid, and most exports have only the name. */
static uint32_t uid_of(struct replay *replay, const struct past_job *job)
{
	const struct passwd *user;

	if (job->uid != UINT32_MAX || !replay->uids)
		return job->uid;
	if (!json_object_get(replay->uids, job->user)) {
		user = getpwnam(job->user);
		json_object_set_new_nocheck(replay->uids, job->user,
					    json_integer(user ? user->pw_uid : UINT32_MAX));
	}
	return (uint32_t)member_count(replay->uids, job->user);
}

static void add_example(json_t *examples, const char *code, const struct replayed *job)
{
	char options[PARTCAP_REPORT_SIZE];

	if (!json_object_get(examples, code))
		json_object_set_new(examples, code, json_array());
	if (json_array_size(json_object_get(examples, code)) == EXAMPLES_A_CODE)
		return;
	partcap_report_options(&job->inferred->job.request, options, sizeof(options));
	json_array_append_new(json_object_get(examples, code),
			      json_pack("{s:s, s:o, s:o, s:o}", "code", code, "job",
					document_text(job->past->id), "user",
					document_text(job->past->user), "request",
					document_text(options)));
}

/* Returns the outcome. Sets `*has_rules` if a rule applies. */
static partcap_outcome judge_by(const partcap_site *site, const struct replayed *job,
				struct replay_result *result, bool *has_rules)
{
	const struct past_job *past = job->past;
	const partcap_verdict *verdict;
	partcap_decision decision;

	if (result->as_ratio.site) {
		partcap_decide(result->as_ratio.site, &job->inferred->job.request, &decision);
		result->ratio_cpu_seconds += added_cpu_seconds(decision_gravest(&decision), job);
	}
	partcap_decide(site, &job->inferred->job.request, &decision);
	verdict = decision_gravest(&decision);
	*has_rules |= verdict->mode != PARTCAP_MODE_OFF;
	tally_add(&result->tally,
		  &(struct tally_entry){.partition = past->partition,
					.user = *past->user ? past->user : "?",
					.account = past->account,
					.code = verdict->code,
					.time = or_else(past->submit, past->start),
					.outcome = verdict->outcome,
					.added_cpu_seconds = added_cpu_seconds(verdict, job)});
	if (verdict->outcome == PARTCAP_REJECT)
		result->rejected_cpu_seconds += cpu_seconds(past->held.amount[PARTCAP_CPUS], past);
	if (strcmp(verdict->code, "ok") != 0)
		add_example(result->examples, verdict->code, job);
	return verdict->outcome;
}

/* The same partition under policy number `index`. */
static const struct partition *partition_under(const struct replay *replay, size_t index,
					       const struct partition *partition)
{
	return &replay->sites[index]->partitions[partition - replay->past.site->partitions];
}

/* Whether a verdict would rest on GPUs that the file cannot show. */
static bool lacks_gpus(const struct replay *replay, const struct replayed *job,
		       const struct partition *partition)
{
	for (size_t i = 0; !job->past->shows_gpus && i < replay->policy_count; i++)
		if (partition_under(replay, i, partition)->requires_gpu ||
		    partition_under(replay, i, partition)->knows_gpu_jobs ||
		    replay->sites[i]->policy->gpu_nodes)
			return true;
	return false;
}

/* A job that partcap rewrote held more than it asked for. */
static void take_out_rewrite(struct replay *replay, struct replayed *job,
			     const struct partition *partition)
{
	const partcap_request *request = &job->inferred->job.request;
	uint64_t held = job->cpus;
	partcap_footprint footprint;

	if (partcap_footprint_of(replay->sites[0], partition->conf->name, request, &footprint))
		job->cpus = min_of(held, cpus_of(request, &footprint, job->past));
	replay->rewritten_cpu_seconds += cpu_seconds(held - job->cpus, job->past);
	replay->from_notes++;
}

/* The job that the history got last. */
static struct judged_job *judged_under(const struct replay *replay, size_t index)
{
	return &replay->results[index].judged[replay->past.history.job_count - 1];
}

static void judge(struct replay *replay, const struct past_entry *entry)
{
	const struct past_job *past = entry->job;
	struct replayed job = {past, entry->inferred, past->held.amount[PARTCAP_CPUS]};
	partcap_request *request = &entry->inferred->job.request;
	partcap_outcome outcomes[MAX_POLICIES] = {0};
	bool has_rules = false;

	request->user = uid_of(replay, past);
	for (size_t i = 0; i < replay->policy_count; i++) {
		const partcap_site *site = replay->sites[i];

		judged_under(replay, i)->is_exempt =
			exemption_find(site->policy, &site->cluster->settings, request,
				       entry->partition->conf->name);
		if (judged_under(replay, i)->standing.borrows)
			replay->results[i].lent_cpu_seconds += cpu_seconds(job.cpus, past);
	}
	if (entry->basis == NO_BASIS ||
	    (entry->basis != FROM_NOTE && lacks_gpus(replay, &job, entry->partition))) {
		replay->unjudged++;
		return;
	}
	if (entry->basis == FROM_NOTE)
		take_out_rewrite(replay, &job, entry->partition);
	else
		replay->without_note += *note_code(past->admin_comment).text != '\0';
	for (size_t i = 0; i < replay->policy_count; i++) {
		outcomes[i] = judge_by(replay->sites[i], &job, &replay->results[i], &has_rules);
		judged_under(replay, i)->is_rejected = outcomes[i] == PARTCAP_REJECT;
	}
	replay->changes[outcomes[0]][outcomes[1]]++;
	replay->from_totals += has_rules && entry->basis == FROM_TOTALS;
}

static bool add_standing(struct replay *replay, size_t index, const struct past_entry *entry)
{
	const struct history *history = &replay->past.history;
	const partcap_site *site = replay->sites[index];
	struct judged_job *judged =
		array_grow(replay->results[index].judged, history->job_count - 1, sizeof(*judged));

	if (!judged)
		return false;
	replay->results[index].judged = judged;
	*judged_under(replay, index) = (struct judged_job){
		.standing = standing_of(
			site,
			entry->partition ? partition_under(replay, index, entry->partition) : NULL,
			history->jobs[history->job_count - 1].gpus_asked,
			policy_qos_borrows(site->policy, entry->job->qos))};
	return true;
}

static void note_unknown_partition(struct replay *replay, const char *name)
{
	if (!replay->unknown)
		replay->unknown = json_object();
	if (!json_object_get(replay->unknown, name))
		json_object_set_new_nocheck(replay->unknown, name, json_integer(0));
	member_add(replay->unknown, name, 1);
}

static void add_job(const struct past_entry *entry, void *context)
{
	const struct past_job *job = entry->job;
	struct replay *replay = context;

	replay->rounded += job->asked.rounded || job->held.rounded;
	replay->cpu_seconds += cpu_seconds(job->held.amount[PARTCAP_CPUS], job);
	replay->unfinished += job->unfinished;
	for (size_t i = 0; i < replay->policy_count; i++)
		replay->past.failed |= !add_standing(replay, i, entry);
	if (!entry->partition)
		note_unknown_partition(replay, job->partition);
	else if (replay->policy_count && !replay->past.failed)
		judge(replay, entry);
}

bool replay_prepare(struct replay *replay)
{
	replay->past.take = add_job;
	replay->past.context = replay;
	for (size_t i = 0; i < replay->policy_count; i++) {
		if (!as_ratio_open(&replay->results[i].as_ratio, replay->sites[i]))
			return false;
		replay->results[i].examples = json_object();
		if (replay->sites[i]->policy->exemption_count && !replay->uids)
			replay->uids = json_object();
	}
	return true;
}

void replay_clear(struct replay *replay)
{
	for (size_t i = 0; i < MAX_POLICIES; i++) {
		tally_clear(&replay->results[i].tally);
		as_ratio_close(&replay->results[i].as_ratio);
		json_decref(replay->results[i].examples);
		free(replay->results[i].judged);
	}
	past_clear(&replay->past);
	json_decref(replay->unknown);
	json_decref(replay->uids);
}
