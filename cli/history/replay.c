/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "history/replay.h"

#include <pwd.h>

#include "base/arith.h"
#include "history/past_request.h"
#include "usage/explain.h"

static uint64_t added_cpus(const partcap_verdict *verdict, const struct past_job *job)
{
	uint64_t nodes = verdict->request.max_nodes ? verdict->request.min_nodes : job->held.nodes;
	uint64_t cpus = max_of(times(verdict->footprint.least[PARTCAP_CPUS], or_else(nodes, 1)),
			       verdict->request.min_cpus);

	if (verdict->outcome != PARTCAP_REWRITE || !job->held.amount[PARTCAP_CPUS])
		return 0;
	return minus(cpus, job->held.amount[PARTCAP_CPUS]);
}

bool replay_prepare(struct replay *replay)
{
	for (size_t i = 0; i < replay->policy_count; i++) {
		if (!as_ratio_open(&replay->as_ratios[i], replay->usages[i]->site))
			return false;
		if (replay->usages[i]->site->policy->exemption_count && !replay->uids)
			replay->uids = json_object();
	}
	return true;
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

static void judge(struct replay *replay, const struct past_job *job,
		  const struct partition *partition)
{
	partcap_outcome outcomes[MAX_POLICIES] = {0};
	struct past_request inferred;
	enum basis basis = past_request_infer(job, partition, &inferred);
	partcap_request *request = &inferred.job.request;
	partcap_decision decision;
	bool has_rules = false;

	request->user = uid_of(replay, job);
	for (size_t i = 0; i < replay->policy_count; i++) {
		const partcap_verdict *verdict;

		partcap_decide(replay->usages[i]->site, request, &decision);
		verdict = decision_gravest(&decision);
		has_rules |= verdict->mode != PARTCAP_MODE_OFF;
		outcomes[i] = verdict->outcome;
		tally_add(&replay->tallies[i],
			  &(struct tally_entry){
				  job->partition, *job->user ? job->user : "?", verdict->code,
				  or_else(job->submit, job->start), verdict->outcome,
				  (double)added_cpus(verdict, job) * (double)job->seconds});
		if (!replay->as_ratios[i].site)
			continue;
		partcap_decide(replay->as_ratios[i].site, request, &decision);
		replay->ratio_cpu_seconds[i] +=
			(double)added_cpus(decision_gravest(&decision), job) * (double)job->seconds;
	}
	replay->changes[outcomes[0]][outcomes[1]]++;
	replay->from_totals += has_rules && basis == FROM_TOTALS;
}

void replay_add(const struct past_job *job, void *context)
{
	struct replay *replay = context;
	const struct partition *partition = NULL;
	const char *list = job->partition;
	struct slice name;

	while (!partition && slice_next(&list, &name))
		partition = site_find(replay->usages[0]->site, name);
	replay->failed |= !timeline_add(&replay->timeline, replay->usages[0]->site, partition, job);
	replay->rounded += job->asked.rounded || job->held.rounded;
	replay->unfinished += job->unfinished;
	replay->with_gpus += job->asked.amount[PARTCAP_GPUS] || job->held.amount[PARTCAP_GPUS];
	if (partition) {
		judge(replay, job, partition);
		return;
	}
	if (!replay->unknown)
		replay->unknown = json_object();
	if (!json_object_get(replay->unknown, job->partition))
		json_object_set_new_nocheck(replay->unknown, job->partition, json_integer(0));
	member_add(replay->unknown, job->partition, 1);
}

static void add_caveat(json_t *caveats, const char *code, uint64_t jobs, const char *what)
{
	if (jobs)
		json_array_append_new(
			caveats,
			json_pack("{s:s, s:o, s:o}", "code", code, "jobs", json_of_count(jobs),
				  "message",
				  json_of_format("%s: %s", word_count(jobs, "job").text, what)));
}

static void add_unknown(json_t *caveats, json_t *unknown)
{
	char what[400];
	struct text text = text_open(what, sizeof(what));
	uint64_t jobs = 0;
	const char *name;
	json_t *count;

	text_add(&text, "not judged, since the cluster has no such partition:");
	json_object_foreach(unknown, name, count) {
		text_add(&text, " %s", word_safe(slice_of(name)).text);
		jobs += member_count(unknown, name);
	}
	add_caveat(caveats, "partition-unknown", jobs, what);
}

static bool knows_times(const bool *lacks)
{
	return lacks[F_START] + lacks[F_END] + lacks[F_ELAPSED] < 2;
}

static json_t *caveats_json(const struct replay *replay, const struct sacct_reader *reader)
{
	const partcap_cluster *cluster = reader->site->cluster;
	uint64_t jobs = reader->counts[LINE_JOB];
	json_t *caveats = json_array();
	const bool *lacks = reader->lacks;
	bool has_gpus = false;

	for (size_t i = 0; i < cluster->shape_count; i++)
		has_gpus |= cluster->shapes[i].gpus > 0;
	add_caveat(
		caveats, "request-from-totals", replay->from_totals,
		"judged as one task a node with the totals that sacct shows, since it does not "
		"keep #SBATCH lines. The real request may have been rewritten where this passes.");
	add_caveat(
		caveats, "spread-evenly", replay->timeline.spread_jobs,
		"on several nodes, taken to hold the same of each. \"For sure\" counts the times "
		"that do not rest on this.");
	add_caveat(caveats, "memory-rounded", replay->rounded,
		   "sacct rounded the memory, and the least that it can have been is used. "
		   "--noconvert prints it exactly.");
	add_caveat(caveats, "unfinished", replay->unfinished,
		   "still running, and counted up to the time of the export.");
	add_caveat(caveats, "node-unknown", replay->timeline.lost_jobs,
		   "ran on nodes that the cluster no longer has, which are left out.");
	add_unknown(caveats, replay->unknown);
	add_caveat(caveats, "held-as-asked", lacks[F_ALLOC_TRES] ? jobs : 0,
		   "no column AllocTRES, so they are taken to have held what they asked for.");
	add_caveat(
		caveats, "no-gpus", has_gpus && !replay->with_gpus ? jobs : 0,
		"none shows a GPU. If some had GPUs, AccountingStorageTRES lacks gres/gpu or the "
		"file lacks AllocTRES, and GPU jobs are judged as CPU jobs.");
	add_caveat(caveats, "columns-missing", lacks[F_NODES] || !knows_times(lacks) ? jobs : 0,
		   "without NodeList, Start and End, hours and exceeded shares are not known. "
		   "Run: " SACCT_COMMAND);
	add_caveat(caveats, "other-cluster", reader->counts[LINE_OTHER_CLUSTER],
		   "of other clusters, and left out.");
	return caveats;
}

static json_t *policy_json(struct replay *replay, size_t index, const bool *lacks)
{
	json_t *result =
		tally_json(&replay->tallies[index], !lacks[F_ELAPSED] || knows_times(lacks));
	json_t *review = lacks[F_NODES] || !knows_times(lacks)
				 ? json_pack("{s:n, s:n, s:n}", "exceeded", "stranded_gpu_hours",
					     "stranded_by_day")
				 : timeline_review(&replay->timeline, replay->usages[index]);

	if (replay->as_ratios[index].site &&
	    json_object_get(json_object_get(result, "total"), "added_cpu_hours"))
		json_object_set_new(result, "cpu_hours_saved_over_ratio",
				    json_of_hours(replay->ratio_cpu_seconds[index] -
						  replay->tallies[index].total.added_cpu_seconds));
	if (json_object_update(result, review)) {
		json_decref(result);
		result = NULL;
	}
	json_decref(review);
	return result;
}

static json_t *changes_json(const struct replay *replay)
{
	json_t *changes = json_array();

	for (partcap_outcome from = 0; from < OUTCOMES; from++)
		for (partcap_outcome to = 0; to < OUTCOMES; to++)
			if (from != to && replay->changes[from][to])
				json_array_append_new(
					changes,
					json_pack("{s:s, s:s, s:o}", "from",
						  partcap_outcome_name(from), "to",
						  partcap_outcome_name(to), "jobs",
						  json_of_count(replay->changes[from][to])));
	return changes;
}

json_t *replay_json(struct replay *replay, const struct sacct_reader *reader)
{
	json_t *result = replay->failed ? NULL : policy_json(replay, 0, reader->lacks);
	bool failed = json_object_set_new(result, "lines", sacct_counts_json(reader)) ||
		      json_object_set_new(result, "guesses", caveats_json(replay, reader));

	if (!failed && replay->policy_count > 1)
		failed = json_object_set_new(result, "compared",
					     policy_json(replay, 1, reader->lacks)) ||
			 json_object_set_new(result, "changes", changes_json(replay));
	if (!failed)
		return result;
	json_decref(result);
	return NULL;
}

void replay_clear(struct replay *replay)
{
	for (size_t i = 0; i < MAX_POLICIES; i++) {
		tally_clear(&replay->tallies[i]);
		as_ratio_close(&replay->as_ratios[i]);
	}
	timeline_clear(&replay->timeline);
	json_decref(replay->unknown);
	json_decref(replay->uids);
}
